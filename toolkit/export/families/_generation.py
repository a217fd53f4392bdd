"""A checkpoint's generation defaults, as transformers reads them."""

import logging
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from toolkit.export.checkpoint import Checkpoint
from toolkit.runtime.bundle.manifest import Generation, TokenId

_GENERIC_MAX_LENGTH = 20  # transformers' default, which many configs repeat
_UNSUPPORTED = {"do_sample": False, "repetition_penalty": 1, "encoder_no_repeat_ngram_size": 0}

_log = logging.getLogger(__name__)


class _Types(Struct, kw_only=True):
    """Only here so that a value of the wrong type is refused by name."""

    decoder_start_token_id: TokenId = 0
    eos_token_id: TokenId = 0
    pad_token_id: TokenId = 0
    forced_bos_token_id: TokenId = 0
    num_beams: int = 0
    length_penalty: float = 0
    early_stopping: bool | Literal["never"] = False
    no_repeat_ngram_size: int = 0
    min_length: int = 0
    max_length: int = 0
    min_new_tokens: int = 0
    max_new_tokens: int = 0
    bad_words_ids: tuple[tuple[TokenId, ...], ...] = ()
    suppress_tokens: tuple[TokenId, ...] = ()
    renormalize_logits: bool = False
    task_specific_params: dict[str, "_Types"] = {}


def stated_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Older checkpoints keep these in config.json."""
    stated = checkpoint.config | checkpoint.json("generation_config.json", optional=True)
    for key, neutral in _UNSUPPORTED.items():
        if stated.get(key) not in (None, neutral):
            _log.warning("%s sets %s, which edgemt does not apply", checkpoint.name, key)
    stated = {key: value for key, value in stated.items() if value is not None}
    if isinstance(eos := stated.get("eos_token_id"), list) and len(eos) == 1:
        stated["eos_token_id"] = eos[0]  # as transformers' trainer saves it
    msgspec.convert(stated, _Types)
    return stated


def read_generation(stated: Mapping[str, Any]) -> Generation:
    max_length, min_length = stated.get("max_length"), stated.get("min_length", 0)
    if max_length == _GENERIC_MAX_LENGTH:
        max_length = None
    if "max_new_tokens" in stated:
        max_length = stated["max_new_tokens"] + 1
    if "min_new_tokens" in stated:
        min_length = stated["min_new_tokens"] + 1
    words = stated.get("bad_words_ids", [])
    if any(len(word) > 1 for word in words):
        _log.warning("edgemt does not apply bad_words_ids of more than one token")
    banned = {word[0] for word in words if len(word) == 1} - {stated.get("eos_token_id")}
    return Generation(
        beams=stated.get("num_beams", 1),
        length_penalty=float(stated.get("length_penalty", 1)),
        early_stopping=stated.get("early_stopping", False),
        no_repeat_ngram=stated.get("no_repeat_ngram_size", 0),
        min_length=min_length,
        max_length=max_length,
        banned=tuple(sorted(banned | {*stated.get("suppress_tokens", [])})),
        force_eos="forced_eos_token_id" in stated,
        renormalize=stated.get("renormalize_logits", False),
    )
