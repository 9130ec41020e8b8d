"""Random values. Each field draws from a stream of its own."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from neurodyn.model import sparse
from neurodyn.model.shapes import limited
from neurodyn.model.values.domains import count_of

if TYPE_CHECKING:
    from neurodyn.model.values.store import Values


def stream_of(label: str) -> int:
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:4], "little")


def generator(seed: int, label: str) -> np.random.Generator:
    """The random stream of one field, which no other field disturbs."""
    return np.random.default_rng([seed, stream_of(label)])


def draw_numbers(values: Values, key: str, rng: np.random.Generator) -> np.ndarray:
    distribution, dimensions = values.system.draws[key]
    shape = tuple(count_of(size, values.arrays, 10**9, "a random array") for size in dimensions)
    shape = limited(shape or values.frame(values.system.slots[key]))
    return np.asarray(rng.random(shape) if distribution == "uniform" else rng.standard_normal(shape))


def draw_wiring(values: Values, projection: str, rng: np.random.Generator) -> np.ndarray:
    targets, sources = (end.size for end in values.ends(projection))
    chance = values.arrays.get(f"probability:{projection}")
    if chance is None:
        width = round(float(values.arrays[f"fan_in:{projection}"]))
    else:
        width = sparse.widest_fan_in(sources, chance)
    limited((targets, width))
    return sparse.random_sources(rng, targets, sources, width, chance)
