"""The gallery and the recipes are the pages that their scripts write, and their commands run."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from evocore_cli.app import invoke

DOCS = Path(__file__).parents[2] / "docs"
with patch.object(sys, "path", [str(DOCS / "generators"), *sys.path]):
    TOPICS = runpy.run_path(str(DOCS / "generators" / "gallery.py"))["STUDIES"]
    RECIPES = runpy.run_path(str(DOCS / "generators" / "recipes.py"))["STUDIES"]
STUDIES = [study for studies in TOPICS.values() for study in studies]
PAGE = (DOCS / "gallery.md").read_text()


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.title)
def test_the_page_shows_commands_that_run(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DOCS / "data", "docs/data")
    assert study.question in PAGE
    assert study.background in PAGE
    for command in study.commands:
        assert f"\n{command}\n" in PAGE
        short = "" if "--generations" in command else "--generations 3"
        scaled_down = re.sub(r"--runs \d+", f"--runs 1 {short} --no-plot --quiet", command)
        scaled_down = re.sub(r"--samples \d+", "--samples 16 --no-plot --quiet", scaled_down)
        assert invoke(shlex.split(scaled_down)[1:]) == 0


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_a_recipe_is_short_is_quoted_as_it_stands_and_runs(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(DOCS.parent)
    page, (command,) = (DOCS / "recipes.md").read_text(), recipe.commands
    code = (DOCS / "recipes" / f"{recipe.name}.py").read_text()
    assert len(code.splitlines()) < 20
    assert f"```python\n{code}```" in page
    assert f"\n{command}\n" in page
    small = "--runs 1 --generations 3 --population 10 --no-plot --quiet"
    # Compiling is slow. This one has a metric that is true or false, and a hook as a helper.
    small += " --debug-plugin" * (recipe.name != "awareness")
    arguments = shlex.split(re.sub(r"--runs \d+", small, command))[1:]
    assert invoke([*arguments, "--out", str(tmp_path)]) == 0


def test_each_study_has_its_figure():
    shown = {DOCS / name for name in re.findall(r"\((gallery/\S+)\)", PAGE)}
    assert shown == set((DOCS / "gallery").glob("*.png"))
    assert len(shown) == len(STUDIES)
