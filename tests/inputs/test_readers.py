"""Users' belief tables and activation matrices."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import evocore
from evocore.errors import InputError
from evocore.inputs import activation, reader
from evocore.inputs.activation import read_activation, write_activation
from evocore.inputs.beliefs import read_beliefs, write_beliefs

CLEAN = "value,alignment,cluster\n0.75,0.5,NA\n-1.234,1e-05,=1+1\n1234.5,-2,café\n0,0.125,NA\n"
FRAME = pd.DataFrame(
    {
        "value": [0.75, -1.234, 1234.5, 0],
        "alignment": [0.5, 1e-5, -2, 0.125],
        "cluster": ["NA", "=1+1", "café", "NA"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
MATRIX = np.array([[0, 1, 0.25], [0, 0, 0], [0.5, 0, 1], [1, 0, 0]])


def from_text(folder, contents):
    path = folder / "pool.csv"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return read_beliefs(path)


def each_line(pattern, contents=CLEAN):
    return "".join(pattern.format(line) + "\n" for line in contents.splitlines())


def test_a_clean_table_is_read_exactly(tmp_path):
    table = from_text(tmp_path, CLEAN)
    assert table.value.tolist() == [0.75, -1.234, 1234.5, 0]
    assert table.alignment.tolist() == [0.5, 1e-5, -2, 0.125]
    assert table.cluster.tolist() == [0, 1, 2, 0]
    assert table.cluster_names == ("NA", "=1+1", "café")
    assert table.name == "pool.csv"


SPREADSHEETS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": each_line('"{}"', EUROPEAN).replace(";", '","'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "header case and spaces": CLEAN.replace("value,alignment,", " Value , ALIGNMENT\xa0,"),
    "spaces": CLEAN.replace(",", " , "),
    "extra columns": each_line('x,{},"a, b",,'),
    "trailing separators": CLEAN.replace("NA\n", "NA,,,\n"),
    "unnamed index": each_line(",{}"),
    "short rows": CLEAN.replace("cluster", "cluster,note"),
    "empty rows": each_line("\n{}\n,,\n  "),
    "title": 'The "value, alignment study; 2026\n\n' + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "savetxt header": "# " + CLEAN,
    "minus sign": CLEAN.replace(",-", ",−").replace("\n0,", "\n-0,"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u202f234,5"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "Windows title": "Größe\n".encode("cp1252") + CLEAN.encode(),
    "all at once": "\ufeffPool;;;\r\n;;;\r\n" + each_line("{};x\r", EUROPEAN) + ";;;",
}


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_a_spreadsheet_gives_the_same_pool(tmp_path, form):
    assert from_text(tmp_path, SPREADSHEETS[form]) == read_beliefs(FRAME)


@pytest.mark.parametrize(
    "cell", ["", "NaN", "inf", "1e999", "n/a", "#DIV/0!", "5%", "(1)", "1_0", "1.2.3", "2e12"]
)
def test_a_bad_cell_is_refused_with_its_row_and_column(tmp_path, cell):
    with pytest.raises(InputError, match=r"pool.csv, row 6, column 'alignment'"):
        from_text(tmp_path, f'Title\nvalue,alignment,note\n1,2,"two\nlines"\n\n3,4\n5,{cell}\n')


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("value;alignment\n1;2\n1,234;3\n", "row 3, column 'value'.*thousands separator"),
        ("value;alignment\n1.234;3\n", "row 2, column 'value'.*thousands separator"),
        ("value;alignment\n1.234;0,5\n", "row 2, column 'value'.*thousands separator"),
        ("value;alignment\n0,5;1\n1.234;1\n0,1;1\n", "row 3, column 'value'.*one decimal mark"),
        ('value,alignment\n0.5,1\n"1,234",1\n', "row 3, column 'value'.*one decimal mark"),
        ("value,alignment\n0,5,0,25\n", "row 2, column 4.*decimal commas"),
        ("value,alignment,\n0,5,1\n", "row 2, column 3.*decimal commas"),
        ('value,alignment,note\n1,2,"open\n3,4,x\n', "row 2: check its quotes"),
        ("id,value,alignment\na,1,2\nTotal,1,2\n", "row 3, column 1.*summary"),
        ("value,alignment,cluster\n1,2,a\n1,2,\n", "row 3, column 'cluster'.*empty"),
        ("value,alignment,cluster\n1,2,a\n1,2,A.\n", "row 3, column 'cluster'.*spelt 'a'"),
        ("value,alignment,cluster\n1,2,a\x1b[0m\n", "row 2, column 'cluster'.*control"),
        (CLEAN.encode("cp1252"), "row 4, column 'cluster'.*UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("value,alignment,Value\n1,2,3\n", "more than one column 'value'"),
        ("Title\nvalue;signal\n1;2\n", "no column 'alignment'; the nearest are 'value', 'signal'"),
        ("value,alignment\n\n", "no beliefs"),
        ("", "no column 'value': it has no header"),
        (b"PK\x03\x04 a workbook", "Save it as CSV"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, contents, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, contents)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pool.PARQUET", "Cannot read beliefs_file"),
        ("pool.xlsx", "Cannot read"),
        ("a.gz", "not a table"),
    ],
)
def test_the_extension_picks_the_reader(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"PAR1 cut short")
    with pytest.raises(InputError, match=message):
        read_beliefs(tmp_path / name)


@pytest.mark.parametrize(
    "contents",
    ["value,alignment\n1.234,2\n", "value;alignment\n1,234;0,5\n", "value\talignment\n1.234\t.5\n"],
)
def test_three_decimals_are_read_when_the_table_settles_them(tmp_path, contents):
    assert from_text(tmp_path, contents).value.tolist() == [1.234]


def test_rows_keep_their_numbers_and_order_in_a_long_table(tmp_path):
    count = reader.CELLS_AT_ONCE // 2
    contents = "value,alignment\n" + "".join(f"{row},1\n" for row in range(count))
    assert np.array_equal(from_text(tmp_path, contents).value, np.arange(count))
    with pytest.raises(InputError, match=f"row {count + 3}, column 'value'"):
        from_text(tmp_path, contents + "\nx,1\n")


def test_python_objects_and_parquet_give_the_same_pool(tmp_path):
    FRAME.rename(columns=str.title).assign(note=[[1], [], [], []]).to_parquet(tmp_path / "pool.pq")
    unused = pd.CategoricalDtype(["other", "café", "=1+1", "NA"])
    for source in (
        tmp_path / "pool.pq",
        FRAME.astype(object),
        FRAME.astype(str),
        FRAME.convert_dtypes(),
        FRAME.astype({"cluster": unused}).set_axis([9, 9, 3, 1]),
        FRAME.to_dict("list"),
        FRAME.to_records(),
        pa.table(FRAME),
    ):
        assert read_beliefs(source) == read_beliefs(FRAME)
    plain = FRAME.drop(columns="cluster")
    assert read_beliefs(plain.to_numpy()) == read_beliefs(plain) != read_beliefs(FRAME)
    assert read_beliefs(plain.assign(cluster=[7, 2, 7, 7])).cluster_names == ("7", "2")


@pytest.mark.parametrize("cell", [None, np.nan, np.inf, "high", True, 1j])
def test_a_bad_cell_of_a_frame_is_refused_with_its_label(cell):
    frame = pd.DataFrame({"value": [1.5, cell], "alignment": [1, 2]}, index=["a", "b"])
    with pytest.raises(InputError, match=r"row \d \(index [ab]\), column 'value'"):
        read_beliefs(frame)


def test_later_edits_by_the_user_change_nothing():
    numbers, rows = np.ones((3, 2)), sparse.csr_array(MATRIX)
    table, matrix = read_beliefs(numbers), read_activation(rows)
    numbers[:] = rows.data[:] = rows.indices[:] = 0
    assert table.value.tolist() == [1, 1, 1]
    assert matrix.strength.tolist() == [1, 0.25, 0.5, 1, 1]
    assert matrix.question.tolist() == [1, 2, 0, 2, 0]


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    st.lists(
        st.tuples(
            st.floats(-1e12, 1e12),
            st.floats(-1e12, 1e12),
            st.sampled_from(["NA", "null", "=1+1", "<b>x", "$a_{", "007", 'a,"b', "狙"]),
        ),
        min_size=1,
    )
)
def test_a_pool_survives_csv_and_its_copy(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["value", "alignment", "cluster"])
    folder = tmp_path_factory.mktemp("pool")
    table = from_text(folder, frame.to_csv())
    assert [table.cluster_names[each] for each in table.cluster] == list(frame.cluster)
    assert table.value.tolist() == list(frame.value)
    with (folder / "copy.parquet").open("wb") as file:
        write_beliefs(table, file)
    assert read_beliefs(folder / "copy.parquet").digest == table.digest


def test_every_form_of_a_matrix_is_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(activation, "CELLS_AT_ONCE", 7)
    matrix = read_activation(MATRIX)
    assert matrix.shape == (4, 3)
    assert matrix.starts.tolist() == [0, 2, 2, 4, 5]
    np.save(tmp_path / "dense.npy", np.asfortranarray(MATRIX.astype(">f2")))
    sparse.save_npz(tmp_path / "sparse.npz", sparse.coo_matrix(MATRIX))
    with (tmp_path / "copy.npz").open("wb") as file:
        write_activation(matrix, file)
    untidy = ([0.25, 0.5, 0.5, 0, 1, 0.5, 1], [2, 1, 1, 0, 2, 0, 0], [0, 3, 4, 6, 7])
    for source in (
        *tmp_path.iterdir(),
        *(sparse.coo_array(MATRIX).asformat(kind) for kind in ("csc", "lil", "dok", "dia", "bsr")),
        sparse.csr_matrix(untidy, (4, 3)),
        pd.DataFrame(MATRIX).convert_dtypes(),
        pd.DataFrame(MATRIX).astype(pd.SparseDtype(float, 0)),
    ):
        assert read_activation(source).digest == matrix.digest
    assert read_activation(MATRIX > 0) == read_activation(np.ceil(MATRIX)) != matrix


@pytest.mark.parametrize("form", [np.array, sparse.csc_array, pd.DataFrame])
@pytest.mark.parametrize("cell", [-0.1, 1.5, np.nan, np.inf])
def test_a_strength_out_of_range_is_refused_with_its_place(form, cell):
    faulty = MATRIX.copy()
    faulty[2, 1] = cell
    with pytest.raises(InputError, match=rf"row 3, column 2 \(index \[2, 1\]\): {cell} is not"):
        read_activation(form(faulty))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones(3), r"shape \(3,\)"),
        (np.ones((2, 0)), r"shape \(2, 0\)"),
        (np.ones((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (pd.DataFrame({"q": [1.0], "name": ["b1"]}), "row 1, column 2.*'b1'"),
        (np.ma.masked_equal(MATRIX, 0.5), "row 3, column 1"),
        (MATRIX + 1j, "row 1, column 1"),
        (sparse.csr_array(MATRIX * 1j), "complex"),
        (sparse.coo_array((10**12, 3)), "past the limit"),
        (sparse.coo_array((3, 10**12)), "past the limit"),
        ("absent.npy", "Cannot read activation_file absent.npy"),
    ],
)
def test_a_matrix_of_the_wrong_kind_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_activation(source)


def test_damaged_and_pickled_files_are_refused(tmp_path):
    np.save(tmp_path / "pickled.npy", MATRIX.astype(object))
    np.savez(tmp_path / "dense.npz", MATRIX)
    np.savez(tmp_path / "partial.npz", format="csr")
    parts = {"data": [1.0], "indices": [99], "indptr": [0, 1], "shape": [2, 1]}
    np.savez(tmp_path / "stray.npz", format="csc", **parts)
    np.save(tmp_path / "cut.npy", MATRIX)
    sparse.save_npz(tmp_path / "cut.npz", sparse.csr_array(MATRIX))
    for path in tmp_path.glob("cut.*"):
        path.write_bytes(path.read_bytes()[:-9])
    (tmp_path / "empty.npy").touch()
    for path in (*tmp_path.iterdir(), tmp_path):
        with pytest.raises(InputError, match=path.name):
            read_activation(path)


def test_limits_are_checked(tmp_path, monkeypatch):
    sparse.save_npz(tmp_path / "packed.npz", sparse.csr_array(np.ones((300, 300))))
    monkeypatch.setattr(activation, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="bytes when unpacked, past the limit of 100,000"):
        read_activation(tmp_path / "packed.npz")
    with pytest.raises(InputError, match="1,001 clusters, past the limit"):
        read_beliefs({"value": 0, "alignment": 0, "cluster": range(1001)})
    monkeypatch.setattr(reader, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="bytes, past the limit of 10"):
        from_text(tmp_path, CLEAN)


def test_a_sparse_matrix_stays_sparse():
    tracemalloc.start()
    matrix = read_activation(sparse.eye_array(200_000, 1000, format="coo"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(matrix.strength) == 1000
    assert peak < 20e6


def test_the_data_sets_the_sizes():
    data = {"beliefs_file": FRAME, "beliefs_per_model": 2}
    parameters = evocore.plan("run", activation_file=MATRIX, **data).scenarios[0].parameters
    assert (parameters.beliefs, parameters.questions) == (4, 3)
    with pytest.raises(InputError, match=r"3 rows and 4 columns.*transposing"):
        evocore.plan("run", activation_file=MATRIX.T, **data)


@pytest.mark.parametrize("name", ["pool", "pool.dat", "pool.parq"])
def test_a_pool_needs_no_usual_extension(tmp_path, name):
    frame, path = pd.DataFrame({"value": [1.0, -2], "alignment": [0.5, 3]}), tmp_path / name
    (frame.to_parquet if name == "pool.parq" else frame.to_csv)(path, index=False)
    assert read_beliefs(path).digest == read_beliefs(frame).digest
