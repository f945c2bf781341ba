"""Tables as they come: any format, any column names, any scale, with gaps."""

import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import evocore
from evocore import InputError, read_activation, read_beliefs
from evocore.inputs import reader

RATINGS = pd.DataFrame(
    {
        "item": ["007", "NA", "=1+1", "<b>é", "e"],
        "human": [1, 2.5, 5, 4, 2],
        "A": [4, 1, 5, 3.25, 2],
        "B": [2, 5, None, 1, 4],
    }
)
COLUMNS = {"value_column": "human", "alignment_column": "A,B", "name_column": "item"}
READ = COLUMNS | {"drop_incomplete": True}
SETTING = READ | {"value_zero": 3, "alignment_zero": 3, "beliefs_per_model": 2}
TEST = pd.DataFrame({"q1": [1, 0, 0.5, 0, 1], "q2": [0, 0.25, 1, 1, 1]})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "xlsx": lambda frame, path: frame.replace("=1+1", " =1+1").to_excel(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def saved(folder, frame, kind, name="table"):
    WRITERS[kind](frame, path := folder / f"{name}.{kind}")
    return path


def written(folder, name, contents):
    (folder / name).write_text(contents)
    return folder / name


def planned(table=RATINGS, **setting):
    return evocore.plan("sweep", beliefs_file=table, **SETTING | setting)


def matrix_of(table, test, **setting):
    return planned(table, activation_file=test, **setting).scenarios[0].parameters.activation_file


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_pool(tmp_path, kind):
    table = read_beliefs(path := saved(tmp_path, RATINGS, kind), **READ)
    assert table == read_beliefs(RATINGS, **READ)
    assert table.names == ("007", "NA", "<b>é", "e")
    assert table.value.tolist() == [1, 2.5, 4, 2]
    assert table.alignment.tolist() == [[4, 1, 3.25, 2], [2, 5, 1, 4]]
    with pytest.raises(InputError, match=r"[34], column 'B'.*rows \(1\) with --drop-incomplete"):
        read_beliefs(path, **COLUMNS)
    with pytest.raises(InputError, match=r"no column 'humans'.*are 'human'.*--value-column"):
        read_beliefs(path, **READ | {"value_column": "humans"})


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_the_limits_hold_in_every_format(tmp_path, monkeypatch, kind, limit):
    monkeypatch.setattr(reader, limit, 4)
    with pytest.raises(InputError, match="past the limit of 4"):
        read_beliefs(saved(tmp_path, RATINGS, kind), **READ)


def test_too_many_lines_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 4)
    for name in ("long.csv", "long.jsonl"):
        with pytest.raises(InputError, match="200 lines, past the limit"):
            read_beliefs(written(tmp_path, name, "x\n" * 200))


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_other_layouts_of_json(tmp_path, orient):
    path = written(tmp_path, "a.json", RATINGS.to_json(orient=orient))
    assert read_beliefs(path, **READ) == read_beliefs(RATINGS, **READ)


