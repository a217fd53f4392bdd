"""Keep OpenVINO's CPU plugin from holding on to memory that it no longer needs."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The kernels for one shape of one matrix product take over half a megabyte, and by default
# thousands are kept. A step needs about a dozen.
KERNELS_KEPT = 16

_ONEDNN_CAPACITY = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


@contextmanager
def without_onednn_cache() -> Iterator[None]:
    """The plugin's oneDNN keeps kernels too, and reads its limit once, in the first compilation.

    The variable does not stay, since it would also reach torch and any child process.
    """
    if _ONEDNN_CAPACITY in os.environ:
        yield
        return
    os.environ[_ONEDNN_CAPACITY] = "0"
    try:
        yield
    finally:
        os.environ.pop(_ONEDNN_CAPACITY, None)


def return_freed_memory() -> None:
    """The key and value cache moves whenever it is resized, and glibc keeps the pages it leaves."""
    if _trim:
        _trim(0)
