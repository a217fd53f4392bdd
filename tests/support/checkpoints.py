"""Tiny transformers checkpoints with random weights and real tokenizers.

To add a family, write its maker and give it an entry in FAMILIES.
"""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import ascii_letters, digits, punctuation

import sentencepiece
import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.support.sentences import ENGLISH, GERMAN

transformers.logging.disable_progress_bar()
# Tiny models gain nothing from threads, which spin badly on a busy machine.
torch.set_num_threads(1)

T5_PREFIXES = {"de": "translate English to German: ", "fr": "translate English to French: "}
T5_TASKS = {
    f"translation_en_to_{language}": {
        "prefix": prefix,
        "num_beams": 4,
        "early_stopping": True,
        "max_length": 40,
    }
    for language, prefix in T5_PREFIXES.items()
}


def plain_ids(tokenizer, text, source, target):
    return tokenizer(text).input_ids


def no_settings(config, tokenizer, source, target):
    return {}


@dataclass(frozen=True)
class Family:
    """Call it with a folder to make the checkpoint. The rest is how transformers uses it."""

    make: Callable
    # (tokenizer, text, source, target) -> the encoder's ids
    source_ids: Callable = plain_ids
    # (config, tokenizer, source, target) -> what generate() needs beyond its own defaults
    generate_kwargs: Callable = no_settings
    direction: tuple[str | None, str | None] = ("en", "de")

    def __call__(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with torch.random.fork_rng():
            self.make(folder)
        return folder


def train_pieces(lines=(*ENGLISH, *GERMAN), size=200, **options):
    """A serialized SentencePiece model that covers ASCII."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, ascii_letters, digits, punctuation]),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


@torch.no_grad()
def randomize(model):
    """Draw weights until outputs depend on the input and end at different lengths.

    With transformers' own initial weights, a tiny model repeats one token whatever it reads.
    """
    model.eval()
    for seed in range(100):
        torch.manual_seed(seed)
        _draw_weights(model)
        if _is_lively(model):
            return model
    raise AssertionError("no seed gave a model whose outputs vary")


def _draw_weights(model):
    tables = {id(m.weight) for m in model.modules() if isinstance(m, torch.nn.Embedding)}
    for name, weight in model.named_parameters():
        if not weight.requires_grad:  # sinusoidal positions
            continue
        if weight.ndim == 1 and name.endswith("bias"):
            weight.normal_(0, 0.1)
        elif weight.ndim == 1:
            # Mixed signs keep a tied head from favouring the token that it was just fed.
            weight.normal_(1, 0.1).mul_(torch.randn_like(weight).sign())
        elif id(weight) in tables:
            weight.normal_(0, 1)
        else:
            weight.normal_(0, weight.shape[1] ** -0.5)
    model.get_output_embeddings().weight[model.config.eos_token_id] *= 2


def _is_lively(model):
    vocabulary = model.get_input_embeddings().num_embeddings
    sources = torch.randint(4, vocabulary, (16, 12))
    outputs = model.generate(
        sources, attention_mask=torch.ones_like(sources), num_beams=1, max_length=24, min_length=0
    )
    ended = outputs[:, 1:] == model.config.eos_token_id
    lengths = ended.int().argmax(1)[ended.any(1)].tolist()
    varied = len({*map(tuple, outputs.tolist())}) == len(outputs)
    return varied and len(lengths) >= 10 and len(set(lengths)) >= 7 and min(lengths) > 1


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, change):
    """`change` alters the dict of a checkpoint's tensors in place."""
    path = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(tensors)
    path.unlink()  # a model that was loaded from it may still map it
    save_file(tensors, path, {"format": "pt"})


def make_t5(folder, tied=True, **changes):
    lines = [*ENGLISH, *GERMAN, *T5_PREFIXES.values()]
    pieces = train_pieces(lines, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    (folder / "spiece.model").write_bytes(pieces)
    (folder / "tokenizer_config.json").write_text('{"extra_ids": 0}')
    settings = {
        "vocab_size": len(sentencepiece.SentencePieceProcessor(model_proto=pieces)),
        "d_model": 32,
        "d_kv": 8,
        "num_heads": 3,
        "d_ff": 48,
        "num_layers": 2,
        # Short, so that ordinary sentences reach the last bucket.
        "relative_attention_num_buckets": 8,
        "relative_attention_max_distance": 12,
        "decoder_start_token_id": 0,
        "task_specific_params": T5_TASKS,
        "tie_word_embeddings": tied,
    }
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**settings | changes))
    if not tied:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    randomize(model).save_pretrained(folder)
    edit_json(folder / "config.json", tie_word_embeddings=tied)


def make_flan_t5(folder):
    make_t5(folder, tied=False, feed_forward_proj="gated-gelu", num_layers=3, num_decoder_layers=2)


def t5_ids(tokenizer, text, source, target):
    return tokenizer(T5_PREFIXES[target] + text).input_ids


def t5_settings(config, tokenizer, source, target):
    task = config.task_specific_params[f"translation_{source}_to_{target}"]
    return {key: value for key, value in task.items() if key != "prefix"}


FAMILIES = {
    "t5": Family(make_t5, t5_ids, t5_settings),
    "flan-t5": Family(make_flan_t5, t5_ids, t5_settings),
}
