"""The gallery page is the one that its script writes, and its commands are valid."""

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
STUDIES = [study for studies in TOPICS.values() for study in studies]
PAGE = (DOCS / "gallery.md").read_text(encoding="utf-8")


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


def test_each_study_has_its_figure():
    shown = {DOCS / name for name in re.findall(r"\((gallery/\S+)\)", PAGE)}
    assert shown == set((DOCS / "gallery").glob("*.png"))
    assert len(shown) == len(STUDIES)
