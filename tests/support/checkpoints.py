"""Tiny transformers checkpoints with random weights and real tokenizers.

To add a family, write its maker and give it an entry in FAMILIES.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_LANGUAGES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_LANGUAGES

from tests.support.pieces import train_pieces
from tests.support.sentences import ENGLISH, GERMAN, MIXED

transformers.logging.disable_progress_bar()
# Tiny models gain nothing from threads, which spin badly on a busy machine.
torch.set_num_threads(1)

FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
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
    scaled = getattr(model.config, "scale_embedding", False)
    for name, weight in model.named_parameters():
        if "positions" in name and model.config.model_type == "marian":  # sinusoids
            continue
        if weight.ndim == 1 and name.endswith("bias"):
            weight.normal_(0, 0.1)
        elif weight.ndim == 1:
            # Mixed signs keep a tied head from favouring the token that it was just fed.
            weight.normal_(1, 0.1).mul_(torch.randn_like(weight).sign())
        elif id(weight) in tables:
            weight.normal_(0, weight.shape[1] ** -0.5 if scaled and "positions" not in name else 1)
        else:
            weight.normal_(0, weight.shape[1] ** -0.5)
    model.get_output_embeddings().weight[model.config.eos_token_id] *= 2
    if model.config.model_type != "t5":
        _draw_fairseq_weights(model)


def _draw_fairseq_weights(model):
    # Nearly even attention would give every source the same average.
    for name, weight in model.named_parameters():
        if name.endswith("q_proj.weight"):
            weight *= 3
        elif name.endswith("fc1.weight"):
            weight *= 2
    # Peaked scores, as a trained model's are, or beam search would end every line at once.
    decoder = model.get_decoder()
    getattr(decoder, "layer_norm", decoder.layers[-1].final_layer_norm).weight *= 4
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(0, 0.1)
    model.get_output_embeddings().weight[model.config.pad_token_id] = 0  # as in trained models
    _let_lines_end(model)


def _let_lines_end(model):
    """Of many rows for EOS, take the one that ends lines at the most lengths, and none at once."""
    head, eos = model.get_output_embeddings().weight, model.config.eos_token_id
    sources = torch.randint(4, len(head), (48, 12))
    settings = {"min_length": 22, "max_length": 22, "forced_eos_token_id": None}
    centre, spread = torch.zeros_like(head[eos]), head.std()
    for step in range(4):  # ever nearer, as EOS may be the start token, which moves the states
        fed = model.generate(sources, attention_mask=torch.ones_like(sources), **settings)
        states = model.model(sources, decoder_input_ids=fed).last_hidden_state
        head[eos] = 0
        rows = centre + torch.randn(2000, len(centre)) * spread * 1.5 * 0.6**step
        wins = states @ rows.T > (states @ head.T).amax(2, keepdim=True)  # [line, position, row]
        ends = (wins & (wins.cumsum(1) == 1)).sum(0)
        merit = ends[3:].sqrt().sum(0) - 2 * ends[:3].sum(0)
        head[eos] = centre = rows[merit.argmax()]


def _is_lively(model):
    vocabulary = model.get_input_embeddings().num_embeddings
    sources = torch.randint(4, vocabulary, (16, 12))
    settings = {"num_beams": 1, "max_length": 24, "min_length": 0, "forced_eos_token_id": None}
    outputs = model.generate(sources, attention_mask=torch.ones_like(sources), **settings)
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


def make_t5(folder, tied=True, pieces=None, **changes):
    lines = [*ENGLISH, *GERMAN, *T5_PREFIXES.values()]
    pieces = pieces or train_pieces(lines, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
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


def write_json(path, content):
    path.write_text(json.dumps(content))


def texts_of(pieces):
    model = sentencepiece.SentencePieceProcessor(model_proto=pieces)
    return [model.id_to_piece(piece) for piece in range(len(model))]


def numbered(texts):
    return {text: token for token, text in enumerate(dict.fromkeys(texts))}


def make_madlad(folder):
    tags = ["<2de>", "<2fr>", "<2zh_Hant>", "<2translate>"]
    special = {"unk_id": 0, "pad_id": 1, "eos_id": 2, "bos_id": -1, "pad_piece": "<s>"}
    pieces = train_pieces([*ENGLISH, *GERMAN, *MIXED], 300, user_defined_symbols=tags, **special)
    tokens = {"pad_token_id": 1, "eos_token_id": 2, "task_specific_params": None}
    make_t5(folder, tied=False, pieces=pieces, feed_forward_proj="gated-gelu", **tokens)
    # The real tokenizer.json holds the pieces with <unk> first, where T5's class expects it third.
    model = sentencepiece.SentencePieceProcessor(model_proto=pieces)
    scored = [(text, model.get_score(piece)) for text, piece in numbered(texts_of(pieces)).items()]
    fast = tokenizers.SentencePieceUnigramTokenizer()._tokenizer
    fast.model = tokenizers.models.Unigram(scored, unk_id=0)
    table = ModelProto.FromString(pieces).normalizer_spec.precompiled_charsmap
    spaces = tokenizers.normalizers.Replace(tokenizers.Regex(" {2,}"), " ")
    fast.normalizer = tokenizers.normalizers.Sequence(
        [tokenizers.normalizers.Precompiled(table), spaces]
    )
    fast.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", None, [("</s>", 2)])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=fast, unk_token="<unk>", pad_token="<s>", eos_token="</s>"
    ).save_pretrained(folder)

    def rename(tensors):
        tensors["decoder.embed_tokens.weight"] = tensors.pop("shared.weight")

    edit_weights(folder, rename)


def save_fairseq(folder, name, generation, lively=True, **settings):
    """`name` is the start of transformers' class names for the family."""
    sizes = {"attention_heads": 4, "ffn_dim": 48}
    sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    sizes |= {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2}
    config = getattr(transformers, f"{name}Config")(
        **sizes | {"max_position_embeddings": 128} | settings
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    (randomize(model) if lively else model).generation_config.update(**generation)
    model.generation_config._from_model_config = False
    model.save_pretrained(folder)


def make_marian(folder, separate=False):
    """One joint vocabulary for one pair, or else two, with target tags and EOS in the middle."""
    texts = {}
    for side, lines in ("source", [*ENGLISH, *MIXED[:2]]), ("target", [*GERMAN, *MIXED[2:]]):
        (folder / f"{side}.spm").write_bytes(pieces := train_pieces(lines))
        texts[side] = sorted(texts_of(pieces)[3:])
    if separate:
        first = [*"abcde", "</s>", "<unk>"]
        target = numbered([*first, *texts["target"], "<pad>"])
        source = [*first, ">>deu<<", ">>por<<", *texts["source"]]
        filler = [f"filler{n}" for n in range(len(target) + 9 - len(set(source)))]
        source = [*numbered([*source, *filler])]
        source = numbered([*source[: target["<pad>"]], "<pad>", *source[target["<pad>"] :]])
        write_json(folder / "target_vocab.json", target)
    else:
        source = target = numbered(["</s>", "<unk>", *texts["source"], *texts["target"], "<pad>"])
    write_json(folder / "vocab.json", source)
    languages = {"source_lang": "en", "target_lang": "mul" if separate else "de"}
    write_json(folder / "tokenizer_config.json", languages | {"separate_vocabs": separate})
    pad, eos = target["<pad>"], target["</s>"]
    save_fairseq(
        folder,
        "Marian",
        {"num_beams": 4, "max_length": 40, "bad_words_ids": [[pad]], "renormalize_logits": True},
        vocab_size=len(source),
        decoder_vocab_size=len(target),
        share_encoder_decoder_embeddings=not separate,
        activation_function="relu" if separate else "swish",
        scale_embedding=True,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=eos,
        forced_eos_token_id=eos,
    )


def fairseq_pieces(folder, model_type):
    """Writes the SentencePiece file, and gives the tokens in fairseq's order."""
    pieces = train_pieces([*ENGLISH, *GERMAN, *MIXED], 300, model_type=model_type)
    (folder / "sentencepiece.bpe.model").write_bytes(pieces)
    return [*FAIRSEQ_SPECIALS, *texts_of(pieces)[3:]]


def make_m2m100(folder):
    ids = numbered([*FAIRSEQ_SPECIALS, *sorted(fairseq_pieces(folder, "bpe")[4:])])
    write_json(folder / "vocab.json", ids)
    added = added_tokens([f"__{code}__" for code in M2M_LANGUAGES["m2m100"]], len(ids))
    write_json(folder / "tokenizer_config.json", added | {"language_codes": "m2m100"})
    generation = {"num_beams": 5, "max_length": 40, "early_stopping": True}
    save_fairseq(folder, "M2M100", generation, vocab_size=len(ids) + 108)


def added_tokens(texts, first):
    tokens = {n: {"content": text, "special": True} for n, text in enumerate(texts, first)}
    return {"added_tokens_decoder": tokens, "additional_special_tokens": texts}


def make_nllb(folder):
    size = len(fairseq_pieces(folder, "bpe"))
    added = added_tokens([*NLLB_LANGUAGES, "<mask>"], size)
    write_json(folder / "tokenizer_config.json", added | {"tokenizer_class": "NllbTokenizer"})
    save_fairseq(folder, "M2M100", {"max_length": 40}, vocab_size=size + 205)


def make_mbart50(folder):
    size = len(fairseq_pieces(folder, "unigram"))
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "MBart50Tokenizer"})
    settings = {"activation_function": "relu", "scale_embedding": True, "decoder_start_token_id": 2}
    generation = {"num_beams": 5, "max_length": 40, "early_stopping": True}
    save_fairseq(folder, "MBart", generation, vocab_size=size + 53, **settings)


