"""Every kernel operator against a matrix built cell by cell."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import neurodyn as nd
from neurodyn.network.kernel_structure import KernelStructure
from neurodyn.network.kernels import Expanded, Fourier, Separable, Stencil, candidates, cheapest
from neurodyn.network.layout import Layout
from tests.helpers import largest_error, one_layer

SHAPES = {
    "line": {"size": 7},
    "ring": {"ring": 8},
    "grid": {"grid": [4, 7]},
    "torus": {"grid": [5, 6], "periodic": True},
    "hexagon": {"hexagon": 3},
}


def with_kernel(kernel, shape, **parameters):
    return one_layer(
        "x = sin(1 + index^2)\ny = near",
        parameters=parameters,
        projections={"near": {"from": "F.x", "to": "F", "kernel": kernel}},
        **shape,
    )


def matrix_by_hand(shape, weight):
    radius = shape.get("hexagon")
    rows, cols = shape.get("grid", (1, shape.get("size") or shape.get("ring")))
    if radius:
        cells = [(r, c) for c, r in itertools.product(range(-radius, radius + 1), repeat=2) if abs(r + c) <= radius]
    else:
        cells = list(itertools.product(range(rows), range(cols)))
    matrix = np.zeros((len(cells), len(cells)))
    for (i, target), (j, source) in itertools.product(enumerate(cells), repeat=2):
        drow, dcol = np.subtract(target, source)
        if "ring" in shape or shape.get("periodic"):
            drow, dcol = (min((d - n, d, d + n), key=lambda v: (abs(v), v)) for d, n in ((drow, rows), (dcol, cols)))
        matrix[i, j] = weight(
            drow, dcol, max(abs(drow), abs(dcol), abs(drow + dcol)) if radius else np.hypot(drow, dcol)
        )
    return matrix


def check_every_operator(model, matrix):
    values = model.setup.values
    geometry, operators = values.geometry["F"], candidates(KernelStructure(values, "near"))
    x = np.random.default_rng(0).normal(size=(*geometry.shape, 2))
    table = values.arrays["kernel:near"][..., None]
    for operator in operators:
        spread = geometry.kind == "hexagon" and isinstance(operator, Stencil)
        layout = Layout(geometry, geometry.rows + operator.reach if spread else 0)

        def deliver(table, x, operator=operator, layout=layout):
            return [
                layout.unstore(operator.apply(operator.prepare(t), layout.store(x), layout, layout))
                for t in (table, table * np.array([1, 3]))
            ]

        with jax.enable_x64(True):
            shared, own = (np.asarray(y).reshape(-1, 2) for y in jax.jit(deliver)(table, x))
        assert largest_error(shared, matrix @ x.reshape(-1, 2)) < 1e-11, operator
        assert largest_error(own, matrix @ x.reshape(-1, 2) * [1, 3]) < 1e-11, operator
    return {type(operator) for operator in operators}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_each_operator_equals_the_matrix_on_random_asymmetric_kernels(shape, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(0, 0.5, 3).tolist()
    top, left, bottom, right = (*(-rng.integers(0, 3, 2)), *rng.integers(0, 3, 2))
    window = f"({top} <= drow <= {bottom}) * ({left} <= dcol <= {right})"
    model = with_kernel(
        f"(exp(a*drow + b*dcol - distance^2/9) + c*cos(drow)*dcol) * {window}".replace(
            "distance^2", "(drow^2 + dcol^2)"
        ),
        shape,
        a=a,
        b=b,
        c=c,
    )

    def weight(r, k, distance):
        return (
            (np.exp(a * r + b * k - (r * r + k * k) / 9) + c * np.cos(r) * k)
            * (top <= r <= bottom)
            * (left <= k <= right)
        )

    tried = check_every_operator(model, matrix_by_hand(shape, weight))
    assert tried == {Stencil, Fourier, Expanded} | ({Separable} if "grid" in shape else set())


@pytest.mark.parametrize(
    "shape", [*SHAPES.values(), {"grid": [2, 70]}, {"grid": [70, 2], "periodic": True}], ids=[*SHAPES, "wide", "tall"]
)
def test_kernels_that_reach_everywhere(shape):
    radial = "hexagon" in shape or "size" in shape
    model = with_kernel("exp(-distance/s + drow/9)" if radial else "exp(-(distance/s)^2 + dcol/50) - 0.1", shape, s=30)
    matrix = matrix_by_hand(
        shape, lambda r, c, d: np.exp(-d / 30 + r / 9) if radial else np.exp(-((d / 30) ** 2) + c / 50) - 0.1
    )
    assert (Separable in check_every_operator(model, matrix)) == ("grid" in shape)
    run = nd.simulate(model)
    assert largest_error(run.final["F.y"].values.ravel(), matrix @ run.final["F.x"].values.ravel()) < 1e-11


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_kernel_given_as_a_random_array(shape):
    array = np.random.default_rng(1).normal(size=(3, 5))
    matrix = matrix_by_hand(shape, lambda r, c, d: array[r + 1, c + 2] if abs(r) <= 1 and abs(c) <= 2 else 0)
    check_every_operator(with_kernel(array[1] if "ring" in shape else array, shape), matrix)


def test_normalize_sums_over_the_offsets_that_occur():
    assert (
        largest_error(with_kernel("normalize(exp(-distance), 2)", {"ring": 9}).weights("near").sum(axis=1), 2) < 1e-14
    )
    assert largest_error(with_kernel("normalize(distance >= 0, 19)", {"hexagon": 1}).weights("near"), 1) < 1e-14


@pytest.mark.parametrize(
    ("kernel", "shape", "operator"),
    [
        ("p * (distance == 1)", {"hexagon": 7}, Stencil),
        ("exp(-distance^2 / p)", {"grid": [100, 100]}, Separable),
        ("exp(-distance / p)", {"grid": [100, 100]}, Fourier),
        ("distance <= p", {"ring": 10_000}, Fourier),
        ("distance <= p", {"ring": 100}, Expanded),
    ],
)
def test_the_choice_of_operator_holds_for_every_parameter_value(kernel, shape, operator):
    assert isinstance(cheapest(KernelStructure(with_kernel(kernel, shape, p=1).setup.values, "near"), False), operator)
