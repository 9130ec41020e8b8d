import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import neurodyn as nd
from neurodyn import plot
from neurodyn.analysis import search
from tests import art1_oracle
from tests.helpers import largest_error

CASES = Path(__file__).parents[3] / "shared" / "cases"
MODEL = nd.load("art1")
STATUS = {"zero input": "no input"}
# Twenty shapes that span M 8-25 and N 6-12. The first is the default, which other tests compile anyway.
SHAPES = [(25, 10), *((8 + k % 18, 6 + 3 * k % 7) for k in range(19))]


def present(inputs, start=None, learn=True, **parameters):
    inputs = np.asarray(inputs)
    parameters = {"M": inputs.shape[1], **parameters}
    return nd.simulate(MODEL, parameters=parameters, patterns={"F0.I": inputs}, start=start, learn=learn)


def random_sequence(M, seed, length=16):
    """Noisy copies of a few prototypes, unrelated rows, and now and then a row of zeros; and a vigilance."""
    rng = np.random.default_rng([M, seed])
    density = rng.uniform(0.2, 0.6)
    copies = (rng.random((4, M)) < density)[rng.integers(4, size=length)] ^ (rng.random((length, M)) < 0.1)
    rows = np.where(rng.random((length, 1)) < 0.5, copies, rng.random((length, M)) < density)
    return (rows & (rng.random((length, 1)) > 0.02)).astype(int), rng.integers(6, 19) / 20


def weight_error(run, oracle):
    """Against the oracle's weights, with every other node as it began."""
    up, down = run.weights("bottom_up", final=False).copy(), run.weights("top_down", final=False).T.copy()
    used = len(oracle.templates)
    up[:used], down[:used] = np.array(oracle.bottom_up, float), oracle.templates
    return max(largest_error(run.weights("bottom_up"), up), largest_error(run.weights("top_down").T, down))


def assert_equals_oracle(inputs, rho, N, L=2, z0=None):
    oracle = art1_oracle.art1(inputs, rho, L=L, z0=z0, nodes=N)
    chosen = {} if z0 is None else {"z0": float(Fraction(z0))}
    run = present(inputs, N=N, rho=rho, L=L, **chosen)
    found = search(run)
    assert found.categories.tolist() == oracle.categories
    assert found.status == [STATUS.get(status, status) for status in oracle.status]
    assert found.order == oracle.searches
    assert found.resets == oracle.resets
    assert weight_error(run, oracle) < 1e-12
    y = run.phases["show"]["F2.y"].values
    assert np.where(y.max(axis=1) > 0.7, y.argmax(axis=1), -1).tolist() == oracle.categories
    assert np.nanmax((run.traces["F2.y"].values > 0.5).sum(axis=-1)) <= 1
    return oracle


def hard_moments(inputs, rho, N):
    """How often a sequence holds each of the events that are hard for the ODE."""
    seen = Counter()
    for count, row in enumerate(inputs):
        templates = np.reshape(art1_oracle.art1(inputs[: count or 1], rho, nodes=N).templates, (-1, len(row)))
        outcome = art1_oracle.art1(inputs[: count + 1], rho, nodes=N)
        tried = [templates[node] for node in outcome.searches[-1] if count and node < len(templates)]
        seen["tie"] += len({Fraction(int(t @ row), int(1 + t.sum())) for t in tried}) < len(tried)
        seen["at vigilance"] += any(t @ row == art1_oracle.exact(rho) * int(row.sum()) for t in tried)
        seen[outcome.status[-1]] += 1
    return seen


@pytest.mark.parametrize(
    "place", [0, *(pytest.param(place, marks=pytest.mark.slow) for place in range(1, len(SHAPES)))]
)
def test_random_sequences_equal_the_exact_algorithm(place):
    M, N = SHAPES[place]
    for seed in range(10 * place, 10 * place + 10):
        assert_equals_oracle(*random_sequence(M, seed), N)


