"""A program's message as parts: its placeholders, tags and line ends become marks."""

import re

from toolkit.documents.segments import Kind, Mark, Part, lift

_PRINTF = r"[-+0#]{0,3}(?:\*|[0-9]{0,3})(?:\.(?:\*|[0-9]{1,2}))?(?:hh|ll|[hlLzjt])?[a-zA-Z@]"
_MARKUP = re.compile(
    rf"(?P<word>%%|%(?:[0-9]{{1,2}}\$|\([^()]{{1,64}}\)){_PRINTF}|%L?[0-9]{{1,2}}(?![0-9.a-zA-Z])"
    r"|%[A-Z_]{2,64}%|\$t\([^()]*\)|\$\w+\$|\$\w+|@:[\w.]*\w|&#?\w{1,32};"
    r"|[$%#]?\{(?:[^{}]|\{[^{}]*\})*\}(?<!\{\})|(?P<empty>\{\}))"
    rf"|(?P<ordered>%{_PRINTF}|%<PRI\w+>)"
    r"|(?P<line> {0,80}(?:\r?\n|<br ?/?>)\s*)|(?P<wall> {0,80}\t\s*| \| |[\0-\x1f{}])"
    r"""|<(?P<closing>/)?(?P<tag>\w[\w:.-]*)(?:\s[^<>]*=[^<>]*|\s*)/?>"""
)


def message_parts(text: str) -> list[Part]:
    return lift(text, _MARKUP, _mark)


def inert(text: str) -> str:
    """A model's text, with look-alikes for the signs that would make a placeholder or a tag."""
    text = text.replace("{", "(").replace("}", ")")
    text = re.sub(r"%(?=[\w(<@#*+-])", "% ", text)
    return re.sub(r"<(?=[\w/!][^<>]*>)", "‹", text)


def _mark(match: re.Match[str]) -> Mark:
    if match["ordered"] or match["empty"]:  # filled in turn, so they must not change places
        return Mark(Kind.WORD, match[0], "ordered")
    if match["tag"] and not match[0].endswith("/>"):
        return Mark(Kind.CLOSE if match["closing"] else Kind.OPEN, match[0], match["tag"])
    if match["line"] or match["wall"]:
        return Mark(Kind.BREAK if match["line"] else Kind.WALL, match[0])
    return Mark(Kind.WORD, match[0])
