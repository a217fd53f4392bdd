"""Offline translation with exported encoder-decoder models."""

import logging

from toolkit.runtime.errors import (
    BundleError,
    EdgemtError,
    EngineError,
    InputError,
    LanguageError,
)
from toolkit.runtime.results import Notice, Sentence, Translation
from toolkit.runtime.translator import Translator

__all__ = [
    "BundleError",
    "EdgemtError",
    "EngineError",
    "InputError",
    "LanguageError",
    "Notice",
    "Sentence",
    "Translation",
    "Translator",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
