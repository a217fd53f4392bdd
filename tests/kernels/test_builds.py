"""The library beside ONNX Runtime's header, and for other systems."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from scripts import build_kernels as build
from tests.support.replay import PROCESSORS
from tests.support.sentences import ENGLISH

ROOT = Path(__file__).parents[2]
HEADER = os.environ.get("ONNXRUNTIME_HEADER")


@pytest.mark.skipif(not HEADER, reason="ONNXRUNTIME_HEADER does not name onnxruntime_c_api.h")
def test_our_declarations_match_onnx_runtimes_header(tmp_path):
    ours = (build.SOURCES / "onnxruntime.h").read_text()
    functions = re.findall(r"X\((\d+), (\w+),", ours)
    body = re.sub(r"//.*", "", ours.partition("struct CustomOp {")[2].partition("};")[0])
    members = [re.search(r"\(\*(\w+)|(\w+)$", line.strip()) for line in body.split(";")[:-1]]
    assert len(functions) > 10 and len(members) > 10
    claims = [f"offsetof(OrtApi, {name}) == {place} * sizeof(void *)" for place, name in functions]
    for name in (member[1] or member[2] for member in members):
        claims.append(f"offsetof(OrtCustomOp, {name}) == offsetof(CustomOp, {name})")
    types = {"ANY": "UNDEFINED", "FLOAT32": "FLOAT"} | {
        t: t for t in ("UINT8", "INT8", "UINT16", "INT32", "INT64", "BOOL")
    }
    claims += [f"(int){a} == ONNX_TENSOR_ELEMENT_DATA_TYPE_{b}" for a, b in types.items()]
    claims += ["(int)INVALID_ARGUMENT == ORT_INVALID_ARGUMENT", "API_VERSION <= ORT_API_VERSION"]
    lines = [f'#include "{HEADER}"', f'#include "{build.SOURCES / "onnxruntime.h"}"']
    source = tmp_path / "claims.c"
    source.write_text("\n".join(lines + [f'_Static_assert({c}, "{c}");' for c in claims]))
    build.compile_(build.this_system(), "plain", "-w", "-c", source, "-o", tmp_path / "claims.o")


@pytest.mark.slow
@pytest.mark.parametrize("name", build.SYSTEMS)
def test_each_systems_wheel_holds_its_own_library(name):
    wheel = subprocess.check_output(
        [sys.executable, ROOT / "scripts/build-wheels", name], text=True
    )
    with zipfile.ZipFile(wheel.strip()) as archive:
        [member] = [each for each in archive.namelist() if "edgemt_kernels" in each]
        library = archive.read(member)
    assert member == (build.HOME / build.SYSTEMS[name].library).as_posix()
    magic = {"linux": b"\x7fELF", "windows": b"MZ", "macos": b"\xcf\xfa\xed\xfe"}
    assert library.startswith(magic[name.partition("-")[0]])
    assert (b"avx512vnni" in library) == name.endswith("x86_64")


TRANSLATE = """
import json, sys
from toolkit import Translator
from toolkit.runtime.engines.fused.library import instruction_set
found = []
for model, source, target, lines in json.loads(sys.argv[1]):
    with Translator(model) as translator:
        for beam in 1, 4:
            results = translator.details(lines, source=source, target=target, beam=beam, raw=True)
            found += [(s.tokens, s.score) for result in results for s in result.sentences]
print(json.dumps([instruction_set(), found]))
"""


@pytest.mark.slow
@pytest.mark.skipif(
    not all(map(shutil.which, ["qemu-aarch64", "micromamba"])), reason="see scripts/arm64-python"
)
@pytest.mark.parametrize("isa", PROCESSORS)
def test_arm64_gives_the_same_bits(isa, int8_bundle_of, int4_bundle, t5_small_int8):
    from tests.support.checkpoints import FAMILIES

    jobs = [(int8_bundle_of(name), *each.direction, ENGLISH[:8]) for name, each in FAMILIES.items()]
    jobs += [(int4_bundle, "en", "de", ENGLISH[:8]), (t5_small_int8, "en", "de", ENGLISH[:4])]

    def translate(python, **env):
        command = [python, "-c", TRANSLATE, json.dumps(jobs, default=str)]
        return json.loads(subprocess.check_output(command, env=os.environ | env, timeout=1800))

    emulated = translate(ROOT / "scripts/arm64-python", QEMU_CPU=PROCESSORS[isa])
    assert emulated == [isa, translate(sys.executable)[1]]
