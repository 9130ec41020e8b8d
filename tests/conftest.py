import jax.monitoring
import matplotlib
import pytest

from tests.command_line import cli  # noqa: F401

matplotlib.use("agg")
_compiled = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, duration, **_: (
        _compiled.append(event) if event.endswith("backend_compile_duration") else None
    )
)


@pytest.fixture
def compilations():
    """A function that counts the programs XLA has compiled so far."""
    return _compiled.__len__