@pytest.mark.parametrize("shapes", [1, pytest.param(len(SHAPES), marks=pytest.mark.slow)])
def test_the_random_sequences_hold_every_hard_moment(shapes):
    seen = Counter()
    for seed in range(10 * shapes):
        M, N = SHAPES[seed // 10]
        seen += hard_moments(*random_sequence(M, seed), N)
    assert all(seen[event] >= shapes for event in ("tie", "at vigilance", "zero input", "memory full")), seen


@pytest.mark.parametrize(
    ("rho", "L", "z0"),
    [
        (0.6, 1.01, "1/100"),
        (0.75, 3, "1/9"),
        (0.5, 100, "1/1000000"),
        (0, 2, "1/13"),
        (1, 2, "1/13"),
        (0.50001, 1.5, "3/100"),
    ],
)
def test_other_constants_equal_the_exact_algorithm(rho, L, z0):
    for seed in range(3):
        assert_equals_oracle(random_sequence(25, seed)[0], rho, 10, L, z0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_784_features(seed):
    assert_equals_oracle(*random_sequence(784, seed), 12)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(391, 392), (392, 391), (392, 392)])
def test_ties_and_near_ties_among_784_features(sizes):
    """The last input covers two templates, whose strengths are equal or differ by 6e-6."""
    inputs = np.zeros((3, 784), int)
    inputs[0, : sizes[0]] = inputs[1, -sizes[1] :] = inputs[2] = 1
    oracle = assert_equals_oracle(inputs, 0.4, 12, z0="1/1000")
    assert oracle.categories == [0, 1, int(sizes[1] > sizes[0])]


@pytest.mark.parametrize("name", ["abcad_stable", "abcad_without_two_thirds", "fausett_low", "freeman_skapura"])
def test_worked_examples(name):
    if not CASES.is_dir():
        pytest.skip("the worked examples are not beside the checkout")
    case = json.loads((CASES / f"art1_{name}.json").read_text())
    parameters = {key: case[key] for key in ("N", "rho", "L")} | {"z0": float(Fraction(case["z0"]))}
    parameters |= {key[0]: value for key, value in case.get("F1", {}).items()}
    run = present(case["inputs"], v0=case.get("zt0", 1), two_thirds=int("ode_only" not in case), **parameters)
    found = search(run)
    assert found.categories.tolist() == case["categories"]
    assert largest_error(run.weights("top_down").T[: len(case["templates"])], case["templates"]) < 1e-12
    if "resets" not in case:
        return
    assert found.resets == case["resets"]
    before = present(case["inputs"][:3], v0=case["zt0"], **parameters)
    assert largest_error(before.weights("bottom_up") @ case["inputs"][3], case["choice_on_input_4"]) < 5e-4
    # At low vigilance node 1, with template 00001, holds on to 00101; and node 2, with 00101, to 00100.
    levels, lax = case["f1_equilibria"], parameters | {"rho": 0.1}
    x = present([[0, 0, 1, 0, 1]], before, K=0, **lax).phases["show"]["F1.x"].values[0]
    assert largest_error(x[[0, 2, 4]], [levels["neither"], levels["input_only"], levels["both"]]) < 5e-4
    x = present([[0, 0, 1, 0, 0]], run, K=0, **lax).phases["show"]["F1.x"].values[0]
    assert abs(x[4] - levels["top_down_only"]) < 5e-4


def test_without_the_two_thirds_rule_a_pattern_is_recoded_for_ever():
    """A holds B and C, which share nothing, and C holds D."""
    A, B, C, D = (np.isin(np.arange(25), cells) for cells in (range(17), range(11, 17), range(11), range(4)))
    inputs = np.tile([A, B, C, A, D], (8, 1)).astype(int)
    stable, unstable = (
        search(present(inputs, rho=0.6, z0=0.01, two_thirds=rule)).categories.reshape(8, 5) for rule in (1, 0)
    )
    assert (stable[2:, 0] == stable[2:, 3]).all()
    assert (stable[2:] == stable[-1]).all()
    assert (unstable[:, 0] != unstable[:, 3]).all()


def test_the_default_run_learns_its_alphabet():
    run = nd.simulate(MODEL)
    oracle = art1_oracle.art1(run.phases["show"]["F0.I"].values, 0.7, nodes=10)
    assert search(run).order == oracle.searches
    assert len(oracle.templates) >= 5


def test_slow_learning_converges_on_fast_learning():
    inputs = MODEL.protocol.patterns["F0.I"]
    oracle = art1_oracle.art1(inputs, 0.7, nodes=10)
    rates = np.array([0.02, 0.25, 0.5, 1, 2])
    errors = np.array([weight_error(present(inputs, K=K), oracle) for K in rates])
    assert errors[0] > 0.5
    assert largest_error(np.log(errors[1:]), -9 * rates[1:]) < 0.05


