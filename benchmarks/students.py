"""Time and score students of t5-small against CTranslate2 running their teacher."""

import shutil
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.compare import Trial, interleave
from benchmarks.data import TEST, read_corpus, spread
from benchmarks.measures import GREEDY, SINGLE, Runner
from benchmarks.models import MODELS, Model
from benchmarks.peers import CTranslate2
from benchmarks.report import command_parser, cpu_name, markdown, positive
from benchmarks.systems import SYSTEMS, Edgemt
from toolkit.runtime.tokenizer import Tokenizer

TEACHER = MODELS["t5-small"]


def student(run: Path, work: Path) -> Model:
    name = f"students/{run.resolve().name}"
    shutil.rmtree(work / name, ignore_errors=True)  # the run may have been trained again
    return replace(TEACHER, name=name, checkpoint=lambda _: str(run))


def main() -> None:
    parser = command_parser("students", __doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="folders from `edgemt distill`")
    parser.add_argument("--lines", type=positive, default=3003, help="evenly spaced; default: all")
    parser.add_argument("--rounds", type=positive, default=3)
    options = parser.parse_args()
    work = options.work
    sources, references = (spread(read_corpus(TEST, side), options.lines) for side in ("en", "de"))

    peer = CTranslate2(TEACHER, work)
    peer.tune(GREEDY)
    peer.tune(SINGLE)
    models = {"teacher": TEACHER} | {run.name: student(run, work) for run in options.runs}
    ours = {name: Edgemt(SYSTEMS["int8"], model, work) for name, model in models.items()}
    systems: dict[str, Runner] = {peer.name: peer, **ours}
    trial = Trial(TEACHER, sources, references, Tokenizer(ours["teacher"].bundle))
    rounds = interleave(trial, systems, [GREEDY, SINGLE], options.rounds)

    def middle(name: str, key: str) -> float:
        return median(figures[key] for figures in rounds[name])

    # By time and not by tokens, so that a student that rambles gains nothing.
    times = "greedy_seconds", "single_ms"
    rows = (
        [
            name,
            *(f"{middle(peer.name, key) / middle(name, key):.2f}×" for key in times),
            f"{system.size() / 1e6:.1f}",
            f"{middle(name, 'greedy_bleu'):.2f}",
        ]
        for name, system in systems.items()
    )
    print(f"{len(sources):,} lines of {TEST}, median of {options.rounds}, {cpu_name()}\n")
    print(markdown(["model", "greedy", "one sentence", "files, MB", "BLEU"], rows))


if __name__ == "__main__":
    main()
