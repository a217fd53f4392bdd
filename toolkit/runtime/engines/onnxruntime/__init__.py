"""ONNX Runtime: its stock CPU operators, and its providers for NPUs."""

from toolkit.runtime.engines.onnxruntime.engine import OnnxRuntimeEngine as DynamicEngine
from toolkit.runtime.engines.onnxruntime.providers import locate, static_opener

__all__ = ["DynamicEngine", "locate", "static_opener"]
