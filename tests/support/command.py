"""Run the `edgemt` command in a process of its own, as a user would."""

import os
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]
# A prelude that hides what only extras bring.
BASE_INSTALL = "import sys; sys.modules.update(torch=None, safetensors=None, sacrebleu=None)"


def invocation(*arguments, prelude=None, env=None):
    """Keywords for subprocess. `prelude` is Python that runs before edgemt is imported."""
    start = ["-m", "toolkit"]
    if prelude:
        start = ["-c", f"{prelude}\nfrom toolkit.cli import main\nmain()"]
    changes = {"PYTHONPATH": _ROOT} | (env or {})
    return {
        "args": [sys.executable, *start, *map(str, arguments)],
        "env": os.environ | {name: str(value) for name, value in changes.items()},
        "encoding": "utf-8",
    }


def edgemt(*arguments, stdin="", prelude=None, env=None, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(
        **invocation(*arguments, prelude=prelude, env=env),
        **streams | options,
        input=stdin,
        timeout=600,
    )


def succeeds(*arguments, **options):
    """The standard output of a command that must end with status 0."""
    result = edgemt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_fails(result, *causes, status=1):
    """The command gave one message that holds each of `causes`, no traceback and no result."""
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    messages = [line for line in result.stderr.splitlines() if line.lower().startswith("error: ")]
    assert len(messages) == 1, result.stderr
    message = result.stderr[result.stderr.index(messages[0]) :]
    for cause in causes:
        assert str(cause) in message, result.stderr
    assert not result.stdout


def contents(folder):
    """Everything under a folder, hidden or not, to compare before and after a failure."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
