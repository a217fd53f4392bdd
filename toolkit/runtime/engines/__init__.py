"""Choose an engine and the compiled target that it runs."""

import os
from dataclasses import dataclass, replace

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import FUSED
from toolkit.runtime.bundle.packing import missing_target
from toolkit.runtime.decoding.state import Engine
from toolkit.runtime.engines.fused import library
from toolkit.runtime.errors import BundleError, InputError, needs_extra

# The engines read these when they are imported, which happens only below this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

ENGINES = ("onnxruntime", "openvino")
DEVICES = ("cpu", "npu", "gpu")
PROVIDERS = ("qnn", "coreml")


@dataclass(frozen=True)
class Backend:
    """Where a model runs. On the device "cpu", a provider's graphs run without the provider."""

    engine: str = "onnxruntime"
    device: str = "cpu"
    static: bool = False
    provider: str | None = None

    def __post_init__(self) -> None:
        for kind, value, known in (
            ("engine", self.engine, ENGINES),
            ("device", self.device, DEVICES),
            ("provider", self.provider or PROVIDERS[0], PROVIDERS),
        ):
            if value not in known:
                raise InputError(f"the {kind} must be one of {', '.join(known)}, not {value!r}")
        if self.provider and self.engine != "onnxruntime":
            raise InputError(f"{self.provider} is a provider of onnxruntime, not of {self.engine}")
        if (self.provider, self.device) == ("qnn", "gpu"):
            raise InputError("the qnn provider's graphs are for the NPU, not the GPU")
        if self.provider or self.device != "cpu":
            object.__setattr__(self, "static", True)

    @classmethod
    def of(cls, engine: str, device: str | None, static: bool, provider: str | None) -> "Backend":
        """Naming a provider and no device asks for its NPU."""
        return cls(engine, device or ("npu" if provider else "cpu"), static, provider)

    @property
    def target(self) -> str:
        return self.provider or ("static" if self.static else self.engine)

    @property
    def flags(self) -> str:
        flags = [f"--engine {self.engine}"]
        if self.provider:
            flags.append(f"--provider {self.provider}")
        if self.provider or self.device != "cpu":
            flags.append(f"--device {self.device}")
        elif self.static:
            flags.append("--static")
        return " ".join(flags)


def target_for(bundle: Bundle, backend: Backend) -> str:
    """The target that runs here: the fused one where it can, and otherwise the back end's own."""
    fused = backend.target == "onnxruntime" and FUSED in bundle.manifest.targets
    return FUSED if fused and library.is_present() else backend.target


def open_engine(bundle: Bundle, backend: Backend, threads: int) -> Engine:
    backend = _on_this_machine(backend, bundle)
    name = target_for(bundle, backend)
    target = bundle.manifest.targets.get(name)
    if target is None:
        raise missing_target(bundle, name, backend.flags)
    bundle.check(target.files)
    if not target.is_complete(backend.static):
        raise BundleError(f"{bundle.path} is damaged: {name} lacks one of its graphs")
    if name == FUSED:
        from toolkit.runtime.engines.fused.engine import FusedEngine

        return FusedEngine(bundle, target, threads)
    if backend.static:
        from toolkit.runtime.engines.static import StaticEngine

        return StaticEngine.open(bundle, target, backend, threads)
    if backend.engine == "openvino":
        from toolkit.runtime.engines.openvino.engine import OpenVinoEngine

        return OpenVinoEngine(bundle, target, threads)
    from toolkit.runtime.engines.onnxruntime.engine import OnnxRuntimeEngine

    return OnnxRuntimeEngine(bundle, target, threads)


def _on_this_machine(backend: Backend, bundle: Bundle) -> Backend:
    """Raise unless the engine and device are here, and name the provider if one is needed."""
    if backend.engine == "openvino":
        with needs_extra("openvino"):
            from toolkit.runtime.engines.openvino.compiler import require_device
        require_device(backend.device)
    elif backend.device != "cpu":
        from toolkit.runtime.engines.onnxruntime.providers import choose_provider

        return replace(backend, provider=choose_provider(backend.device, backend.provider))
    elif backend.target == "static" and "static" not in bundle.manifest.targets:
        compiled = (provider for provider in PROVIDERS if provider in bundle.manifest.targets)
        return replace(backend, provider=next(compiled, None))
    return backend
