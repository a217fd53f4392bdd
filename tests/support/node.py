"""Node, and a copy of an example with its packages. npm keeps its own cache of them."""

import os
import shutil
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def install_example(name, folder):
    shutil.copytree(EXAMPLES / name, folder, ignore=shutil.ignore_patterns("node_modules", "model"))
    # The only script would fetch ONNX Runtime's CUDA build.
    command = [shutil.which("npm"), "install", "--ignore-scripts", "--no-audit", "--prefer-offline"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=600)


def node(folder, *arguments, stdin=None):
    done = subprocess.run(
        ["node", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
