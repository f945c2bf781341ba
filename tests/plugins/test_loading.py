"""A plug-in's file means what it means to Python, and its folder affects nothing else."""

import os
import subprocess
import sys
from types import ModuleType

import pytest

import evocore
from running import SMALL


def write_plugin(folder, head, result, arguments="model, world", **neighbours):
    """Write a plug-in whose metric `number` is `result`."""
    text = f"{head}\nimport evocore\nplugin = evocore.Plugin()\n@plugin.metric\n"
    text += f"def number({arguments}):\n    return {result}\n"
    for name, content in (neighbours | {"mine": text}).items():
        (path := folder / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return path


def run(path, **options):
    return evocore.run(plugin=path, runs=1, **SMALL | {"debug_plugin": True} | options)


def number_of(path, **options):
    return run(path, **options).runs.number.item()


@pytest.mark.parametrize(
    ("head", "file"),
    [
        ("from helpers import K", "helpers"),
        ("lazy from helpers import K", "helpers"),
        ("import helpers\nK = helpers.K", "helpers"),
        ("from indirect import K", "helpers"),
        ("from helpers import K", "helpers/__init__"),
        ("import lab.tools\nK = lab.tools.K", "lab/tools"),
        ("from lab.relative import K", "lab/tools"),
    ],
)
def test_each_plugin_has_its_own_neighbours(tmp_path, monkeypatch, head, file):
    monkeypatch.setitem(sys.modules, "helpers", unrelated := ModuleType("helpers"))
    unrelated.K = -1
    for value in (1, 2):
        files = {"indirect": "from helpers import K", "lab/relative": "from .tools import K"}
        path = write_plugin(tmp_path / str(value), head, "K", **files, **{file: f"K = {value}"})
        assert number_of(path) == value
    assert sys.modules["helpers"] is unrelated


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [("helpers", "= 2", "= 5", 31), ("helpers", "* 3", "* 4", 17), ("mine", "+ 1", "+ 2", 14)],
)
def test_an_edit_that_keeps_the_size_and_time_is_seen(tmp_path, file, old, new, expected):
    helpers = "K = 2\ndef scaled(x):\n    return K * 3 * x\n"
    path = write_plugin(tmp_path, "from helpers import scaled", "scaled(2) + 1", helpers=helpers)
    assert number_of(path, out=tmp_path / "out") == 13
    edited = tmp_path / f"{file}.py"
    before = edited.stat()
    edited.write_text(edited.read_text().replace(old, new))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert number_of(path) == expected
    with pytest.raises(evocore.InputError):
        run(path, out=tmp_path / "out")


def test_a_stored_copy_imports_nothing_from_beside_it(tmp_path):
    run(write_plugin(tmp_path, "", "1"), out=tmp_path / "theirs")
    (copy,) = tmp_path.glob("theirs/plugin-*.py")
    copy.with_name("colorsys.py").write_text("raise SystemExit")
    copy.write_text(copy.read_text() + "import colorsys\n")
    assert number_of(copy) == 1


def test_the_folder_replaces_no_module_that_a_library_imports(tmp_path):
    names = ("llvmlite", "numba", "numpy", "evocore", "yaml", "scipy", "colorsys")
    traps = dict.fromkeys(names, "raise SystemExit('a neighbour ran')")
    path = write_plugin(tmp_path, "import numba, numpy", "numpy.pi", **traps)
    script = "import sys, evocore; evocore.plan(plugin=sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_folder_of_data_hides_no_module(tmp_path):
    (tmp_path / "statistics").mkdir()
    assert (
        number_of(write_plugin(tmp_path, "import statistics\nK = statistics.mean([3])", "K")) == 3
    )


@pytest.mark.parametrize(
    "head",
    [
        "K = 1.0\ndef h(v, k=K):\n    return k * v\nK = -1.0",
        "K = 1.0\ndef h(v, k=K):\n    return k * v\ndel K",
        "K = 2.0\ndef h(v, é=0, k=(K\n  - 1), *, j=K):\n    return k * v * j / 2 + K\nK = 0",
        "k = -1\ndef make(k):\n  def h(v, k=k):\n    return k * v\n  return h\nh = make(1)",
        "from math import fabs as f\ndef h(v, f=f):\n    return f(v)\nfrom math import sin as f",
        "c = iter([1, 2, 3])\ndef h(v, k=next(c)):\n    return k * v",
    ],
)
def test_a_default_argument_keeps_the_value_that_it_was_defined_with(tmp_path, head):
    result = run(write_plugin(tmp_path, head, "h(3.0)"), out=tmp_path / "out")
    assert result.runs.number.item() == 3
    (copy,) = tmp_path.glob("out/plugin-*.py")
    assert run(copy).experiment.digest == result.experiment.digest


def test_a_default_that_has_not_changed_is_stored_as_it_was_written(tmp_path):
    path = write_plugin(tmp_path, "K = 1.5\ndef h(v, k=2 * K):\n    return k * v", "h(1)")
    assert "def h(v, k=2 * K):" in evocore.plan(plugin=path).plugins[0].text


def test_lazy_imports_annotations_and_defaults_compile(tmp_path):
    head = """
from typing import TYPE_CHECKING, Any
lazy import numpy as np
lazy from math import sqrt
lazy import not_installed
if TYPE_CHECKING:
    from nowhere import Model, World
K = 4.0
def root(x: Model, k: float = K) -> World:
    def inner(y: Any) -> not_installed.Number:
        return sqrt(y)
    return inner(x * k)
K = 0.0
"""
    path = write_plugin(tmp_path, head, "root(np.abs(-9.0))", "model: Model, world: World")
    assert number_of(path, debug_plugin=False) == 6


def test_a_lazy_import_hides_no_unseeded_generator(tmp_path):
    with pytest.raises(evocore.InputError, match=r"world\.random"):
        run(write_plugin(tmp_path, "lazy import numpy", "numpy.random.rand()"))
