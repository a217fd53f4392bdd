"""Bergamot, the engine of Firefox's models, which is Marian itself."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.firefox import model_files
from benchmarks.measures import DEFAULT, GREEDY, SINGLE, STARTUP
from benchmarks.models import Model
from benchmarks.peers.peer import Peer, Settings, core_counts
from benchmarks.process import Run, run_module, say

_VERSION = "0.4.5"
_VARIABLE = "BERGAMOT_PYTHON"
_BATCH_WORDS = (1024, 256, 512, 2048, 4096)  # it refuses less than the longest translation


class Bergamot(Peer):
    name = "bergamot"
    switches = ("INTGEMM_", "MKL_")
    sweep_lines = 1000

    def __init__(self, model: Model, work: Path) -> None:
        super().__init__(model, work)
        self._files = model_files(Path(model.checkpoint(work)))
        self._python = os.environ.get(_VARIABLE) or _own_python(work)
        self.version = _version_in(self._python)

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._files)

    def _swept_as(self, measure: str) -> str:
        return GREEDY if measure == DEFAULT else measure

    def _choices(self, measure: str) -> list[list[Settings]]:
        workers = [{"workers": n} for n in reversed(core_counts())]
        batches = [{"batch_words": n} for n in _BATCH_WORDS]
        if measure in (SINGLE, STARTUP):  # a sentence never has more than one worker
            workers, batches = workers[-1:], batches[:1]
        return [workers, [{"shortlist": True}, {"shortlist": False}], batches]

    def _run(self, measure: str, lines: Sequence[str], settings: Settings) -> Run:
        weights, vocabulary, shortlist = map(str, self._files)
        config = {
            "models": [weights],
            "vocabs": [vocabulary, vocabulary],
            "shortlist": [shortlist, False] if settings["shortlist"] else [],  # False: no checksum
            "mini-batch-words": settings["batch_words"],
            "ssplit-mode": "paragraph" if measure == DEFAULT else "sentence",
            # The rest is as in Firefox.
            "beam-size": 1,
            "gemm-precision": "int8shiftAlphaAll",
            "max-length-break": 128,
            "max-length-factor": 2,
            "skip-cost": True,
            "workspace": 128,
        }
        job = {"config": config, "workers": settings["workers"], "latency": measure == SINGLE}
        return run_module("benchmarks.workers.run_bergamot", [json.dumps(job)], lines, self._python)


def _own_python(work: Path) -> str:
    """Bergamot has no wheel for a Python that edgemt runs on."""
    folder = work / f"bergamot-{_VERSION}"
    python, ready = str(folder / "bin" / "python"), folder / "ready"
    if ready.exists():
        return python
    if not shutil.which("micromamba"):
        raise SystemExit(
            f"error: Bergamot needs Python 3.10. Install micromamba, which will fetch it, or set "
            f"{_VARIABLE} to a Python that has bergamot {_VERSION}."
        )
    say(f"Installing Python 3.10 and Bergamot in {folder}")
    shutil.rmtree(folder, ignore_errors=True)  # of an install that was stopped
    channel = "--override-channels", "-c", "conda-forge"
    for command in (
        ["micromamba", "create", "-qy", "-p", str(folder), *channel, "python=3.10", "pip"],
        [python, "-m", "pip", "install", "-q", "--no-deps", f"bergamot=={_VERSION}"],
    ):
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise SystemExit("error: Bergamot could not be installed")
    ready.touch()
    return python


def _version_in(python: str) -> str:
    ask = "import importlib.metadata as m; print(m.version('bergamot'))"
    try:
        return subprocess.check_output([python, "-c", ask], stderr=subprocess.PIPE).decode().strip()
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(f"error: {python} is not a Python that has bergamot") from None
