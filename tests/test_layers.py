"""Imports run one way, down the table in docs/architecture.md, and never in a circle."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
PARTS = [
    "errors",
    *re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs" / "architecture.md").read_text("utf-8"), re.M),
]


def module_name(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(path): path for path in SOURCE.rglob("*.py")}


def imports_in(node, package):
    """Every dotted name that is imported at run time, also inside functions."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = ".".join(filter(None, [node.level and package.rsplit(".", node.level - 1)[0], node.module]))
        yield from (f"{base}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child, package)


def lazy_names(package):
    stub = FILES[package].with_suffix(".pyi")
    listed = imports_in(ast.parse(stub.read_text("utf-8")), package) if stub.exists() else ()
    return {name.rpartition(".")[2]: name for name in listed}


def home_of(name):
    """The file that a dotted name comes from, looking through a package's lazy exports."""
    if name in FILES:
        return name
    module, _, attribute = name.rpartition(".")
    return home_of(lazy_names(module).get(attribute, module))


def imported_by(module):
    path = FILES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names = imports_in(ast.parse(path.read_text("utf-8")), package)
    return {home_of(name) for name in names if name.partition(".")[0] == "textkin"} - {module}


GRAPH = {module: imported_by(module) for module in FILES}


def place(module):
    """The package itself lists every public name, so it stands with `api`."""
    part = [*module.split("."), "api"][1]
    return PARTS.index("cli" if part == "__main__" else part)


def test_a_part_imports_only_parts_above_it():
    assert "textkin.api.similar" in GRAPH["textkin.cli.similar"]
    assert [
        (module, other) for module in GRAPH for other in GRAPH[module] if place(other) > place(module)
    ] == []


def test_no_files_import_each_other_in_a_circle():
    graphlib.TopologicalSorter(GRAPH).prepare()
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(GRAPH | {"textkin.errors": {"textkin.cli"}}).prepare()


def test_only_the_command_line_spells_its_options():
    spelled = [
        (module, node.value)
        for module, path in FILES.items()
        if place(module) < PARTS.index("cli")
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(call, ast.Call) and re.match(r"InputError|log\.", ast.unparse(call.func))
        for node in ast.walk(call)
        if isinstance(node, ast.Constant) and re.search(r"(^|\s)(--[a-z]|-k\b)", str(node.value))
    ]
    assert spelled == []
