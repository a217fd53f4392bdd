"""`translate` with pipes, signals and a terminal."""

import json
import os
import pty
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from tests.support.command import assert_fails, contents, edgemt, invocation, succeeds

FIRST, SECOND = "The house is small.\n", "Good morning.\n"
CTRL_C_WORKS = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


@pytest.fixture(scope="module")
def raw(int8_bundle):
    return "translate", "--model", int8_bundle, "--to", "de", "--raw"


@pytest.fixture(scope="module")
def expected(raw):
    return succeeds(*raw, stdin=FIRST + SECOND).splitlines(keepends=True)


@contextmanager
def running(*arguments, stdin=PIPE):
    call = invocation(*arguments, prelude=CTRL_C_WORKS)
    with subprocess.Popen(**call, stdin=stdin, stdout=PIPE, stderr=PIPE) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def send(process, line):
    process.stdin.write(line)
    process.stdin.flush()


def test_a_slow_pipe_is_answered_line_by_line_until_the_reader_leaves(raw, expected):
    with running(*raw) as process:
        for line, answer in zip((FIRST, SECOND), expected, strict=True):
            send(process, line)
            assert process.stdout.readline() == answer
        process.stdout.close()
        send(process, FIRST)
        assert process.wait() in (0, 1)  # though its input is still open
        assert "error" not in process.stderr.read().lower()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_job_resumes(raw, expected, tmp_path, stop):
    (out := tmp_path / "out").write_text("earlier work")
    record = tmp_path / ".out.resume"
    with running(*raw, "-o", out) as process:
        send(process, FIRST)
        while not (record.exists() and json.loads(record.read_text())["lines"]):
            assert process.poll() is None
            time.sleep(0.05)
        if stop == signal.SIGKILL:
            assert_fails(edgemt(*raw, "-o", out, "--resume", stdin=FIRST), "another job")
        process.send_signal(stop)
        if process.wait() != -signal.SIGKILL:
            assert process.returncode == 130
            assert "--resume" in process.stderr.read()
    assert out.read_text() == "earlier work"
    if stop == signal.SIGKILL:
        french = ["fr" if each == "de" else each for each in raw]
        assert_fails(edgemt(*french, "-o", out, "--resume"), "--to has changed")
    succeeds(*raw, "-o", out, "--resume", stdin=FIRST + SECOND)
    assert contents(tmp_path) == {"out": "".join(expected).encode(), "out.bak": b"earlier work"}


def test_a_terminal_gets_a_prompt_that_outlives_a_bad_line(raw, expected):
    keyboard, terminal = pty.openpty()
    with running(*raw, stdin=terminal) as process:
        os.write(keyboard, FIRST.encode() + b"caf\xe9\n" + SECOND.encode() + b"\4")
        output, messages = process.stdout.read(), process.stderr.read()
        assert (process.wait(), output) == (0, "".join(expected))
    os.close(keyboard)
    os.close(terminal)
    assert messages.count("> ") == 4
    assert "not UTF-8" in messages
