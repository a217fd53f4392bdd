"""Choose an engine and the compiled target that it runs."""

import os
import shlex
from dataclasses import dataclass

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding import Engine
from toolkit.runtime.errors import BundleError, InputError

# The engines read these when they are imported, which happens only below this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"


@dataclass(frozen=True)
class Backend:
    """Where a model runs."""

    engine: str = "onnxruntime"
    device: str = "cpu"

    def __post_init__(self) -> None:
        if (self.engine, self.device) != ("onnxruntime", "cpu"):
            raise InputError("the engine must be onnxruntime, and the device cpu")

    @property
    def target(self) -> str:
        return self.engine

    @property
    def flags(self) -> str:
        return f"--engine {self.engine}"


def open_engine(bundle: Bundle, backend: Backend, threads: int) -> Engine:
    target = bundle.manifest.targets.get(backend.target)
    if target is None:
        raise BundleError(
            f"{bundle.path} is not compiled for {backend.target}. "
            f"Run: edgemt compile {shlex.quote(str(bundle.path))} {backend.flags}"
        )
    bundle.check(target.files)
    from toolkit.runtime.engines.onnxruntime import OnnxRuntimeEngine

    return OnnxRuntimeEngine(bundle, target, threads)
