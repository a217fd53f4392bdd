"""The tokens that a checkpoint's tokenizer lists beside its pieces."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from toolkit.export.checkpoint import Checkpoint
from toolkit.export.families._converted import step_types
from toolkit.runtime.bundle.manifest import AddedToken, TokenId

# Every model of a family has these, and text that looks like one stays text.
_STANDARD = re.compile(r"</?s>|<(?:pad|unk|mask|extra_id)(?:_\d+)?>")


class Listed(Struct, kw_only=True):
    """As transformers writes it."""

    id: TokenId
    content: str
    special: bool = False
    normalized: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False


def listed_tokens(checkpoint: Checkpoint) -> list[Listed]:
    """Versions of transformers have kept these in three places."""
    entries: list[Any]
    if checkpoint.tokenizer_json:
        entries = checkpoint.tokenizer_json["added_tokens"]
    else:
        settings = checkpoint.json("tokenizer_config.json", optional=True)
        plain = checkpoint.json("added_tokens.json", optional=True)
        by_id = {token: {"content": text} for text, token in plain.items()}
        by_id |= {int(n): entry for n, entry in settings.get("added_tokens_decoder", {}).items()}
        # Without the tokenizers library, transformers looks for a token as it is written.
        entries = [entry | {"id": token, "normalized": False} for token, entry in by_id.items()]
    return sorted(msgspec.convert(entries, list[Listed]), key=lambda token: token.id)


def tuned_tokens(checkpoint: Checkpoint, size: int, tags: Collection[int] = ()) -> list[Listed]:
    """Those that fine-tuning added, less the language `tags`. The model has `size` ids."""
    listed = listed_tokens(checkpoint)
    tokens = [t for t in listed if t.id not in tags and not _STANDARD.fullmatch(t.content)]
    if tokens and tokens[-1].id >= size:
        raise ValueError(
            f"its added token {tokens[-1].content!r} has the id {tokens[-1].id:,}, and the model "
            f"only {size:,} tokens. Call resize_token_embeddings before training"
        )
    return tokens


def added_tokens(
    checkpoint: Checkpoint, size: int, tags: Collection[int] = ()
) -> tuple[AddedToken, ...]:
    steps = step_types(checkpoint.tokenizer_json)

    def follows_a_space(token: Listed) -> bool:
        # Text is cut at a token that is not normalized before its ends are stripped.
        stripped = token.lstrip or ("Strip" in steps and not token.normalized)
        return "Metaspace" in steps and "WhitespaceSplit" not in steps and not stripped

    return tuple(
        AddedToken(
            text=token.content,
            id=token.id,
            normalized=token.normalized,
            whole_word=token.single_word,
            keeps_space=follows_a_space(token),
            hidden=token.special,
        )
        for token in tuned_tokens(checkpoint, size, tags)
    )
