"""Short ways to build the small models that tests need."""

import numpy as np

import neurodyn as nd


def one_layer(equations, *, duration=1, parameters=None, protocol=None, solver=None, projections=None, **layer):
    """A model with one layer, F."""
    protocol = protocol or {}
    return nd.Model(
        parameters=parameters,
        layers={"F": nd.Layer(equations=equations, **layer)},
        projections=projections,
        protocol=protocol if "phases" in protocol else {"duration": duration, **protocol},
        solver=solver,
    )


def largest_error(actual, expected):
    """NaN if anything is NaN, so that a comparison with a limit fails."""
    return np.max(np.abs(np.asarray(actual) - np.asarray(expected)))
