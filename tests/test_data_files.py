"""Model files, and the data files that they name, as people save them."""

import numpy as np
import pytest
import scipy.sparse

import neurodyn as nd
from tests.helpers import largest_error, one_layer

MODEL = """\
# Réseau
parameters: {tau: 2}
layers:
  F:
    size: 3
    inputs: [I]
    equations: |
      tau * dx/dt = -x + I
projections:
  loop:
    from: F.x
    to: F
    weights: {file: data/numbers.csv}
protocol:
  duration: 1
  patterns:
    F.I: {file: data/numbers.csv}
  inputs:
    F.I: {series: {file: data/numbers.csv}, interval: 0.5}
"""
NUMBERS = [[0.5, -1, 2], [0, 1, 0.25], [3, 0, 1]]
CSV = "0.5,-1,2\n0,1,0.25\n3,0,1\n"


def loaded(folder, model, table):
    (folder / "data").mkdir()
    (folder / "data/numbers.csv").write_bytes(table.encode())
    (folder / "model.yaml").write_bytes(model)
    return nd.load(folder / "model.yaml")


@pytest.mark.parametrize(
    "content",
    [
        MODEL.replace("\n", "\r\n").encode("utf-8-sig"),
        MODEL.replace("\n", "\r").encode(),
        MODEL.encode("utf-16"),
        MODEL.replace("data/", "data\\").encode(),
        MODEL.replace(" ", "\xa0").encode(),
        MODEL.replace("= -x", "= −x").replace("\n", "  \n").encode(),
        f"---\n{MODEL}---\n".encode(),
    ],
    ids=["windows", "old mac", "utf-16", "backslashes", "from a web page", "from a paper", "markers"],
)
def test_a_model_file_as_people_save_it_is_the_clean_model(tmp_path, content):
    model = loaded(tmp_path, content, CSV)
    clean = one_layer("tau * dx/dt = -x + I", inputs=["I"], parameters={"tau": 2})
    assert model.system.derivatives == clean.system.derivatives
    assert model.weights("loop").tolist() == NUMBERS


@pytest.mark.parametrize(
    "table",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ","),
        "My numbers\n\na,b,c\n" + CSV.replace("\n", "\n,,\n"),
        ",0,1,2\n0,0.5,-1,2\n1,0,1,0.25\n2,3,0,1\n",
    ],
    ids=["windows", "semicolons", "title and blank rows", "pandas"],
)
def test_weights_patterns_and_series_as_people_save_them_are_the_clean_numbers(tmp_path, table):
    model = loaded(tmp_path, MODEL.encode(), table)
    read = [model.weights("loop"), model.protocol.patterns["F.I"], model.protocol.inputs["F.I"].series]
    assert [array.tolist() for array in read] == [NUMBERS] * 3


def test_a_fault_in_a_table_is_placed_in_both_files(tmp_path):
    with pytest.raises(nd.ModelError, match=r"model\.yaml:13:21: .*numbers\.csv: row 1, column 1: the cell is empty"):
        loaded(tmp_path, MODEL.encode(), ",0,1\n0,1,1\n0,0,1\n")  # Not the heading that pandas writes.


def kernel_matrix(kernel, **shape):
    projections = {"near": {"from": "F.x", "to": "F", "kernel": kernel}}
    return one_layer("dx/dt = near", projections=projections, **shape).weights("near")


def test_a_kernel_saved_as_a_column_runs_down_a_grid_and_along_a_line(tmp_path):
    (tmp_path / "kernel.csv").write_text("1\n2\n3\n")
    line = np.array([[2, 1, 0], [3, 2, 1], [0, 3, 2]])
    assert np.array_equal(kernel_matrix(tmp_path / "kernel.csv", size=3), line)
    assert np.array_equal(kernel_matrix(tmp_path / "kernel.csv", grid=[3, 2]), np.kron(line, np.eye(2)))


@pytest.mark.parametrize("kernel", ["exp(-dcol^2)", "abs(drow) < 2", "1"])
def test_a_kernel_is_normalised_over_every_offset(kernel):
    matrix = kernel_matrix(f"normalize({kernel}, 2)", grid=[4, 5], periodic=True)
    assert largest_error(matrix.sum(axis=1), 2) < 1e-14


def test_a_list_is_normalised_alike_on_a_hexagon():
    assert np.array_equal(*(kernel_matrix(k, hexagon=2) for k in ("normalize([1, 2, 1], 4)", [1, 2, 1])))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (scipy.sparse.csr_array([[1j]]), "real numbers"),
        (scipy.sparse.coo_array(([1.0], ([0], [0])), shape=(10**12, 1)), "longer than the limit"),
        (scipy.sparse.csr_array([[np.inf]]), "not finite"),
    ],
)
def test_an_unusable_sparse_file_is_refused(tmp_path, matrix, message):
    scipy.sparse.save_npz(tmp_path / "w.npz", matrix)
    with pytest.raises(nd.ModelError, match=message):
        one_layer("dx/dt = p", projections={"p": {"from": "F.x", "to": "F", "weights": tmp_path / "w.npz"}})
