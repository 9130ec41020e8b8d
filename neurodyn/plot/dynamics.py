"""Figures of equilibria: their eigenvalues, phase planes and bifurcation diagrams."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from neurodyn.plot.style import COLOURS, given_or_new

if TYPE_CHECKING:
    from neurodyn.analysis.bifurcation import Continuation
    from neurodyn.analysis.equilibrium import Equilibria
    from neurodyn.analysis.plane import PhasePlane

_FILLS = {"stable": "full", "unstable": "none", "saddle": "left", "marginal": "bottom"}
_POINTS = {"fold": ("fold", "s", 1), "hopf": ("Hopf point", "D", 3), "branch": ("branch point", "^", 4)}


def _legend(ax: Axes) -> None:
    """Each label once, above the panel, where it hides nothing."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if entries:
        style: dict[str, Any] = {"frameon": False, "fontsize": "small", "columnspacing": 1.2, "borderaxespad": 0.2}
        ax.legend(entries.values(), entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, **style)


def eigenvalues(found: Equilibria, *, ax: Axes | None = None) -> Axes:
    """The eigenvalues of the first eight equilibria in the complex plane. The shaded half is unstable."""
    ax = given_or_new(ax)
    for number, (one, colour, marker) in enumerate(zip(found, COLOURS, "osD^v<>p", strict=False)):
        roots = one.eigenvalues
        ax.plot(roots.real, roots.imag, marker, color=colour, fillstyle="none", label=f"{number}: {one.kind}")
    ax.axhline(0, color="0.8", linewidth=0.6, zorder=0)
    low, high = min(ax.get_xlim()[0], 0), max(ax.get_xlim()[1], 0)
    low, high = min(low, -0.2 * high), max(1.1 * high, -0.1 * low)
    ax.axvspan(0, high, color="0.93", zorder=-1)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlim=(low, high), xlabel="real part (growth rate)", ylabel="imaginary part")
    _legend(ax)
    return ax


def phase_plane(plane: PhasePlane, *, ax: Axes | None = None) -> Axes:
    """Arrows along the flow, both nullclines, the trajectories, and the equilibria: filled if stable."""
    ax = given_or_new(ax)
    corners = plane.grid[0, 0], plane.grid[-1, -1]
    grid, rates = (array[8::15, 8::15] for array in (plane.grid, plane.rates))
    with np.errstate(all="ignore"):
        arrows = rates / np.linalg.norm(rates / (corners[1] - corners[0]), axis=-1, keepdims=True)
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 30, "pivot": "mid", "width": 0.003}
    ax.quiver(*np.moveaxis(grid, -1, 0), *np.moveaxis(arrows, -1, 0), color="0.72", **style)
    for (name, lines), colour in zip(plane.nullclines.items(), COLOURS, strict=False):
        for line in lines:
            ax.plot(*line.T, color=colour, label=f"{name} nullcline")
    for path in plane.trajectories:
        ax.plot(*path.T, color=COLOURS[2], linewidth=1, label="trajectory")
        ax.plot(*path[0], ".", color=COLOURS[2])
    for one, point in zip(plane.equilibria, plane.points, strict=True):
        fill, backing = _FILLS[one.kind.split()[0]], {"markerfacecoloralt": "white", "zorder": 4}
        face = "white" if fill == "none" else "black"
        fill = "full" if fill == "none" else fill
        ax.plot(*point, "o", color="black", markerfacecolor=face, fillstyle=fill, label=one.kind, **backing)  # type: ignore[arg-type]
    limits = np.transpose(corners)
    ax.set(xlim=limits[0], ylim=limits[1], xlabel=plane.names[0], ylabel=plane.names[1])
    _legend(ax)
    return ax


def bifurcation_diagram(result: Continuation, variable: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A variable against the parameter: solid where stable, dashed where not, and shaded over an oscillation.

    `variable` may name a cell, as in `F.x[2]`. Of a whole layer, the greatest value is drawn.
    """
    flow, ax = result.flow, given_or_new(ax)
    variable = variable or flow.label(0).partition("[")[0]
    cells = flow.find(variable, "variable")
    for curve in result.curves:
        points = np.array([(point.z[-1], point.z[cells].max()) for point in curve])
        # A bifurcation is neither, so a stretch is judged by its other end.
        states = [
            "unstable" if any(p.linear.unstable_directions for p in pair if not p.kind)
            else "stable" if any(p.linear.stable for p in pair) else "marginal"
            for pair in itertools.pairwise(curve)
        ]  # fmt: skip
        for state, stretch in itertools.groupby(range(len(states)), states.__getitem__):
            steps = list(stretch)
            line = {"stable": "-", "unstable": "--", "marginal": "-."}[state]
            width = 1 if state == "unstable" else 1.8
            ax.plot(*points[steps[0] : steps[-1] + 2].T, line, color=COLOURS[0], linewidth=width, label=state)
    for family in result.families:
        low, high = np.array([(cycle.low[cells].max(), cycle.high[cells].max()) for cycle in family.values()]).T
        ax.fill_between(list(family), low, high, color=COLOURS[2], alpha=0.15, linewidth=0)
        for value, cycle, *ends in zip(family, family.values(), low, high, strict=True):
            marker, label = (".", "oscillation") if cycle.period > 0 else ("x", "unsettled oscillation")
            ax.plot([value] * 2, ends, marker, color=COLOURS[2], markersize=4, label=label)
    for point in result.special:
        label, marker, colour = _POINTS[point.kind]
        ax.plot(point.z[-1], point.z[cells].max(), marker, color=COLOURS[colour], label=label, zorder=4)
    ax.set(xlim=result.span, xlabel=result.parameter, ylabel="greatest " * (len(cells) > 1) + variable)
    _legend(ax)
    return ax
