"""The `edgemt` command: arguments in, one library call, output out."""

import sys
from typing import Annotated

import typer
from typer import Option

from toolkit.cli import checking, console, models, scoring, serving, training, translating

app = typer.Typer(
    help="Export, quantize and run translation models offline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(translating.translate, scoring.score, serving.serve),
    *(models.install, models.models, models.remove),
    *(models.export, models.quantize, models.compile_, models.pack),
    *(training.train, training.distill),
    *(checking.verify, checking.bench, checking.explain, checking.devices),
):
    app.command(command.__name__.rstrip("_"))(command)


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


def main() -> None:
    # typer builds the parser of every command, which is a twentieth of the time to start.
    if asked := [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]:
        app.registered_commands = asked
    # On Windows, typer would expand a text's "%NAME%", and take "Why?" for a pattern of files.
    console.run(lambda: app(prog_name="edgemt", windows_expand_args=False))
