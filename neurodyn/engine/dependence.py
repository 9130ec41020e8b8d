"""How a network's values follow from a few of its parameters, in a form that JAX can differentiate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from neurodyn.errors import InputError, suggest
from neurodyn.model.setup import Setup
from neurodyn.model.validity import Validity


class Dependence:
    """Two are equal when one compiled program serves both, given each one's `basis`."""

    def __init__(self, setup: Setup, names: Sequence[str]) -> None:
        for key in names:
            if key not in setup.system.parameters:
                raise InputError(f"the model has no parameter '{key}'; {suggest(str(key), setup.system.parameters)}")
            if key in setup.structural:
                raise InputError(f"'{key}' sets a size or a count, so it cannot vary smoothly")
        self.values, self.names = setup.values, tuple(names)
        self.varying = [*names, *setup.values.downstream(names)]
        self.validity = Validity(setup, self.varying)
        trees = [setup.system.slots[key].tree for key in self.varying[len(names) :]]
        used = frozenset().union(*(tree.names for tree in trees if tree), self.validity.names)
        self.basis = {
            key: array
            for key, array in setup.values.arrays.items()
            if (key in used or key.startswith("sources:")) and key not in self.varying
        }
        shaping = [setup.values.arrays[key].tobytes() for key in sorted(setup.structural & used)]
        self.signature = (*self.varying, *trees, *shaping, self.validity.signature)

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dependence) and self.signature == other.signature

    def work_out(self, given: Mapping[str, Any], basis: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The given parameters and every value that follows from them, without lanes."""
        return self.values.retraced(jnp, given, basis)
