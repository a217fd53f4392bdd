"""Build bundles with edgemt's own commands, and again when the code that builds them changes."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks.process import ROOT, Run, run_module, say
from benchmarks.work import digest
from toolkit.runtime.bundle import Bundle


def build_bundle(
    checkpoint: str,
    folder: Path,
    quantize: Sequence[str] | None = None,
    compile_: Sequence[str] = (),
    checkout: Path = ROOT,
) -> Bundle:
    """Export; quantize with these flags unless they are None; compile if there are flags."""

    def edgemt(*arguments: str | Path) -> None:
        say(f"edgemt {shlex.join(map(str, arguments))}")
        run_module("toolkit", arguments, checkout=checkout)

    if checkout != ROOT:
        folder /= f"checkout-{digest(str(checkout))}"
    home = folder / f"bundles-{_builder_version(checkout)}"
    for stale in set(folder.glob("bundles-" + "[0-9a-f]" * 16)) - {home}:
        shutil.rmtree(stale)
    path = home / "float"
    if not path.exists():
        edgemt("export", checkpoint, path)
    if quantize is not None:
        words = (re.sub(r"\W", "", Path(flag).stem) for flag in quantize)
        original, path = path, home / "-".join(["quantized", *words])
        if not path.exists():
            edgemt("quantize", original, path, *quantize)
    compiled = home / f"compiled-{digest(path.name, compile_)}"
    if compile_ and not compiled.exists():
        edgemt("compile", path, *compile_)
        compiled.touch()
    return Bundle(path)


def translate(
    bundle: Bundle, lines: Sequence[str], flags: Sequence[str], checkout: Path = ROOT
) -> Run:
    arguments = ["translate", "--model", str(bundle.path), *flags]
    return run_module("toolkit", arguments, lines, checkout=checkout)


def raw_flags(beam: int) -> list[str]:
    return ["--raw", "--beam", str(beam)]


def _builder_version(checkout: Path) -> str:
    root = checkout / "toolkit"
    sources = [*root.glob("export/**/*.py"), root / "runtime/bundle/manifest.py"]
    return digest([path.read_bytes() for path in sorted(sources)])
