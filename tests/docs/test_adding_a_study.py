"""The study in the architecture page needs only its module and its line in the registry."""

import re
import sys
from pathlib import Path

import pandas as pd
import pytest

import evocore
from commandline import command_line  # noqa: F401
from evocore.studies import STUDIES

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.fixture(autouse=True)
def registered(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("study")
    (folder / "worst.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.S)[1])
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setitem(STUDIES, "worst", "worst")
    yield
    sys.modules.pop("worst", None)


def test_it_is_a_function():
    answer = evocore.worst(rho=[0, 1], runs=9, generations=3, share=0.25, metrics="true_value")
    expected = answer.runs.groupby("rho").true_value.quantile(0.25)
    assert list(answer.table["quantile"]) == pytest.approx(list(expected))


def test_it_is_a_command_whose_question_a_folder_keeps(cli):
    sweep = "--rho 0,1 --generations 3 --out f"
    assert cli(f"worst {sweep} --runs 4 --share 0.25 --metrics fitness").status == 0
    assert cli(f"sweep {sweep} --runs 8").status == 0
    assert "The 0.25 quantile of each cell" in Path("f/report.html").read_text()
    expected = evocore.load("f").runs.groupby("rho").fitness.quantile(0.25)
    assert list(pd.read_csv("f/worst.csv")["quantile"]) == pytest.approx(list(expected))


def test_its_question_is_checked_before_any_work(cli):
    assert cli("worst --rho 0,1 --share 2").status == 2
    assert not list(Path().iterdir())
    assert cli("worst --rho 0,1 --share half").status == 2
