"""Run static graphs in ONNX Runtime: on the CPU, or wholly on a provider's device."""

import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import onnxruntime as ort

from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import STATIC
from toolkit.runtime.decoding.state import Run
from toolkit.runtime.engines.backend import COREML, PROVIDERS, QNN, Backend
from toolkit.runtime.engines.onnxruntime.sessions import open_session, runner, session_options
from toolkit.runtime.errors import EngineError
from toolkit.runtime.folders import cache_folder

_QNN_PROVIDER = "QNNExecutionProvider"
_COREML_PROVIDER = "CoreMLExecutionProvider"
_COMPUTE_UNITS = {"npu": "CPUAndNeuralEngine", "gpu": "CPUAndGPU"}


@cache
def qnn_devices() -> list[Any]:
    """QNN is a plug-in. Where there is no NPU, it offers the CPU, on which it can only compile."""
    if importlib.util.find_spec("onnxruntime_qnn"):
        library = importlib.import_module("onnxruntime_qnn").get_library_path()
        ort.register_execution_provider_library(_QNN_PROVIDER, library)
    return [device for device in ort.get_ep_devices() if device.ep_name == _QNN_PROVIDER]


def present_providers() -> dict[str, tuple[str, ...]]:
    """Each installed provider, and the devices that it has here."""
    providers: dict[str, tuple[str, ...]] = {}
    if qnn_devices():
        providers[QNN] = ("npu",) if _qnn_npus() else ()
    if _COREML_PROVIDER in ort.get_available_providers():
        providers[COREML] = tuple(_COMPUTE_UNITS)
    return providers


def locate(backend: Backend, bundle: Bundle) -> Backend:
    """Raise unless the device is here, and name the provider whose graphs are to run."""
    device, wanted, targets = backend.device, backend.provider, bundle.manifest.targets
    if backend.target == STATIC and device == "cpu" and STATIC not in targets:
        return replace(backend, provider=next((p for p in PROVIDERS if p in targets), None))
    if device == "cpu":
        return backend
    present = present_providers()
    for provider, devices in present.items():
        if device in devices and wanted in (None, provider):
            return replace(backend, provider=provider)
    found = ["cpu", *(f"{kind} ({name})" for name, kinds in present.items() for kind in kinds)]
    raise EngineError(
        f"ONNX Runtime finds no {device}{f' for {wanted}' if wanted else ''} on this machine. "
        f"It finds: {', '.join(found)}. See: edgemt devices"
    )


def static_opener(bundle: Bundle, backend: Backend, threads: int) -> Callable[[str], Run]:
    def open_graph(name: str) -> Run:
        if backend.device == "cpu":
            return runner(open_session(bundle, bundle.read(name), cpu_options(1)))
        if backend.provider == QNN:
            return runner(open_session(bundle, bundle.read(name), qnn_options(_qnn_npus()), None))
        # CoreML trusts whatever lies in its cache folder, so the folder is named for the content.
        files = (name, *bundle.manifest.targets[COREML].weights)
        content = "-".join(bundle.manifest.files[file].sha256[:16] for file in files)
        settings = {
            "ModelFormat": "MLProgram",
            "MLComputeUnits": _COMPUTE_UNITS[backend.device],
            "RequireStaticInputShapes": "1",
            "ModelCacheDirectory": str(cache_folder() / COREML / f"{ort.__version__}-{content}"),
        }
        options = _offloading_options()
        return runner(
            open_session(bundle, bundle.read(name), options, (_COREML_PROVIDER, settings))
        )

    return open_graph


def cpu_options(threads: int) -> ort.SessionOptions:
    """Weights are dequantized once, and quantized activations are rounded but stay float."""
    return session_options(threads, {"session.disable_quant_qdq": "1"})


def qnn_options(devices: list[Any]) -> ort.SessionOptions:
    options = _offloading_options()
    settings = {
        "backend_path": importlib.import_module("onnxruntime_qnn").get_qnn_htp_path(),
        "offload_graph_io_quantization": "0",  # which would leave nodes to the CPU
    }
    options.add_provider_for_devices(devices, settings)
    return options


def _qnn_npus() -> list[Any]:
    return [found for found in qnn_devices() if found.device.type == ort.OrtHardwareDeviceType.NPU]


def _offloading_options() -> ort.SessionOptions:
    options = session_options(1, {"session.disable_cpu_ep_fallback": "1"})
    # The provider gets the graph that was checked against its ops, with no fusions added.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options