def test_a_workbook_may_have_notes_and_a_title_but_not_two_tables(tmp_path):
    def workbook(*sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            pd.DataFrame({"Read me": ["text"]}).to_excel(book, sheet_name="Notes")
            for name in sheets:
                RATINGS.drop(index=2).to_excel(book, sheet_name=name, startrow=2, startcol=1)
                book.sheets[name]["A1"] = "Ratings"
        return read_beliefs(tmp_path / "a.xlsx", **READ)

    assert workbook("May") == read_beliefs(RATINGS, **READ)
    with pytest.raises(InputError, match="sheets 'May', 'June'"):
        workbook("May", "June")


@pytest.mark.parametrize(
    "contents",
    [
        'value,alignment,"note\n(free text)",model\n1,2,a,b\n-3,4,c,d\n',
        'value\talignment\tnote\n1\t2\t"Hi" she said\n-3\t4\tx\n',
        'value,alignment,note\n1,2,"Well, yes,\nand, no,\n3, 4"\n-3,4,x\n',
        f'value,alignment,list\n1,2,"{"0.5, " * 50_000}"\n-3,4,x\n',
        '"An open title\nvalue,alignment\n1,2\n-3,4\n',
    ],
    ids=["broken header", "stray quotes", "prose", "long cell", "open title"],
)
def test_free_text_does_no_harm(tmp_path, contents):
    assert read_beliefs(written(tmp_path, "a.csv", contents)).value.tolist() == [1, -3]


@pytest.mark.parametrize("mark", [";", ","])
@pytest.mark.parametrize("between", ["", "3,4,x\n"])
@pytest.mark.parametrize(
    "contents",
    [
        'value,alignment,note\n1,2,"opens\n{}5,6,closes"\n7,8,y\n',
        'note,value,alignment\n"opens,1,2\n{}closes",5,6\ny,7,8\n',
    ],
)
def test_stray_quotes_swallow_no_row(tmp_path, mark, between, contents):
    path = written(tmp_path, "a.csv", contents.format(between).replace(",", mark))
    with pytest.raises(InputError, match="row 2: check its quotes"):
        read_beliefs(path, drop_incomplete=True)


@pytest.mark.parametrize("mark", [";", ","])
@pytest.mark.parametrize(
    "contents",
    [
        'value,alignment,note\n1,NA,"opens\n5,6,closes"\n7,8,y\n',
        'value,alignment,note\n1,2,"opens\nnull,4,x\n5,N/A,closes"\n7,8,y\n',
        'value,alignment,note\n1,2,"opens\n−5,6,closes"\n7,8,y\n',
        'value,alignment,note,more\n1,2,"opens\n5,6,closes"\n7,8,y\n',
    ],
    ids=["gap above", "gaps below", "minus sign", "short rows"],
)
def test_stray_quotes_swallow_no_untidy_row(tmp_path, mark, contents):
    with pytest.raises(InputError, match="row 2: check its quotes"):
        read_beliefs(written(tmp_path, "a.csv", contents.replace(",", mark)), drop_incomplete=True)


@pytest.mark.parametrize(
    ("contents", "column"),
    [
        ("id,value,alignment\na,1,2\nMean,1,2\nSD,0,0\nMax,1,2\n", 1),
        ("id,value,alignment\na,1,2\nTotal,1,2\n\nSource: a survey\n", 1),
        (",id,value,alignment\n0,a,1,2\n1,Total,1,2\n", 2),
    ],
    ids=["more statistics", "note", "index"],
)
def test_a_summary_is_not_a_belief(tmp_path, contents, column):
    with pytest.raises(InputError, match=f"row 3, column {column}.*summary"):
        read_beliefs(written(tmp_path, "a.csv", contents), drop_incomplete=True)


def test_a_summary_is_found_beside_a_margin(tmp_path):
    table = RATINGS.assign(item=[*"abcd", "Average"])
    table.to_excel(tmp_path / "a.xlsx", index=False, startrow=1, startcol=1)
    with pytest.raises(InputError, match="row 7, column 2: 'Average' looks like a summary"):
        read_beliefs(tmp_path / "a.xlsx", **READ)


def test_an_item_may_be_named_like_a_statistic(tmp_path):
    path = written(tmp_path, "a.csv", "id,value,alignment\nSum,1,2\nND,3,4\nSD,5,6\n")
    assert read_beliefs(path).value.tolist() == [1, 3, 5]


def test_a_wide_table_names_its_nearest_columns(tmp_path):
    header = ",".join([*(f"score {number}" for number in range(300)), "true value"])
    path = written(tmp_path, "a.csv", f'{header}\n"{"0.5, " * 50_000}"\n')
    with pytest.raises(InputError, match=r"of its 301 columns are 'true value'.*--value-column"):
        read_beliefs(path)


def test_a_bad_line_of_json_is_named(tmp_path):
    good = json.dumps({"value": 1, "alignment": 2})
    for bad in ("{", "[1, 2]", '{"value": "high", "alignment": 1}'):
        with pytest.raises(InputError, match="line 3"):
            read_beliefs(written(tmp_path, "a.jsonl", f"{good}\n\n{bad}\n"), drop_incomplete=True)


def test_long_format_is_refused():
    long = RATINGS.melt(["item", "human"], value_name="score")
    with pytest.raises(InputError, match=r"row 6 .*'007' is also in row 1 .*a column for each"):
        read_beliefs(long, **READ | {"alignment_column": "score"})


def test_a_header_that_matches_as_typed_comes_first():
    table = RATINGS.assign(**{"A+B": 9.0, "A, revised": 8.0, "a": 7.0, "C++": 6.0})

    def judges(typed):
        return planned(table, alignment_column=typed).scenarios[0].parameters.beliefs_file.judges

    assert judges("A+B") == ("A+B",)
    assert judges("B + A") == ("A", "B")
    assert judges("A, revised,B") == ("A, revised", "B")
    assert judges("A, revised+B") == ("A, revised", "B")
    assert judges("B+A, revised,C++") == ("A, revised", "B", "C++")
    assert judges("C+++B") == ("B", "C++")
    assert read_beliefs(table, **READ | {"alignment_column": "a"}).alignment.tolist() == [7] * 5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"value_zero": None}, r"'human' .* from 1 to 4 and never changes sign.*--value-zero"),
        ({"alignment_zero": None}, "'A' .*never changes sign.*--alignment-zero"),
        ({"value_zero": "middle"}, "mean or median"),
        ({"value_zero": "nan"}, "mean or median"),
        ({"value_zero": "2,3"}, "takes one value"),
        ({"design": {"standardise": [True, True], "beta": [1, 2]}}, "standardise"),
        ({"alignment_column": "A+a"}, "names a judge twice"),
        ({"name_column": "human"}, "another use"),
        ({"evaluator_rule": "min"}, "no effect here.*a panel in alignment_column"),
        ({"table": RATINGS.assign(A=0.1), "standardise": True}, "cannot scale"),
        ({"table": RATINGS.assign(A=None)}, "no row in which every used cell"),
        ({"table": None}, "no effect here: it needs beliefs_file"),
    ],
)
def test_a_setting_without_meaning_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        planned(**setting)


