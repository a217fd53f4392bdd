"""Generated messages and subtitles, under a translator that changes nothing or every word."""

import json
import random
import re

import polib
import pytest

from tests.documents.test_structure import msgfmt_errors
from tests.support.documents import Ruled, reading, wordwise
from toolkit.documents import translate_document

WORDS = ["house", "garden", "river", "window", "café", "Today", "yellow", "bread"]
ANY_WORD = re.compile("|".join(WORDS), re.IGNORECASE)
# Every word changes, and its length with it. Anything else that it is shown changes too.
CHANGE = wordwise(lambda text: re.sub(r"[^\W\d_]+", lambda w: "ж" * (len(w[0]) * 5 % 9 + 1), text))
HEADER = r"""msgid ""
msgstr ""
"Language: de\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"
"""
DIRECTIVES = {
    None: [":name", "{n}", ":ref:`top`", "<https://a.org/b>", "<b>river</b>", '"bread"', "\n"],
    "c": ["%s", "%'d", "% d", "%%", "%<PRIu64>", "\t", "\n"],
    "python": ["%(name)s", "%(n)5d", "%%"],
    "ruby": ["%<count>d", "%{name}"],
    "scheme": ["~a", "~s", "~%", "~5d"],
    "sh": ["$name", "${n}"],
    "qt": ["%1", "%L2"],
}


def prose(chance, others=(), most=7):
    words = chance.choices([*WORDS, *others], k=chance.randint(0, most - 1))
    words.insert(chance.randint(0, len(words)), chance.choice(WORDS))
    return " ".join(words) + chance.choice(["", "", ".", "?", ","])


def saved(chance, text, bom=True):
    start = chance.choice(["", "\ufeff" * bom])
    return (start + text.replace("\n", chance.choice(["\n", "\r\n"]))).encode()


def translated(rule, data, format):
    return translate_document(Ruled(rule), data, format, target="de").data


def skeleton(text):
    """All but the words."""
    return re.sub(r"\s", "", re.sub("ж+", "", ANY_WORD.sub("", text)))


def json_file(chance):
    def message(depth=0):
        others = [":name", "%s", "%count%", "{name}", "<b>river</b>", "\n", '"', "\\", "😀"]
        kind = chance.randrange(4 if depth < 2 else 1)
        if kind == 2:
            return "|".join(f"{start}{prose(chance, [':n'])}" for start in ("", "[2,*] "))
        if kind == 3:
            branches = f"=0 {{{prose(chance)}}} other {{# {message(depth + 1)}}}"
            return f"{prose(chance)} {{n, plural, {branches}}}"
        return prose(chance, others)

    def node(depth):
        kind = chance.randrange(5 if depth < 3 else 3) if depth else 4
        if kind == 3:
            return [node(depth + 1) for _ in range(chance.randrange(3))]
        if kind == 4:
            return {f"key {n}": node(depth + 1) for n in range(chance.randrange(5))}
        return message() if kind else chance.choice([1.5, None, True, "", "en-US"])

    layout = {"indent": chance.choice([None, 2, "\t"]), "ensure_ascii": chance.random() < 0.5}
    return saved(chance, json.dumps([message(), node(0)], **layout))


def subtitle_file(chance, vtt):
    frames = [*["{}"] * 5, "- {}", "♪ {} ♪", "{}...", "...{}", "<i>{}</i>", "[{}]"]
    frames += (
        ["<v Ann>{}", "<c.red>{}</c>"] if vtt else ["{{\\an8}}{}", '<font color="red">{}</font>']
    )
    blocks, lines, clock = ["WEBVTT", "NOTE 1"] * vtt, [], 0
    for number in range(1, chance.randint(2, 9)):
        clock += chance.choice([0, 0, 3])
        times = [f"00:00:{second:02}{',.'[vtt]}000" for second in (clock, clock + 2)]
        others = ["<b>river</b>", "&amp;" if vtt else "&"]
        new = [chance.choice(frames).format(prose(chance, others).rstrip(".,")) for _ in range(2)]
        if vtt and chance.random() < 0.2:
            new[0] = f"Today<00:00:{clock + 1:02}.000><c> {prose(chance)}</c>"
        lines = chance.choice([new, new[:1], [*lines[-1:], new[0]]])
        timing = " --> ".join(times) + chance.choice(["", " align:left" * vtt])
        blocks.append("\n".join([str(number), timing, *lines]))
        clock += 2
    return saved(chance, "\n\n".join(blocks) + chance.choice(["", "\n", "\n\n"]))


