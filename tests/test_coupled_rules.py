import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import largest_error, one_layer

START = np.array([[1.0, 2.0], [3.0, 4.0]])


def coupled(rule, **other):
    ends = {"from": "F.x", "to": "F"}
    projections = {"slow": {**ends, "weights": 0, **rule}, "fast": {**ends, "weights": START, **other}}
    return one_layer("dx/dt = 0", size=2, projections=projections)


@pytest.mark.parametrize(
    ("rule", "other", "expected"),
    [
        ({"learn": "dw/dt = transpose(fast.w)"}, {"learn": "dw/dt = -w"}, START.T * (1 - np.exp(-1))),
        ({"learn": "dw/dt = fast.w"}, {"after_trial": "w = 0"}, START),
        ({"after_trial": "w = fast.w"}, {"learn": "dw/dt = -w", "after_trial": "w = 0"}, START * np.exp(-1)),
    ],
)
def test_a_rule_reads_the_weights_of_another_projection(rule, other, expected):
    assert largest_error(nd.simulate(coupled(rule, **other)).weights("slow"), expected) < 1e-7


def test_fixed_weights_are_not_offered():
    with pytest.raises(nd.ModelError, match=r"unknown name 'fast\.w'"):
        coupled({"learn": "dw/dt = fast.w"})


def test_a_sum_of_other_weights_runs_over_their_own_sources():
    model = nd.loads("""
        layers:
          One: {equations: x = 1}
          F: {size: 3, equations: x = 1}
        projections:
          narrow: {from: One.x, to: F, weights: [1, 2, 3], after_trial: w = w}
          wide: {from: F.x, to: F, weights: 0, after_trial: w = sum(narrow.w)}
        protocol: {duration: 1}
    """)
    assert nd.simulate(model).weights("wide").tolist() == [[1] * 3, [2] * 3, [3] * 3]
