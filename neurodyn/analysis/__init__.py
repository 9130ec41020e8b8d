"""Questions to ask of a model or a run."""

from __future__ import annotations

import importlib
from typing import Any

# Imported on first use, so that a run pays only for the analyses that its model asks for.
_HOMES = {
    "bifurcation": ["Bifurcation", "Continuation", "continuation"],
    "coding": ["winners"],
    "equilibrium": ["Equilibria", "Equilibrium", "equilibria"],
    "fitting": ["Fit", "fit"],
    "flow": ["Flow"],
    "gradients": ["Differentiable", "differentiable"],
    "plane": ["PhasePlane", "phase_plane"],
    "refinement": ["Accuracy", "accuracy"],
    "searches": ["Search", "search"],
    "selectivity": ["Tuning", "tuning"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"neurodyn.analysis.{module}"), name)
    raise AttributeError(f"module 'neurodyn.analysis' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
