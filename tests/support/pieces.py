"""Small SentencePiece models."""

import io
from string import ascii_letters, digits, punctuation

import sentencepiece

from tests.support.sentences import ENGLISH, GERMAN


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
