"""Imports run one way, and the command line uses only the public API."""

import ast
from pathlib import Path

import pytest

import evocore

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "version"},
    {"inputs"},
    {"parameters"},
    {"keywords", "signatures"},
    {"catalogue", "metrics"},
    {"experiment"},
    {"kernels"},
    {"engine"},
    {"storage"},
    {"execution"},
    {"analysis", "theory"},
    {"figures"},
    {"results"},
    {"api"},
    {"inference", "reporting", "steps"},
    {"paper", "benchmark"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}


def sources(package):
    return {
        path.relative_to(ROOT / package): path.read_text(encoding="utf-8")
        for path in sorted((ROOT / package).rglob("*.py"))
    }


LIBRARY, CLI = sources("evocore"), sources("cli/evocore_cli")
del LIBRARY[Path("__init__.py")]


def imported(source):
    """Every dotted name that is imported, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            yield from (f"{package}.{alias.name}" for alias in node.names)


def upward(part, source):
    """The imports that lead neither into this part nor to a lower layer."""
    allowed = {part} | {other for other in RANK if RANK[other] < RANK[part]}
    return [
        name
        for name in imported(source)
        if name.split(".")[0] in ("", "evocore", "evocore_cli")
        and not any(f"{name}.".startswith(f"evocore.{each}.") for each in allowed)
    ]


def private(source):
    """The names under `evocore` that are used and not public."""
    used = [ast.unparse(n) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Attribute)]
    paths = (name.split(".") for name in (*imported(source), *used))
    return [
        ".".join(path)
        for path in paths
        if path[0] == "evocore"
        and path[1:]
        and (path[1] not in dir(evocore) or any(name[0] == "_" for name in path[2:]))
    ]


def test_imports_lead_only_to_lower_layers():
    faults = {path: upward(Path(path.parts[0]).stem, text) for path, text in LIBRARY.items()}
    assert not {path: names for path, names in faults.items() if names}


def test_the_command_line_uses_only_the_public_api():
    assert not {path: names for path, text in CLI.items() if (names := private(text))}


@pytest.mark.parametrize(
    "source",
    [
        "def late():\n    from evocore.api import run",
        "import evocore.storage.folder",
        "from evocore import execution",
        "from ..api import run",
        "import evocore",
        "import evocore_cli",
    ],
)
def test_an_upward_import_is_noticed(source):
    assert upward("engine", source)


@pytest.mark.parametrize(
    "source", ["from evocore.api import run", "evocore.engine.NUMBERS", "evocore.export._csv"]
)
def test_a_private_name_is_noticed(source):
    assert private(source)


@pytest.mark.parametrize("name", evocore.__all__)
def test_each_public_name_leads_to_its_namesake(name):
    found = getattr(evocore, name)
    assert found.__name__.rpartition(".")[2] == name
    assert callable(found) or name in {"catalogue", "export", "metrics", "parameters", "theory"}
