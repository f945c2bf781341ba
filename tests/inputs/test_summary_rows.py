"""Rows of totals and hidden sheets are never read as data, and ordinary rows always are."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import evocore
from evocore import InputError, read_activation, read_beliefs

BELIEFS = "id,value,alignment\na,1,2\nb,-2,1\nc,4,-1\n"
KINDS = {
    "beliefs": (["value", "alignment"], lambda path: len(read_beliefs(path).value)),
    "matrix": (["q1", "q2"], lambda path: read_activation(path).shape[0]),
    "design": (["rho", "coverage"], lambda path: evocore.plan(design=path).cell_count),
}


def rows_read(folder, kind, rows, labels=None, suffix="csv"):
    columns, count = KINDS[kind]
    frame, path = pd.DataFrame(rows, labels, columns), folder / f"table.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=labels is not None)
    return count(path)


@pytest.mark.parametrize("label", ["Avg", "Overall", "Median", "", "Mittelwert", "合計"])
@pytest.mark.parametrize("cells", ["1,0.67", "1,0.6666666666666666", "1,0.7", "3,2", "1,1"])
def test_a_summary_is_refused_under_any_label(tmp_path, label, cells):
    (path := tmp_path / "a.csv").write_text(f"{BELIEFS}{label},{cells}\n")
    with pytest.raises(InputError, match=r"row 5\b.*summary"):
        read_beliefs(path, drop_incomplete=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("statistic", [np.sum, np.mean, np.median])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("labels", [None, ["red", "green", "blue", "tan", "grey", "pink", "Ø"]])
def test_every_kind_of_table_is_checked(tmp_path, kind, statistic, suffix, labels):
    rows = np.random.default_rng(0).uniform(0.01, 0.16, (6, 2)).round(3)
    with pytest.raises(InputError, match=r"row 8\b.*summary"):
        rows_read(tmp_path, kind, [*rows, statistic(rows, axis=0).round(4)], labels, suffix)


def test_a_summary_is_found_above_other_statistics_and_notes(tmp_path):
    footer = "Moyenne,1,0.67\nÉcart,3,1.53\n\nSource : une enquête\n"
    (path := tmp_path / "a.csv").write_text(BELIEFS + footer)
    with pytest.raises(InputError, match=r"row 5\b.*summary"):
        read_beliefs(path, drop_incomplete=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        [(0.3, 0.7)] * 5,
        [(0.12, 0.25), (0.25, 0.5), (0.37, 0.75)],
        [(0, 0.125), (0.25, 0.125), (0.5, 0.125), (0.75, 0.375)],
        [*product([0.125, 0.85], [0.25, 1]), (0.4875, 0.625)],
        [(0.1, 0.5), (0.9, 0.5), (0.3, 0.25), (0.3, 1), (0.3, 0.5)],
        [(1, 1), (0, 1), (1, 1), (0, 1), (1, 1), (1, 1)],
    ],
    ids=["constant", "tiny", "evenly spaced", "centre point", "baseline last", "ones and zeros"],
)
def test_an_ordinary_row_may_match_by_chance(tmp_path, kind, labelled, rows):
    labels = [f"row {number}" for number in range(len(rows))] if labelled else None
    assert rows_read(tmp_path, kind, rows, labels) == len(rows)


def test_ratings_may_end_in_their_median(tmp_path):
    rows = [*np.random.default_rng(0).binomial(4, 0.7, (200, 2)) + 1, (4, 4)]
    assert rows_read(tmp_path, "beliefs", rows) == 201


def test_a_design_may_name_its_centre_point(tmp_path):
    rows = [*product([0.2, 0.8], [0.5, 1]), (0.5, 0.75)]
    assert rows_read(tmp_path, "design", rows, [1, 2, 3, 4, "centre"]) == 5


def test_a_stored_copy_reads_back_whatever_its_last_row(tmp_path):
    table = {"id": [*"abc", "Avg"], "value": [1, -2, 4, 1], "alignment": [2, 1, -1, 2 / 3]}
    design = {"beta": [1, 2, 7, 10 / 3], "mutation_rate": [0.011, 0.02, 0.05, 0.027]}
    setting = {"name_column": "id", "beliefs_per_model": 2, "runs": 2, "generations": 2}
    result = evocore.sweep(beliefs_file=table, design=design, out=tmp_path / "a", **setting)
    assert evocore.load(tmp_path / "a").runs.equals(result.runs)
    assert evocore.sweep(config=tmp_path / "a" / "experiment.toml").runs.equals(result.runs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_ignored(tmp_path, kind, state):
    columns, count = KINDS[kind]
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for name, size in (("new", 2), ("old", 3)):
            frame = pd.DataFrame([(0.5, 0.25)] * size, columns=columns)
            frame.to_excel(book, sheet_name=name, index=False)
        book.sheets["old"].sheet_state = state
    assert count(path) == 2


def test_a_hidden_sheet_does_not_stand_in_for_a_renamed_column(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame({"human": [1], "alignment": [2]}).to_excel(book, sheet_name="new")
        pd.DataFrame({"value": [3], "alignment": [4]}).to_excel(book, sheet_name="old")
        book.sheets["old"].sheet_state = "hidden"
    with pytest.raises(InputError, match="no column 'value'"):
        read_beliefs(path)
