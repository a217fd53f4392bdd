"""The `edgemt` command: arguments in, one library call, output out."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer
from typer import Argument, Option

import toolkit
from toolkit.cli import console
from toolkit.diagnostics.thresholds import Thresholds
from toolkit.documents.files import DocumentFiles, is_document
from toolkit.documents.plain.files import FileTranslator
from toolkit.runtime import store
from toolkit.runtime.bundle import packing
from toolkit.runtime.engines import Backend
from toolkit.runtime.engines.fused import library
from toolkit.runtime.errors import needs_extra
from toolkit.runtime.lines import read_lines
from toolkit.runtime.model import MAX_BEAMS
from toolkit.runtime.request import Request
from toolkit.runtime.translator import Options, Translator
from toolkit.server.settings import Settings as Serving

app = typer.Typer(
    help="Export, quantize and run translation models offline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_log = logging.getLogger("toolkit")

BundleArgument = Annotated[str, Argument(help="A bundle, or an installed model's name.")]
CheckpointArgument = Annotated[str, Argument(help="A checkpoint folder or a Hugging Face id.")]
OutArgument = Annotated[Path, Argument(help="The new bundle's folder.")]
EngineOption = Annotated[Literal["onnxruntime", "openvino"], Option(help="The inference engine.")]
DeviceOption = Annotated[
    Literal["cpu", "npu", "gpu"] | None, Option(help="Default: cpu, or npu with --provider.")
]
StaticOption = Annotated[bool, Option("--static", help="Use the fixed-shape graphs of NPUs.")]
ProviderOption = Annotated[
    Literal["qnn", "coreml"] | None, Option(help="ONNX Runtime's route to an NPU.")
]
FromOption = Annotated[str | None, Option("--from", metavar="LANGUAGE", help="Source language.")]
ToOption = Annotated[str | None, Option("--to", metavar="LANGUAGE", help="Target language.")]
BeamOption = Annotated[
    int | None, Option(min=1, max=MAX_BEAMS, help="Beams; 1 is greedy. Default: the model's.")
]
ThreadsOption = Annotated[int | None, Option(min=1, help="Default: all usable cores.")]
BatchOption = Annotated[int | None, Option(min=1, help="The most sentences in a batch.")]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ShareOption = Annotated[float, Option(min=0, max=1, help="Fail below this share.")]
DropOption = Annotated[float, Option(min=0, help="Fail if the loss is surely above this.")]
CalibrationOption = Annotated[
    Path | None, Option(help="Source text, a sentence a line, in place of made-up sentences.")
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"edgemt {version('edgemt')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def translate(
    text: Annotated[str | None, Argument(help="Default: --input, or standard input.")] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="A bundle, name or hub id. Default: by the languages."),
    ] = None,
    source: FromOption = None,
    target: ToOption = None,
    input_file: Annotated[Path | None, Option("--input", "-i", help="A file or folder.")] = None,
    output_file: Annotated[Path | None, Option("--output", "-o", help="Write this file.")] = None,
    beam: BeamOption = None,
    engine: EngineOption = "onnxruntime",
    device: DeviceOption = None,
    static: StaticOption = False,
    provider: ProviderOption = None,
    threads: ThreadsOption = None,
    batch_size: BatchOption = None,
    raw: Annotated[bool, Option("--raw", help="Hand each line to the model as it is.")] = False,
    glossary: Annotated[Path | None, Option(help="Terms and translations, as CSV or TSV.")] = None,
    glossary_encoding: Annotated[str, Option(help="The glossary's encoding.")] = "utf-8",
    encoding: Annotated[str, Option(help="The input's encoding. Output is UTF-8.")] = "utf-8",
    unwrap: Annotated[bool, Option("--unwrap", help="Join hard-wrapped lines first.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each line.")] = False,
    alternatives: Annotated[
        int, Option(min=0, max=MAX_BEAMS - 1, help="With --json: other translations to list.")
    ] = 0,
    resume: Annotated[bool, Option("--resume", help="Go on with a stopped --output job.")] = False,
    format_: Annotated[
        str | None, Option("--format", help="text, srt, vtt, markdown, html, po, json or docx.")
    ] = None,
) -> None:
    """Translate text, a document, a folder or standard input."""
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
    terms = toolkit.Glossary.read(glossary, glossary_encoding) if glossary else None
    with Translator(
        _at_hand(model),
        engine=engine,
        device=device,
        static=static,
        provider=provider,
        threads=threads,
        batch_size=batch_size,
    ) as translator:
        if document:
            options = Options(source=source, target=target, beam=beam, glossary=terms)
            documents = DocumentFiles(translator, options, format_, encoding)
            return documents.translate(text, input_file, output_file)
        request = Request(translator, source, target, beam, raw, terms, alternatives)
        files = FileTranslator(request.translate, as_json, unwrap, encoding)
        if text is not None:
            return files.text(text, output_file)
        backend = Backend.of(engine, device, static, provider)
        files.file(input_file, output_file, request.settings() | {"the engine": backend}, resume)


@app.command()
def export(checkpoint: CheckpointArgument, out: OutArgument) -> None:
    """Write a checkpoint as a float bundle of ONNX graphs."""
    with needs_extra("export"):
        from toolkit.export.export import export
    error = export(checkpoint, out)
    print(f"Wrote {out}. Its logits are within {error:.1e} of torch's, relative to the largest.")


@app.command()
def quantize(
    bundle: BundleArgument,
    out: OutArgument,
    bits: Annotated[
        Literal[8, 4], Option(help="4 is smaller, and faster on single sentences.")
    ] = 8,
    calibration: CalibrationOption = None,
    shortlist: Annotated[
        bool, Option("--shortlist", help="Consider only the tokens that --calibration needs.")
    ] = False,
    target: ToOption = None,
) -> None:
    """Write a float bundle with 8-bit or 4-bit weights."""
    with needs_extra("compile"):
        from toolkit.export.install import summary
        from toolkit.export.quantize import quantize
    lines = list(read_lines(calibration)) if calibration else None
    opened = store.open_bundle(bundle)
    report = quantize(opened, out, lines, bits=bits, shortlist=shortlist, target=target)
    print(f"Wrote {out}. {summary(report)}")


@app.command("compile")
def compile_(
    bundle: BundleArgument,
    engine: EngineOption = "onnxruntime",
    device: DeviceOption = None,
    static: StaticOption = False,
    provider: ProviderOption = None,
    calibration: CalibrationOption = None,
    rows: Annotated[int, Option(min=1, max=64, help="Rows in a static decoder's step.")] = 4,
) -> None:
    """Add the graphs for an engine and device to a bundle; by default, the fused kernels'."""
    with needs_extra("compile"):
        from toolkit.export.compile import compile_bundle
    backend = Backend.of(engine, device, static, provider)
    lines = list(read_lines(calibration)) if calibration else None
    compiled = compile_bundle(store.open_bundle(bundle), backend, lines, rows)
    print(f"Compiled {compiled.path}. Translate with: {backend.flags}")


