"""Phase planes: the flow of two variables, their nullclines, equilibria and trajectories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator

from neurodyn.analysis.arguments import Subject
from neurodyn.analysis.equilibrium import Equilibria
from neurodyn.analysis.flow import Flow
from neurodyn.analysis.reports import Report
from neurodyn.analysis.roots import find_roots, within
from neurodyn.errors import InputError, SimulationError

RESOLUTION = 257


@dataclass(frozen=True, eq=False, repr=False)
class PhasePlane(Report):
    """`grid` and `rates` are rows by columns by (x, y). Each curve is an array of (x, y)."""

    names: tuple[str, str]
    grid: np.ndarray
    rates: np.ndarray
    nullclines: dict[str, list[np.ndarray]]
    trajectories: list[np.ndarray]
    equilibria: Equilibria
    points: np.ndarray
    held: bool
    figure = "phase_plane"

    def table(self) -> dict[str, Any]:
        curves = [(f"{key} nullcline", line) for key, lines in self.nullclines.items() for line in lines]
        curves += [("trajectory", line) for line in self.trajectories]
        curves += [(one.kind, point[None]) for one, point in zip(self.equilibria, self.points, strict=True)]
        lengths, points = ([len(line) for _, line in curves], np.vstack([np.zeros((0, 2)), *(c[1] for c in curves)]))
        return {
            "curve": np.repeat(np.arange(len(curves)), lengths),
            "kind": np.repeat([kind for kind, _ in curves], lengths),
        } | dict(zip(self.names, points.T, strict=True))

    def __str__(self) -> str:
        held = ", with the rest of the state held" * self.held
        return f"Phase plane of {' and '.join(self.names)}{held}\n{self.equilibria}"


def _plane_flow(model: Subject, x: str | None, y: str | None, options: dict[str, Any]) -> tuple[Flow, list[int]]:
    """A flow with two free variables, and which of them is x and which y."""
    flow = Flow(model, **options)
    if flow.size < 2 or (flow.size > 2 and not (x and y)):
        names = ", ".join(map(flow.label, range(min(flow.size, 6)))) + ", ..." * (flow.size > 6)
        raise InputError(f"a phase plane needs two variables, x and y; this model has {names}")
    chosen = {axis: flow.find(text, axis) for axis, text in (("x", x), ("y", y)) if text}
    for axis, cells in chosen.items():
        if len(cells) > 1:
            raise InputError(f"{axis}: name one cell, such as {flow.label(cells[0])}")
    first = int(chosen["x"][0] if x else 1 - chosen["y"][0] if y else 0)
    second = int(chosen["y"][0] if y else 1 - first)
    if first == second:
        raise InputError(f"x and y are both {flow.label(first)}; name two different variables")
    if flow.size > 2:
        hold = options.get("hold") or {}
        hold = hold if isinstance(hold, Mapping) else dict.fromkeys([hold] if isinstance(hold, str) else hold)
        others = dict.fromkeys(flow.label(place) for place in range(flow.size) if place not in (first, second))
        options = options | {"hold": {**others, **hold}}
        flow = Flow(model, **options)
    return flow, [0, 1] if first < second else [1, 0]


def _around(points: np.ndarray) -> np.ndarray:
    low, high = points.min(axis=0), points.max(axis=0)
    spans = high - low
    margin = np.where(spans > 1e-3 * abs(points).max(axis=0), 0.2 * spans, np.where(high, abs(high), 1))
    return np.array([low - margin, high + margin])


def phase_plane(
    model: Subject,
    x: str | None = None,
    y: str | None = None,
    *,
    bounds: Mapping[str, Any] | None = None,
    starts: Sequence[Sequence[float]] | None = None,
    duration: float | None = None,
    **options: Any,
) -> PhasePlane:
    """The flow of two variables, with the rest of the state held where it starts or where `hold` puts it.

    Args:
        model: A model, or a run, whose final state and weights are then the starting point.
        x, y: A variable or a cell, as in `F.x[2]`. A model with only two needs neither.
        bounds: The window, as `{"E.x": (0, 1)}`. By default it holds the equilibria and trajectories.
        starts: The (x, y) from which to follow trajectories. The default is the model's own start.
        duration: How long to follow them. The default is the phase's duration.
        **options: `phase`, `pattern`, `inputs`, `hold`, `parameters` and the like; see `Flow`.
    """
    flow, order = _plane_flow(model, x, y, options)
    try:
        origins = flow.start[None] if starts is None else np.asarray_chkfinite(starts, float).reshape(-1, 2)[:, order]
    except (TypeError, ValueError):
        raise InputError("starts: expected pairs of numbers, as in [(0.1, 0.2)]") from None
    paths = []
    for origin in origins:
        # What diverges is followed for as long as it can be.
        length = flow.duration if duration is None else duration
        for _ in range(2):
            try:
                paths.append(flow.orbit(origin, length)[0])
                break
            except SimulationError as error:
                length = 0.5 * error.time or flow.duration
    box = flow.box(bounds)
    roots = find_roots(flow, box, None)
    landmarks = np.vstack([roots, origins if len(origins) else flow.start])
    tame = [path for path in paths if abs(path).max() < 100 * max(abs(landmarks).max(), 1)]
    box = np.where(np.isfinite(box), box, _around(np.vstack([landmarks, *tame])))
    inside = np.vstack([roots, find_roots(flow, box, None)])
    new = [not (abs(inside[:at] - root) < 1e-5 * (box[1] - box[0])).all(axis=1).any() for at, root in enumerate(inside)]
    found = Equilibria.at(flow, inside[np.array(new, bool) & within(inside, box)])

    grid = np.stack(np.meshgrid(*np.linspace(box[0, order], box[1, order], RESOLUTION).T), axis=-1)
    rates = flow.rates(grid[..., order].reshape(-1, 2)).reshape(grid.shape)[..., order]
    names = (flow.label(order[0]), flow.label(order[1]))
    nullclines: dict[str, Any] = {
        key: contour_generator(grid[..., 0], grid[..., 1], np.ma.masked_invalid(rates[..., axis])).lines(0)
        for axis, key in enumerate(names)
    }
    paths = [path[:, order] for path in paths]
    return PhasePlane(names, grid, rates, nullclines, paths, found, found.points[:, order], len(flow.whole) > 2)
