"""Questions to ask of a model or a run."""

from neurodyn.analysis.selectivity import Tuning, tuning

__all__ = ["Tuning", "tuning"]
