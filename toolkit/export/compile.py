"""Add a compiled target to a bundle."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from toolkit.export.npu.lower import lower_static
from toolkit.export.weights import WEIGHTS, read_weights
from toolkit.export.writer import build_for, write_target
from toolkit.runtime.bundle import MANIFEST, Bundle, checksum
from toolkit.runtime.engines import Backend
from toolkit.runtime.errors import InputError
from toolkit.runtime.manifest import Target
from toolkit.runtime.staging import scratch_folder


def compile_bundle(
    bundle: Bundle, backend: Backend, calibration: Sequence[str] | None = None, rows: int = 4
) -> Bundle:
    """The device need not be present. `calibration` lines and `rows` are for static graphs."""
    if backend.target == "static" and backend.engine == "onnxruntime" and backend.device != "cpu":
        raise InputError(
            f"choose the route to the {backend.device}: --engine openvino for Intel, "
            "--provider qnn for Qualcomm, or --provider coreml for Apple"
        )
    weights, prefix = read_weights(bundle), _unused_prefix(bundle, backend.target)
    shape = bundle.manifest.architecture
    with scratch_folder(bundle.path / backend.target) as scratch:
        if backend.static:
            own_weights = scratch / f"{prefix}{WEIGHTS}"
            graphs = lower_static(bundle, weights, backend.target, own_weights, rows, calibration)
            target = replace(
                write_target(scratch, prefix, graphs),
                rows=rows,
                dtype="float16" if backend.provider == "coreml" else "float32",
            )
        else:
            if "onnxruntime" in bundle.manifest.targets:  # with sketches and the caches' scales
                weights |= read_weights(bundle, "onnxruntime")
            target = write_target(scratch, prefix, build_for(backend.engine, shape, weights))
        _adopt(bundle, backend.target, target, scratch)
    return Bundle(bundle.path)


def _adopt(bundle: Bundle, name: str, target: Target, scratch: Path) -> None:
    """New files have new names, and the manifest is replaced last, so failure harms nothing."""
    old = bundle.manifest
    targets = old.targets | {name: target}
    used = {file for kept in targets.values() for file in kept.files}
    stale = {file for was in old.targets.values() for file in was.files} - used
    fresh = {path.name: checksum(path) for path in scratch.iterdir() if path.name in used}
    files = {file: entry for file, entry in old.files.items() if file not in stale} | fresh
    (scratch / MANIFEST).write_bytes(replace(old, targets=targets, files=files).to_json())
    for file in (*fresh, MANIFEST):
        (scratch / file).replace(bundle.path / file)
    for file in stale:
        (bundle.path / file).unlink(missing_ok=True)


def _unused_prefix(bundle: Bundle, target: str) -> str:
    prefixes = (f"{target}{f'_{number}' if number else ''}." for number in count())
    taken = bundle.manifest.files
    return next(p for p in prefixes if not any(name.startswith(p) for name in taken))
