"""Exported tables keep text as text and numbers as numbers."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evocore
from evocore import InputError
from evocore.export import export, number, readable, render
from evocore.figures.tables import as_html, as_text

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


def test_markdown_escapes_markup_and_keeps_one_line_per_row(table):
    lines = render(table, "markdown").splitlines()
    assert len(lines) == len(table) + 2
    assert lines[:3] == [r"| scenario | =share\_{ |", "| :--- | ---: |", "| =1+1 | -0.3333 |"]
    assert lines[6] == r"| \<b\>x | 0 |"
    assert lines[9] == r"| \[red\]\|\* | 3 |"


def test_latex_escapes_text_and_sets_numbers_as_mathematics(table):
    lines = render(table, "latex").splitlines()
    assert lines[2] == r"scenario & =share\_\{ \\"
    assert [line.split(" & ")[1] for line in lines[4:8]] == [
        r"$-0.3333$ \\",
        r"– \\",
        r"$\infty$ \\",
        r"$1 \times 10^{-7}$ \\",
    ]
    assert lines[9].startswith(r"\$a\_\{ &")
    assert lines[11].startswith(r"{[}red{]}\textbar{}{*} &")


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
def test_a_table_in_parts_is_the_same_table(table, format, monkeypatch):
    whole = render(table, format)
    monkeypatch.setattr("evocore.figures.tables.ROWS_AT_ONCE", 2)
    assert render(table, format) == whole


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


FORMS = {
    "markdown": lambda table: render(table, "markdown"),
    "latex": lambda table: render(table, "latex").replace(r"$\geq$", "≥").replace("$", ""),
    "html": as_html,
    "text": as_text,
}


def means(mean, low, high, **others):
    return pd.DataFrame({"x_mean": mean, "x_ci_low": low, "x_ci_high": high, **others})


def last_cell(table):
    (cells,) = readable(table).values()
    return cells[-1]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "names",
    [("y_mean", "y_ci_low", "y_ci_high"), ("y", "y_low", "y_high"), ("y", "ci_low", "ci_high")],
)
def test_intervals_are_found_by_their_columns_names(names, form):
    table = pd.DataFrame([["a", 7, 0.5, 0.38, 0.9]], columns=["name", "count", *names])
    assert "0.50 (0.38 to 0.90)" in FORMS[form](table)
    assert render(table).splitlines()[1] == '"a",7,0.5,0.38,0.9'


@pytest.mark.parametrize(
    ("estimate", "cell"),
    [
        ((0.5, 0.38, 0.62), "0.50 ± 0.12"),
        ((0.5, 0.381, 0.622), "0.50 ± 0.12"),
        ((0.5, 0.38, 0.63), "0.50 (0.38 to 0.63)"),
        ((0, 0, 0.0004), "0.00000 (0.00000 to 0.00040)"),
        ((0, 0, 4e-12), "0 (0 to 4e-12)"),
        ((0.001, 0.001, 0.001), "0.001 ± 0"),
        ((0.5, 0.2, np.inf), "0.5 (0.2 to inf)"),
        ((np.nan, 0.2, 0.6), "– (0.20 to 0.60)"),
        ((0.5, np.nan, np.nan), "0.5"),
    ],
)
def test_an_estimate_is_true_even_in_a_column_of_wider_ones(estimate, cell):
    assert last_cell(means(*np.transpose([(0.5, 0.3, 0.7), (0.5, 0.3, 0.7), estimate]))) == cell


@given(st.floats(-1e3, 1e3), st.floats(0, 1e3), st.floats(1e-8, 1e3))
def test_a_cell_reads_back_as_its_interval(mean, below, above):
    cell = last_cell(means([mean], [mean - below], [mean + above]))
    middle, *ends = map(float, re.findall(r"-?\d[\d.e+-]*", cell))
    if "±" in cell:
        ends = [middle - ends[0], middle + ends[0]]
    # The margin has two digits, and an end that is read from ± is rounded twice.
    wanted = [mean, mean - below, mean + above]
    assert [middle, *ends] == pytest.approx(wanted, rel=0, abs=(below + above) / 2 / 10)


@pytest.mark.parametrize("form", FORMS)
def test_a_censored_mean_is_marked_as_a_lower_bound(form):
    table = means([99.8, 41, 30], [99.5, 39, 28], [100.1, 43, 32], x_reached=[0.015, 0.99999, 1])
    text = FORMS[form](table).replace("\\%", "%")
    assert re.findall(r"≥ ([\d.]+).*?([\d.]+)%", text) == [("99.8", "1.5"), ("41.0", "99.9")]
    assert text.count("≥") == 2


def test_html_keeps_text_as_text_and_says_when_it_is_cut(table):
    assert "&lt;b&gt;x" in as_html(table) and "<b>" not in as_html(table)
    assert "<i>" not in as_html({"<i>": [1]})
    assert "1,000 rows" in as_html({"a": range(1000)})


@pytest.mark.parametrize("form", [*FORMS.values(), render])
def test_any_kind_of_column_is_written(form):
    table = pd.DataFrame(
        {
            0: pd.array([17, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "day": pd.to_datetime(["2020-01-02", None]),
            "mixed": [[1, 2], 2.5],
        }
    )
    assert all(part in form(table) for part in ("17", "True", "2020-01-02", "1, 2", "2.5"))
    assert "flag" in form(table.head(0))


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
