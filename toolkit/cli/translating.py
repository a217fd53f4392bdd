"""The commands that translate."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

import toolkit
from toolkit.cli import console, shared
from toolkit.documents.files import DocumentFiles, check_output_name, is_document, warn_of_syntax
from toolkit.documents.formats import FORMATS, PLAIN
from toolkit.documents.plain.files import FileTranslator
from toolkit.runtime.calls.options import DocumentOptions
from toolkit.runtime.decoding.search import MAX_BEAMS
from toolkit.runtime.engines.backend import ONNXRUNTIME, Backend
from toolkit.runtime.errors import InputError, needs_extra
from toolkit.runtime.translator import Translator
from toolkit.server.settings import Settings as Serving

Value = TypeVar("Value")


def translate(
    text: Annotated[str | None, Argument(help="Default: --input, or standard input.")] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="A bundle, name or hub id. Default: by the languages."),
    ] = None,
    source: shared.From = None,
    targets: Annotated[
        list[str] | None, Option("--to", metavar="LANGUAGE", help="Target language.")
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
) -> None:
    """Translate text, a document, a folder or standard input."""
    target, glossary = _once("--to", targets), _once("--glossary", glossaries)
    input_file, output_file = _once("--input", inputs), _once("--output", outputs)
    document = is_document(input_file, format_)
    if document and (raw or as_json or unwrap or resume):
        flags = "--raw, --json, --unwrap and --resume"
        raise typer.BadParameter(f"{flags} need one file of plain text, or --format text")
    if text is not None and input_file:
        raise typer.BadParameter("give TEXT or --input, not both")
    if alternatives and not as_json:
        raise typer.BadParameter("--alternatives needs --json")
    if resume and (text is not None or not output_file):
        raise typer.BadParameter("--resume needs --output, and --input or standard input")
    options = DocumentOptions(source=source, target=target, beam=beam)
    with Translator(
        shared.at_hand(model),
        engine=engine,
        device=device,
        static=static,
        provider=provider,
        threads=threads,
        batch_size=batch_size,
    ) as translator:
        route = translator.catalog.route(source, target, raw)
        source = route[0].direction.source or source
        terms = glossary and _glossary(
            glossary, glossary_encoding, source, route[-1].direction.target
        )
        options["glossary"] = terms or None
        if document:
            documents = DocumentFiles(translator, options, format_, encoding)
            return documents.translate(text, input_file, output_file)
        check_output_name("the input", PLAIN, output_file)
        details = partial(translator.details, alternatives=alternatives, raw=raw, **options)
        files = FileTranslator(lambda text: details(text)[0], as_json, unwrap, encoding)
        if text is not None:
            return files.text(text, output_file)
        if input_file and not format_:
            warn_of_syntax(input_file, source)
        decisive = {  # what must not change before --resume, by the name that a message gives it
            "--raw": raw,
            "the model": [leg.bundle.manifest for leg in route],
            "--from or --to": [leg.direction for leg in route],
            "--beam": beam,
            "the glossary": terms and list(terms.terms.items()),
            "--alternatives": alternatives,
            "the engine": Backend.of(engine, device, static, provider),
        }
        files.file(input_file, output_file, decisive, resume)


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


def serve(
    model: Annotated[str | None, Option("--model", "-m", help="Default: all installed.")] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = Serving.host,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = Serving.port,
    api_key: Annotated[str | None, Option(envvar="EDGEMT_API_KEY", help="Require it.")] = None,
    allow_host: Annotated[list[str] | None, Option(help="Another name of this server.")] = None,
    allow_origin: Annotated[list[str] | None, Option(help="A site that may call it.")] = None,
    max_characters: Annotated[int, Option(min=1, help="In a request.")] = Serving.characters,
    max_megabytes: Annotated[int, Option(min=1, help="In an upload.")] = Serving.megabytes,
    queue: Annotated[int, Option(min=1, help="The most requests at a time.")] = Serving.queue,
    beam: shared.Beam = None,
    engine: shared.Engine = ONNXRUNTIME,
    device: shared.Device = None,
    static: shared.Static = False,
    provider: shared.Provider = None,
    threads: shared.Threads = None,
) -> None:
    """Serve a web page and LibreTranslate's API."""
    with needs_extra("serve"):
        from toolkit.server.serve import serve
    access = api_key, allow_host or (), allow_origin or ()
    settings = Serving(host, port, *access, max_characters, max_megabytes, queue, beam)
    backend = asdict(Backend.of(engine, device, static, provider))
    serve(Translator(shared.at_hand(model), threads=threads, **backend), settings)
