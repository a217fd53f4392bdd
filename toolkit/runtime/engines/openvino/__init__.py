"""OpenVINO, for Intel's CPUs, GPUs and NPUs."""

from toolkit.runtime.engines.openvino.compiler import locate, static_opener
from toolkit.runtime.engines.openvino.engine import OpenVinoEngine as DynamicEngine

__all__ = ["DynamicEngine", "locate", "static_opener"]
