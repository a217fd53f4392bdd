"""The forms of edgemt that are measured. A new one is a row of SYSTEMS."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.bundles import build_bundle, translate_raw
from benchmarks.data import TUNING, corpus_path
from benchmarks.half import rounded_copy
from benchmarks.models import Model
from benchmarks.process import Run, run_module
from toolkit.runtime.engines import Backend, target_for
from toolkit.runtime.languages.directions import choose_direction

PEER = "ctranslate2"
CALIBRATION = "{calibration}"  # among quantize's flags, the tuning set's file
TO = "{to}"  # among quantize's flags, `--to LANGUAGE` if the model needs it


@dataclass(frozen=True)
class System:
    quantize: tuple[str, ...] | None = ()  # flags of `edgemt quantize`; None stays float
    # Arguments of Translator, which are also flags of `edgemt compile` and `edgemt translate`.
    backend: Mapping[str, Any] = field(default_factory=dict)
    half: bool = False  # round every value of the static graphs to fp16


SYSTEMS = {
    "float": System(quantize=None),
    "int8": System(),
    "shortlist": System(("--shortlist", "--calibration", CALIBRATION, TO)),
    "4-bit": System(("--bits", "4")),
    "openvino": System(backend={"engine": "openvino"}),
    "static": System(backend={"engine": "openvino", "static": True}),
    "static-fp16": System(backend={"static": True}, half=True),
    "qnn": System(backend={"provider": "qnn", "device": "cpu"}),
    "coreml": System(backend={"provider": "coreml", "device": "cpu"}),
}


class Edgemt:
    """A system, built for a model. It runs at its default thread and batch settings."""

    def __init__(
        self,
        system: System,
        model: Model,
        work: Path,
        flags: Sequence[str] = (),
        compile_flags: Sequence[str] = (),
    ) -> None:
        self._system, self._model = system, model
        to = ["--to", model.target] if model.target else []
        backend = [f"--{k}" if v is True else f"--{k}={v}" for k, v in system.backend.items()]
        self._flags = [*to, *backend, *flags]
        self.bundle = build_bundle(
            model.checkpoint(work),
            work / model.name,
            None if system.quantize is None else _expand(system.quantize, to),
            [*backend, *compile_flags],
        )
        if system.half:
            copy = self.bundle.path.with_name("half")
            shutil.rmtree(copy, ignore_errors=True)
            self.bundle = rounded_copy(self.bundle, copy)
        self._check_settings()

    def size(self) -> int:
        return self.bundle.size(target_for(self.bundle, Backend(**self._system.backend)))

    def translate(self, lines: Sequence[str], beam: int, flags: Sequence[str] = ()) -> Run:
        return translate_raw(self.bundle, lines, beam, [*self._flags, *flags])

    def start(self, line: str) -> Run:
        return self.translate([line], 1)

    def latency(self, lines: Sequence[str]) -> float:
        job = {
            "bundle": str(self.bundle.path),
            "options": self._system.backend,
            "target": self._model.target,
        }
        return float(run_module("benchmarks.workers.run_edgemt", [json.dumps(job)], lines).lines[0])

    def _check_settings(self) -> None:
        """CTranslate2 takes its settings from the table of models, and we from the bundle."""
        model = self._model
        ours = choose_direction(self.bundle.manifest.tasks, None, model.target).generation
        found = (ours.min_length, ours.max_length, ours.length_penalty, ours.no_repeat_ngram)
        if found != (model.min_length, model.max_length, 1, 0):
            raise SystemExit(f"error: {self.bundle.path} has {ours}, unlike {model}")


def _expand(flags: Sequence[str], to: Sequence[str]) -> list[str]:
    words = [word for flag in flags for word in (to if flag == TO else [flag])]
    return [str(corpus_path(TUNING, "en")) if word == CALIBRATION else word for word in words]
