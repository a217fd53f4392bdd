"""Made-up models in Marian's binary format, and that network in NumPy, as their reference."""

import gzip
import struct
from pathlib import Path

import numpy as np
import sentencepiece

from benchmarks.marian_file import FLOAT32, float_item, int8_item, marian_file, settings_for
from tests.support.pieces import train_pieces
from tests.support.sentences import ENGLISH, GERMAN


def random_tensors(settings, seed=0):
    """Matrices are [in, out], and multiples of a step that makes the largest value 127."""
    random, tensors = np.random.default_rng(seed), {}
    width, wide = settings["dim-emb"], settings["transformer-dim-ffn"]

    def matrix(name, rows, columns, spread):
        values = random.normal(0, spread, (rows, columns))
        values.flat[random.integers(values.size)] = 6 * spread  # trained ones have outliers too
        step = np.abs(values).max() / 127
        tensors[name] = (np.rint(values / step) * step).astype(np.float32)

    def vector(name, size, mean=0):
        tensors[name] = random.normal(mean, 0.1, (1, size)).astype(np.float32)

    def linear(block, part, rows=width, columns=width):
        matrix(f"{block}_W{part}", rows, columns, rows**-0.5 * (3 if part == "q" else 1))
        vector(f"{block}_b{part}", columns)

    def norm(name):
        vector(f"{name}_ln_scale", width, 1)
        vector(f"{name}_ln_bias", width)

    tables = ["Wemb"] if settings["tied-embeddings-all"] else ["encoder_Wemb", "decoder_Wemb"]
    for name, size in zip(tables, settings["dim-vocabs"], strict=False):
        matrix(name, size, width, width**-0.5)
    vector("decoder_ff_logit_out_b", settings["dim-vocabs"][1])
    for side, attention in ("encoder", "self"), ("decoder", "context"):
        for layer in (f"{side}_l{n + 1}" for n in range(settings[f"{side[:3]}-depth"])):
            for part in "qkvo":
                linear(f"{layer}_{attention}", part)
            linear(f"{layer}_ffn", "1", width, wide)
            linear(f"{layer}_ffn", "2", wide, width)
            norm(f"{layer}_{attention}_Wo")
            norm(f"{layer}_ffn_ffn")
            if side == "decoder":
                matrix(f"{layer}_rnn_W", width, width, width**-0.5)
                linear(f"{layer}_rnn", "f")
                norm(f"{layer}_rnn_ffn")
    # Peaked scores, as a trained model's are. Mixed signs keep it from repeating what it is fed.
    tensors[f"{layer}_ffn_ffn_ln_scale"] *= 4 * random.choice(np.float32([-1, 1]), width)
    return tensors


def model_file(settings, tensors, types=None):
    """`types` gives some tensors another type's number."""
    items, types = {}, types or {}
    for name, values in tensors.items():
        kind, *rest = float_item(values)
        if len(values) > 1 and types.get(name) != FLOAT32:
            multiplier = np.float32(127 / np.abs(values).max())
            levels = (values if name.endswith("Wemb") else values.T) * multiplier
            kind, *rest = int8_item(levels, values.shape, multiplier)
            items[f"{name}_QuantMultA"] = float_item(16)
        items[name] = types.get(name, kind), *rest
    return marian_file(settings, items)


def lexicon_file(lists):
    offsets = np.cumsum([0, *map(len, lists)]).astype("<u8")
    head = struct.pack("<6Q", 0xF11A48D5013417F5, 0, 50, 50, len(offsets), offsets[-1])
    return head + offsets.tobytes() + np.concatenate(lists).astype("<u4").tobytes()


def make_firefox(folder, pair="ende", split=False, packed=False, **shape):
    """Write a tiny model under Mozilla's names, in gzip if `packed`, and return its reference."""
    special = {"eos_id": 0, "unk_id": 1, "bos_id": -1}
    if split:  # as newer ones are, with bytes for what they lack
        sides = {"srcvocab": (ENGLISH, 420), "trgvocab": (GERMAN, 450)}
        special["byte_fallback"] = True
    else:
        sides = {"vocab": ([*ENGLISH, *GERMAN], 200)}
    files = {f"{name}.{pair}.spm": train_pieces(*side, **special) for name, side in sides.items()}
    pieces = [sentencepiece.SentencePieceProcessor(model_proto=each) for each in files.values()]
    sizes = len(pieces[0]), len(pieces[-1])
    settings = settings_for(sizes, split=split, **shape)
    reference = Reference(settings, random_tensors(settings), pieces[0], pieces[-1])
    _let_lines_end(reference)
    random = np.random.default_rng(0)
    lists = [random.choice(sizes[1], random.integers(9), replace=False) for _ in range(sizes[0])]
    files[f"model.{pair}.intgemm.alphas.bin"] = model_file(settings, reference.tensors)
    files[f"lex.50.50.{pair}.s2t.bin"] = lexicon_file(lists)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(folder, name + ".gz" * packed).write_bytes(
            gzip.compress(content) if packed else content
        )
    return reference


