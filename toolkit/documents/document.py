"""A document's bytes in, its translation's bytes out: extract, translate, apply."""

from dataclasses import dataclass
from importlib import import_module
from typing import Unpack

from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats import Format, format_named
from toolkit.documents.limits import check_size
from toolkit.documents.translating import SegmentTranslator
from toolkit.runtime.calls.options import DocumentOptions, check_keywords
from toolkit.runtime.errors import check_type, needs_extra
from toolkit.runtime.lines import LINE_END, decoded
from toolkit.runtime.results import Notice
from toolkit.runtime.translator import Translator


@dataclass(frozen=True)
class TranslatedDocument:
    data: bytes
    warnings: tuple[Notice, ...] = ()  # each message starts with its place in the source


def translate_document(
    translator: Translator,
    data: bytes,
    format: str,
    *,
    encoding: str = "utf-8",
    **options: Unpack[DocumentOptions],
) -> TranslatedDocument:
    """`format` is a key of `FORMATS`. Text is read as `encoding`, and written as UTF-8.

    The other keywords are those of `Translator.translate`; `timeout` is for the whole document.
    """
    check_keywords(options, DocumentOptions.__optional_keys__)
    check_type("data", data, bytes | bytearray, "bytes")
    return translate_as(
        format_named(format), data, encoding, SegmentTranslator(translator, options)
    )


def translate_as(
    format: Format, data: bytes, encoding: str, translations: SegmentTranslator
) -> TranslatedDocument:
    extraction = extract(data, format, encoding, translations.context)
    translations.add(extraction.segments)
    return TranslatedDocument(extraction.apply(translations), (*translations.context.warnings,))


def extract(data: bytes, format: Format, encoding: str, context: Context) -> Extraction[bytes]:
    """A text format sees LF endings and no BOM. The result has the file's own again."""
    check_size(len(data), format.max_bytes)
    with needs_extra("documents"):
        module = import_module(f"toolkit.documents.formats.{format.module}")
    if format.binary:
        return module.extract(data, context)
    text = decoded(data, encoding)
    context.bom, text = text.startswith("\ufeff"), text.lstrip("\ufeff")
    plain, first_end = LINE_END.sub("\n", text), LINE_END.search(text)
    extraction: Extraction[str] = module.extract(plain, context)

    def apply(translations: Translations) -> bytes:
        result = extraction.apply(translations)
        ending = first_end[0] if first_end else "\n"  # where they are mixed, the first one wins
        result = text if result == plain else result.replace("\n", ending)
        return ("\ufeff" * context.bom + result).encode()

    return Extraction(extraction.segments, apply)
