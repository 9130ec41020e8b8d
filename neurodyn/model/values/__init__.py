"""Work out a model's values: sizes, parameters, initial values, weights, kernels, patterns and durations."""

from neurodyn.model.system import is_coordinate
from neurodyn.model.values.domains import DOMAINS, MAX_TRIALS, STRUCTURAL
from neurodyn.model.values.draws import generator, stream_of
from neurodyn.model.values.store import Values

__all__ = ["DOMAINS", "MAX_TRIALS", "STRUCTURAL", "Values", "generator", "is_coordinate", "stream_of"]
