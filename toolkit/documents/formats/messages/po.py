"""gettext catalogues: empty entries are filled and marked fuzzy."""

import gettext
import re
from collections.abc import Callable
from itertools import zip_longest

from babel.messages.plurals import PLURALS, get_plural

from toolkit.documents.extraction import Context, Extraction, Translations
from toolkit.documents.formats.messages.catalogue import Entry, quoted, read_entries
from toolkit.documents.formats.messages.placeholders import inert, message_parts
from toolkit.documents.segments import Kind, Mark, Part, Segment, line_namer, spliced, written
from toolkit.runtime.errors import InputError
from toolkit.runtime.languages import naming

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_PRINTF_FLAG = re.compile(
    r"(?m)^#,.*(?<![\w-])(?:c|objc|python|php|perl|javascript|awk|ruby)-format"
)
# "&Open" and "_Open" name a menu's key. "AT&T", "__init__" and a URL's "&b=1" do not.
_KEY = re.compile(
    r"(?<![^\s(])(?:(?![A-Z]+&[A-Z]\b)[\w'/-]++(?=&))?(?P<key>[&_][^\W\d_])(?!\S*[&_=])"
)


def extract(text: str, context: Context) -> Extraction[str]:
    context.bom = False  # gettext refuses one
    entries = list(read_entries(text))
    header = next((entry for entry in entries if entry.is_header), None)
    empty = [entry for entry in entries if entry.id and not all(entry.forms)]
    old = header.forms[0] if header else ""
    new = _completed(old, context, any(entry.plural for entry in empty))
    place, choose = line_namer(text), _chooser(new)
    forms_of = [  # each empty entry's forms: their segments, and their sources
        {Segment(_without_key(s)[0], place(entry.match.start())): s for s in choose(entry)}
        for entry in empty
    ]

    def apply(translations: Translations) -> str:
        edits = [header.filled([new])] if header and new != old else []
        for entry, sources in zip(empty, forms_of, strict=True):
            forms = [_write(translations[each], source, entry) for each, source in sources.items()]
            kept = (existing or form for existing, form in zip_longest(entry.forms, forms))
            edits += (
                *entry.marked_fuzzy(),
                entry.filled([form for form in kept if form is not None]),
            )
        added = f'msgid ""\nmsgstr {quoted(new)}\n\n' if empty and not header else ""
        return added + spliced(text, edits)

    return Extraction([segment for sources in forms_of for segment in sources], apply)


def _write(parts: list[Part], source: str, entry: Entry) -> str:
    printf = _PRINTF_FLAG.search(entry.comments)
    parts = _with_key(parts, _without_key(source)[1])
    text = written(parts, lambda text: inert(text.replace("%", "\0") if printf else text))
    return text.replace("\0", "%%")


def _without_key(source: str) -> tuple[list[Part], str]:
    """A message's parts, and its key's sign and letter. Tags and placeholders hold no key."""
    parts = message_parts(source)
    keys = [(n, key) for n, p in enumerate(parts) if isinstance(p, str) for key in _KEY.finditer(p)]
    if len(keys) != 1:
        return parts, ""
    index, key = keys[0]
    parts[index] = key.string[: key.start("key")] + key.string[key.start("key") + 1 :]
    return parts, key["key"]


def _with_key(parts: list[Part], key: str) -> list[Part]:
    """On the same letter if the translation has it, or else on the first."""
    for pattern in (key[1], r"\w") if key else ():
        for index, part in enumerate(parts):
            if isinstance(part, str) and (letter := re.search(pattern, part, re.IGNORECASE)):
                keyed = part[: letter.start()] + key[0] + part[letter.start() :]
                return [*parts[:index], keyed, *parts[index + 1 :]]
    return parts


def _completed(header: str, context: Context, needs_plurals: bool) -> str:
    """The header, with what a template leaves open filled in."""
    stated = _field(header, "Language")
    if stated and naming.short_code(stated) not in (None, naming.short_code(context.language())):
        ours, theirs = naming.language_name(context.language()), naming.language_name(stated)
        context.warn("the header", "language", f"the catalogue is for {theirs}, not {ours}")
    if not stated:
        header = _with_field(header, "Language", context.language().replace("-", "_"))
    if not re.search(r"(?i)charset=utf-8", _field(header, "Content-Type")):
        header = _with_field(header, "Content-Type", "text/plain; charset=UTF-8")
    rule = _field(header, "Plural-Forms")
    if not _RULE.search(rule) and (needs_plurals or rule):
        header = _with_field(header, "Plural-Forms", _usual_rule(context.language()))
    return header


def _usual_rule(language: str) -> str:
    if (code := naming.short_code(language)) not in PLURALS:
        raise InputError(
            f"the plural forms of {naming.language_name(language)} are not known. "
            "State them in the header's Plural-Forms."
        )
    return str(get_plural(str(code)))


def _chooser(header: str) -> Callable[[Entry], list[str]]:
    """A function that gives the text to translate for each of an entry's forms."""
    rule = _RULE.search(_field(header, "Plural-Forms"))
    count, expression = (int(rule[1]), rule[2]) if rule else (2, "n != 1")
    try:
        form_of = gettext.c2py(expression)
        singular, shared = form_of(1), form_of(1) in map(form_of, range(2, 200))
    except (ValueError, ArithmeticError, SyntaxError) as error:
        raise InputError(f"the header's Plural-Forms is damaged: {error}") from error

    def choose(entry: Entry) -> list[str]:
        if not entry.plural:
            return [entry.id]
        # Where the form for 1 also serves 21, "One file" will not do for "%d files".
        fits = count > 1 and not (shared and _placeholders(entry.id) != _placeholders(entry.plural))
        return [entry.id if fits and form == singular else entry.plural for form in range(count)]

    return choose


def _placeholders(text: str) -> list[str]:
    return [p.value for p in message_parts(text) if isinstance(p, Mark) and p.kind is Kind.WORD]


def _field(header: str, name: str) -> str:
    found = re.search(rf"(?mi)^{name}:(.*)", header)
    return found[1].strip() if found else ""


def _with_field(header: str, name: str, value: str) -> str:
    line = f"{name}: {value}\n"
    changed, count = re.subn(rf"(?mi)^{name}:.*\n?", lambda _: line, header)
    return changed if count else "".join(f"{old}\n" for old in header.split("\n") if old) + line
