"""SubStation subtitles as pysubs2 writes and reads them, and bilingual subtitles."""

import random
import re

import pysubs2
import pytest

from tests.documents.formats.test_generated import (
    ANY_WORD,
    CHANGE,
    prose,
    saved,
    subtitle_file,
    translated,
)
from tests.support.documents import SHOUT, Ruled, asked, reading, sample, through
from toolkit import InputError
from toolkit.documents import translate_document


def script(*texts, format="ass", **fields):
    """Each of `fields` has a value for each text."""
    file = pysubs2.SSAFile()
    for n, text in enumerate(texts):
        given = {"start": n * 2000, "end": n * 2000 + 2000} | {k: v[n] for k, v in fields.items()}
        file.append(pysubs2.SSAEvent(text=text, **given))
    return file.to_string(format)


def bilingual(data, format, rule=SHOUT):
    return translate_document(Ruled(rule), data, format, bilingual=True, target="de").data.decode()


def test_a_sentence_runs_over_cues_and_past_a_sign():
    assert asked(sample("talk.ass"), "ass") == [
        "When we came to the old café, the door was <g1>open</g1> and the light was on.",
        "Who is there?",
        "A friend.",
        "Closed today",
    ]


@pytest.mark.parametrize(
    ("fields", "lines"),
    [
        ({}, ["we came home"]),
        ({"name": "AB"}, ["we came", "home"]),
        ({"style": "AB"}, ["we came", "home"]),
        ({"start": [2000, 0], "end": [4000, 2000]}, ["home we came"]),
    ],
)
def test_cues_are_joined_by_time_for_one_speaker(fields, lines):
    assert asked(script("we came", "home", **fields), "ass") == lines


@pytest.mark.parametrize("format", ["ass", "ssa"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"a, b{note} {\c&HFF&}c{\c}\hd", r"A, B{note} {\c&HFF&}C{\c}\hD"),
        (r"{\k20}one {\kf30}two {\k10}three", r"{\k20}ONE {\kf30}TWO {\k10}THREE"),
        (r"\Na\N\Nb", r"\NA\N\NB"),
        (r"{\t(0,9,\fs9)}a\nb {\blur2}c", r"{\t(0,9,\fs9)}A B {\blur2}C"),
    ],
)
def test_override_tags_stay(format, source, expected):
    result = through(SHOUT, script(source, format=format), format)
    assert result == script(expected, format=format)


def test_a_style_that_starts_inside_a_cue_stays_in_it():
    assert len(asked(script(r"we {\fs30}came", "home"), "ass")) == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1\n00:00:01,000 --> 00:00:02,000\nA", "no .Events. section"),
        ("[Events]\nFormat: Text, Start, End", "line 2: Format needs"),
        ("[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,a", "line 2: a Dialogue needs the 10 fields"),
        ("[Events]\nDialogue: 0,soon,0:00:02.00,,,0,0,0,,a", "line 2: .*0:00:01.00"),
    ],
)
def test_a_refusal_names_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        through(str, source, "ass")


def generated(seed):
    chance = random.Random(seed)
    frames = ["@", "@", "- @", "♪ @ ♪", r"{\i1}@{\i0}", r"{\an8}@", r"{\pos(1,2)}@", r"{\k5}@"]
    others = [r"{\b1}river{\b0}", r"{\fs9}bread", r"\N", r"\h"]
    texts = [chance.choice(frames).replace("@", prose(chance, others)) for _ in range(6)]
    fields = {
        "style": chance.choices("AAB", k=6),
        "type": chance.choices(["Dialogue"] * 5 + ["Comment"], k=6),
    }
    return saved(chance, script(*texts, format=chance.choice(["ass", "ssa"]), **fields))


def test_generated():
    for seed in range(60):
        data = generated(seed)
        assert translated(str, data, "ass") == data, seed
        result = translated(CHANGE, data, "ass")
        assert reading(result, "ass")[0] == reading(data, "ass")[0], seed
        assert not ANY_WORD.search("".join(re.findall("Dialogue:.*", result.decode()))), seed


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
def test_a_bilingual_cue_is_its_source_and_then_its_translation(format):
    def words(text):
        return reading(text.encode(), format)[1]

    for seed in range(25):
        data = (
            generated(seed)
            if format == "ass"
            else subtitle_file(random.Random(seed), format == "vtt")
        )
        source, alone = words(data.decode()), words(translated(CHANGE, data, format).decode())
        expected = [a.split() + b.split() * (a != b) for a, b in zip(source, alone, strict=True)]
        assert [*map(str.split, words(bilingual(data, format, CHANGE)))] == expected, seed


def test_a_bilingual_cue_repeats_no_time_and_leaves_no_style_on():
    cue = "WEBVTT\n\n00:01.000 --> 00:03.000\n- one <00:02.000>two\n- OK"
    assert bilingual(cue.encode(), "vtt") == f"{cue}\n- ONE TWO\n- OK"
    sung = r"{\k20}one {\k30\i1}two"
    assert bilingual(script(sung).encode(), "ass") == script(sung + r"\N{\r}ONE {\i1}TWO")
