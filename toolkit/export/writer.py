"""Put graphs and a manifest into a bundle's folder."""

from collections.abc import Mapping
from pathlib import Path

import onnx
from msgspec.structs import replace

from toolkit.export.graphs.candidates import SKETCH, TwoPass
from toolkit.export.graphs.cpu import Cpu
from toolkit.export.graphs.forward import Forward
from toolkit.export.graphs.onnxruntime import OnnxRuntime, OnnxRuntimeTwoPass
from toolkit.export.graphs.openvino import OpenVino, OpenVinoTwoPass
from toolkit.export.graphs.portable import Portable
from toolkit.export.weights import Weights
from toolkit.runtime.bundle import MANIFEST, Bundle, checksum
from toolkit.runtime.manifest import Architecture, Manifest, Target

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
    outputs = (name for name in weights if name.endswith(".output.weight"))
    sketches = [name.removesuffix(".output.weight") for name in outputs if name.startswith(SKETCH)]
    for sketch in sketches:
        graphs[sketch.replace(SKETCH, "decoder", 1)] = two_pass(shape, weights, sketch).decoder()
    if sketches:
        graphs["head"] = two_pass(shape, weights).whole_head()
    return graphs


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
    shape = manifest.architecture
    targets = {
        "portable": write_target(folder, "", build(Portable, shape, weights)),
        "onnxruntime": write_target(
            folder, "onnxruntime.", build_for("onnxruntime", shape, weights)
        ),
    }
    files = {path.name: checksum(path) for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_bytes(replace(manifest, targets=targets, files=files).to_json())
    return Bundle(folder)
