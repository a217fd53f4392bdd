"""Code, scripts and clients that were written for a release still work."""

import json
from dataclasses import make_dataclass
from pathlib import Path
from typing import Annotated, Literal, TypedDict, Unpack

import pytest
import typer
from typer import Option

from tests.released.surface import breaks, commands, definition, surface

HERE = Path(__file__).parent
# What was changed on purpose since each release. CHANGELOG.md gives each one.
INTENDED = {"c3fd391": ["edgemt serve --max-megabytes: default was 20, and is 100"]}


@pytest.mark.parametrize("release", INTENDED)
def test_a_releases_surface_holds(release):
    recorded = json.loads((HERE / release / "surface.json").read_bytes())
    paths = [name for name in recorded if name.startswith("toolkit.") and " " not in name]
    found = breaks(recorded, surface(paths))
    assert found == INTENDED[release], "\n".join(found)


def changes(old, new):
    return breaks(definition("f", old), definition("f", new))


class Search(TypedDict, total=False):
    beam: int


class Languages(TypedDict, total=False):
    target: str


def with_search(text, to=None, **options: Unpack[Search]): ...
def with_languages(text, to=None, **options: Unpack["Languages"]): ...
async def awaited(text, to=None, *, beam=1): ...


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (lambda text="", to=None, beam=1, *, raw=False: 0, None),
        (with_search, None),
        (with_languages, "f beam is gone"),
        (lambda text, to=None, **options: 0, "f beam is gone"),
        (lambda texts="", to=None, *, beam=1: 0, "f text is gone"),
        (lambda text, raw=False, to=None, *, beam=1: 0, "f to: position was 1, and is 2"),
        (lambda text, *, to=None, beam=1: 0, "f to: position was 1, and is None"),
        (lambda text, /, to=None, *, beam=1: 0, "f text: keyword was True, and is None"),
        (lambda text, to=None, *, beam=4: 0, "f beam: default was 1, and is 4"),
        (lambda text, to, *, beam=1: 0, "f to: required was None, and is True"),
        (lambda text, to=None, *, beam=1, raw: 0, "f raw is new and required"),
        (awaited, "f: async was False, and is True"),
    ],
)
def test_a_changed_function(new, expected):
    assert changes(lambda text, to=None, *, beam=1: 0, new) == ([expected] if expected else [])


def test_a_class_may_gain_members_but_not_lose_them():
    less = make_dataclass("Notice", ["kind"])
    more = make_dataclass("Notice", ["kind", ("line", int, 0)], namespace={"show": lambda _: 0})
    assert not changes(less, more)
    assert {"f line is gone", "f.show is gone"} <= set(changes(more, less))


def test_an_error_may_gain_bases_but_not_lose_them():
    less, more = type("Error", (ValueError,), {}), type("Error", (TypeError, ValueError), {})
    assert not changes(less, more)
    assert changes(more, less)


def command(kind, *flags, default=..., **settings):
    def run(to: Annotated[kind, Option("--to", *flags, **settings)] = default): ...

    app = typer.Typer(add_completion=False)
    app.command()(run)
    return commands(app)


@pytest.mark.parametrize(
    ("less", "more", "fact"),
    [
        (command(str, default=None), command(list[str], default=None), "repeats"),
        (command(str), command(str, default=None), "required"),
        (command(str), command(str, "-t"), "aliases"),
        (command(str), command(str, envvar="TO"), "variable"),
        (command(Literal["de"]), command(Literal["de", "fr"]), "choices"),
        (command(int, max=4), command(int, max=8), "max"),
        (command(int, min=1), command(int), "min"),
    ],
)
def test_an_option_may_accept_more_but_not_less(less, more, fact):
    assert not breaks(less, more)
    (found,) = breaks(more, less)
    assert found.startswith(f"edgemt --to: {fact} was")


def test_an_option_keeps_its_default():
    assert breaks(command(str, default=None), command(str, default="de"))
    assert breaks(command(str, default="de"), command(str, default=None))


def test_a_default_limit_may_neither_rise_nor_fall():
    low, high = ({"edgemt serve --max-megabytes": {"default": n}} for n in ("20", "100"))
    assert breaks(high, low) and breaks(low, high)
