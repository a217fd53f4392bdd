"""Rolling captions, lyrics, and dots at the edges of cues."""

import re

import pytest

from tests.documents.formats.test_formats import cues, spoken
from tests.support.documents import SHOUT, asked, through


def said(rule, *texts):
    return [cue.replace(r"\N", "\n") for cue in spoken(through(rule, cues(*texts), "srt"))]


@pytest.mark.parametrize(
    "texts",
    [
        ["we walk", "we walk\nto the old", "to the old\nred house"],
        ["we walk\nto the old", "to the old\nred house"],
        ["we walk", "we walk\nto the old", "we walk\nto the old\nred house"],
        ["<i>we walk</i>", "we walk\n<i>to the old</i>", "to the old\n<i>red house</i>"],
        ["we", "we walk", "we walk\nto", "we walk\nto the old", "to the old\nred house"],
        ["<u>we</u> walk", "we <u>walk</u>", "to the old red house"],
    ],
    ids=["two lines", "starts full", "three lines", "tags", "grows", "highlight"],
)
def test_a_line_that_shows_again_is_said_once(texts):
    (line,) = asked(cues(*texts), "srt")
    assert re.sub("</?g[0-9]>", "", line) == "we walk to the old red house"
    expected = [re.sub(r"(?<![</])\b\w+", lambda word: word[0].upper(), text) for text in texts]
    assert said(SHOUT, *texts) == expected


def test_a_rolling_line_stays_one_line_with_one_translation():
    long = "wir gehen " * 6 + "heim."
    rule = {"We go home.": long, "It is late.": "Es ist spät."}.__getitem__
    result = said(rule, "We go home.", "We go home.\nIt is late.", "It is late.")
    assert result == [long, f"{long}\nEs ist spät.", "Es ist spät."]


def test_the_same_words_after_a_silence_or_a_full_stop_are_said_again():
    assert asked(cues("go", "go on", pause=300), "srt") == ["go go on"]
    assert asked(cues("No.", "No. Never."), "srt") == ["No.", "No. Never."]


def timed_words(first, second):
    return (
        f"WEBVTT\n\n00:00.000 --> 00:01.990\n \n{first}\n\n"
        f"00:01.990 --> 00:02.000\n{second}\n \n\n00:02.000 --> 00:04.000\n{second}\n[1]\n"
    )


@pytest.mark.parametrize(
    ("translation", "timed"),
    [
        ("wir gehen heim", "wir<00:00.500><c> gehen</c><00:01.000><c> heim</c>"),
        ("heim", "heim<00:00.500><c></c><00:01.000><c></c>"),
        ("回家了", "回<00:00.500><c>家</c><00:01.000><c>了</c>"),
    ],
)
def test_the_times_of_words_stay_in_order_and_out_of_the_models_sight(translation, timed):
    source = timed_words("we<00:00.500><c> go</c><00:01.000><c> home</c>", "we go home")
    rule = {"we go home": translation}.__getitem__
    assert through(rule, source, "vtt") == timed_words(timed, translation)


@pytest.mark.parametrize(
    "frame",
    [
        *("♪ {} ♪", "♫{}♫", "♪♪ {} ♪♪", "# {} #", "♪ {}", "{} ♪", "- ♪ {} ♪", "🎵 {} 🎵"),
        *("<i>♪ {} ♪</i>", "♪ <i>{}</i> ♪", "<i>♪</i> {} <i>♪</i>", "♪ ...{}... ♪"),
        *("...{}", "{}…", "… {} …", "{} . . .", "- ...{}...", "<i>...{}</i>...", "..{}.."),
    ],
)
def test_notes_and_dots_stay_at_the_edges(frame):
    assert said({"we sing": "wir singen"}.__getitem__, frame.format("we sing")) == [
        frame.format("wir singen")
    ]


def test_each_sung_line_is_its_own_and_a_song_may_run_over_cues():
    assert asked(cues("♪ we sing ♪\n♪ all day ♪\nwho is it"), "srt") == [
        *("we sing", "all day", "who is it")
    ]
    assert asked(cues("♪ we sing", "all day ♪"), "srt") == ["we sing all day"]
    assert asked(cues("ANN: ♪ we sing ♪"), "srt") == ["ANN:\t<x1/>\twe sing"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["I told you...", "...I was ill."], ["Ich sagte dir...", "...ich war krank."]),
        (["I told you…", "…I was ill…"], ["Ich sagte dir…", "…ich war krank…"]),
        (["I told you...\n...I was ill."], ["Ich sagte dir...\n...ich war krank."]),
    ],
)
def test_a_sentence_runs_on_through_dots(texts, expected):
    def rule(line):
        assert line.rstrip(".") == "I told you I was ill"
        return "Ich sagte dir, ich war krank."

    assert said(rule, *texts) == expected


def test_dots_before_a_new_sentence_end_one():
    assert asked(cues("Well...", "Go home."), "srt") == ["Well", "Go home."]


def test_a_heart_is_no_tag():
    assert said(SHOUT, "we <3 you") == ["WE <3 YOU"]
