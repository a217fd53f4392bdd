"""Peak memory of export, quantize and translate, on a random T5 of over 2 GB."""

import argparse
import io
import json
from dataclasses import dataclass
from pathlib import Path
from string import ascii_letters
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import save_file
from sentencepiece import SentencePieceTrainer
from transformers import T5Config, T5ForConditionalGeneration

from benchmarks.process import run_module, say

LIMIT = 2.5  # times the float32 size
_LINES = ["The weather is fine today.", "A second sentence follows the first."] * 8
_MAX_LENGTH = 8  # random weights never stop of themselves


@dataclass(frozen=True)
class Case:
    vocabulary: int
    layers: int  # on each side
    dtype: torch.dtype
    shards: int
    width: int = 1024


CASES = {
    "deep": Case(32_128, 17, torch.float32, shards=1),
    "multilingual": Case(256_206, 10, torch.float16, shards=4),
}


def make_checkpoint(folder: Path, case: Case) -> int:
    """Returns the model's size in float32."""
    config = T5Config(
        vocab_size=case.vocabulary,
        d_model=case.width,
        d_ff=4 * case.width,
        num_heads=case.width // 64,
        num_layers=case.layers,
    )
    config.save_pretrained(folder)
    (folder / "generation_config.json").write_text(json.dumps({"max_length": _MAX_LENGTH}))
    (folder / "spiece.model").write_bytes(_pieces())
    with torch.device("meta"):
        shapes = {n: p.shape for n, p in T5ForConditionalGeneration(config).named_parameters()}
    torch.manual_seed(0)
    places: dict[str, str] = {}
    for shard in range(case.shards):
        file = f"model-{shard}.safetensors" if case.shards > 1 else "model.safetensors"
        names = [*shapes][shard :: case.shards]
        save_file({name: _draw(shapes[name]).to(case.dtype) for name in names}, folder / file)
        places |= dict.fromkeys(names, file)
    if case.shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return 4 * sum(shape.numel() for shape in shapes.values())


def _draw(shape: torch.Size) -> torch.Tensor:
    """Small enough that attention stays soft, so rounding errors do not grow with depth."""
    if len(shape) == 1:
        return torch.ones(shape)
    return torch.empty(shape).uniform_(-(shape[1] ** -0.5), shape[1] ** -0.5)


def _pieces() -> bytes:
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([*_LINES, ascii_letters]),
        model_writer=model,
        model_type="char",
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()


def measure(case: Case, parent: Path | None = None) -> tuple[int, dict[str, int]]:
    """The float32 size, and each command's peak resident bytes."""
    with TemporaryDirectory(dir=parent) as scratch:
        checkpoint, floats, int8 = (Path(scratch, name) for name in ("model", "float", "int8"))
        size = make_checkpoint(checkpoint, case)
        commands: dict[str, list[str | Path]] = {
            "export": ["export", checkpoint, floats],
            "quantize": ["quantize", floats, int8],
            "translate": ["translate", "--raw", "--model", int8],
        }
        peaks = {}
        for name, arguments in commands.items():
            run = run_module("toolkit", arguments, _LINES)
            peaks[name] = run.peak_bytes
            say(f"{name}: {peaks[name] / 1e9:.2f} GB")
        if len(run.lines) != len(_LINES):
            raise SystemExit(f"error: {len(_LINES)} lines gave {len(run.lines)} translations")
    return size, peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES])
    parser.add_argument("--work", type=Path, help="an existing folder with 5 GB free")
    options = parser.parse_args()
    worst = 0.0
    for name in options.cases:
        size, peaks = measure(CASES[name], options.work)
        ratios = (f"{command} {peak / size:.2f}×" for command, peak in peaks.items())
        print(f"{name}, {size / 1e9:.2f} GB in float32: {', '.join(ratios)}", flush=True)
        worst = max(worst, max(peaks.values()) / size)
    if worst > LIMIT:
        raise SystemExit(f"error: a peak of {worst:.2f}× is over the limit of {LIMIT}×")


if __name__ == "__main__":
    main()
