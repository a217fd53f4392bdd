"""Parallel text to a checkpoint folder that `export` reads."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from sentencepiece import SentencePieceProcessor

from toolkit.export.checkpoint import Checkpoint
from toolkit.export.training import folder
from toolkit.export.training.batches import Batches
from toolkit.export.training.folder import Config, Progress
from toolkit.export.training.learner import Learner, best_device
from toolkit.export.training.loop import Loop
from toolkit.export.training.pairs import Pair, hold_out, read_pairs
from toolkit.export.training.recipe import SIZES, Settings, architecture, choose_size, recipe_of
from toolkit.export.training.vocabulary import learn_vocabulary
from toolkit.runtime.errors import InputError

_MOST_VALIDATION_PAIRS = 500

_log = logging.getLogger(__name__)


def train(
    files: Sequence[Path],
    out: Path,
    settings: Settings,
    columns: str | None = None,
    validation_files: Sequence[Path] = (),
    started: float | None = None,
) -> Progress:
    """Start or resume the run in `out`. Minutes count from `started`, a time.monotonic()."""
    started = time.monotonic() if started is None else started
    training, validation = _read(files, validation_files, settings, columns)
    digest = hashlib.sha256(msgspec.json.encode([training, validation])).hexdigest()
    if folder.is_new(out):
        config, vocabulary = _plan(training, settings, digest)
        pieces = SentencePieceProcessor(model_proto=vocabulary)
    else:
        config, vocabulary = folder.reopen(out, settings, digest), None
        with Checkpoint(out).reading(folder.VOCABULARY) as path:
            pieces = SentencePieceProcessor(model_proto=path.read_bytes())
    batches = _batches(training, "training", pieces, config)
    held = _batches(validation, "validation", pieces, config)
    learner = Learner(config.architecture, config.recipe, batches.target_tokens(), settings.seed)
    if vocabulary:
        folder.create(out, config, vocabulary)
    progress = folder.load_state(out, learner.restore)
    if progress.finished:
        _log.info("%s has already finished training.", out)
        return progress
    weights = sum(p.numel() for p in learner.model.parameters() if p.requires_grad)
    resuming = f" Resuming after step {progress.step:,}." if progress.step else ""
    _log.info(
        "%s",
        f"{len(batches.examples):,} pairs, such as {training[0].source[:60]} -> "
        f"{training[0].target[:60]}, and {len(held.examples):,} for validation.\n"
        f"{weights / 1e6:.1f}M weights and {len(pieces):,} pieces, on {learner.device} in "
        f"{'bfloat16' if learner.bfloat16 else 'float32'}.{resuming}",
    )
    Loop(out, settings, learner, pieces, batches, held, progress).run(started)
    return progress


def _read(
    files: Sequence[Path], validation_files: Sequence[Path], settings: Settings, columns: str | None
) -> tuple[list[Pair], list[Pair]]:
    languages = settings.source, settings.target
    pairs = read_pairs(files, languages, columns)
    if validation_files:
        its_columns = columns if len(validation_files) == 1 else None
        validation = read_pairs(validation_files, languages, its_columns)
        held = {pair.target for pair in validation}
        training = [pair for pair in pairs if pair.target not in held]
        if left_out := len(pairs) - len(training):
            _log.warning(
                "%d pairs are left out: their targets are in the validation set.", left_out
            )
    else:
        count = min(len({pair.target for pair in pairs}) // 20 + 1, _MOST_VALIDATION_PAIRS)
        training, validation = hold_out(pairs, count, settings.seed)
    if not training:
        raise InputError(f"{files[0]} has no pairs left once validation is held out. Give more.")
    return training, validation


def _plan(training: Sequence[Pair], settings: Settings, digest: str) -> tuple[Config, bytes]:
    size = SIZES[choose_size(settings, len(training), best_device().type != "cpu")]
    vocabulary = learn_vocabulary(training, size.merges, settings.seed)
    shape = architecture(size, len(SentencePieceProcessor(model_proto=vocabulary)))
    config = Config(
        architecture=shape, settings=settings, recipe=recipe_of(size), data_sha256=digest
    )
    return config, vocabulary


def _batches(
    pairs: Sequence[Pair], use: str, pieces: SentencePieceProcessor, config: Config
) -> Batches:
    longest = config.architecture.max_positions
    batches = Batches(pairs, pieces, config.recipe.batch_tokens, longest)
    if not batches.examples:
        raise InputError(f"every {use} pair has over {longest} tokens. Give one sentence a line.")
    if left_out := len(pairs) - len(batches.examples):
        _log.warning("%d %s pairs are left out: they have over %d tokens.", left_out, use, longest)
    return batches
