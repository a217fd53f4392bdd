"""Score t5-small's greedy translations of newstest2014 against the reference and against float."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from benchmarks.data import TEST, read_corpus
from benchmarks.models import MODELS, Model
from benchmarks.peer import CTranslate2
from benchmarks.process import say
from benchmarks.report import (
    add_flag_arguments,
    bleu,
    command_parser,
    cpu_name,
    markdown,
    positive,
    share_identical,
)
from benchmarks.systems import PEER, SYSTEMS, Edgemt
from benchmarks.work import digest, remembered_lines
from toolkit.runtime.engines import Backend


def float_output(model: Model, work: Path, sources: Sequence[str]) -> list[str]:
    system = Edgemt(SYSTEMS["float"], model, work)
    manifest = system.bundle.manifest
    # Only the files that this run loads, so that compiling another target keeps the cache.
    names = {*manifest.targets[Backend().target].files, *manifest.tokenizer_files}
    checksums = sorted(manifest.files[name].sha256 for name in names)
    key = digest(checksums, manifest.tokenizer, manifest.tasks, model.target, "greedy")
    path = work / model.name / f"float-{key}.json"
    return remembered_lines(path, sources, lambda lines: system.translate(lines, 1).lines)


def same_across_batches(system: Edgemt, sources: Sequence[str]) -> float:
    alone, together = (system.translate(sources, 1, ["--batch-size", n]) for n in ("1", "32"))
    return share_identical(alone.lines, together.lines)


def main() -> None:
    parser = command_parser("quality", __doc__)
    parser.add_argument("--systems", choices=[*SYSTEMS, PEER], nargs="+", default=["int8", PEER])
    parser.add_argument("--lines", type=positive, help="the first N; default: all")
    parser.add_argument("--batches", action="store_true", help="compare batch sizes 1 and 32 too")
    add_flag_arguments(parser)
    options = parser.parse_args()
    model, work = MODELS["t5-small"], options.work
    sources, references = (read_corpus(TEST, side)[: options.lines] for side in ("en", "de"))

    original = float_output(model, work, sources)
    original_bleu = bleu(original, references)
    header = ["system", "BLEU", "BLEU lost", "same as float"]
    rows = {}

    def score(label: str, lines: Sequence[str]) -> None:
        ours, same = bleu(lines, references), share_identical(lines, original)
        rows[label] = [label, f"{ours:.2f}", f"{original_bleu - ours:.2f}", f"{same:.1%}"]
        rows[label] += [""] * options.batches
        say(f"{label}: BLEU {ours:.2f}, {same:.1%} the same as float")

    score("float", original)
    for name in options.systems:
        if name == PEER:
            score(name, CTranslate2(model, work).translate(sources, 1).lines)
            continue
        label = shlex.join([name, *options.flags])
        system = Edgemt(SYSTEMS[name], model, work, options.flags, options.compile)
        if label not in rows:
            score(label, system.translate(sources, 1).lines)
        if options.batches:
            rows[label][-1] = f"{same_across_batches(system, sources):.1%}"
    print(f"{model.name}, greedy, {len(sources):,} lines of {TEST}, {cpu_name()}\n")
    print(markdown(header + ["same at batch 1 and 32"] * options.batches, rows.values()))


if __name__ == "__main__":
    main()
