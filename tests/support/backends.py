"""The back ends that every test of decoding runs on."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

from toolkit.export.compile import compile_bundle
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines.backend import ENGINES, Backend

FLOAT_BACKENDS = [Backend(engine, static=static) for static in (False, True) for engine in ENGINES]


@cache
def compiled(path, backend):
    """The Bundle at `path` if it has the back end's target, or else a compiled copy beside it."""
    bundle = Bundle(path)
    if backend.target in bundle.manifest.targets:
        return bundle
    copy = Path(tempfile.mkdtemp(dir=path.parent)) / path.name
    return compile_bundle(Bundle(shutil.copytree(path, copy)), backend)
