"""The oscillations that grow out of Hopf points, found by running the model until they settle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from neurodyn.analysis.branches import Point
from neurodyn.analysis.flow import Flow
from neurodyn.errors import SimulationError

PERIODS = 5  # in one measurement
DOUBLINGS = 9  # of the wait between measurements
SETTLED = 1e-5  # the change in the range, as a share of it


class Cycle(NamedTuple):
    """`period` is NaN if it never settled into a simple cycle. `state` and `past` are where it ended."""

    low: np.ndarray
    high: np.ndarray
    period: float
    state: np.ndarray
    past: Any


def _greatest(path: np.ndarray) -> np.ndarray:
    """The peak of each column, from a parabola through its highest sample and the two beside it."""
    peaks, cells = path[1:-1].argmax(axis=0), np.arange(path.shape[1])
    before, at, after = (path[peaks + shift, cells] for shift in range(3))
    bend = 2 * at - before - after
    rounded = (at >= np.maximum(before, after)) & (bend > 0)
    return np.where(rounded, at + (after - before) ** 2 / (8 * np.where(rounded, bend, 1)), at)


def _intervals(signal: np.ndarray) -> np.ndarray:
    """The lengths, as shares of the whole, between a signal's upward crossings of its middle."""
    signal = signal - (signal.min() + signal.max()) / 2
    rises = np.flatnonzero((signal[:-1] < 0) & (signal[1:] >= 0))
    return np.diff(rises + signal[rises] / (signal[rises] - signal[rises + 1])) / (len(signal) - 1)


def settle(flow: Flow, value: float, state: np.ndarray, past: Any, period: float, unit: float) -> Cycle | None:
    """The oscillation that a state ends in, or None if it comes to rest or diverges. `period` is a guess."""
    previous = np.full((2, flow.size), np.inf)
    for doubling in range(DOUBLINGS):
        try:
            for periods in (PERIODS * 2**doubling, PERIODS):
                path, past = flow.orbit(np.append(state, value), periods * period, past)
                state = path[-1]
        except SimulationError:
            return None
        extremes = np.array([-_greatest(-path), _greatest(path)])
        widths = extremes[1] - extremes[0]
        if widths.max() < 1e-5 * unit:
            return None
        intervals = _intervals(path[:, widths.argmax()]) * PERIODS * period
        period = intervals.mean() if len(intervals) else 2 * period
        regular = len(intervals) > 1 and np.ptp(intervals) < 1e-3 * period
        if regular and abs(extremes - previous).max() < SETTLED * widths.max():
            return Cycle(extremes[0], extremes[1], period, state, past)
        previous = extremes
    return Cycle(extremes[0], extremes[1], np.nan, state, past) if len(intervals) else None


def follow_cycles(
    flow: Flow, branches: Sequence[list[Point]], values: np.ndarray, unit: float
) -> list[dict[float, Cycle]]:
    """For each Hopf point that leads to new ones, the cycles at those of the values that it leads to.

    Each starts from its neighbour, outward and then back, so a cycle is followed where rest is stable too.
    """
    places = [(branch, at) for branch in branches for at, point in enumerate(branch) if point.kind == "hopf"]
    # Next to a Hopf point nothing settles in any reasonable time.
    for branch, at in places:
        values = values[abs(values - branch[at].z[-1]) > 0.2 * np.ptp(values) / len(values)]
    families: list[dict[float, Cycle]] = []
    nudge = 1e-2 * unit * np.cos(np.arange(1, flow.size + 1) ** 2)
    for branch, at in places:
        hopf, sides = branch[at], [branch[max(at - 2, 0)], branch[min(at + 2, len(branch) - 1)]]
        unstable = max(sides, key=lambda point: point.linear.unstable_directions)
        sign = 1 if unstable.z[-1] > hopf.z[-1] else -1
        beyond = ((values - hopf.z[-1]) * sign > 0)[::sign]
        ahead, behind = values[::sign][beyond], values[::sign][~beyond][::-1]
        family: dict[float, Cycle] = {}
        for series in (ahead, behind) if len(ahead) else ():
            guess = 2 * np.pi / hopf.frequency
            cycle: Cycle | None = family.get(ahead[0], Cycle(nudge, nudge, guess, hopf.z[:-1] + nudge, None))
            for value in series:
                assert cycle is not None
                guess = cycle.period if cycle.period > 0 else guess
                cycle = settle(flow, value, cycle.state, cycle.past, guess, unit)
                if cycle is None or any(_same(cycle, other.get(value)) for other in families):
                    break
                family[value] = cycle
            if not family:
                break
        families += [dict(sorted(family.items()))] if family else []
    return families


def _same(cycle: Cycle, other: Cycle | None) -> bool:
    return other is not None and abs(np.subtract(cycle[:2], other[:2])).max() < 0.05 * (cycle.high - cycle.low).max()
