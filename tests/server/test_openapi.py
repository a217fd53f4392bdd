"""Schemathesis sends what /openapi.json allows, and what it does not."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import serving
from toolkit import Translator
from toolkit.documents import FORMATS

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


@pytest.mark.parametrize(
    ("phases", "examples"),
    [
        ("examples,fuzzing", 15),
        pytest.param("examples,coverage,fuzzing", 500, marks=pytest.mark.slow),
    ],
)
def test_schemathesis_finds_no_fault(serve, int8_bundle, tmp_path, phases, examples):
    with Translator(int8_bundle) as translator:
        url = serve(translator, beam=1).url
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"]
        command += ["run", f"{url}/openapi.json", "--url", url, "--seed", "0", "--no-color"]
        command += ["--checks", f"{CHECKS},response_schema_conformance"]
        command += ["--phases", phases, "--max-examples", str(examples)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout.rpartition("Test cases")[2])[1]) > examples


_BITS = [
    "Yes",
    ". ",
    "\n",
    "\r",
    "\0",
    "<b>",
    "</b>",
    "<![",
    "&#xD800;",
    "{",
    '"',
    "\ufeff",
    "\u2028",
]
_TEXTS = st.lists(st.sampled_from(_BITS) | st.text(max_size=3), max_size=8).map("".join)
_SUFFIXES = st.sampled_from([suffix for suffixes in FORMATS.values() for suffix in suffixes])


def test_odd_text_in_known_languages_gives_no_500(int8_bundle):
    """Schemathesis seldom guesses a language, so few of its requests reach the model."""

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(_TEXTS, st.sampled_from(["auto", "en"]), _SUFFIXES)
    def check(text, source, suffix):
        for response in (
            client.translate([text], source, warnings=True),
            client.translate([text], source, format="html"),
            client.post("/detect", json={"q": [text]}),
            client.upload(text + suffix, text.encode(), source),
        ):
            assert response.status_code in (200, 400), response.text

    with Translator(int8_bundle) as translator, serving(translator, beam=1) as client:
        check()
