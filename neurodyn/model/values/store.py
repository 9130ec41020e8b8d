"""A system's values for one seed, and which of them follow from which."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neurodyn.equations.tree import ExpressionError
from neurodyn.model import sparse
from neurodyn.model.geometry import Geometry
from neurodyn.model.kinds import is_sparse
from neurodyn.model.scope import at
from neurodyn.model.shapes import Shape, limited, require_memory
from neurodyn.model.system import Slot, System
from neurodyn.model.values.domains import check_domain, geometry_sized, whole_numbers
from neurodyn.model.values.draws import draw_numbers, draw_wiring, generator
from neurodyn.model.values.evaluator import SlotEvaluator, misfit


class Values:
    """Every slot of a system as an array. NumPy works them out, and JAX again those that a sweep varies."""

    def __init__(self, system: System, seed: int, network_seed: int | None = None) -> None:
        self.system = system
        self.seed = seed
        # A continued run keeps the network it started with, and only its stimuli follow the new seed.
        self.network_seed = network_seed
        self.arrays: dict[str, Any] = {}
        self.host = self.arrays  # Stays NumPy while `arrays` is traced.
        self.pinned: set[str] = set()  # Parameters whose expressions have been overridden by numbers.
        self.held = 0  # bytes
        self.geometry = {layer: Geometry() for layer in system.layers}

    def copy(self) -> Values:
        twin = Values(self.system, self.seed, self.network_seed)
        twin.arrays.update(self.arrays)
        twin.geometry.update(self.geometry)
        twin.pinned.update(self.pinned)
        return twin

    def coordinate(self, key: str) -> np.ndarray:
        layer, _, coordinate = key.partition(".")
        return self.geometry[layer].coordinates[coordinate].astype(float)

    def ends(self, projection: str) -> tuple[Geometry, Geometry]:
        connection = self.system.connections[projection]
        return self.geometry[connection.target_layer], self.geometry[connection.source_layer]

    def geometry_of(self, slot: Slot) -> Geometry:
        return self.geometry[slot.owner] if slot.owner in self.geometry else self.shared_geometry(slot.owner)

    def shared_geometry(self, projection: str) -> Geometry:
        target, source = self.ends(projection)
        if target != source:
            cause = f"distances need layers of one shape, but this joins a {source} to a {target}"
            raise ExpressionError(f"{cause}; use 'weights' with pre.index and post.index")
        return target

    def matrix_shape(self, projection: str) -> Shape:
        sources = self.arrays.get(f"sources:{projection}")
        return tuple(end.size for end in self.ends(projection)) if sources is None else sources.shape

    def frame(self, slot: Slot) -> Shape:
        """The shape that a scalar fills in this slot."""
        if slot.role == "weights":
            return self.matrix_shape(slot.owner)
        if slot.role == "kernel":
            return self.geometry_of(slot).table_shape
        return self.geometry[slot.owner].shape if slot.role in ("cells", "pattern") else ()

    def is_random(self, key: str) -> bool:
        slot = self.system.slots[key]
        return key in self.system.draws or (slot.role == "sources" and slot.data is None)

    def downstream(self, changed: Iterable[str]) -> list[str]:
        """The slots to work out again when these have been set."""
        given = set(changed)
        stale = set(given)
        for key, slot in self.system.slots.items():
            rewired = slot.role == "weights" and f"sources:{slot.owner}" in stale and key not in self.system.draws
            if rewired or (slot.tree is not None and slot.tree.names & stale and key not in self.pinned):
                stale.add(key)
        return [key for key in self.system.slots if key in stale - given]

    def draw(self, key: str, seed: int) -> np.ndarray:
        slot = self.system.slots[key]
        follows_run = self.network_seed is None or slot.role == "pattern"
        rng = generator(seed if follows_run else self.network_seed or 0, key)
        return draw_wiring(self, slot.owner, rng) if slot.role == "sources" else draw_numbers(self, key, rng)

    def work_out(self, key: str, data: Any = None) -> None:
        """Fill one slot with NumPy, from `data` if given, and check it."""
        slot = self.system.slots[key]
        if data is not None and slot.tree is not None:
            self.pinned.add(key)
        with at(slot.keys), np.errstate(all="ignore"):
            if self.is_random(key):
                self.arrays[key] = self.draw(key, self.seed)
            elif is_sparse(slot.data):
                self.add_sparse_matrix(key, slot)
            else:
                value = SlotEvaluator(self, slot, np).result() if data is None else np.asarray(data, float)
                self.check(value, slot)
                self.arrays[key] = value
            if key in self.arrays and self.arrays[key].flags.c_contiguous:  # not a repeated scalar
                self.held += self.arrays[key].nbytes
                require_memory(self.held)  # As much again must stay free, for the run's own copy.

    def retraced(self, xp: Any, given: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
        """`given` and all that follows from it, worked out with `xp`, taking the rest from `arrays`."""
        twin = self.copy()
        twin.arrays = {**self.arrays, **arrays, **given}
        stale = self.downstream(given)
        for key in stale:
            twin.arrays[key] = xp.asarray(SlotEvaluator(twin, self.system.slots[key], xp).result())
        return {key: twin.arrays[key] for key in (*given, *stale)}

    @staticmethod
    def spans_offsets(slot: Slot) -> bool:
        """Whether a kernel is written over all offsets, as against being a small centred array."""
        return slot.tree is not None and any(key.startswith(("offset:", "draw:")) for key in slot.tree.names)

    def check(self, value: np.ndarray, slot: Slot) -> None:
        check_domain(value, slot.role)
        if slot.role == "fan_in":
            whole_numbers(value, 1, 1, self.ends(slot.owner)[1].size)
        if slot.role == "size":
            self.geometry[slot.owner] = geometry_sized(value, *self.system.layers[slot.owner])

    def dense_weights(self, projection: str, weights: Any = None) -> np.ndarray:
        """The target-by-source matrix of a projection's starting weights, or of the given ones."""
        target, source = self.ends(projection)
        with at(("projections", projection)):
            shape = limited((target.size, source.size))
        if f"kernel:{projection}" in self.arrays:
            return self.arrays[f"kernel:{projection}"][target.table_places()]
        if weights is None:
            weights = self.arrays.get(f"weights:{projection}", self.arrays.get(f"initial:{projection}.w"))
        sources = self.arrays.get(f"sources:{projection}")
        if sources is None:
            return np.array(np.broadcast_to(weights, shape) if np.ndim(weights) == 0 else np.reshape(weights, shape))
        matrix = np.zeros(shape)
        targets = self.arrays.get(f"targets:{projection}", np.arange(target.size))
        np.add.at(matrix, (targets[:, None], sources), np.reshape(weights, sources.shape))
        return matrix

    def add_sparse_matrix(self, key: str, slot: Slot) -> None:
        if slot.role != "sources":
            return
        expected = tuple(end.size for end in self.ends(slot.owner))
        if slot.data.shape != expected:
            raise misfit(expected, slot.data.shape, "weights")
        adaptive = self.system.connections[slot.owner].adaptive
        if adaptive:
            limited((expected[0], int(np.diff(slot.data.indptr).max())))
        self.arrays[key], weights, targets = sparse.tabulate(slot.data, split=not adaptive)
        self.arrays[f"initial:{slot.owner}.w" if adaptive else f"weights:{slot.owner}"] = weights
        if targets is not None:
            self.arrays[f"targets:{slot.owner}"] = targets
