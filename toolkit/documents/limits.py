"""How large and how deep a document may be."""

from toolkit.runtime.errors import InputError

MAX_TEXT_BYTES = 5_000_000
MAX_ARCHIVE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_XML_BYTES = 30_000_000
MAX_MEMBERS = 10_000
MAX_DEPTH = 200
MAX_NESTED_CODE = 20  # plurals in a message, and fields in a Word paragraph


def check_size(size: int, limit: int, what: str = "the file") -> None:
    if size > limit:
        raise InputError(f"{what} is over the limit of {limit // 1_000_000} MB. Split it.")


def check_depth(depth: int, limit: int = MAX_DEPTH) -> None:
    if depth > limit:
        raise too_deep(limit)


def too_deep(limit: int = MAX_DEPTH) -> InputError:
    return InputError(f"the file's nesting is over the limit of {limit} levels")
