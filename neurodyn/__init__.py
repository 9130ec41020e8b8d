"""Write a rate network as its equations; integrate it, let it learn, sweep it and plot it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from neurodyn.errors import (
    FailedRunsWarning,
    FitWarning,
    InputError,
    ModelError,
    NeurodynError,
    SimulationError,
    SlowRunWarning,
)

if TYPE_CHECKING:
    from neurodyn.analysis.fitting import fit
    from neurodyn.analysis.gradients import differentiable
    from neurodyn.api import simulate, sweep
    from neurodyn.model.catalogue import load, loads
    from neurodyn.model.model import Model
    from neurodyn.model.parts import Constraint, Layer, Phase, Projection, Protocol, Record, Series, Solver
    from neurodyn.model.typeset import to_latex
    from neurodyn.plot.sliders import explore
    from neurodyn.results.files import open_run
    from neurodyn.results.run import Run

# Imported on first use, so that checking a model does not wait for JAX.
_HOMES = {
    "analysis.fitting": ["fit"],
    "analysis.gradients": ["differentiable"],
    "api": ["simulate", "sweep"],
    "model.catalogue": ["load", "loads"],
    "model.model": ["Model"],
    "model.parts": ["Constraint", "Layer", "Phase", "Projection", "Protocol", "Record", "Series", "Solver"],
    "model.typeset": ["to_latex"],
    "plot.sliders": ["explore"],
    "results.files": ["open_run"],
    "results.run": ["Run"],
}
_SUBPACKAGES = ("analysis", "cluster", "plot")
_ERRORS = [
    "FailedRunsWarning",
    "FitWarning",
    "InputError",
    "ModelError",
    "NeurodynError",
    "SimulationError",
    "SlowRunWarning",
]
__all__ = sorted([*_ERRORS, *(name for names in _HOMES.values() for name in names)])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"neurodyn.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("neurodyn")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"neurodyn.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'neurodyn' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
