"""Continuation: branches of equilibria, their folds and Hopf points, and the oscillations beyond."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from neurodyn.analysis.arguments import Subject, interval
from neurodyn.analysis.branches import Point, Tracer
from neurodyn.analysis.flow import Flow
from neurodyn.analysis.oscillation import Cycle, follow_cycles
from neurodyn.analysis.reports import Report, columns, describe_state
from neurodyn.analysis.roots import find_roots
from neurodyn.errors import InputError
from neurodyn.model.kinds import whole

MOST_BRANCHES = 40
# Where to look for equilibria. The inner ones are uneven, to miss bifurcations at round numbers.
SEEDING = (0, 1, 0.493, 0.257, 0.761)
NAMES = {"fold": "fold", "hopf": "Hopf point", "branch": "branch point"}


@dataclass(frozen=True, eq=False)
class Bifurcation:
    """`kind` is "fold", "hopf", or "branch" where branches cross. `period` is a Hopf point's."""

    kind: str
    value: float
    state: dict[str, np.ndarray]
    eigenvalues: np.ndarray
    period: float


@dataclass(frozen=True, eq=False, repr=False)
class Continuation(Report):
    """`curves`, `special` and `families` are the flat forms of `branches`, `points` and `oscillations`."""

    parameter: str
    span: tuple[float, float]
    curves: list[list[Point]]
    special: list[Point]
    families: list[dict[float, Cycle]]
    caveats: list[str]
    flow: Flow
    figure = "bifurcation_diagram"

    @property
    def points(self) -> list[Bifurcation]:
        """Every bifurcation, by rising parameter."""
        return [
            Bifurcation(
                point.kind,
                float(point.z[-1]),
                self.flow.unflattened(point.z[:-1]),
                point.linear.eigenvalues,
                2 * np.pi / point.frequency,
            )
            for point in self.special
        ]

    @property
    def folds(self) -> list[Bifurcation]:
        return [point for point in self.points if point.kind == "fold"]

    @property
    def hopfs(self) -> list[Bifurcation]:
        return [point for point in self.points if point.kind == "hopf"]

    @property
    def branches(self) -> list[xr.Dataset]:
        """Each variable by `point`, with the parameter, `stable` and `growth_rate` as coordinates."""
        return [
            self.flow.labelled(np.array([point.z[:-1] for point in curve]), ("point",)).assign_coords(
                {
                    "stable": ("point", [point.linear.stable for point in curve]),
                    "growth_rate": ("point", [point.linear.eigenvalues[0].real for point in curve]),
                    self.parameter: ("point", [point.z[-1] for point in curve]),
                }
            )
            for curve in self.curves
        ]

    @property
    def oscillations(self) -> list[xr.Dataset]:
        """Each variable by the parameter and `extreme` (low, high), with `period`: NaN if unsettled."""
        return [
            self.flow.labelled(
                np.array([cycle[:2] for cycle in family.values()]), (self.parameter, "extreme")
            ).assign_coords(
                {
                    "extreme": ["low", "high"],
                    "period": (self.parameter, [cycle.period for cycle in family.values()]),
                    self.parameter: list(family),
                }
            )
            for family in self.families
        ]

    def table(self) -> dict[str, Any]:
        rows: list[list[Any]] = [
            [f"branch {number}", NAMES.get(p.kind, p.linear.kind), 2 * np.pi / p.frequency, p.z[-1], *p.z[:-1]]
            for number, curve in enumerate(self.curves)
            for p in curve
        ]
        rows += [
            [f"oscillation {number}", extreme, cycle.period, value, *getattr(cycle, extreme)]
            for number, family in enumerate(self.families)
            for extreme in ("low", "high")
            for value, cycle in family.items()
        ]
        names = [
            "curve name",
            "point kind",
            "cycle period",
            self.parameter,
            *map(self.flow.label, range(self.flow.size)),
        ]
        return {name: [row[place] for row in rows] for place, name in enumerate(names)}

    def __str__(self) -> str:
        key, (low, high) = self.parameter, self.span
        lines = [f"{len(self.curves)} branch(es) of equilibria for {key} from {low:g} to {high:g}"]
        rows = [
            [
                NAMES[point.kind],
                f"{key} = {point.value:.{6 if point.kind == 'branch' else 9}g}",
                describe_state(point.state),
                f"period {point.period:.6g}" * (point.kind == "hopf"),
            ]
            for point in self.points
        ]
        lines.append(columns(rows) if rows else "  no bifurcation")
        for family in self.families:
            periods = [cycle.period for cycle in family.values() if cycle.period > 0]
            lines.append(
                f"  oscillation seen for {key} from {min(family):g} to {max(family):g}"
                + (f", with periods from {min(periods):.4g} to {max(periods):.4g}" if periods else "")
                + f"; at {len(family) - len(periods)} value(s) it did not settle" * (len(periods) < len(family))
            )
        return "\n".join([*lines, *(f"  {caveat}" for caveat in self.caveats)])


