"""A float bundle to int8: per-channel weights, per-row activations and a smoothed head."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from toolkit.export.calibration import Pair, sample_pairs
from toolkit.export.probe import Probe, Tapped
from toolkit.export.resources import require_room
from toolkit.export.rounding import round_columns, round_rows
from toolkit.export.weights import WEIGHTS, Weights, WeightWriter, read_weights, weight_file
from toolkit.export.writer import write_bundle
from toolkit.runtime.arrays import Floats
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.engines import Backend, open_engine
from toolkit.runtime.errors import BundleError
from toolkit.runtime.model import usable_cores
from toolkit.runtime.progress import progress
from toolkit.runtime.staging import refuse_existing, staged_folder

_CALIBRATION_PAIRS = 64
_HELD_OUT_PAIRS = 32
_SAMPLE_SLOTS = 128  # about what a sampled sentence takes in the two caches
_INT8_SHARE = 0.26  # of the float size: a quarter, and the scales
_BLOCK_TOKENS = 4096  # rounding makes several copies, too large for a whole vocabulary


@dataclass(frozen=True)
class Report:
    bytes_before: int
    bytes_after: int
    agreement: float  # the share of top tokens that equal the float model's
    tokens: int  # how many were compared


def quantize(bundle: Bundle, out: Path, calibration: Sequence[str] | None = None) -> Report:
    """Without `calibration` lines, statistics come from made-up sentences."""
    manifest = bundle.manifest
    if manifest.precision != "float32":
        raise BundleError(f"{bundle.path} is already {manifest.precision}. Give the float bundle.")
    refuse_existing(out)
    weights = read_weights(bundle)
    _require_room(bundle, out)
    with staged_folder(out) as folder:
        pairs = sample_pairs(bundle, _CALIBRATION_PAIRS + _HELD_OUT_PAIRS, calibration)
        held_out, fitted = pairs[::3], [pair for i, pair in enumerate(pairs) if i % 3] or pairs
        probe = Probe(bundle, Tapped)
        hidden = np.vstack([probe.run(pair.source, pair.target)["hidden"] for pair in fitted])
        expected = [probe.run(pair.source, pair.target)["logits"].argmax(1) for pair in held_out]
        del probe

        with weight_file(folder / WEIGHTS) as file:
            _write_head(file, weights, hidden, manifest.architecture.head_scale)
            _write_layers(file, weights)
        graph_files = {name for target in manifest.targets.values() for name in target.files}
        for name in manifest.files.keys() - graph_files:
            (folder / name).write_bytes(bundle.read(name))
        result = write_bundle(folder, replace(manifest, precision="int8"), file.weights)
        same = np.concatenate(_top_tokens(result, held_out)) == np.concatenate(expected)
        sizes = bundle.size("onnxruntime"), result.size("onnxruntime")
        return Report(*sizes, float(same.mean()), len(same))


def _require_room(bundle: Bundle, out: Path) -> None:
    """Sampling holds the float weights, and the keys and values of all its sentences."""
    shape, size = bundle.manifest.architecture, bundle.size("portable")
    slot = 2 * shape.decoder_layers * shape.heads * shape.head_size * 4
    caches = (_CALIBRATION_PAIRS + _HELD_OUT_PAIRS) * _SAMPLE_SLOTS * slot
    require_room(f"quantizing {bundle.path}", out, size + caches, round(size * _INT8_SHARE))


def _write_layers(file: WeightWriter, weights: Weights) -> None:
    for name, stored in progress(weights.items(), "quantizing", "tensor"):
        module, _, kind = name.rpartition(".")
        if module == "head":
            continue
        if kind != "weight" or len(stored.shape) == 1:
            file.add(name, stored.load())
            continue
        if module.endswith("embedding"):
            _write_table(file, module, stored.load())
            continue
        rounded, scales = round_columns(stored.load())
        file.add(name, rounded)
        file.add(f"{module}.scale", scales)


def _write_table(file: WeightWriter, module: str, table: Floats) -> None:
    mean, deviation = table.mean(axis=0), _floored(table.std(axis=0))
    rounded, scales = np.empty(table.shape, np.int8), np.empty(len(table), np.float32)
    for tokens in _blocks(len(table)):
        rounded[tokens], scales[tokens] = round_rows((table[tokens] - mean) / deviation)
    file.add(f"{module}.row_gain", deviation)
    file.add(f"{module}.row_mean", mean)
    file.add(f"{module}.weight", rounded)
    file.add(f"{module}.scale", scales)


def _write_head(file: WeightWriter, weights: Weights, hidden: Floats, head_scale: float) -> None:
    """Take what is constant out of both factors, and share the rest's range between them.

    The mean token's vector adds the same to every logit, which softmax ignores. The mean hidden
    state's part becomes a float bias.
    """
    head = weights["head.weight"].load()  # [width, vocabulary]
    row_mean, input_mean = head.mean(axis=1), hidden.mean(axis=0)
    row_deviation = np.array([row.std() for row in head])
    smoothing = np.sqrt(_floored(hidden.std(axis=0)) / _floored(row_deviation))
    rounded = np.empty(head.shape, np.int8)
    scales, bias = np.empty((2, head.shape[1]), np.float32)
    for tokens in _blocks(head.shape[1]):
        centred = head[:, tokens] - row_mean[:, None]
        bias[tokens] = head_scale * (input_mean @ centred)
        rounded[:, tokens], scales[tokens] = round_columns(centred * smoothing[:, None])
    if "head.bias" in weights:
        bias += weights["head.bias"].load()
    file.add("head.weight", rounded)
    file.add("head.scale", scales)
    file.add("head.bias", bias)
    file.add("head.input_mean", input_mean)
    file.add("head.input_gain", head_scale / smoothing)
    # These turn a column back into an embedding, where the two are tied.
    file.add("head.row_gain", 1 / smoothing)
    file.add("head.row_mean", row_mean)


def _blocks(vocabulary: int) -> list[slice]:
    return [slice(start, start + _BLOCK_TOKENS) for start in range(0, vocabulary, _BLOCK_TOKENS)]


def _floored(deviations: Floats) -> Floats:
    """A channel that hardly varied in the sample may still vary in use."""
    return np.maximum(deviations, max(0.05 * float(np.median(deviations)), 1e-12))


def _top_tokens(bundle: Bundle, pairs: Sequence[Pair]) -> list[np.ndarray]:
    engine = open_engine(bundle, Backend(), usable_cores())
    return [
        engine.encode([pair.source]).step(np.array([pair.target])).tokens.ravel() for pair in pairs
    ]
