"""Put graphs and a manifest into a bundle's folder."""

from collections.abc import Mapping
from pathlib import Path

import onnx
from msgspec.structs import replace

from toolkit.export.graphs.candidates import SKETCH, TwoPass
from toolkit.export.graphs.cpu import Cpu
from toolkit.export.graphs.forward import Forward
from toolkit.export.graphs.fused import Fused
from toolkit.export.graphs.onnxruntime import OnnxRuntime, OnnxRuntimeTwoPass
from toolkit.export.graphs.openvino import OpenVino, OpenVinoTwoPass
from toolkit.export.graphs.portable import Portable
from toolkit.export.storage.weights import Weights
from toolkit.runtime.bundle import MANIFEST, Bundle, checksum
from toolkit.runtime.bundle.manifest import FUSED, Architecture, Manifest, Target

Graphs = Mapping[str, onnx.ModelProto]

_FORMS: dict[str, tuple[type[Cpu], type[TwoPass]]] = {
    "onnxruntime": (OnnxRuntime, OnnxRuntimeTwoPass),
    "openvino": (OpenVino, OpenVinoTwoPass),
}


def build(form: type[Forward], shape: Architecture, weights: Weights) -> Graphs:
    return {"encoder": form(shape, weights).encoder(), "decoder": form(shape, weights).decoder()}


def build_for(engine: str, shape: Architecture, weights: Weights) -> Graphs:
    """Each sketch of the head among the weights gives a decoder with two passes."""
    form, two_pass = _FORMS[engine]
    graphs = dict(build(form, shape, weights))
    sketches = _sketches(weights)
    for part, sketch in sketches.items():
        graphs[part] = two_pass(shape, weights, sketch).decoder()
    if sketches:
        graphs["head"] = two_pass(shape, weights).whole_head()
    return graphs


def _build_fused(shape: Architecture, weights: Weights) -> Graphs:
    graphs = {**build(Fused, shape, weights), "head": Fused(shape, weights).whole_head()}
    for part, sketch in _sketches(weights).items():
        graphs[part] = Fused(shape, weights, sketch).decoder()
    return graphs


def _sketches(weights: Weights) -> dict[str, str]:
    """By the decoder that it serves: "decoder", or "decoder.LANGUAGE" for a shortlist."""
    outputs = (name for name in weights if name.endswith(".output.weight"))
    sketches = (name.removesuffix(".output.weight") for name in outputs if name.startswith(SKETCH))
    return {sketch.replace(SKETCH, "decoder", 1): sketch for sketch in sketches}


def default_graphs(shape: Architecture, weights: Weights) -> dict[str, Graphs]:
    """By target, those that every bundle is born with."""
    return {"portable": build(Portable, shape, weights)} | cpu_graphs(shape, weights)


def cpu_graphs(shape: Architecture, weights: Weights) -> dict[str, Graphs]:
    """By target, ONNX Runtime's. Quantized weights must be tiled."""
    targets = {"onnxruntime": build_for("onnxruntime", shape, weights)}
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
        name: write_target(folder, "" if name == "portable" else f"{name}.", graphs)
        for name, graphs in default_graphs(manifest.architecture, weights).items()
    }
    files = {path.name: checksum(path) for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_bytes(replace(manifest, targets=targets, files=files).to_json())
    return Bundle(folder)
