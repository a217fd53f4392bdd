"""CTranslate2 int8, at the thread and batch settings that are fastest on this machine."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

from benchmarks.data import TUNING, read_corpus, spread
from benchmarks.models import Model
from benchmarks.process import Run, run_module, say
from benchmarks.report import cpu_name
from benchmarks.work import load, save
from toolkit.runtime.bundle.staging import staged_folder
from toolkit.runtime.model import usable_cores

_BATCH_TOKENS = (256, 512, 1024, 2048, 4096)
_SWEEP_LINES, _SWEEP_SINGLE_LINES = 200, 10


@dataclass(frozen=True)
class Settings:
    inter_threads: int
    intra_threads: int = 1
    batch_tokens: int = 1024


def convert(model: Model, checkpoint: str, out: Path) -> Run:
    arguments = ["--model", checkpoint, "--output_dir", str(out)]
    arguments += ["--quantization", "int8", "--copy_files", *model.tokenizers]
    return run_module("ctranslate2.converters.transformers", arguments)


class CTranslate2:
    def __init__(self, model: Model, work: Path) -> None:
        self._model, self._sweeps = model, work / "sweeps.json"
        self._name = f"ctranslate2-{version('ctranslate2')}"
        self.folder = work / model.name / self._name
        if not self.folder.exists():
            self._convert(model.checkpoint(work))
        # By beam size; None stands for single sentences.
        self.settings: dict[int | None, Settings] = {}

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def translate(self, lines: Sequence[str], beam: int) -> Run:
        return self._run(lines, beam, self.settings.get(beam, Settings(usable_cores())))

    def start(self, line: str) -> Run:
        return self._run([line], 1, self.settings[None])

    def latency(self, lines: Sequence[str]) -> float:
        return self._seconds(lines, None, self.settings[None])

    def tune(self, beam: int | None) -> None:
        key = f"{cpu_name()}, {usable_cores()} cores, {self._name}, {self._model.name}, "
        key += f"beam {beam}" if beam else "single sentences"
        key += "".join(f", {k}={v}" for k, v in sorted(os.environ.items()) if k.startswith("CT2_"))
        if key not in load(self._sweeps):
            best = self._sweep(beam)
            save(self._sweeps, load(self._sweeps) | {key: asdict(best)})
        self.settings[beam] = Settings(**load(self._sweeps)[key])

    def _sweep(self, beam: int | None) -> Settings:
        """The best split of the cores, and then the best batch size for it."""
        cores = usable_cores()
        # Enough lines that every worker has several batches.
        count = _SWEEP_LINES * max(1, cores // 2) if beam else _SWEEP_SINGLE_LINES
        lines = spread(read_corpus(TUNING, "en"), count)

        def fastest(*tried: Settings) -> Settings:
            """There and back again, since a shared machine drifts."""
            totals = dict.fromkeys(tried, 0.0)
            for settings in (*tried, *reversed(tried)):
                taken = self._seconds(lines, beam, settings)
                say(f"sweep, {f'beam {beam}' if beam else 'single'}: {settings} {taken:.3f} s")
                totals[settings] += taken
            return min(totals, key=totals.__getitem__)

        self._run(lines[:1], 1, Settings(1))  # so that the first trial does not wait for the disk
        divisors = [n for n in range(1, cores + 1) if cores % n == 0]
        if beam is None:
            return fastest(*(Settings(1, n) for n in divisors))
        best = fastest(*(Settings(cores // n, n) for n in divisors))
        return fastest(*(replace(best, batch_tokens=n) for n in _BATCH_TOKENS))

    def _seconds(self, lines: Sequence[str], beam: int | None, settings: Settings) -> float:
        run = self._run(lines, beam, settings)
        return run.seconds if beam else float(run.lines[0])

    def _run(self, lines: Sequence[str], beam: int | None, settings: Settings) -> Run:
        model = self._model
        job = {
            "folder": str(self.folder),
            "tokenizers": [str(self.folder / name) for name in model.tokenizers],
            "prefix": model.prefix,
            "latency": beam is None,
            "threads": {
                "inter_threads": settings.inter_threads,
                "intra_threads": settings.intra_threads,
            },
            # Its defaults, a length penalty and a patience of 1, are transformers' early stopping.
            "search": {
                "beam_size": beam or 1,
                "batch_type": "tokens",
                "max_batch_size": settings.batch_tokens,
                # CTranslate2 does not count the start token.
                "max_decoding_length": model.max_length - 1,
                "min_decoding_length": max(model.min_length - 1, 0),
            },
        }
        return run_module("benchmarks.workers.run_ctranslate2", [json.dumps(job)], lines)

    def _convert(self, checkpoint: str) -> None:
        say(f"Converting {checkpoint} to {self.folder}")
        with staged_folder(self.folder) as staged:
            convert(self._model, checkpoint, staged / "converted")
            for path in (staged / "converted").iterdir():
                shutil.move(path, staged)
            (staged / "converted").rmdir()
