"""The syntax of a program's messages, in JSON and gettext."""

import json
import re

import polib
import pytest

from tests.documents.test_structure import msgfmt_errors
from tests.support.documents import SHOUT, TAG, Ruled, asked, through, wordwise
from toolkit.documents import format_of, translate_document

# Every flag that msgfmt 0.21 checks, and messages for it.
FORMATS = {
    "awk": ["%5.2f % d %*s", "%2$s %1$c"],
    "boost": ["%1% %2%", "%|1$+5d| %|2$5|", "%|-8| %=5s %d"],
    "c": ["%'d % d %Id %zu %-*.*s %m", "%08<PRIx32> %Lf %%", "%2$s %1$*3$d"],
    "csharp": ["{0,-8:N2} {1}"],
    "elisp": ["%S % d %-5s"],
    "gcc-internal": ["%qD %+#qT %<%s%> %wd %.*s %m", "%2$qs %1$d"],
    "gfc-internal": ["%s %L %C %ld"],
    "java": ["{0,number,#.##} {1,date,short} '{'"],
    "java-printf": ["%,d %(d %tY %<tm %b", "%2$s %1$s %<s"],
    "javascript": ["%j %5d %s"],
    "kde": ["%1 %2"],
    "kde-kuit": ["%1 %2 &lt;"],
    "librep": ["%^5d %S"],
    "lisp": ["~A ~10,'0D ~:@R ~,2F ~~ ~/my:show/ ~S"],
    "lua": ["%q %5.1f %s"],
    "objc": ["%@ %ld"],
    "object-pascal": ["%0:s %1:-8.2f", "%d %*.*f"],
    "perl": ["%vd %*vx %s %lld"],
    "perl-brace": ["{name} {n_2}"],
    "php": ["%'*10s %'.9d %b", "%2$'#5s %1$d"],
    "python": ["%(a b)s %(n) d %(f(x))r", "%r % d %%"],
    "python-brace": ["{name} {a.b[c]} {n:>5}"],
    "qt": ["%1 %L2 %10"],
    "qt-plural": ["%n %Ln"],
    "ruby": ["%<count>d %<x>5.1f %-8<y>s %{name}", "%p % d"],
    "scheme": ["~a ~s ~5d ~:d ~a"],
    "sh": ["$name ${other} $a$b"],
    "smalltalk": ["%1 %2 %%"],
    "tcl": ["%hd % d %s"],
    "ycp": ["%1 %2 %%"],
}
BETWEEN_PLACEHOLDERS = re.compile(r"(?<![%)])(?<!\(a) |(?<=%%) |(?<=1%) ")


def catalogue(*messages, flag=None):
    file = polib.POFile()
    file += (polib.POEntry(msgid=each, flags=[flag] if flag else []) for each in messages)
    return str(file)


def in_po(rule, *messages, flag=None):
    return [e.msgstr for e in polib.pofile(through(rule, catalogue(*messages, flag=flag), "po"))]


def in_json(rule, *messages):
    return json.loads(through(rule, json.dumps(messages), "json"))


def backwards(line):
    """Capitals, with the tags and the placeholders of each stretch between walls turned round."""

    def turned(stretch):
        units = re.findall(r"<g(?:\d+)>.*?</g\d+>|\S+", SHOUT(stretch))
        return " ".join(reversed(units))

    return "\t".join(map(turned, line.split("\t")))