def make_bart(folder):
    pairs = tokenizers.ByteLevelBPETokenizer()
    special = [*FAIRSEQ_SPECIALS, "<mask>"]
    pairs.train_from_iterator(ENGLISH, 360, 1, show_progress=False, special_tokens=special)
    pairs.save_model(str(folder))
    generation = {"num_beams": 4, "min_length": 4, "max_length": 40, "length_penalty": 2.0}
    generation |= {"no_repeat_ngram_size": 3, "early_stopping": True, "forced_bos_token_id": 0}
    save_fairseq(folder, "Bart", generation, vocab_size=pairs.get_vocab_size())


def tagged_ids(form):
    return lambda tokenizer, text, source, target: tokenizer(form.format(target) + text).input_ids


def language_ids(tokenizer, text, source, target):
    tokenizer.src_lang = source
    return tokenizer(text).input_ids


def forced_language(form):
    return lambda config, tokenizer, source, target: {
        "forced_bos_token_id": tokenizer.convert_tokens_to_ids(form.format(target))
    }


FAMILIES = {
    "t5": Family(make_t5, t5_ids, t5_settings),
    "flan-t5": Family(make_flan_t5, t5_ids, t5_settings),
    "madlad": Family(make_madlad, tagged_ids("<2{}> "), direction=(None, "de")),
    "marian": Family(make_marian),
    "marian-separate": Family(
        partial(make_marian, separate=True), tagged_ids(">>{}<< "), direction=("en", "deu")
    ),
    "m2m100": Family(make_m2m100, language_ids, forced_language("__{}__")),
    "nllb": Family(make_nllb, language_ids, forced_language("{}"), ("eng_Latn", "deu_Latn")),
    "mbart-50": Family(make_mbart50, language_ids, forced_language("{}"), ("en_XX", "de_DE")),
    "bart": Family(make_bart, direction=(None, None)),
}
