"""Equilibria, with their eigenvalues and stability."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from neurodyn.analysis.arguments import Subject
from neurodyn.analysis.flow import Flow
from neurodyn.analysis.reports import Report, columns, describe_state
from neurodyn.analysis.roots import find_roots

MOST_PRINTED = 30


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """`state` may be given to `simulate` as `start`. The eigenvalues are in order of falling real part."""

    state: dict[str, np.ndarray]
    eigenvalues: np.ndarray
    stable: bool
    kind: str


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria(Report):
    """A list of `Equilibrium`. `points` has the free state of each in a row."""

    found: Sequence[Equilibrium]
    points: np.ndarray
    flow: Flow = field(repr=False)
    figure = "eigenvalues"

    @classmethod
    def at(cls, flow: Flow, points: np.ndarray) -> Equilibria:
        found = []
        for point in points:
            linear = flow.linearised(point)
            found.append(Equilibrium(flow.unflattened(point), linear.eigenvalues, linear.stable, linear.kind))
        return cls(found, points, flow)

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, place: int) -> Equilibrium:
        return self.found[place]

    def __iter__(self) -> Iterator[Equilibrium]:
        return iter(self.found)

    @property
    def states(self) -> xr.Dataset:
        """Every variable by equilibrium, with `kind` and `stable` as coordinates."""
        return self.flow.labelled(self.points, ("equilibrium",)).assign_coords(
            kind=("equilibrium", [one.kind for one in self]),
            stable=("equilibrium", np.array([one.stable for one in self], bool)),
        )

    def table(self) -> dict[str, Any]:
        leading = np.array([one.eigenvalues[0] for one in self], complex)
        return {"kind": [one.kind for one in self], "growth rate": leading.real, "angular frequency": leading.imag} | {
            self.flow.label(place): values for place, values in enumerate(self.points.T)
        }

    def __str__(self) -> str:
        if not self.found:
            return "No equilibrium found; try other bounds or a wider search"
        rows = [["", "kind", "leading eigenvalue", "state"]]
        for place, one in enumerate(self.found[:MOST_PRINTED]):
            root = one.eigenvalues[0]
            leading = f"{root.real:.6g}" + f" ± {root.imag:.6g}i" * one.kind.endswith("focus")
            rows.append([str(place), one.kind, leading, describe_state(one.state)])
        count = f"{len(self)} equilibri{'um' if len(self) == 1 else 'a'} found"
        more = f"\n  and {len(self) - MOST_PRINTED} more" * (len(self) > MOST_PRINTED)
        return f"{count}, {sum(one.stable for one in self)} stable\n{columns(rows)}{more}"


def equilibria(
    model: Subject, *, bounds: Mapping[str, Any] | None = None, search: int | None = None, **options: Any
) -> Equilibria:
    """Find the states at which nothing changes, and judge each by the eigenvalues of its exact Jacobian.

    Args:
        model: A model, or a run, whose final state and weights are then the starting point.
        bounds: Where to look, as `{"E.x": (0, 1)}`. By default the search tries sizes from 0.01 to 100.
        search: The number of random starts, beside the model's own. The default is up to 511.
        **options: `phase`, `pattern`, `inputs`, `hold`, `parameters` and the like; see `Flow`.

    >>> [one.kind for one in equilibria("wilson_cowan")]
    ['unstable focus']
    """
    flow = Flow(model, **options)
    return Equilibria.at(flow, find_roots(flow, flow.box(bounds), search))