both_formats = pytest.mark.parametrize("translate", [in_po, in_json])


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_that_msgfmt_knows(format):
    flag = f"{format}-format"
    sources = [f"see {BETWEEN_PLACEHOLDERS.sub(' and ', each)} now" for each in FORMATS[format]]
    for line in asked(catalogue(*sources, flag=flag), "po"):
        assert re.fullmatch(r"see( +and)* +now", TAG.sub("", line))
    expected = [re.sub(r"\b(see|and|now)\b", lambda word: word[0].upper(), s) for s in sources]
    assert in_po(SHOUT, *sources, flag=flag) == expected

    stray = wordwise(lambda text: f"s {text} 5% %d %1 %n ~a ~ $x $ {{0}} }} l'a <b> < &x; ]]> 1")
    for rule in (stray, backwards):
        assert not msgfmt_errors(through(rule, catalogue(*sources, flag=flag), "po").encode())
    spoiled = polib.pofile(through(str, catalogue(*sources, flag=flag), "po"))
    for entry in spoiled:
        entry.msgstr = "none"
    assert any("format" in error for error in msgfmt_errors(str(spoiled).encode()))


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("lisp-format", "got ~D file~:P~%~:[none~;all~] ~{~A~^ and ~}", None),
        ("java-printf-format", "one%ntwo", "ONE%nTWO"),
        ("java-format", "{0,choice,0#none|1<{0} cats} in", "{0,choice,0#NONE|1<{0} CATS} IN"),
        ("no-c-format", "100% done, 5%-off", "100% DONE, 5%-OFF"),
        ("possible-c-format", "saw % s of", "SAW % s OF"),
        (None, "{n, plural, other {# cats}}", "{n, plural, other {# CATS}}"),
    ],
)
def test_choices_and_lines_inside_a_format(flag, source, expected):
    assert in_po(SHOUT, source, flag=flag) == [expected or source.upper()]


@both_formats
@pytest.mark.parametrize(
    "kept",
    [
        *(":name", ":Attribute", ":min-:max", ":first_name:", "%count%", "%name", "%'d", "% d"),
        *("%<count>d", "%1$#@files@", "%[1]d", "~a", "{!r}", "$t(a.b)", "@.lower:a.b", "[[name]]"),
        *("__name__", ":py:func:`open`", ":doc:`/a b`", "``a b``", "|version|", "[note]_"),
        *("<https://a.org/b>", "<me@a.org>", "<file>", "[yes|no]"),
    ],
)
def test_the_model_sees_a_word_in_the_place_of(translate, kept):
    seen = []
    result = translate(lambda line: seen.append(line) or SHOUT(line), f"use {kept} here")
    assert result == [f"USE {kept} HERE"]
    assert re.fullmatch(r"use \{c1\}(-\{c2\})? here", *seen)


@pytest.mark.parametrize(
    "prose", ["Note: at 10:30", "a 50% discount", "20 % d'eau", "a < b > c", "about ~5 or ~a/b"]
)
def test_prose_holds_no_placeholder(prose):
    assert asked(json.dumps([prose]), "json") == [prose]
    assert in_json(SHOUT, prose) == [prose.upper()]


@both_formats
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("one cat|many cats", "CAT ONE|CATS MANY"),
        ("no cats | one cat | {n} cats", "CATS NO | CAT ONE | CATS {n}"),
        ("{0} cat | {0} cats", "CAT {0} | CATS {0}"),
        ("{0} no cat|{1,2} a cat|[3,*] :n cats", "{0} CAT NO|{1,2} CAT A|[3,*] CATS :n"),
        ("[0,1] a cat | ]1,Inf[ %count% cats", "[0,1] CAT A | ]1,Inf[ CATS %count%"),
        ("one: a cat|more: some cats", "one: CAT A|more: CATS SOME"),
        ("a cat |||| %{n} cats", "CAT A |||| CATS %{n}"),
    ],
)
def test_each_form_between_pipes_is_translated_alone(translate, source, expected):
    assert translate(backwards, source) == [expected]


def test_a_model_adds_no_form_and_lengthens_no_name():
    assert in_json(wordwise(lambda _: "x|y"), "cat|cats") == ["x¦y|x¦y"]
    assert in_json(lambda _: "{c1}s Haus", "the house of :name") == [":name’s Haus"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("see `the guide <https://a.org/b>`_ now", "SEE `THE GUIDE <https://a.org/b>`_ NOW"),
        ("see :ref:`the guide <first-steps>`.", "SEE :ref:`THE GUIDE <first-steps>`."),
        ("give an <input file> here", "GIVE AN <INPUT FILE> HERE"),
    ],
)
def test_a_title_is_translated_between_its_own_signs(source, expected):
    assert in_po(SHOUT, source) == [expected]


