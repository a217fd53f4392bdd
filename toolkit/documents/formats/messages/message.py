"""One message of a locale file: its segments, and its translation's text."""

import re
from collections.abc import Collection

from toolkit.documents.extraction import Context, Translations
from toolkit.documents.formats.messages import icu
from toolkit.documents.formats.messages.keys import Keyed
from toolkit.documents.formats.messages.plurals import warn_of_missing
from toolkit.documents.formats.messages.syntax import Syntax
from toolkit.documents.segments import Kind, Mark, Part, Segment, text_of

_DATE_FIELD = "(?:y++|Y++|M++|d++|D++|h++|H++|m++|s++)"
# A locale's tag or a date's pattern, such as en-US or YYYY-MM-DD.
_SETTING = re.compile(
    rf"[a-z]{{2}}[-_](?:[A-Z]{{2}}|Han[st])|{_DATE_FIELD}(?:[-/.:, ]++{_DATE_FIELD})++"
)


def is_prose(value: str) -> bool:
    return not (_SETTING.fullmatch(value) or re.search("[\ud800-\udfff]", value))


def likely_formats(message: str) -> list[str]:
    """Where a file names none. Ruby's %{name} and a template's {{name}} are not ICU's."""
    return ["icu"] if re.search(r"(?<![%{])\{(?!\{)", message) else []


class Message:
    """`formats` is as for `Syntax`, `underscores` as for `Keyed`, and `forms` is `forms_beside`."""

    def __init__(
        self,
        source: str,
        formats: Collection[str],
        underscores: bool,
        place: str,
        context: Context,
        forms: Collection[str] = (),
    ) -> None:
        self.source, self._place, self._context = source, place, context
        self._forms = forms
        is_icu = "icu" in formats or "java" in formats or bool(icu.CHOICE.search(source))
        self._syntax = syntax = Syntax(source, [*formats, *["icu"] * is_icu])
        try:
            whole = icu.parse(source, syntax) if is_icu else icu.Branch(syntax.parts(source))
        except icu.ChoiceError:
            self._warn("damaged", "a plural or select is damaged, so the message is left as it was")
            whole = icu.Branch([])
        self._keyed = Keyed(whole.parts, underscores)
        if word := self._keyed.doubtful:
            self._warn("key", f"{word!r} is kept as a name, but its _ may mark a menu's key")
        self._whole = icu.Branch(self._keyed.parts)
        self._segments = {each: Segment(each.parts, place) for each in self._whole.with_branches()}
        self.segments = [*self._segments.values()]

    def translated(self, translations: Translations) -> str:
        if all(translations[segment] is segment.parts for segment in self.segments):
            return self.source
        for forms in filter(None, [self._forms, *icu.plural_forms(self._whole)]):
            warn_of_missing(forms, self._place, self._context)
        untranslated = {segment: segment.parts for segment in self.segments}
        if self._in_turn(self._whole, translations) != self._in_turn(self._whole, untranslated):
            # One has moved with the tag or the braces that it is in.
            self._warn("pieces", "the text was translated in pieces, around its placeholders")
            translations = {
                segment: translations[Segment([*map(_as_wall, segment.parts)], self._place)]
                for segment in self.segments
            }
        return self._written(self._whole, translations)

    def _in_turn(self, branch: icu.Branch, translations: Translations) -> list[str]:
        found: list[str] = []
        for mark in (p for p in translations[self._segments[branch]] if isinstance(p, Mark)):
            if isinstance(mark.value, str):
                found += self._syntax.in_turn(mark.value)
            else:
                found += (p for each in mark.value[1::2] for p in self._in_turn(each, translations))
        return found

    def _written(self, branch: icu.Branch, translations: Translations) -> str:
        def flat(part: Part) -> Part:
            if isinstance(part, str) or isinstance(part.value, str):
                return part
            pieces = (
                p if isinstance(p, str) else self._written(p, translations) for p in part.value
            )
            return Mark(Kind.WORD, "".join(pieces))

        parts = translations[self._segments[branch]]
        parts = self._keyed.restored(parts) if branch is self._whole else parts
        return self._syntax.written(map(flat, parts), text_of(branch.parts))

    def _warn(self, kind: str, message: str) -> None:
        self._context.warn(self._place, kind, message)


def _as_wall(part: Part) -> Part:
    return part if isinstance(part, str) else Mark(Kind.WALL, part.value)
