"""Put graphs and a manifest into a bundle's folder."""

from functools import partial
from pathlib import Path

import onnx
from msgspec.structs import replace

from toolkit.export.graphs.candidates import TwoPass
from toolkit.export.graphs.forward import Forward
from toolkit.export.graphs.fused import Fused
from toolkit.export.graphs.onnxruntime import OnnxRuntime, OnnxRuntimeTwoPass
from toolkit.export.graphs.openvino import OpenVino, OpenVinoTwoPass
from toolkit.export.graphs.portable import Portable
from toolkit.export.storage.hints import HINTS
from toolkit.export.storage.weights import LEXICAL, SKETCH, Weights
from toolkit.runtime.bundle import MANIFEST, Bundle, checksum
from toolkit.runtime.bundle.manifest import FUSED, PORTABLE, STOCK, Architecture, Manifest, Target
from toolkit.runtime.engines.backend import ONNXRUNTIME, OPENVINO

Graphs = dict[str, onnx.ModelProto]

_CLASSES: dict[str, tuple[type[Forward], type[TwoPass]]] = {
    ONNXRUNTIME: (OnnxRuntime, OnnxRuntimeTwoPass),
    OPENVINO: (OpenVino, OpenVinoTwoPass),
}


def build_for(engine: str, shape: Architecture, weights: Weights) -> Graphs:
    """Each sketch of the head among the weights gives a decoder with two passes."""
    one_pass, two_pass = _CLASSES[engine]
    graphs, sketches = {"encoder": one_pass(shape, weights).encoder()}, _sketches(weights)
    for part, sketch in sketches.items():
        forward = two_pass(shape, weights, sketch) if sketch else one_pass(shape, weights)
        graphs[part] = forward.decoder()
    if any(sketches.values()):
        graphs["head"] = two_pass(shape, weights).whole_head()
    return graphs


def _build_fused(shape: Architecture, weights: Weights) -> Graphs:
    fused, sketches = partial(Fused, shape, weights), _sketches(weights)
    if f"{LEXICAL}.lists" in weights:
        sketches["decoder"] = LEXICAL
    graphs = {"encoder": fused().encoder(), "head": fused().whole_head()}
    if shape.recurrent:
        graphs["greedy"] = fused(sketches["decoder"]).greedy()
    return graphs | {part: fused(sketch).decoder() for part, sketch in sketches.items()}


def _sketches(weights: Weights) -> dict[str, str | None]:
    """Each decoder's sketch, if it has one. A shortlist's decoder is "decoder.LANGUAGE"."""
    outputs = (name for name in weights if name.endswith(".output.weight"))
    sketches = (name.removesuffix(".output.weight") for name in outputs if name.startswith(SKETCH))
    return {"decoder": None} | {sketch.replace(SKETCH, "decoder", 1): sketch for sketch in sketches}


def default_graphs(shape: Architecture, weights: Weights) -> dict[str, Graphs]:
    """By target, the graphs that every new bundle has."""
    portable = partial(Portable, shape, weights)
    graphs = {"encoder": portable().encoder(), "decoder": portable().decoder()}
    return {PORTABLE: graphs} | onnxruntime_graphs(shape, weights)


def onnxruntime_graphs(shape: Architecture, weights: Weights) -> dict[str, Graphs]:
    """By target, the graphs for ONNX Runtime on a CPU. Quantized weights must be tiled."""
    targets = {STOCK: build_for(ONNXRUNTIME, shape, weights)}
    if "head.scale" in weights:
        targets[FUSED] = _build_fused(shape, weights)
    return targets


def write_target(folder: Path, prefix: str, graphs: Graphs) -> Target:
    names = {part: f"{prefix}{part}.onnx" for part in graphs}
    for part, graph in graphs.items():
        (folder / names[part]).write_bytes(graph.SerializeToString())
    weights = {
        entry.value
        for graph in graphs.values()
        for tensor in graph.graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return Target(graphs=names, weights=tuple(sorted(weights)))


def write_bundle(folder: Path, manifest: Manifest, weights: Weights) -> Bundle:
    """Complete a folder that holds weights and a tokenizer, ready for the default engine."""
    targets = {
        name: write_target(folder, "" if name == PORTABLE else f"{name}.", graphs)
        for name, graphs in default_graphs(manifest.architecture, weights).items()
    }
    files = {path.name: checksum(path) for path in sorted(folder.iterdir())}
    if HINTS in files:  # like the portable graphs, they serve to make other forms
        targets[PORTABLE] = replace(targets[PORTABLE], weights=(*targets[PORTABLE].weights, HINTS))
    manifest = replace(
        manifest, format_version=manifest.lowest_version, targets=targets, files=files
    )
    (folder / MANIFEST).write_bytes(manifest.to_json())
    return Bundle(folder)
