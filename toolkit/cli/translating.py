"""The command that translates."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

import toolkit
from toolkit.cli import console, shared
from toolkit.documents.files.names import input_format, output_format, warn_of_syntax
from toolkit.documents.files.records import overwriting
from toolkit.documents.formats import FORMATS, PLAIN
from toolkit.documents.plain.files import FileTranslator
from toolkit.runtime.calls.options import DocumentOptions
from toolkit.runtime.decoding.search import MAX_BEAMS
from toolkit.runtime.engines.backend import ONNXRUNTIME, Backend
from toolkit.runtime.errors import InputError
from toolkit.runtime.languages import naming
from toolkit.runtime.results import Translation
from toolkit.runtime.translator import Translator

Value = TypeVar("Value")
_BY_LINE = "--raw, --json, --unwrap and --resume"


def translate(
    text: Annotated[str | None, Argument(help="Default: --input, or standard input.")] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="A bundle, name or hub id. Default: by the languages."),
    ] = None,
    source: shared.From = None,
    targets: Annotated[
        list[str] | None,
        Option("--to", metavar="LANGUAGE", help="Target language, or several: de,fr."),
    ] = None,
    inputs: Annotated[list[Path] | None, Option("--input", "-i", help="A file or folder.")] = None,
    outputs: Annotated[list[Path] | None, Option("--output", "-o", help="Write this file.")] = None,
    beam: shared.Beam = None,
    engine: shared.Engine = ONNXRUNTIME,
    device: shared.Device = None,
    static: shared.Static = False,
    provider: shared.Provider = None,
    threads: shared.Threads = None,
    batch_size: shared.Batch = None,
    raw: Annotated[bool, Option("--raw", help="Hand each line to the model as it is.")] = False,
    glossaries: Annotated[
        list[Path] | None, Option("--glossary", help="Terms and translations, as CSV or TSV.")
    ] = None,
    glossary_encoding: Annotated[str, Option(help="The glossary's encoding.")] = "utf-8",
    encoding: Annotated[str, Option(help="The input's encoding. Output is UTF-8.")] = "utf-8",
    unwrap: Annotated[bool, Option("--unwrap", help="Join hard-wrapped lines first.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each line.")] = False,
    alternatives: Annotated[
        int, Option(min=0, max=MAX_BEAMS - 1, help="With --json: other translations to list.")
    ] = 0,
    resume: Annotated[bool, Option("--resume", help="Go on with a stopped --output job.")] = False,
    format_: Annotated[
        str | None, Option("--format", help=f"One of: {', '.join(FORMATS)}.")
    ] = None,
    columns: Annotated[str | None, Option(help="A table's, by header or letter: Title,C.")] = None,
    bilingual: Annotated[bool, Option("--bilingual", help="Write the source too.")] = False,
    update: Annotated[bool, Option("--update", help="Translate only what has changed.")] = False,
) -> None:
    """Translate text, a document, a folder or standard input."""
    glossary, path, out = (
        _once("--glossary", glossaries),
        _once("--input", inputs),
        _once("--output", outputs),
    )
    outs = _outputs(targets, out)
    folder, by_line = path is not None and path.is_dir(), raw or as_json or unwrap or resume
    format = PLAIN if folder else input_format(path, format_)
    streams = format == PLAIN or (format.lines and by_line and not format_)
    streams = streams and not (folder or update or bilingual or columns)
    for wrong, message in (
        (by_line and (update or bilingual), f"{_BY_LINE} do not go with --update or --bilingual"),
        (
            by_line and not streams,
            f"{_BY_LINE} need one file of plain text, or --format text",
        ),
        (text is not None and path, "give TEXT or --input, not both"),
        (alternatives and not as_json, "--alternatives needs --json"),
        (
            resume and (text is not None or not out),
            "--resume needs --output, and --input or standard input",
        ),
        (update and not (path and out), "--update needs --input and --output"),
        (
            update and path and out and path.resolve() == out.resolve(),
            "--update needs an --output that is not the --input",
        ),
        (
            len(outs) > 1 and text is None and not (folder or (path and path.is_file())),
            "several languages need TEXT, or a file or folder as --input",
        ),
    ):
        if wrong:
            raise typer.BadParameter(message)
    backend = Backend.of(engine, device, static, provider)
    with Translator(
        shared.at_hand(model), threads=threads, batch_size=batch_size, **asdict(backend)
    ) as translator:
        # Every language is checked before the first is written.
        routes = {target: translator.catalog.route(source, target, raw) for target in outs}
        for target, route in routes.items():
            known, language = route[0].direction.source or source, route[-1].direction.target
            terms = _glossary(glossary, glossary_encoding, known, language) if glossary else None
            options = DocumentOptions(source=source, target=target, beam=beam, glossary=terms)
            if not streams:
                from toolkit.documents.extraction import Choices
                from toolkit.documents.files.folders import translate_files
                from toolkit.documents.files.single import Settings

                choices = Choices(
                    [*map(str.strip, columns.split(","))] if columns else (), bilingual
                )
                settings = Settings(
                    translator, options, _code(language), format_, encoding, choices, update
                )
                translate_files(settings, text, path, outs[target], [*filter(None, outs.values())])
                continue
            output_format("the input", PLAIN, outs[target])
            if path and not format_:
                warn_of_syntax(path, known)
            details = partial(translator.details, alternatives=alternatives, raw=raw, **options)
            files = FileTranslator(partial(_only, details), as_json, unwrap, encoding)
            decisive = {  # what must not change before --resume, by its name in a message
                "--raw": raw,
                "the model": [leg.bundle.manifest for leg in route],
                "--from or --to": [leg.direction for leg in route],
                "--beam": beam,
                "the glossary": terms and list(terms.terms.items()),
                "--alternatives": alternatives,
                "the engine": backend,
            }
            with overwriting(outs[target], path, _code(language) if outs[target] else ""):
                if text is None:
                    files.file(path, outs[target], decisive, resume)
                else:
                    files.text(text, outs[target])


def _outputs(targets: list[str] | None, out: Path | None) -> dict[str | None, Path | None]:
    """By language."""
    named = [*filter(None, (name.strip() for each in targets or () for name in each.split(",")))]
    if len({*named}) > 1 and "{lang}" not in str(out):
        raise typer.BadParameter("several languages need {lang} in --output, as in a.{lang}.txt")
    if not named and "{lang}" in str(out):
        raise typer.BadParameter("{lang} in --output needs --to")
    return {name: out and Path(str(out).replace("{lang}", name)) for name in named} or {
        ",".join(targets) if targets else None: out
    }


def _code(language: str | None) -> str:
    return language if language and len(language) == 2 else naming.standard_code(language or "")


def _only(details: Callable[[str], list[Translation]], text: str) -> Translation:
    return details(text)[0]


def _once(flag: str, values: list[Value] | None) -> Value | None:
    """Of other options the last one counts, but with these that would drop work."""
    if len({*(values or ())}) > 1:
        raise typer.BadParameter(f"{flag} takes one value, and was given {len(values or ())}")
    return values[0] if values else None


def _glossary(
    path: Path, encoding: str, source: str | None, target: str | None
) -> "toolkit.Glossary":
    try:
        return toolkit.Glossary.read(path, encoding, source=source, target=target)
    except InputError as error:
        raise InputError(console.with_flags(str(error), encoding="--glossary-encoding")) from error