@app.command()
def install(
    model: Annotated[str, Argument(help="A pair such as en-de, a checkpoint or a packed file.")],
    name: Annotated[str | None, Option(help="Default: the id, or the path's name.")] = None,
) -> None:
    """Put a model into the model store; a checkpoint is exported and quantized."""
    from toolkit.export.install import install

    print(install(model, name))


@app.command()
def pack(
    bundle: BundleArgument,
    out: Annotated[Path, Argument(help="The new file, such as en-de.edgemt.")],
    engine: EngineOption = "onnxruntime",
    device: DeviceOption = None,
    static: StaticOption = False,
    provider: ProviderOption = None,
) -> None:
    """Write a bundle as one file, for one engine and device."""
    backend = Backend.of(engine, device, static, provider)
    print(packing.pack(store.open_bundle(bundle), out, backend.target, backend.flags))


@app.command()
def verify(
    bundle: BundleArgument,
    against: Annotated[str, Option(help="Its float bundle, checkpoint folder or hub id.")],
    source_file: Annotated[Path, Option("--source", help="Text, a sentence a line.")],
    reference: Annotated[Path | None, Option(help="Its translation, for BLEU and chrF.")] = None,
    source: FromOption = None,
    target: ToOption = None,
    beam: BeamOption = None,
    engine: EngineOption = "onnxruntime",
    device: DeviceOption = None,
    static: StaticOption = False,
    provider: ProviderOption = None,
    threads: ThreadsOption = None,
    min_identical: ShareOption = Thresholds.min_identical,
    min_similarity: ShareOption = Thresholds.min_similarity,
    min_agreement: ShareOption = Thresholds.min_agreement,
    max_kl: Annotated[float, Option(min=0, help="Fail above this, in nats.")] = Thresholds.max_kl,
    max_bleu_drop: DropOption = Thresholds.max_bleu_drop,
    max_chrf_drop: DropOption = Thresholds.max_chrf_drop,
    as_json: JsonOption = False,
) -> None:
    """Compare a bundle with its float original; fail if they differ too much."""
    from toolkit.export.verify import verify

    backend = Backend.of(engine, device, static, provider)
    limits = Thresholds(
        min_identical, min_similarity, min_agreement, max_kl, max_bleu_drop, max_chrf_drop
    )
    inputs = store.open_bundle(bundle), against, source_file, reference
    report = verify(*inputs, source, target, beam, threads, backend=backend, thresholds=limits)
    _show(report, as_json, report.passed)


