"""Figures. A function that draws one panel takes `ax=` and returns it; the others return their figure."""

from __future__ import annotations

import importlib
from typing import Any

# Imported on first use, so that drawing clusters does not wait for the simulator, nor the other way round.
_HOMES = {
    "activity": ["traces", "space_time", "over_trials", "overview"],
    "animation": ["animate"],
    "competition": ["stored_patterns", "weight_paths"],
    "checks": ["errors", "fitted_traces"],
    "connections": ["weights", "all_weights", "receptive_fields"],
    "dynamics": ["eigenvalues", "phase_plane", "bifurcation_diagram"],
    "lattices": ["lattice"],
    "orientation": ["orientation_map", "orientation_maps", "tuning_curves"],
    "resonance": ["search", "templates"],
    "sweeps": ["sweep", "sweep_overview"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"neurodyn.plot.{module}"), name)
    raise AttributeError(f"module 'neurodyn.plot' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
