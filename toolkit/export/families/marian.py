"""Marian, the architecture of OPUS-MT."""

import re

import torch

from toolkit.export.checkpoint import Checkpoint
from toolkit.export.families._fairseq import read_model, sinusoids
from toolkit.export.families._generation import read_generation, stated_settings
from toolkit.export.families._vocabulary import mapped_vocabulary, read_ids
from toolkit.export.source import Source, WeightMap
from toolkit.runtime.bundle.manifest import Architecture, Tag, Task, TokenizerSpec

MODEL_TYPES = ("marian",)

_NAME = re.compile(r"opus-mt-(?:tc-(?:bible-)?(?:big|base)-)?(?P<source>\w+)-(?P<target>\w+)")
_LANGUAGE = r"[a-z]{2,3}(?:_[A-Z][A-Za-z]+)*"  # de, fr_CA, cmn_Hans
# These look like languages, but are families of them (ISO 639-5), or "many".
_GROUPS = """
    aav afa alg alv apa aqa aql art ath auf aus awd azc bad bai bat ber bnt btk cai cau cba ccn ccs
    cdc cdd cel cmc cpe cpf cpp crp csu cus day dmn dra egx esx euq fiu fox gem gme gmq gmw grk hmx
    hok hyx iir ijo inc ine ira iro itc jpx kar kdo khi kro map mkh mno mul mun myn nah nai ngf nic
    nub omq omv oto paa phi plf poz pqe pqw pra qwe roa sai sal sdv sem sgn sio sit sla smi son sqj
    ssa syd tai tbq trk tup tut tuw urj wak wen xgn xnd ypk zhx zle zls zlw znd
"""


def read(checkpoint: Checkpoint) -> Source:
    stated = stated_settings(checkpoint)
    model = read_model(checkpoint, sinusoidal_positions, pre_norm=False, embedding_norm=False)
    source_ids = target_ids = read_ids(checkpoint, "vocab.json")
    if checkpoint.json("tokenizer_config.json", optional=True).get("separate_vocabs"):
        target_ids = read_ids(checkpoint, "target_vocab.json")
    tags = [text for text in source_ids if re.fullmatch(r">>[\w-]+<<", text)]
    source, source_files = mapped_vocabulary(
        checkpoint, "source.spm", source_ids, tags, model.shape.source_vocabulary
    )
    target, target_files = mapped_vocabulary(
        checkpoint, "target.spm", target_ids, tags, model.shape.target_vocabulary
    )
    tokenizer = TokenizerSpec(
        source=source,
        target=target,
        start=stated["decoder_start_token_id"],
        eos=stated.get("eos_token_id", target_ids["</s>"]),
        unknown=target_ids["<unk>"],
        source_suffix=(source_ids["</s>"],),
        special=tuple(target_ids[t] for t in ("</s>", "<unk>", "<pad>", *tags) if t in target_ids),
    )
    targets = {text[2:-2]: Tag(prefix=(source_ids[text],), inline=text) for text in tags}
    targets = targets or dict.fromkeys(_languages(checkpoint, "target"), Tag())
    sources = dict.fromkeys(_languages(checkpoint, "source"), Tag()) if targets else {}
    task = Task(sources=sources, targets=targets, generation=read_generation(stated))
    return Source(model, tokenizer, source_files | target_files, (task,))


def _languages(checkpoint: Checkpoint, side: str) -> list[str]:
    """From the first place that names languages and not a group. Empty where none does."""
    settings = checkpoint.json("tokenizer_config.json", optional=True)
    name = _NAME.search(checkpoint.name)
    listed = re.search(rf"(?im)^[ *-]*{side} language\(?s\)?:(.+)", checkpoint.card)
    for text in settings.get(f"{side}_lang"), name and name[side], listed and listed[1]:
        codes = re.split(r"[\s,+]+|_(?=[a-z])", str(text or "").strip())
        codes = [code for code in codes if code not in _GROUPS.split()]
        if languages := [code for code in codes if re.fullmatch(_LANGUAGE, code)]:
            return languages
    return []


def sinusoidal_positions(weights: WeightMap, ours: str, theirs: str, shape: Architecture) -> None:
    if theirs in weights.theirs:
        weights.take(ours, theirs)
    else:
        exponents = torch.arange(0, shape.width, 2, dtype=torch.float64) / shape.width
        weights.ours[ours] = sinusoids(torch.arange(shape.max_positions), 10_000**-exponents)