def _let_lines_end(reference):
    """Raise EOS until it wins at about one step in ten."""
    random, bias = np.random.default_rng(0), reference.tensors["decoder_ff_logit_out_b"]
    sources = (reference.source_ids(line) for line in ENGLISH[:8])
    logits = np.vstack([reference.logits(s, random.integers(bias.size, size=12)) for s in sources])
    bias[0, 0] += np.quantile(logits[:, 2:].max(axis=1) - logits[:, 0], 0.1)


class Reference:
    """It shares no code with edgemt, and has no cache."""

    def __init__(self, settings, tensors, source_pieces, target_pieces):
        self.settings, self.tensors = settings, tensors
        self.source_pieces, self.target_pieces = source_pieces, target_pieces
        self.vocabulary = settings["dim-vocabs"][1]
        self._tables = [tensors.get("Wemb", tensors.get(f"{s}coder_Wemb")) for s in ("en", "de")]

    def source_ids(self, text):
        return [*self.source_pieces.encode(text), 0]

    def logits(self, source, target):
        """`target` starts with 0, which stands for the decoder's first input of zeros."""
        return self._run(source, target)[0]

    def scores(self, source, target):
        return np.log(_softmax(self.logits(source, target)))

    def alignment(self, source, target):
        """[target, source] attention of the last layer's first head."""
        return self._run(source, target)[1]

    def greedy(self, source):
        target = [0]
        while len(target) < 3 * len(source) + 16:
            logits = self.logits(source, target)[-1]
            logits[1] = -np.inf
            if logits.argmax() == 0:
                break
            target.append(int(logits.argmax()))
        return tuple(target[1:])

    def _run(self, source, target):
        t, embedded = self.tensors, self._tables[1][np.array(target)].astype(np.float64)
        memory = self._placed(self._tables[0][source].astype(np.float64))
        for layer in (f"encoder_l{n + 1}" for n in range(self.settings["enc-depth"])):
            memory = self._feed_forward(layer, self._attend(f"{layer}_self", memory, memory)[0])
        embedded[0] -= self._tables[1][0]  # zeros, where a search starts
        hidden = self._placed(embedded)
        for layer in (f"decoder_l{n + 1}" for n in range(self.settings["dec-depth"])):
            cell, cells = 0, []
            for token in hidden:
                kept = 1 / (1 + np.exp(-self._linear(f"{layer}_rnn", "f", token)))
                cells.append(cell := kept * cell + (1 - kept) * (token @ t[f"{layer}_rnn_W"]))
            hidden = self._norm(f"{layer}_rnn_ffn", hidden + np.maximum(cells, 0))
            hidden, weights = self._attend(f"{layer}_context", hidden, memory)
            hidden = self._feed_forward(layer, hidden)
        return hidden @ self._tables[1].T + t["decoder_ff_logit_out_b"], weights[0]

    def _placed(self, embedded):
        length, width = embedded.shape
        angles = np.outer(range(length), 1e4 ** -np.linspace(0, 1, width // 2))
        return width**0.5 * embedded + np.hstack([np.sin(angles), np.cos(angles)])

    def _linear(self, block, part, inputs):
        return inputs @ self.tensors[f"{block}_W{part}"] + self.tensors[f"{block}_b{part}"][0]

    def _norm(self, name, hidden):
        centred = hidden - hidden.mean(axis=1, keepdims=True)
        unit = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-6)
        return unit * self.tensors[f"{name}_ln_scale"] + self.tensors[f"{name}_ln_bias"]

    def _attend(self, block, hidden, memory):
        query, key, value = (
            self._linear(block, part, x).reshape(len(x), self.settings["transformer-heads"], -1)
            for part, x in zip("qkv", (hidden, memory, memory), strict=True)
        )
        weights = _softmax(np.einsum("qhd,khd->hqk", query, key) / query.shape[2] ** 0.5)
        mixed = np.einsum("hqk,khd->qhd", weights, value).reshape(hidden.shape)
        return self._norm(f"{block}_Wo", hidden + self._linear(block, "o", mixed)), weights

    def _feed_forward(self, layer, hidden):
        inner = np.maximum(self._linear(f"{layer}_ffn", "1", hidden), 0)
        return self._norm(f"{layer}_ffn_ffn", hidden + self._linear(f"{layer}_ffn", "2", inner))


def _softmax(scores):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
