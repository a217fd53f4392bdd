"""Add a compiled target to a bundle."""

from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from toolkit.export.graphs.onnxruntime import OnnxRuntime
from toolkit.export.weights import read_weights
from toolkit.export.writer import build, write_target
from toolkit.runtime.bundle import MANIFEST, Bundle, checksum
from toolkit.runtime.engines import Backend
from toolkit.runtime.staging import scratch_folder


def compile_bundle(
    bundle: Bundle, backend: Backend, calibration: Sequence[str] | None = None, rows: int = 4
) -> Bundle:
    """New files get new names, and the manifest is replaced last, so failure harms nothing."""
    old, weights = bundle.manifest, read_weights(bundle)
    with scratch_folder(bundle.path / backend.target) as scratch:
        graphs = build(OnnxRuntime, old.architecture, weights)
        target = write_target(scratch, _unused_prefix(bundle, backend.target), graphs)
        targets = old.targets | {backend.target: target}
        used = {name for kept in targets.values() for name in kept.files}
        stale = {name for was in old.targets.values() for name in was.files} - used
        fresh = {path.name: checksum(path) for path in scratch.iterdir() if path.name in used}
        files = {name: entry for name, entry in old.files.items() if name not in stale} | fresh
        (scratch / MANIFEST).write_bytes(replace(old, targets=targets, files=files).to_json())
        for name in (*fresh, MANIFEST):
            (scratch / name).replace(bundle.path / name)
        for name in stale:
            (bundle.path / name).unlink(missing_ok=True)
    return Bundle(bundle.path)


def _unused_prefix(bundle: Bundle, target: str) -> str:
    prefixes = (f"{target}{f'_{number}' if number else ''}." for number in count())
    taken = bundle.manifest.files
    return next(p for p in prefixes if not any(name.startswith(p) for name in taken))