def catalogue(chance, seed):
    """Its text, and what a translator that changes nothing must make of it."""

    def quoted(text):
        first, *rest = re.findall(r".*\n|.+", text) or [""]
        return "\n".join(f'"{polib.escape(line)}"' for line in [""] * bool(rest) + [first, *rest])

    before, after = [], []
    for number in range(chance.randint(1, 6)):
        format = chance.choice([*DIRECTIVES])
        one = prose(chance, DIRECTIVES[format])
        ids = [one, f"{one} yellow".removesuffix("\n")][: chance.randint(1, 2)]
        state = chance.choice(["empty", "empty", "done", "half done", "obsolete", "credits"])
        if state == "credits":
            ids, format = ["translator-credits"], None
        done = [f"{each} 2" for each in ids]
        old = {"done": done, "half done": ["", *done[1:]]}.get(state, [""] * len(ids))
        filled = state in ("empty", "half done")
        new = [form or each for form, each in zip(old, ids, strict=True)] if filled else old
        for entries, forms, fuzzy in (before, old, False), (after, new, filled):
            flags = ["fuzzy"] * fuzzy + [f"{format}-format"] * bool(format)
            names = (
                ["msgid", "msgid_plural", "msgstr[0]", "msgstr[1]"]
                if ids[1:]
                else ["msgid", "msgstr"]
            )
            body = f'msgctxt "{seed} {number}"\n' + "".join(
                f"{name} {quoted(text)}\n" for name, text in zip(names, ids + forms, strict=True)
            )
            head = f"# A note\n#: a.c:{number}\n" + f"#, {', '.join(flags)}\n" * bool(flags)
            entries.append(
                re.sub("(?m)^(?=.)", "#~ ", body) if state == "obsolete" else head + body
            )
    return ["\n".join([HEADER, *entries]) for entries in (before, after)]


def strings(node):
    if isinstance(node, dict | list):
        values = node.values() if isinstance(node, dict) else node
        return [each for value in values for each in strings(value)]
    return [node] if isinstance(node, str) else []


def test_json():
    for seed in range(100):
        data = json_file(random.Random(seed))
        assert translated(str, data, "json") == data, seed
        result = translated(CHANGE, data, "json")
        assert reading(result, "json")[0] == reading(data, "json")[0], seed
        old, new = (strings(json.loads(each)) for each in (data, result))
        assert [*map(skeleton, new)] == [*map(skeleton, old)], seed
        assert not ANY_WORD.search("".join(new)), seed


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_subtitles(format):
    def outline(data):
        """A pair of tags may be closed and opened again where its words move over a cue's edge."""
        times, kept, ids, tags = reading(data, format)[0]
        for cue in tags:
            names = [re.match(r"</?\w+", tag)[0] for tag in cue.elements()]
            assert all(
                names.count(f"<{n}") == names.count(f"</{n}") for n in ("b", "i", "c", "font")
            )
        others = {tag for cue in tags for tag in cue}, [cue["<v Ann>"] for cue in tags]
        edges = re.findall(r"-->|♪|\.\.\.|(?<![ -])- |\{\\an8\}|<[0-9:.]+>", data.decode())
        return times, kept, ids, others, edges

    for seed in range(100):
        data = subtitle_file(random.Random(seed), format == "vtt")
        assert translated(str, data, format) == data, seed
        result = translated(CHANGE, data, format)
        assert outline(result) == outline(data), seed
        assert not ANY_WORD.search(result.decode()), seed


def test_po():
    entries = []
    for seed in range(100):
        source, filled = catalogue(random.Random(seed), seed)
        data, expected = (saved(random.Random(seed), text, bom=False) for text in (source, filled))
        assert translated(str, data, "po") == expected, seed
        assert translated(CHANGE, expected, "po") == expected, seed
        result = translated(CHANGE, data, "po")
        (shape, old), (new_shape, new) = reading(data, "po"), reading(result, "po")
        assert new_shape == shape, seed
        for was, same, form in zip(old, reading(expected, "po")[1], new, strict=True):
            if same == was:
                assert form == was, seed
            else:
                assert skeleton(form) == skeleton(same) and not ANY_WORD.search(form), seed
        entries.append(result.decode().replace("\r", "").removeprefix(HEADER))
    assert not msgfmt_errors((HEADER + "".join(entries)).encode())
