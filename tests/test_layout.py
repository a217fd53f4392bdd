"""What import-linter cannot say about the package."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
SOURCES = [path for path in (ROOT / "toolkit").rglob("*.py") if "hook-" not in path.name]


def imported():
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (start + alias.name for alias in node.names)
            yield from (
                n for n in names if n.split(".")[0] not in {*sys.stdlib_module_names, "toolkit"}
            )


def test_no_modules_import_each_other():
    graph = grimp.build_graph("toolkit", cache_dir=None)
    edges = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len([*TopologicalSorter(edges).static_order()]) > 100  # a cycle raises


def test_every_import_is_a_declared_dependency():
    def normal(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        its
        for name, its in project["optional-dependencies"].items()
        if name not in ("dev", "benchmark")
    ]
    declared = {normal(each) for its in (project["dependencies"], *extras) for each in its}
    owners = packages_distributions()
    packages = {name.partition(".")[0] for name in imported()}
    assert {name for name in packages if declared.isdisjoint(map(normal, owners[name]))} == set()


def test_nothing_private_is_imported_from_numpy_or_onnx_runtime():
    private = re.compile(r"(numpy|onnxruntime)\b.*\.(_|capi\b)")
    assert [name for name in imported() if private.match(name)] == []
