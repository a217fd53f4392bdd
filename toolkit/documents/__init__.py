"""Translate a document and keep its structure."""

from toolkit.documents.document import TranslatedDocument, translate_document
from toolkit.documents.formats import FORMATS, format_of

__all__ = ["FORMATS", "TranslatedDocument", "format_of", "translate_document"]