def test_what_was_read_is_said():
    r = RATINGS.dropna()[["human", "A", "B"]].corr()["human"]
    (note,) = planned().data_notes
    assert "4 rows of table, leaving out 1 incomplete" in note
    assert f"A {r['A']:.2f}, 25.0%; B {r['B']:.2f}, 50.0%" in note


def test_a_score_at_zero_has_no_sign_in_single_precision():
    table = pd.DataFrame({"value": [0.7, 0.1, 0.1, 0.9], "alignment": [1, 0.3, 1, 0]}, dtype="f4")
    setting = {"value_zero": 0.7, "alignment_zero": 0.3, "beliefs_per_model": 2}
    assert " 25.0%." in evocore.plan("run", beliefs_file=table, **setting).data_notes[0]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_matrix_may_be_a_table(tmp_path, kind):
    expected = read_activation(TEST.drop(index=2).to_numpy())
    shuffled = TEST.assign(item=RATINGS["item"]).iloc[::-1]
    assert matrix_of(RATINGS, saved(tmp_path, TEST, kind)) == expected
    assert matrix_of(RATINGS, saved(tmp_path, shuffled, kind)) == expected
    with pytest.raises(InputError, match="'e' has no row in the matrix"):
        matrix_of(RATINGS, saved(tmp_path, shuffled[1:], kind))
    with pytest.raises(InputError, match="'e' is not among the beliefs"):
        matrix_of(RATINGS[:4], saved(tmp_path, shuffled, kind))
    with pytest.raises(InputError, match=r"column 'q1'.*is not a number from 0 to 1"):
        read_activation(saved(tmp_path, TEST * 2, kind))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_matrix_may_hold_truths_but_no_remarks(tmp_path, kind):
    assert read_activation(saved(tmp_path, TEST > 0, kind)) == read_activation(TEST > 0)
    with pytest.raises(InputError, match=r"column 'note'.*must be a question"):
        read_activation(saved(tmp_path, TEST.assign(note="checked"), kind))


def test_a_matrix_may_start_anywhere_on_its_sheet(tmp_path):
    labelled = TEST.set_axis(["a\xa0b", *"cdef"])
    labelled[::-1].to_excel(tmp_path / "a.xlsx", startrow=2, startcol=2)
    table = RATINGS.assign(item=["a b", *"cdef"], B=1)
    assert matrix_of(table, tmp_path / "a.xlsx") == read_activation(TEST)


def test_a_matrix_loses_no_row_to_a_header(tmp_path):
    wide = TEST.assign(q3=1).to_numpy()
    for options in ({"header": False, "index": False}, {"index": False}, {}):
        pd.DataFrame(wide).to_csv(tmp_path / "a.csv", **options)
        assert read_activation(tmp_path / "a.csv") == read_activation(wide)
    with pytest.raises(InputError, match="may be a header or a belief's row"):
        read_activation(written(tmp_path, "a.csv", "0,1\n1,1\n"))


