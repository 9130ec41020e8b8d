"""Questions to ask of a model or a run."""

from neurodyn.analysis.coding import winners
from neurodyn.analysis.searches import Search, search
from neurodyn.analysis.selectivity import Tuning, tuning

__all__ = ["Search", "Tuning", "search", "tuning", "winners"]
