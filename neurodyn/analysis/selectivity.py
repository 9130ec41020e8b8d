"""Orientation tuning: what each cell prefers, how selective it is, and how smooth the map is."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from neurodyn.api import simulate
from neurodyn.errors import InputError
from neurodyn.model.geometry import Geometry, bar_angles
from neurodyn.model.resolve import find_variable
from neurodyn.results.run import Run

KINDS = ("silent", "unimodal", "multimodal")
# A report and its figures ask about the same run, which is then probed only once.
_PROBES: WeakKeyDictionary[Run, dict[bool, Run]] = WeakKeyDictionary()


def _angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return abs((a - b + 90) % 180 - 90)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Tuning:
    """`responses` is stimuli by cells, for evenly spaced orientations such as `bars` makes."""

    responses: np.ndarray
    geometry: Geometry

    @property
    def angles(self) -> np.ndarray:
        return bar_angles(len(self.responses))

    @property
    def kinds(self) -> np.ndarray:
        """For each cell: silent, unimodal if it responds to one unbroken run of orientations, or multimodal."""
        responds = self.responses > 0
        runs = (responds & ~np.roll(responds, 1, axis=0)).sum(axis=0)
        return np.array(KINDS)[np.minimum(np.maximum(runs, responds.any(axis=0)), 2)]  # type: ignore[no-any-return]

    @property
    def counts(self) -> dict[str, int]:
        return {kind: int((self.kinds == kind).sum()) for kind in KINDS}

    @property
    def preferred(self) -> np.ndarray:
        """Each cell's circular mean orientation in degrees; NaN if it is silent."""
        resultant = np.exp(2j * np.radians(self.angles)) @ self.responses
        return np.where(self.kinds == "silent", np.nan, np.degrees(np.angle(resultant)) / 2 % 180)

    @property
    def wins(self) -> np.ndarray:
        """For each stimulus, the number of cells that respond to it most."""
        best = self.responses.argmax(axis=0)[self.kinds != "silent"]
        return np.bincount(best, minlength=len(self.responses))

    @property
    def roughness(self) -> float:
        """The mean difference in preference between neighbours, over what shuffling the cells would give."""
        preferred = self.preferred
        first, second = self.geometry.neighbours()
        adjacent = _angle_between(preferred[first], preferred[second])
        tuned = np.sort(preferred[~np.isnan(preferred)])
        if np.isnan(adjacent).all() or not np.ptp(tuned):
            return np.nan
        tuned = tuned[:: len(tuned) // 2000 + 1]
        shuffled = _angle_between(tuned[:, None], tuned).sum() / (len(tuned) * (len(tuned) - 1))
        return float(np.nanmean(adjacent) / shuffled)


def _probe(run: Run, trained: bool) -> Run:
    probes = _PROBES.setdefault(run, {})
    if trained not in probes:
        model = run.model
        kept = [key for key in model.system.observable if key in model.system.owner]
        probes[trained] = simulate(
            model,
            seed=run.seed,
            start=run if trained else run.job.start,
            patterns=model.protocol.patterns,
            protocol={"record": {"variables": kept, "samples": 0}},
            learn=False,
        )
    return probes[trained]


def tuning(run: Run, response: str, *, trained: bool = True) -> Tuning:
    """Present each of the model's patterns once, without learning, to the network as the run left or found it.

    `response` is a variable that is positive when a cell responds, or a projection.
    """
    run.require_single("tuning")
    system = run.job.model.system
    key = find_variable(system, response, ("response",), [key for key in system.observable if key in system.owner])
    if not system.patterned or not run.job.setup.shapes[key]:
        raise InputError("tuning needs a protocol with 'patterns', such as bars(9, 7), and a response for each cell")
    responses = _probe(run, trained).trials[key].values
    return Tuning(responses.reshape(len(responses), -1).astype(float), run.job.setup.values.geometry[system.owner[key]])


def tuning_report(run: Run, response: str, afferent: str | None = None) -> str:
    headings = [*KINDS, "roughness", *(["afferent roughness"] if afferent else [])]
    lines = [f"Tuning of {response}", " " * 8 + "".join(f"  {heading}" for heading in headings)]
    for label, trained in (("before", False), ("after", True)):
        cells = tuning(run, response, trained=trained)
        figures = [*map(str, cells.counts.values()), f"{cells.roughness:.2f}"]
        figures += [f"{tuning(run, afferent, trained=trained).roughness:.2f}"] if afferent else []
        lines.append(f"  {label:<6}" + "".join(f"  {f:>{len(h)}}" for f, h in zip(figures, headings, strict=True)))
    return "\n".join(lines)