def test_a_role_that_touches_a_letter_is_set_off():
    assert in_po(lambda _: "见{c1}文件", "see :file:`a`") == [r"见\ :file:`a`\ 文件"]


def test_a_placeholder_inside_a_tag_keeps_its_turn():
    source = catalogue('<a href="%s">drop</a> %d files', flag="c-format")
    result = translate_document(Ruled(backwards), source.encode(), "po", target="de")
    assert (
        polib.pofile(result.data.decode())[0].msgstr.replace(" ", "")
        == '<ahref="%s">DROP</a>%dFILES'
    )
    assert [warning.kind for warning in result.warnings] == ["pieces"]


@both_formats
@pytest.mark.parametrize(
    ("source", "seen", "translation", "expected"),
    [
        ("Pre_vious page", "Previous page", "Seite davor", "Seite da_vor"),
        ("E_xit", "Exit", "Beenden", "_Beenden"),
        ("Save _as…", "Save as…", "Sichern als…", "Sichern _als…"),
        ("Zoom _1:1", "Zoom 1:1", "Größe 1:1", "Größe _1:1"),
        ("Auto-_hide", "Auto-hide", "Verbergen", "_Verbergen"),
        ("Pa~ste", "Paste", "Einsetzen", "Ein~setzen"),
        ("&Open...", "Open...", "打开...", "打开(&O)..."),
        ("Set MAX_SIZE", "Set MAX_SIZE", "MAX_SIZE setzen", None),
        ("A _very good_ day", "A _very good_ day", "Ein _sehr guter_ Tag", None),
        ("Open My_file.txt", "Open My_file.txt", "My_file.txt öffnen", None),
        ("En&shy;viron", "En&shy;viron", "Umwelt", None),
    ],
)
def test_menu_keys(translate, source, seen, translation, expected):
    assert translate({seen: translation}.__getitem__, source) == [expected or translation]


def test_a_key_that_looks_like_a_name_needs_other_keys_or_gets_a_warning():
    assert asked(catalogue("Show hid_den files", "_Quit"), "po") == ["Show hidden files", "Quit"]
    translator, source = Ruled(), catalogue("Show hid_den files", "The user_id is missing.")
    (warning,) = translate_document(translator, source.encode(), "po", target="de").warnings
    assert translator.asked == ["Show hid_den files", "The user_id is missing."]
    assert warning.kind == "key" and "'hid_den'" in warning.message


@pytest.mark.parametrize(
    "entry",
    [
        'msgid "translator-credits"',
        'msgctxt "about"\nmsgid "translator_credits"',
        'msgctxt "NAME OF TRANSLATORS"\nmsgid "Your names"',
        'msgctxt "EMAIL OF TRANSLATORS"\nmsgid "Your emails"',
        'msgid "default:LTR"',
    ],
)
def test_an_entry_that_asks_for_names_or_a_setting_stays_empty(entry):
    left = f'{entry}\nmsgstr ""\n\n'
    result = through(SHOUT, f'{left}msgid "credits"\nmsgstr ""\n', "po")
    assert result.endswith(f'\n\n{left}#, fuzzy\nmsgid "credits"\nmsgstr "CREDITS"\n')


def test_arb_is_json_and_names_its_new_locale():
    source = """{
      "@@locale" : "en",
      "cats": "{n, plural, =1{one cat} other{{n} cats}}",
      "@cats": {"description": "a note", "placeholders": {"n": {"type": "int"}}}
    }"""
    expected = source.replace('"en"', '"pt_BR"').replace("one cat", "ONE CAT")
    result = through(SHOUT, source, format_of("app_en.arb"), target="pt-BR")
    assert result == expected.replace("} cats", "} CATS")