def test_a_presentation_ends_soon_after_its_search():
    run = nd.simulate(MODEL)
    tried = np.array([len(nodes) for nodes in search(run).order])
    assert (run.phases["show"]["duration"].values < 9 + 12 * tried).all()


def test_a_continued_run_equals_an_unbroken_one_and_a_frozen_one_learns_nothing():
    inputs, rho = random_sequence(25, 0)
    first = present(inputs[:8], rho=rho)
    assert search(present(inputs[8:], first, rho=rho)).order == search(present(inputs, rho=rho)).order[8:]
    assert np.array_equal(present(inputs[8:], first, learn=False).weights("top_down"), first.weights("top_down"))


def test_search_tells_the_outcomes_apart():
    run = present([*np.eye(25)[:11], np.zeros(25)])
    assert search(run).status == ["coded"] * 10 + ["memory full", "no input"]
    assert "memory full  0, 1, 2" in str(search(run))
    hurried = nd.simulate(MODEL, protocol={"phases": [{"name": "show", "duration": 2}], "epochs": 1, "order": [0]})
    assert search(hurried).status == ["undecided"]
    assert search(hurried).categories.tolist() == [-1]
    with pytest.raises(nd.InputError, match="no phase 'shown'; did you mean 'show'"):
        search(run, phase="shown")
    with pytest.raises(nd.InputError, match=r"no record of 'F2\.q'"):
        search(run, since_reset="F2.q")


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"rho": 1.1}, "vigilance"),
        ({"L": 1}, "Weber"),
        ({"z0": 0.08}, "uncommitted"),
        ({"z0": 0}, "uncommitted"),
        ({"B": 0.95}, "2/3 rule"),
        ({"B": 2}, "2/3 rule"),
        ({"v0": 0.5}, "must fire"),
        ({"A": 0, "C": 0}, "mismatch"),
        ({"C": 12}, "faster F1"),
        ({"K": 50}, "lengthen hold"),
        ({"delta": 0}, "ties"),
        ({"delta": 0.01}, "ties"),
        ({"L": np.pi, "z0": np.e / 100}, "simple fractions"),
    ],
)
def test_parameters_that_break_the_model_are_refused(parameters, reason):
    with pytest.raises(nd.ModelError, match=reason):
        nd.simulate(MODEL, parameters=parameters)


@pytest.mark.parametrize("value", [0.5, 2, -1])
def test_input_that_is_not_binary_is_refused(value):
    with pytest.raises(nd.ModelError, match=r"row 1 .*binary"):
        present([[1, 0, 1], [0, value, 1]])


@pytest.mark.parametrize("draws", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_constants_are_refused_or_give_the_exact_search(draws):
    rng, accepted = np.random.default_rng(draws), 0
    for seed in range(draws):
        D, L = rng.uniform(0.3, 3), rng.choice([1.1, 2, 3.7, 20])
        F1 = {"A": rng.uniform(0, 3), "B": rng.uniform(max(1, D), 1 + D), "C": rng.uniform(0, 10), "D": D}
        z0, (inputs, rho) = rng.uniform(0, L / (L + 24)), random_sequence(25, seed)
        try:
            run = present(inputs, rho=rho, L=L, z0=z0, K=rng.uniform(4, 8), **F1)
        except nd.ModelError:
            continue
        accepted += 1
        assert search(run).order == art1_oracle.art1(inputs, rho, L=L, z0=z0, nodes=10).searches
    assert accepted > draws / 10


def test_the_least_bias_allowed_still_breaks_ties():
    for seed in range(10):
        inputs, rho = random_sequence(25, seed)
        run = present(inputs, rho=rho, delta=1e-13)
        assert search(run).order == art1_oracle.art1(inputs, rho, nodes=10).searches


def test_the_figures_show_the_search_and_the_templates():
    run = nd.simulate(MODEL)
    labels = sorted(plot.search(run).axes[1].texts, key=lambda label: label.xy[0])
    assert [int(label.get_text()) for label in labels] == search(run).order[-1] == [1, 0, 3, 2, 4, 5]
    images = [ax.images[0].get_array() for ax in plot.templates(run, "top_down").axes]
    assert largest_error(images, run.weights("top_down").T[:6].reshape(6, 5, 5)) == 0
    assert plot.templates(run, "top_down", width=7).axes[0].images[0].get_array().shape == (4, 7)
    with pytest.raises(nd.InputError, match="no parameter 'rh'"):
        plot.search(run, vigilance="rh")
