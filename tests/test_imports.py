"""Imports run one way, and the command line uses only the public API."""

import ast
import inspect
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import evocore

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "version", "files"},
    # What is simulated, and how.
    {"inputs", "conditions", "parameters", "catalogue", "metrics", "experiment", "theory"}
    | {"kernels", "engine", "plugins"},
    # Running jobs, and keeping their tables.
    {"store", "execution"},
    # A result, its statistics and its figures.
    {"stats", "figures", "export", "result"},
    # Questions that are asked of results.
    {"studies", "tracing", "paper"},
]
PUBLIC = {*evocore.__all__, "__version__"}
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}


def sources(package):
    return {
        path.relative_to(ROOT / package): path.read_text()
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
    """The imports that lead to a higher layer, or out of the layers."""
    allowed = {other for other in RANK if RANK[other] <= RANK[part]}
    if part == "paper":
        allowed = PUBLIC | {"paper"}
    return [
        name
        for name in imported(source)
        if name.split(".")[0] in ("", "evocore", "evocore_cli")
        and not any(f"{name}.".startswith(f"evocore.{each}.") for each in allowed)
    ]


def part_of(path):
    """The engine's public modules check threads and memory first, as a job does."""
    if path in (Path("engine/simulation.py"), Path("engine/operators.py")):
        return "execution"
    return Path(path.parts[0]).stem


def private(source):
    """The names under `evocore` that are used and not public."""
    used = [ast.unparse(n) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Attribute)]
    paths = (name.split(".") for name in (*imported(source), *used))
    return [
        ".".join(path)
        for path in paths
        if path[0] == "evocore"
        and path[1:]
        and (path[1] not in PUBLIC or any(name[0] == "_" for name in path[2:]))
    ]


def test_no_import_leads_to_a_higher_layer():
    faults = {path: upward(part_of(path), text) for path, text in LIBRARY.items()}
    assert not {path: names for path, names in faults.items() if names}


def test_no_modules_import_each_other_in_a_circle():
    texts = {".".join(["evocore", *path.with_suffix("").parts]): it for path, it in LIBRARY.items()}
    needs = {
        module: {each for name in imported(text) for each in (name, name.rpartition(".")[0])}
        for module, text in texts.items()
    }
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("evocore.store.runs") < order.index("evocore.result")


def test_the_command_line_uses_only_the_public_api():
    assert not {path: names for path, text in CLI.items() if (names := private(text))}


@pytest.mark.parametrize(
    "source",
    [
        "lazy from evocore.studies.run import run",
        "import evocore.store.folder",
        "from evocore import execution",
        "from ..studies import run",
        "import evocore",
        "import evocore_cli",
    ],
)
def test_an_upward_import_is_noticed(source):
    assert upward("engine", source)


@pytest.mark.parametrize(
    "source",
    ["from evocore.store import runs", "evocore.engine.ENGINE_VERSION", "evocore.export._latex"],
)
def test_a_private_name_is_noticed(source):
    assert private(source)


@pytest.mark.parametrize("name", evocore.__all__)
def test_each_public_name_leads_to_its_namesake(name):
    found = getattr(evocore, name)
    assert found.__name__.rpartition(".")[2] == name
    assert callable(found) or inspect.ismodule(found)


def test_reading_a_plugins_text_imports_neither_numpy_nor_numba():
    script = "import sys, evocore.plugins.source; print({'numpy', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
