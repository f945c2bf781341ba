"""Exported tables keep text as text and numbers as numbers."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore import InputError
from evocore.export import export
from evocore.figures.text import number, render

NAMES = ["=1+1", "-x", "@a", " +1", "<b>x", "$a_{", 'a,"b"\nc', "[red]|*", "β"]


@pytest.fixture
def table():
    values = [-1 / 3, np.nan, np.inf, 1e-7, 0, 1, 2, 3, 4]
    return pd.DataFrame({"scenario": pd.Categorical(NAMES), "=share_{": values})


def test_csv_disarms_formulas_and_keeps_every_digit(table):
    header, *rows = csv.reader(io.StringIO(render(table)))
    assert header == ["scenario", "'=share_{"]
    assert [row[0] for row in rows] == ["'" + name for name in NAMES[:4]] + NAMES[4:]
    np.testing.assert_array_equal([float(row[1] or "nan") for row in rows], table.iloc[:, 1])


def unpadded(text):
    """Without the spaces and dashes that only line up Markdown's columns."""
    return re.sub("-{3,}", "---", re.sub(" +", " ", text))


def test_markdown_escapes_markup_and_keeps_one_line_per_row(table):
    lines = unpadded(render(table, "markdown")).splitlines()
    assert len(lines) == len(table) + 2
    assert lines[:3] == [r"| scenario | =share\_{ |", "|:---|---:|", "| =1+1 | -0.3333 |"]
    assert lines[6] == r"| \<b\>x | 0 |"
    assert lines[9] == r"| \[red\]\|\* | 3 |"


def test_latex_escapes_text_and_sets_numbers_as_mathematics(table):
    lines = render(table, "latex").splitlines()
    assert lines[2] == r"scenario & =share\_\{ \\"
    assert [line.split(" & ")[1] for line in lines[4:8]] == [
        r"$-0.3333$ \\",
        r"-- \\",
        r"$\infty$ \\",
        r"$1 \times 10^{-7}$ \\",
    ]
    assert lines[9].startswith(r"\$a\_\{ &")
    assert lines[11].startswith(r"{[}red{]}\textbar{}{*} &")


@pytest.mark.parametrize("format", ["csv", "markdown"])
def test_a_table_in_parts_is_the_same_table(table, format, monkeypatch):
    whole = render(table, format)
    monkeypatch.setattr("evocore.figures.text.ROWS_AT_ONCE", 2)
    assert unpadded(render(table, format)) == unpadded(whole)


def test_the_suffix_picks_the_format(table, tmp_path):
    assert export(table, tmp_path / "a.tex").read_text("utf-8") == render(table, "latex")
    with pytest.raises(InputError, match=r"\.csv, \.md, \.tex"):
        export(table, tmp_path / "a.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tex"]


def test_numbers_keep_their_whole_part():
    assert [number(x) for x in (123456.7, 1234567, -0.0, 0.123456)] == [
        "123457",
        "1234567",
        "0",
        "0.1235",
    ]


def test_columns_by_name_are_a_table_too():
    text = render({"a": ["=x"], "b": [-1.5], "c": [2]})
    assert text.split() == ["a,b,c", '"\'=x",-1.5,2']


@pytest.mark.parametrize("name", ["pool.csv", "test.npy", "mine.toml"])
def test_a_file_that_was_read_as_an_input_is_never_replaced(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.csv").write_text("value,alignment\n1,2\n-3,-4\n")
    np.save("test.npy", np.ones((2, 3)))
    (tmp_path / "mine.toml").write_text('beliefs_file = "pool.csv"\nbeliefs_per_model = 1')
    evocore.plan(config="mine.toml", activation_file="test.npy")
    monkeypatch.chdir(tmp_path.parent)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(evocore.InputError, match="an input"):
        export({"a": [1]}, tmp_path / name, "csv")
    assert (tmp_path / name).read_bytes() == before
