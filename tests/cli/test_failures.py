"""Each failure is one message, and leaves nothing half written."""

import sys
from pathlib import Path

import pytest

from tests.support.command import assert_fails, contents, edgemt
from tests.support.damage import editing, flip_a_byte, truncate

# Writes past this size fail, as they do on a full disk. Python would keep half its bytecode.
SMALL_DISK = """
import resource, sys
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
"""


def signal_at(event, name):
    """A prelude: the signal comes when staged work is first renamed, or its manifest opened."""
    return f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
pending = [signal.{name}]
def hook(event, arguments):
    if pending and event == {event!r} and ".partial" in str(arguments[0]):
        if event != "open" or str(arguments[0]).endswith("manifest.json"):
            signal.raise_signal(pending.pop())
sys.addaudithook(hook)
"""


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(Path.unlink, "is missing"), (truncate, "bytes instead of"), (flip_a_byte, "checksum")],
)
def test_a_damaged_bundle(bundle, spoil, cause):
    spoil(bundle / "weights.bin")
    assert_fails(edgemt("translate", "Hi.", "-m", bundle, "--to", "de"), "weights.bin", cause)


def test_a_missing_bundle(tmp_path):
    assert_fails(edgemt("translate", "Hi.", "-m", tmp_path / "gone"), "no bundle at", "gone")


def test_a_newer_format(bundle):
    with editing(bundle / "manifest.json") as manifest:
        manifest["format_version"] = 99
    assert_fails(edgemt("compile", bundle), "version 99", "Upgrade")


def test_a_hub_id_with_no_network(home, tmp_path):
    env = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path}
    assert_fails(edgemt("install", "acme/tiny-t5", env=env), "acme/tiny-t5", "cannot be reached")
    assert contents(home) == {}


@pytest.mark.parametrize(
    ("out", "cause"), [("file", "already exists"), ("file/out", "Not a directory")]
)
def test_an_output_that_cannot_be_used(float_bundle, tmp_path, out, cause):
    (tmp_path / "file").write_text("mine")
    assert_fails(edgemt("quantize", float_bundle, tmp_path / out), tmp_path / out, cause)
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_full_disk_while_quantizing(float_bundle, tmp_path):
    out = tmp_path / "new" / "out"
    assert_fails(edgemt("quantize", float_bundle, out, prelude=SMALL_DISK), f"cannot write {out}")
    assert contents(tmp_path) == {}


def test_a_full_disk_while_compiling(bundle):
    before = contents(bundle)
    assert_fails(edgemt("compile", bundle, prelude=SMALL_DISK), "cannot write", bundle)
    assert contents(bundle) == before


def test_a_full_disk_while_translating(translate, tmp_path):
    (out := tmp_path / "out.txt").write_text("earlier work")
    result = edgemt(*translate, "-o", out, stdin=f"{' ' * 600}\n", prelude=SMALL_DISK)
    assert_fails(result, f"cannot write {out}")
    assert contents(tmp_path) == {"out.txt": b"earlier work"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only with /dev/full")
def test_a_full_standard_output(translate):
    with Path("/dev/full").open("w") as full:
        assert_fails(edgemt(*translate, stdin="\n", stdout=full), "No space left")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("format", ["text", "html"])
def test_standard_output_that_fills_part_way(translate, tmp_path, format, unbuffered):
    options = {"stdin": "1 " * 10_000, "env": {"PYTHONUNBUFFERED": unbuffered}}
    with (tmp_path / "out").open("w") as out:
        result = edgemt(*translate, "--format", format, stdout=out, prelude=SMALL_DISK, **options)
    assert_fails(result, "File too large")


def test_appending_to_the_input_is_refused(translate, tmp_path):
    (file := tmp_path / "a.txt").write_text("Yes.\n")
    with file.open("a") as out:
        assert_fails(edgemt(*translate, "-i", file, stdout=out), "is the input file")
    assert file.read_text() == "Yes.\n"


@pytest.mark.parametrize("flag", ["--to", "-i", "-o", "--glossary"])
def test_a_repeated_option_drops_no_work(translate, flag):
    assert_fails(edgemt(*translate, flag, "fr", flag, "ro"), status=2)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_while_translating(translate, tmp_path, name):
    (out := tmp_path / "out.txt").write_text("earlier work")
    result = edgemt(*translate, "Hi.", "-o", out, prelude=signal_at("os.rename", name))
    assert_fails(result, "interrupted", status=130)
    assert contents(tmp_path) == {"out.txt": b"earlier work"}


def test_a_signal_while_compiling(bundle):
    before = contents(bundle)
    result = edgemt("compile", bundle, prelude=signal_at("open", "SIGINT"))
    assert_fails(result, "interrupted", status=130)
    assert contents(bundle) == before


def test_a_signal_while_installing(t5_checkpoint, home):
    result = edgemt("install", t5_checkpoint, prelude=signal_at("open", "SIGTERM"))
    assert_fails(result, "interrupted", status=130)
    assert contents(home) == {}


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (("train", "pairs.tsv", "run", "--from", "en", "--to", "de"), "export"),
        (("distill", "teacher", "text", "run", "--from", "en", "--to", "de"), "export"),
        (("export", "acme/tiny-t5", "out"), "hub"),
        (("translate", "Hi.", "-m", "acme/tiny-t5"), "hub"),
    ],
)
def test_a_missing_extra_gives_the_install_command(arguments, extra):
    smallest_install = "import sys; sys.modules.update(torch=None, huggingface_hub=None)"
    result = edgemt(*arguments, prelude=smallest_install)
    assert_fails(result, sys.executable, f'-m pip install "edgemt[{extra}]"')
