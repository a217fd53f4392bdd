"""Open a bundle's graphs in ONNX Runtime."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as native

from toolkit.runtime.arrays import Array
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.decoding import Run
from toolkit.runtime.errors import EngineError

ort.disable_telemetry_events()  # for an app that imported ONNX Runtime before us

_FAILURES = (
    RuntimeError,
    ValueError,
    native.EPFail,
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NotImplemented,
    native.RuntimeException,
)


@contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise EngineError(f"ONNX Runtime cannot run this model: {error}") from error


def session_options(threads: int, config: Mapping[str, str] | None = None) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures arrive as exceptions
    options.enable_mem_pattern = False  # it would keep a plan for every shape ever seen
    for key, value in (config or {}).items():
        options.add_session_config_entry(key, value)
    return options


def open_session(
    bundle: Bundle,
    graph: bytes,
    options: ort.SessionOptions,
    provider: str | tuple[str, dict[str, str]] | None = "CPUExecutionProvider",
) -> ort.InferenceSession:
    """Load a graph whose weights are files of the bundle. `options` may hold the provider."""
    if packed := bundle.packed:
        views = list(packed.values())
        options.add_external_initializers_from_files_in_memory([*packed], views, [*map(len, views)])
        options.add_session_config_entry(
            "session.use_external_initializer_file_buffers_directly", "1"
        )
    else:
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(bundle.path.resolve())
        )
    with reporting_failures():
        providers = [provider] if provider else None
        session = ort.InferenceSession(graph, options, providers, enable_fallback=False)
    session.mapped_weights = packed  # they must outlive it
    return session


def runner(session: ort.InferenceSession) -> Run:
    names = [output.name for output in session.get_outputs()]

    def run(feeds: dict[str, Array]) -> dict[str, Array]:
        with reporting_failures():
            return dict(zip(names, session.run(None, feeds), strict=True))

    return run