def _distinct(tracer: Tracer, curves: Sequence[list[Point]]) -> list[Point]:
    """Each bifurcation once. Where branches cross, the one on which an eigenvalue passes zero knows best."""
    points = [point for curve in curves for point in curve if point.kind]
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: -abs(point.tangent[-1])):
        near = 1e-3 if point.kind == "branch" else 1e-6
        if not any(o.kind == point.kind and (abs(o.z - point.z) < near * tracer.scale(o.z)).all() for o in kept):
            kept.append(point)
    return sorted(kept, key=lambda point: point.z[-1])


def continuation(
    model: Subject,
    parameter: str,
    between: Sequence[float],
    *,
    bounds: Mapping[str, Any] | None = None,
    search: int | None = None,
    oscillations: int = 41,
    **options: Any,
) -> Continuation:
    """Follow equilibria as one parameter changes, round folds, and locate each change of stability.

    Args:
        model: A model, or a run, whose final state and weights are then the starting point.
        parameter: The parameter to vary.
        between: Its two ends.
        bounds: Limits on the state, as `{"E.x": (0, 1)}`, within which to look for branches and follow them.
        search: Random starts for finding branches. With 0, only the branch at the model's own start.
        oscillations: At how many evenly spaced values to measure the oscillation past a Hopf point.
        **options: `phase`, `pattern`, `inputs`, `hold`, `parameters` and the like; see `Flow`.

    >>> round(continuation("delayed_inhibition", "d", (0.1, 2), oscillations=0).hopfs[0].value, 6)
    1.2092
    """
    span, flow = interval(between, "between"), Flow(model, parameter, **options)
    values = np.linspace(*span, whole(0).convert(oscillations, ("oscillations",))).round(12)
    for end in span:
        dataclasses.replace(flow.job, parameters={parameter: end}).setup  # noqa: B018 (raises if out of range)
    box, own = flow.box(bounds), float(np.clip(flow.setup.values.arrays[parameter], *span))
    places = [own] if search == 0 else [*np.interp(SEEDING, (0, 1), span), own]
    seeds = [np.append(root, value) for value in places for root in find_roots(flow, box, search, value)]
    if not seeds:
        raise InputError(
            f"found no equilibrium to follow for {parameter} from {span[0]:g} to {span[1]:g}; "
            "give 'bounds' or a 'start' near one"
        )
    sizes = [size for seed in seeds if (size := abs(seed[:-1]).max()) > 1e-9]
    tracer = Tracer(flow, span, box, float(np.median(sizes)) if sizes else 1.0)
    curves: list[list[Point]] = []
    caveats = []
    for seed in seeds:
        linear = flow.linearised(seed)
        # The turned copies of a bump on a ring are a continuum of branches, for which one may stand.
        neutral = (abs(linear.eigenvalues.real) <= linear.margin).any()
        if any(tracer.lies_on(seed, c) or (neutral and _has_likeness(c, seed, tracer)) for c in curves):
            continue
        if len(curves) == MOST_BRANCHES:
            caveats.append(f"there are more branches than the {MOST_BRANCHES} followed; narrow 'bounds' or 'search'")
            break
        curve, complete = tracer.branch(seed)
        curves += [curve] if len(curve) > 1 else []
        if not complete:
            ends = " and ".join(f"{z[-1]:.6g}" for z in ([curve[0].z, curve[-1].z] if curve else [seed]))
            caveats.append(f"a branch could not be followed past {parameter} = {ends}; the equations may jump there")
    families = follow_cycles(flow, curves, values, tracer.unit) if len(values) > 1 else []
    return Continuation(parameter, span, curves, _distinct(tracer, curves), families, caveats, flow)


def _has_likeness(curve: list[Point], seed: np.ndarray, tracer: Tracer) -> bool:
    """Whether a branch passes through a state with the seed's mean and spread."""

    def outline(z: np.ndarray) -> np.ndarray:
        return np.append(np.resize([z[:-1].mean(), z[:-1].std()], len(z) - 1), z[-1])

    return tracer.lies_on(outline(seed), [point._replace(z=outline(point.z)) for point in curve])
