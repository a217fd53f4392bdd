"""Build bundles with edgemt's own commands, and again when the code that builds them changes."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import toolkit
from benchmarks.process import Run, run_module, say
from benchmarks.work import digest
from toolkit.runtime.bundle import Bundle


def build_bundle(
    checkpoint: str,
    folder: Path,
    quantize: Sequence[str] | None = None,
    compile_: Sequence[str] = (),
) -> Bundle:
    """Export; quantize with these flags unless they are None; compile if there are flags."""
    home = folder / f"bundles-{_builder_version()}"
    for stale in set(folder.glob("bundles-" + "[0-9a-f]" * 16)) - {home}:
        shutil.rmtree(stale)
    path = home / "float"
    if not path.exists():
        _edgemt("export", checkpoint, path)
    if quantize is not None:
        words = (re.sub(r"\W", "", Path(flag).stem) for flag in quantize)
        original, path = path, home / "-".join(["quantized", *words])
        if not path.exists():
            _edgemt("quantize", original, path, *quantize)
    compiled = home / f"compiled-{digest(path.name, compile_)}"
    if compile_ and not compiled.exists():
        _edgemt("compile", path, *compile_)
        compiled.touch()
    return Bundle(path)


def translate_raw(bundle: Bundle, lines: Sequence[str], beam: int, flags: Sequence[str]) -> Run:
    arguments = ["translate", "--raw", "--model", str(bundle.path), "--beam", str(beam), *flags]
    return run_module("toolkit", arguments, lines)


def _edgemt(*arguments: str | Path) -> None:
    say(f"edgemt {shlex.join(map(str, arguments))}")
    run_module("toolkit", arguments)


def _builder_version() -> str:
    root = Path(toolkit.__file__).parent
    sources = [*root.glob("export/**/*.py"), root / "runtime/bundle/manifest.py"]
    return digest([path.read_bytes() for path in sorted(sources)])