@pytest.mark.parametrize("labels", [list("vwxyz"), range(5)])
def test_frames_are_matched_by_label(labels):
    table, test = RATINGS.set_axis(labels), TEST.set_axis(labels)
    expected = read_activation(TEST.drop(index=2).to_numpy())
    assert matrix_of(table, test.iloc[[3, 0, 4, 2, 1]], name_column=None) == expected
    backwards = read_activation(np.flipud(TEST.drop(index=2)))
    assert matrix_of(table[::-1], test, name_column=None) == backwards


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", pd.DataFrame.to_csv),
        ("a.parquet", pd.DataFrame.to_parquet),
        ("a.json", pd.DataFrame.to_json),
        ("a.json", lambda frame, path: frame.to_json(path, orient="split")),
    ],
)
def test_an_index_that_was_saved_labels_the_rows(tmp_path, name, write):
    write(TEST.set_axis(list(RATINGS["item"]))[::-1], tmp_path / name)
    assert matrix_of(RATINGS, tmp_path / name) == read_activation(TEST.drop(index=2))
    with pytest.raises(InputError, match="--name-column"):
        matrix_of(RATINGS, tmp_path / name, name_column=None)


def test_numbered_rows_are_not_guessed_to_be_positions(tmp_path):
    table, path = RATINGS.assign(item=range(5)), tmp_path / "a.csv"
    TEST.to_csv(path)
    assert matrix_of(table, path) == read_activation(TEST.drop(index=2))
    table = saved(tmp_path, table[::-1], "csv")
    with pytest.raises(InputError, match="'item' of beliefs_file has those numbers in another"):
        matrix_of(table, path)
    TEST.to_csv(path, index_label="item")
    assert matrix_of(table, path) == read_activation(TEST.drop(index=2)[::-1])


def test_a_workbook_keeps_all_digits_of_a_name(tmp_path):
    path = saved(tmp_path, RATINGS.assign(item=np.arange(5) + 10**12), "xlsx")
    assert read_beliefs(path, **READ).names[1] == "1000000000001"


def test_labels_are_not_ignored(tmp_path):
    path = saved(tmp_path, TEST.set_index(RATINGS["item"]).reset_index(), "csv")
    with pytest.raises(InputError, match="--name-column"):
        matrix_of(RATINGS, path, name_column=None)


def workbook(folder, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def test_a_merged_value_fills_its_range(tmp_path):
    rows = [["Title"], ["cluster", "value", "alignment"], ["x", 1, 2], [None, 3], [], [None, 5, 6]]
    table = read_beliefs(
        workbook(tmp_path, [*rows, ["y", 7]], ["A1:C1", "A3:A6", "C3:C4", "B7:C7"])
    )
    assert table.value.tolist() == [1, 3, 5, 7]
    assert table.alignment.tolist() == [2, 2, 6, 7]
    assert table.cluster.tolist() == [0, 0, 0, 1]
    design = workbook(tmp_path, [["rho", "beta"], [0.5, 1], [None, 2]], ["A2:A3"])
    assert evocore.plan(design=design).axes == {"rho": (0.5,), "beta": (1, 2)}
    matrix = workbook(tmp_path, [["q1", "q2"], [0.5, 1], [None, 0]], ["A2:A3"])
    assert read_activation(matrix) == read_activation([[0.5, 1], [0.5, 0]])


def test_numbers_among_names_are_read_as_typed(tmp_path):
    table = RATINGS.assign(item=["x0", 1, 2, 3.5, 10**12], B=1)
    path, test = saved(tmp_path, table, "xlsx"), TEST.assign(item=table["item"])[::-1]
    assert read_beliefs(path, **READ).names == ("x0", "1", "2", "3.5", "1000000000000")
    assert matrix_of(path, saved(tmp_path, test, "csv", "test")) == read_activation(TEST)


def test_a_stray_cell_takes_no_memory(tmp_path):
    path = workbook(tmp_path, [["value", "alignment"], [1, 2]])
    book = openpyxl.load_workbook(path)
    notes = book.create_sheet()
    notes["A1"] = notes["Z1048576"] = "x"
    book.save(path)
    # Calamine's memory is not Python's, so it shows only in the peak of a fresh process.
    script = """if True:
        import resource, sys, evocore
        evocore.read_beliefs({"value": [1], "alignment": [2]})
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert evocore.read_beliefs(sys.argv[1]).value.tolist() == [1]
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 2 * before
    """
    pytest.importorskip("resource")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0


def test_a_stray_cell_beside_the_table_is_named(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path, [["value", "alignment"], [1, 2]]))
    book.active["Z100000"] = "x"
    book.save(path)
    with pytest.raises(InputError, match="row 100000, column 26"):
        read_beliefs(path)


