from fractions import Fraction

import jax.numpy as jnp
import numpy as np
from hypothesis import given, settings, strategies as st

from neurodyn.compilation import our_settings
from neurodyn.equations.functions import FUNCTIONS

denominator = FUNCTIONS["denominator"].apply


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(-(10**5), 10**5), st.integers(1, 10**6))
def test_a_rounded_fraction_gives_back_its_denominator(above, below):
    assert denominator(np, np.array(above / below)) == Fraction(above, below).denominator


def test_jax_agrees_and_an_irrational_number_has_a_large_denominator():
    numbers = np.array([0, 3, 0.7, 0.1 + 0.2, 23 / 70 / 3, (1 + 5**0.5) / 2])
    with our_settings():
        found = np.asarray(denominator(jnp, jnp.asarray(numbers)))
    assert found.tolist() == denominator(np, numbers).tolist()
    assert found[:5].tolist() == [1, 1, 10, 10, 210]
    assert found[5] > 1e7
