"""The figures that a model file may ask for, each of which needs its analysis done first."""

from __future__ import annotations

from typing import Any

from neurodyn import analysis
from neurodyn.results.run import Run


def phase_plane(run: Run, **options: Any) -> Any:
    """With the weights that the run has learnt, and the trajectory from where its layers began."""
    system, begin = run.job.model.system, run.job.start.state
    arrays = run.job.setup.values.arrays
    layers = {key: begin.get(key, arrays[f"initial:{key}"]) for key in system.state if key in system.owner}
    return analysis.phase_plane(run, start=layers, **options).plot()


def bifurcation_diagram(run: Run, variable: str | None = None, **options: Any) -> Any:
    return analysis.continuation(run, **options).plot(variable)
