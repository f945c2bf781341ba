"""The files and signatures that follow from the declarations."""

import inspect
import pydoc
import runpy
from pathlib import Path

import pytest

import evocore
from evocore.parameters import PARAMETERS


def test_generated_files_are_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs/generators/reference.py"))
    for path, text in script["generated"]().items():
        assert path.read_text() == text, "Run python docs/generators/reference.py"


@pytest.mark.parametrize("name", ["sweep", "run", "compare", "threshold"])
def test_help_shows_every_keyword(name):
    function = getattr(evocore, name)
    found = inspect.signature(function).parameters
    assert {*PARAMETERS, "preset", "runs", "threads", "out"} <= found.keys()
    assert found["population"].default == 300
    assert found["trajectories"].default == (name == "run")
    assert "Selection pressure" in pydoc.render_doc(function)
