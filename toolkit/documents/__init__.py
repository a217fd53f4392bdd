"""Translate a document and keep its structure."""

from typing import TYPE_CHECKING

from toolkit.documents.formats import FORMATS, format_of

if TYPE_CHECKING:
    from toolkit.documents.document import TranslatedDocument, translate_document

__all__ = ["FORMATS", "TranslatedDocument", "format_of", "translate_document"]


def __getattr__(name: str) -> object:
    """Loaded on first use, so that a command on plain text starts sooner."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from toolkit.documents import document

    return getattr(document, name)
