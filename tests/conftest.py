import os

import jax.monitoring
import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.command_line import cli  # noqa: F401

# For the worker processes, whose BLAS threads would otherwise spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
matplotlib.use("agg")
_compiled = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, duration, **_: _compiled.append(event) if event.endswith("backend_compile_duration") else None
)


@pytest.fixture
def compilations():
    """A function that counts the programs XLA has compiled so far."""
    return _compiled.__len__


@pytest.fixture(autouse=True)
def _no_figures_left():
    yield
    plt.close("all")
