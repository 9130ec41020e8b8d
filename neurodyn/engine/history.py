"""The recent past of each delayed value: a ring of the solver's steps, with a polynomial through each."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.network.lanes import put, take

# Chebyshev points, as shares of a step. No polynomial spans two steps, so a jump between phases stays sharp.
NODES = (1 - np.cos(np.pi * np.arange(5) / 4)) / 2


class History(NamedTuple):
    """Times count from the start of the present trial. Before `since[key]`, a value is `before[key]`."""

    steps: Array
    starts: Array
    widths: Array
    values: dict[str, Array]
    before: dict[str, Array]
    since: dict[str, Array]

    @staticmethod
    def empty(
        xp: Any, shapes: Mapping[str, tuple[int, ...]], capacity: int, lanes: int, clocks: int, dtype: Any
    ) -> History:
        return History(
            xp.zeros(clocks, np.int64),
            xp.full((capacity, clocks), -np.inf),
            xp.ones((capacity, clocks)),
            {key: xp.zeros((capacity, len(NODES), *shape, lanes), dtype) for key, shape in shapes.items()},
            {key: xp.zeros((*shape, lanes), dtype) for key, shape in shapes.items()},
            {key: xp.full(clocks, np.inf) for key in shapes},
        )

    def steps_after(self, time: Array) -> Array:
        capacity = len(self.starts)
        if capacity <= 256:
            return (self.starts > time).sum(axis=0)
        starts, time, rounds = *lax.stop_gradient((self.starts, time)), capacity.bit_length()

        def halve(round: Array, later: Array) -> Array:
            more = jnp.minimum(later + (2 ** (rounds - 1) >> round), capacity)
            return jnp.where(take(starts, (self.steps - more) % capacity) > time, more, later)

        return lax.fori_loop(0, rounds, halve, jnp.zeros_like(self.steps))

    def read(self, key: str, time: Array) -> Array:
        place = (self.steps - 1 - self.steps_after(time)) % len(self.starts)
        share = (time - take(self.starts, place)) / take(self.widths, place)
        # Steps often end just where an old one began, where `clip` would halve a derivative by the delay.
        share = jnp.where(abs(share - 0.5) < 0.51, share, jnp.clip(share, 0, 1))
        nodes = take(self.values[key], place)
        value = jnp.zeros_like(nodes[0])
        for node, at in enumerate(NODES):
            others = np.delete(NODES, node)
            value += nodes[node] * jnp.prod((share - others[:, None]) / (at - others[:, None]), axis=0).astype(
                nodes.dtype
            )
        return jnp.where(time <= self.since[key], self.before[key], value)

    def horizon(self, time: Array) -> Array:
        """How far past `time` one step may read without skipping over something brief that happened then."""
        later = self.steps_after(time)
        return jnp.where(later > 2, take(self.starts, (self.steps - later + 2) % len(self.starts)), jnp.inf)

    def would_forget(self, time: Array) -> Array:
        """Whether storing one more step would overwrite what happened at `time` or later."""
        oldest = self.steps % len(self.starts)
        return take(self.starts, oldest) + take(self.widths, oldest) > time

    def with_step(self, start: Array, width: Array, values: Mapping[str, Array], where: Array) -> History:
        place = self.steps % len(self.starts)
        return self._replace(
            steps=self.steps + where,
            starts=put(self.starts, place, start, where),
            widths=put(self.widths, place, width, where),
            values={key: put(table, place, values[key], where) for key, table in self.values.items()},
        )

    def rebased(self, elapsed: Array) -> History:
        """The same past, with time counted from `elapsed`."""
        return self._replace(starts=self.starts - elapsed, since={k: v - elapsed for k, v in self.since.items()})

    def restarted(self, key: str, value: Array, where: Array) -> History:
        where = where | jnp.isinf(self.since[key])  # The first trial has no past either.
        before, since = jnp.where(where, value, self.before[key]), jnp.where(where, 0.0, self.since[key])
        return self._replace(before=self.before | {key: before}, since=self.since | {key: since})

    def saved(self) -> dict[str, Any]:
        """One run's history as plain arrays, oldest step first."""
        order = np.argsort(self.starts[:, 0])[-max(int(self.steps[0]), 1) :]
        rings = {"starts": self.starts, "widths": self.widths, **{f"values {k}": v for k, v in self.values.items()}}
        rest = {f"{field} {key}": value for field in ("before", "since") for key, value in getattr(self, field).items()}
        return {key: ring[order, ..., 0] for key, ring in rings.items()} | {k: v[..., 0] for k, v in rest.items()}

    def restored(self, xp: Any, saved: Mapping[str, Any]) -> History:
        """This empty history, with what was saved in every lane. A delay that was not saved starts afresh."""

        def filled(key: str, empty: Array) -> Array:
            if key not in saved or saved[key].shape[1:] != empty.shape[1:-1]:
                return empty
            rows = xp.broadcast_to(saved[key][..., None], (*saved[key].shape, empty.shape[-1])).astype(empty.dtype)
            return xp.concatenate([rows, empty[len(rows) :]]) if saved[key].ndim else rows  # type: ignore[no-any-return]

        tables = {
            field: {key: filled(f"{field} {key}", empty) for key, empty in getattr(self, field).items()}
            for field in ("values", "before", "since")
        }
        return History(
            self.steps + len(saved["starts"]), filled("starts", self.starts), filled("widths", self.widths), **tables
        )
