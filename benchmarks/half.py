"""Imitate a device that computes in fp16, on one that does not."""

import shutil
from pathlib import Path
from typing import Any

import onnx
from msgspec.structs import replace
from onnx import TensorProto, helper

from toolkit.runtime.bundle import MANIFEST, Bundle, checksum


def rounded_copy(bundle: Bundle, out: Path) -> Bundle:
    """A copy whose static graphs round every float to fp16, and yield NaN if any overflowed."""
    shutil.copytree(bundle.path, out)
    files = dict(bundle.manifest.files)
    for name in bundle.manifest.targets["static"].graphs.values():
        model = _rounded(onnx.load_model_from_string(bundle.read(name)))
        (out / name).write_bytes(model.SerializeToString())
        files[name] = checksum(out / name)
    (out / MANIFEST).write_bytes(replace(bundle.manifest, files=files).to_json())
    return Bundle(out)


def _rounded(model: onnx.ModelProto) -> onnx.ModelProto:
    typed = onnx.shape_inference.infer_shapes(model).graph
    floats = {
        value.name
        for value in (*typed.input, *typed.value_info, *typed.output)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    } | {tensor.name for tensor in typed.initializer if tensor.data_type == TensorProto.FLOAT}
    nodes: list[onnx.NodeProto] = []
    rounded: dict[str, str] = {}

    def add(op: str, inputs: list[str], **attributes: Any) -> str:
        output = f"rounding.{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def half(name: str) -> str:
        if name in floats and name not in rounded:
            rounded[name] = add(
                "Cast", [add("Cast", [name], to=TensorProto.FLOAT16)], to=TensorProto.FLOAT
            )
        return rounded.get(name, name)

    outputs = [port.name for port in typed.output]
    for node in typed.node:
        node.input[:] = [half(name) for name in node.input]
        nodes.append(node)
    results = [half(name) for name in outputs]
    # Zero if every value is finite, and NaN otherwise.
    total = add("Sum", [add("ReduceSum", [name], keepdims=0) for name in list(rounded.values())])
    alarm = add("Sub", [total, total])
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [f"{name}.exact" if name in outputs else name for name in names]
    for name, result in zip(outputs, results, strict=True):
        nodes.append(helper.make_node("Add", [result, alarm], [name]))
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model
