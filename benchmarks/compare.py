"""Time edgemt and CTranslate2 int8 in turn, as whole processes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from sentencepiece import SentencePieceProcessor

from benchmarks.data import TEST, read_corpus, spread
from benchmarks.models import MODELS, Model
from benchmarks.peer import CTranslate2
from benchmarks.process import say
from benchmarks.report import bleu, command_parser, cpu_name, markdown, positive
from benchmarks.systems import PEER, SYSTEMS, Edgemt
from benchmarks.work import save
from toolkit.runtime.engines.fused.library import instruction_set
from toolkit.runtime.model import usable_cores

# Each measure, and the beam size that CTranslate2 is tuned at for it; None is single sentences.
MEASURES = {"greedy": 1, "beam": 4, "single": None, "startup": None}
_SHORT_LINE = "Good morning."
_SINGLE_LINES = 20
_STARTS_A_ROUND = 3
# Ours, CTranslate2's own, and those of the two libraries that it multiplies with.
_ISA_SWITCHES = "EDGEMT_ISA", "CT2_FORCE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    label: str
    digits: int = 0
    # The ratio to CTranslate2 is (ours / theirs) ** power; 0 shows none.
    power: int = 1


ROWS = {
    "greedy_tokens_per_s": Row("greedy, tokens/s"),
    "beam_tokens_per_s": Row("beam 4, tokens/s"),
    "single_ms": Row("one sentence, ms (ratio of speeds)", power=-1),
    "startup_ms": Row("start-up, ms"),
    "startup_peak_mib": Row("peak memory at start-up, MiB"),
    "greedy_peak_mib": Row("peak memory, greedy, MiB"),
    "beam_peak_mib": Row("peak memory, beam 4, MiB"),
    "size_mb": Row("files loaded, MB", 1),
    "greedy_bleu": Row("BLEU, greedy", 2, power=0),
    "beam_bleu": Row("BLEU, beam 4", 2, power=0),
}


@dataclass(frozen=True)
class Trial:
    model: Model
    sources: Sequence[str]
    references: Sequence[str]
    pieces: SentencePieceProcessor

    def measure(self, measure: str, system: Edgemt | CTranslate2) -> Figures:
        if beam := MEASURES[measure]:
            return {f"{measure}_{key}": value for key, value in self._bulk(system, beam).items()}
        if measure == "single":
            return {"single_ms": 1000 * system.latency(spread(self.sources, _SINGLE_LINES))}
        runs = [system.start(_SHORT_LINE) for _ in range(_STARTS_A_ROUND)]
        return {
            "startup_ms": 1000 * median(run.seconds for run in runs),
            "startup_peak_mib": median(run.peak_bytes for run in runs) / 2**20,
        }

    def _bulk(self, system: Edgemt | CTranslate2, beam: int) -> Figures:
        run = system.translate(self.sources, beam)
        if len(run.lines) != len(self.sources):
            raise SystemExit(f"error: {len(self.sources)} lines went in, and {len(run.lines)} out")
        figures = {"seconds": run.seconds, "peak_mib": run.peak_bytes / 2**20}
        if self.model.fixed_length:
            tokens = len(run.lines) * (self.model.max_length - 1)
        else:
            tokens = sum(len(ids) + 1 for ids in self.pieces.encode(run.lines))  # 1 for EOS
            figures["bleu"] = bleu(run.lines, self.references)
        return figures | {"tokens": tokens, "tokens_per_s": tokens / run.seconds}


def interleave(
    trial: Trial, systems: Mapping[str, Edgemt | CTranslate2], measures: Sequence[str], rounds: int
) -> dict[str, list[Figures]]:
    """Systems take turns within a measure, in alternating order, so that drift hits all alike."""
    results: dict[str, list[Figures]] = {name: [{} for _ in range(rounds)] for name in systems}
    for system in systems.values():
        system.translate([_SHORT_LINE], 1)  # fills the page cache and any cache of its own
    for turn in range(rounds):
        for measure in measures:
            for name in reversed(list(systems)) if turn % 2 else systems:
                figures = trial.measure(measure, systems[name])
                results[name][turn] |= figures
                shown = ", ".join(f"{key} {value:,.1f}" for key, value in figures.items())
                say(f"round {turn + 1}, {name}: {shown}")
    return results


def ratios(ours: Figures, theirs: Figures) -> Figures:
    return {
        key: (ours[key] / theirs[key]) ** row.power
        for key, row in ROWS.items()
        if row.power and key in ours
    }


def table(medians: Mapping[str, Figures], relative: Mapping[str, Figures]) -> str:
    def cell(name: str, key: str) -> str:
        ratio = relative.get(name, {}).get(key)
        return f"{medians[name][key]:,.{ROWS[key].digits}f}" + (f" ({ratio:.2f}×)" if ratio else "")

    keys = [key for key in ROWS if key in medians[PEER]]
    rows = ([ROWS[key].label, *(cell(name, key) for name in medians)] for key in keys)
    return markdown(["", *medians], rows)


def main() -> None:
    parser = command_parser("compare", __doc__)
    parser.add_argument("--model", choices=MODELS, default="t5-small")
    parser.add_argument("--systems", choices=SYSTEMS, nargs="*", default=["int8"])
    parser.add_argument("--measures", choices=MEASURES, nargs="+", default=list(MEASURES))
    parser.add_argument("--lines", type=positive, help="evenly spaced; default: every sixth")
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--json", type=Path, help="default: WORK/MODEL/compare.json")
    parser.add_argument("--avx2", action="store_true", help="hold both systems to AVX2")
    options = parser.parse_args()
    if options.avx2:
        os.environ.update(dict.fromkeys(_ISA_SWITCHES, "AVX2"))
    model, work = MODELS[options.model], options.work

    sources, references = (
        spread(lines, options.lines) if options.lines else lines[::6]
        for lines in (read_corpus(TEST, "en"), read_corpus(TEST, "de"))
    )
    peer = CTranslate2(model, work)
    systems: dict[str, Edgemt | CTranslate2] = {PEER: peer}
    systems |= {name: Edgemt(SYSTEMS[name], model, work) for name in options.systems}
    for measure in options.measures:
        peer.tune(MEASURES[measure])
    pieces = SentencePieceProcessor(model_file=str(peer.folder / model.tokenizers[-1]))
    trial = Trial(model, sources, references, pieces)

    rounds = interleave(trial, systems, options.measures, options.rounds)
    medians = {
        name: {key: median(figures[key] for figures in results) for key in results[0]}
        | {"size_mb": systems[name].size() / 1e6}
        for name, results in rounds.items()
    }
    relative = {name: ratios(medians[name], medians[PEER]) for name in options.systems}
    print(
        f"{model.name}, {len(sources):,} lines of {TEST}, median of {options.rounds}, "
        f"{usable_cores()} cores of {cpu_name()}, {instruction_set()}\n\n{table(medians, relative)}"
    )
    path = options.json or work / model.name / "compare.json"
    engines = {PEER, *(SYSTEMS[name].backend.get("engine", "onnxruntime") for name in relative)}
    record = {
        "cpu": cpu_name(),
        "kernels": instruction_set(),
        "cores": usable_cores(),
        "versions": {engine: version(engine) for engine in sorted(engines)},
        "model": model.name,
        "lines": len(sources),
        "ctranslate2_settings": {m: asdict(peer.settings[MEASURES[m]]) for m in options.measures},
        "medians": medians,
        "ratios": relative,
        "rounds": rounds,
    }
    save(path, record)
    say(f"Wrote {path}")


if __name__ == "__main__":
    main()
