"""Schemathesis sends what /openapi.json allows, and what it does not."""

import re
import subprocess
import sys

import pytest

from toolkit import Translator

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