def test_a_tsv_may_hold_bare_quotes(tmp_path):
    names = ['"It began at dawn', 'plain"', '"a ""b"""', '"And then']
    rows = "".join(f"{name}\t{number}\t1\n" for number, name in enumerate(names))
    path = written(tmp_path, "a.tsv", f'Stories\n\n"story"\tvalue\talignment\n{rows}\n')
    table = read_beliefs(path, name_column="story")
    assert table.names == ('"It began at dawn', 'plain"', 'a "b"', '"And then')
    assert table.value.tolist() == [0, 1, 2, 3]


def test_a_tsv_may_quote_line_breaks_but_not_uneven_rows(tmp_path):
    contents = 'value\talignment\tnote\tmore\n1\t2\t"opens\n{}closes"\n7\t8\ty\n'
    assert read_beliefs(written(tmp_path, "a.tsv", contents.format(""))).value.tolist() == [1, 7]
    with pytest.raises(InputError, match="row 2: check its quotes"):
        read_beliefs(written(tmp_path, "a.tsv", contents.format("5\t6\t")))


def test_json_may_be_keyed_by_row(tmp_path):
    path = written(tmp_path, "a.json", '{"a": {"rho": 0.5, "beta": 1}, "b": {"rho": 0, "beta": 2}}')
    assert evocore.plan(design=path).axes == {"rho": (0.5, 0), "beta": (1, 2)}
    path = written(tmp_path, "a.json", TEST.assign(item=RATINGS["item"]).to_json(orient="index"))
    assert matrix_of(RATINGS, path) == read_activation(TEST.drop(index=2))


@pytest.mark.parametrize("zero", [3, "median"])
def test_a_minus_sign_reverses_a_column(tmp_path, zero):
    setting = SETTING | {"alignment_zero": zero, "standardise": True, "runs": 2, "generations": 2}
    mirrored = RATINGS.assign(A=6 - RATINGS["A"], human=6 - RATINGS["human"])
    expected = evocore.run(beliefs_file=mirrored, **setting | {"alignment_column": "A+B"})
    setting |= {"value_column": "-human", "alignment_column": "-A+B"}
    result = evocore.run(beliefs_file=RATINGS, out=tmp_path, **setting)
    columns = ["value", "alignment"]
    assert np.allclose(result.pool[columns], expected.pool[columns])
    assert evocore.run(config=tmp_path / "experiment.toml").runs.equals(result.runs)


def test_a_header_with_a_minus_sign_is_not_reversed():
    asked = READ | {"alignment_column": "-A"}
    literal = read_beliefs(RATINGS.rename(columns={"A": "-A"}), **asked)
    assert not literal.reversed
    assert literal != read_beliefs(RATINGS, **asked)


def test_a_judge_that_runs_against_people_is_pointed_out():
    table = RATINGS.assign(errors=6 - RATINGS["human"])
    assert "write -errors" in planned(table, alignment_column="errors+A").data_notes[0]
    note = planned(table, alignment_column="-errors").data_notes[0]
    assert "-errors 1.00, 0.0%" in note
    assert "against" not in note


def test_labels_match_however_their_accents_are_encoded(tmp_path):
    test = TEST.assign(item=RATINGS["item"].str.normalize("NFD"))[::-1]
    assert matrix_of(RATINGS, saved(tmp_path, test, "csv")) == read_activation(TEST.drop(index=2))


@pytest.mark.parametrize(
    ("contents", "message"),
    [("", "empty"), ("\n\n", "empty"), ("q1,q2\n", "no rows"), ("q1,q2\n1,1\n1,０\n", "row 3")],
)
def test_a_matrix_without_numbers_is_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        read_activation(written(tmp_path, "a.csv", contents))