@app.command()
def bench(
    bundle: Annotated[str | None, Argument(help="Default: the one installed model.")] = None,
    source_file: Annotated[Path | None, Option("--source", help="Default: built-in text.")] = None,
    source: FromOption = None,
    target: ToOption = None,
    beam: BeamOption = None,
    threads: ThreadsOption = None,
    sentences: Annotated[int, Option(min=1, max=100_000, help="The most to translate.")] = 128,
    as_json: JsonOption = False,
) -> None:
    """Time a bundle on every engine and device here, and name the best."""
    from toolkit.diagnostics.bench import bench

    name = _at_hand(bundle) or store.only_model(store.installed(), "by its name or path")
    opened = store.open_bundle(name)
    report = bench(opened, source_file, source, target, beam, threads, sentences=sentences)
    _show(report, as_json, bool(report.results))


@app.command()
def train(
    pairs: Annotated[list[Path], Argument(help="A TSV or CSV file, or two aligned files.")],
    out: Annotated[Path, Argument(help="The run's folder. Repeat the command to resume.")],
    source: Annotated[str, Option("--from", metavar="LANGUAGE", help="Source language.")],
    target: Annotated[str, Option("--to", metavar="LANGUAGE", help="Target language.")],
    columns: Annotated[str | None, Option(help="Source and target, such as 2,1.")] = None,
    valid: Annotated[list[Path] | None, Option(help="Validation pairs; twice if aligned.")] = None,
    size: Annotated[str | None, Option(help="tiny, small, deep or base. Default: to fit.")] = None,
    minutes: Annotated[float | None, Option(help="Finish within this time.")] = None,
    steps: Annotated[int | None, Option(help="Default: 30 passes over the data.")] = None,
    seed: Annotated[int, Option(help="Decides every random choice.")] = 0,
) -> None:
    """Train the original Transformer on parallel text."""
    started = time.monotonic()
    with needs_extra("export"):
        from toolkit.export.training.recipe import Settings
        from toolkit.export.training.train import train
    run = Settings(source=source, target=target, size=size, minutes=minutes, steps=steps, seed=seed)
    print(f"Wrote {out}. {train(pairs, out, run, columns, valid or (), started)}")


@app.command()
def explain(
    text: Annotated[str, Argument(help="One line, of at most 128 tokens.")],
    model: Annotated[str | None, Option("--model", "-m", help="Default: the only one.")] = None,
    source: FromOption = None,
    target: ToOption = None,
    beam: BeamOption = None,
    out: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("explain.html"),
) -> None:
    """Write an HTML page of a translation's tokens, attention and candidates."""
    with needs_extra("compile"):
        from toolkit.export.explain import explain
    name = _at_hand(model) or store.only_model(store.installed(), "with --model")
    traced = explain(store.open_bundle(name), text, out, source, target, beam)
    print(f"{traced.translation}\nWrote {out}.")


@app.command()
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
    beam: BeamOption = None,
    engine: EngineOption = "onnxruntime",
    device: DeviceOption = None,
    static: StaticOption = False,
    provider: ProviderOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Serve a web page and LibreTranslate's API."""
    with needs_extra("serve"):
        from toolkit.server.serve import serve
    access = api_key, allow_host or (), allow_origin or ()
    settings = Serving(host, port, *access, max_characters, max_megabytes, queue, beam)
    backend = asdict(Backend.of(engine, device, static, provider))
    serve(Translator(_at_hand(model), threads=threads, **backend), settings, pivots=model is None)


@app.command()
def devices(as_json: JsonOption = False) -> None:
    """List the engines and devices here, and how to get the others."""
    from toolkit.diagnostics.devices import survey

    _show(survey(), as_json)


@app.command()
def models() -> None:
    """List the installed models."""
    for line in store.listing(has_kernels=library.is_present()):
        print(line)


@app.command()
def remove(name: Annotated[str, Argument(help="An installed model.")]) -> None:
    """Delete an installed model."""
    store.remove(name)
    print(f"Removed {name}.")


def _show(report: object, as_json: bool, passed: bool = True) -> None:
    print(msgspec.json.encode(report).decode() if as_json else report)
    if not passed:
        raise typer.Exit(1)


def _at_hand(model: str | None) -> str | None:
    """Install a hub id on its first use."""
    if model and store.is_new_hub_id(model):
        from toolkit.export.install import install

        _log.info("%s is not installed yet; installing it.", model)
        _log.info("%s", install(model))
    return model


def main() -> None:
    console.run(lambda: app(prog_name="edgemt"))
