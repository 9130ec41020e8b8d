import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from neurodyn import tables
from neurodyn.errors import InputError
from neurodyn.tables import read_array, read_table

CLEAN = "1.5,2,-3\n4,0.25,6e2\n"
VALUES = np.array([[1.5, 2, -3], [4, 0.25, 600]])


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "a,b,c\n" + CLEAN,
        "My weights\n" + CLEAN,
        "My weights,,\n\na,b,c\n" + CLEAN,
        "# saved in 2020, by NumPy\n" + CLEAN,
        '"1.5","2","-3"\n"4","0.25","6e2"',
        pd.DataFrame(VALUES).to_csv(),
        pd.DataFrame(VALUES, columns=list("abc"), index=["x", "y"]).to_csv(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_values(tmp_path, content):
    np.testing.assert_array_equal(read_array(saved(tmp_path, content)), VALUES, strict=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no row of numbers"),
        ("1,2\n\n3\n", "row 3: 1 values, but row 1 has 2"),
        ("1,2\n3,4,5\n", "row 2: 3 values"),
        ("1,,2\n3,4,5\n", "row 1, column 2: the cell is empty"),
        (",0,5\n3,4,5\n", "row 1, column 1: the cell is empty"),
        ("1,O\n3,4\n", "row 1, column 2: 'O'"),
        ("NA\n1\n2\n", "row 1, column 1: 'NA'"),
        ('1\n""\n2\n', "row 2, column 1: the cell is empty"),
        ("a,b\n1,2\n3,nan\n", "row 3, column 2: 'nan' is not a finite"),
        ("1,1e999\n", "row 1, column 2"),
        ("1,2\n#N/A,3\n", "row 2, column 1"),
        ("1,234;5\n6;7\n", "row 1, column 1: the comma in '1,234' may mark decimals or thousands"),
        ("1,5;1.234\n6;7\n", "row 1, column 2: '1.234'.*decimal commas"),
        ("x\n0,5\n1,5\n", "write decimals with a point"),
        ("a,b\n1,2,3\n", "the header has 2 columns"),
        (pd.DataFrame(VALUES).to_csv(index=False), "row 1: .*pandas"),
        ("é,b\n1,2\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_csv_is_refused_with_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read_array(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([{}, 1])), "Python objects"),
        (npy(np.ones(100))[:-8], "not a readable"),
        (b"1,2\n3,4\n5,6\n", "not a readable"),
        (npy(np.array([1j])), "complex128"),
        (npy(np.array([[1, 2], [np.nan, 3]])), "row 2, column 1: nan"),
    ],
    ids=["pickled", "truncated", "text", "complex", "nan"],
)
def test_a_bad_npy_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_array(saved(tmp_path, content, "data.npy"))


def test_npy_keeps_its_shape_and_type(tmp_path):
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    np.testing.assert_array_equal(read_array(saved(tmp_path, npy(array), "a.npy")), array, strict=True)


def test_missing_and_oversize_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_array(tmp_path / "absent.csv")
    monkeypatch.setattr(tables, "MAX_TEXT_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read_array(saved(tmp_path, CLEAN))


@pytest.mark.parametrize("label", ["kind", 3, "3", -2])
def test_the_label_column_is_kept_as_text(tmp_path, label):
    path = saved(tmp_path, 'id,x,kind,2020\nA,1.5,"a, b",2\n\nB,3,007,4\n')
    table = read_table(path, label, ignore=["id"])
    assert table.values.tolist() == [[1.5, 2], [3, 4]]
    assert (table.columns, table.labels.tolist()) == (("x", "2020"), ["a, b", "007"])
    assert table.rows.tolist() == [2, 4]


def test_an_unknown_column_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match="did you mean 'kind'"):
        read_table(saved(tmp_path, "x,kind\n1,a\n"), "knid")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e300, 1e300)), st.sampled_from(",;\t "))
def test_saved_numbers_come_back_exactly(tmp_path_factory, array, separator):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    np.savetxt(path, array, delimiter=separator)
    np.testing.assert_array_equal(read_array(path), array, strict=True)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text('01.,;\t \n"ae#-\0', max_size=20))
def test_any_text_gives_finite_numbers_or_an_input_error(tmp_path_factory, text):
    try:
        values = read_array(saved(tmp_path_factory.getbasetemp(), text))
    except InputError:
        return
    assert values.size
    assert np.isfinite(values).all()
