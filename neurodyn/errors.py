"""The exceptions neurodyn raises, and the places in a model that they point to."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A spot in a model: its chain of keys and, if it was read from a file, its line and column."""

    keys: tuple[str, ...] = ()
    file: str | None = None
    line: int = 1
    column: int = 1
    offset: int | None = None  # Characters into the value; None points at the key.

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}:{self.column}" if self.file else ""
        return ": ".join(part for part in (position, ".".join(self.keys)) if part)


class NeurodynError(Exception):
    """Base of every error that neurodyn raises on purpose."""


class InputError(NeurodynError, ValueError):
    """A file, option or argument cannot be used. The command line exits with status 2."""


class ModelError(InputError):
    """A model is invalid. The message gives the place, the cause and a remedy."""

    def __init__(self, cause: str, place: Place | None = None) -> None:
        super().__init__(cause, place)
        self.cause = cause
        self.place = place or Place()

    def __str__(self) -> str:
        return ": ".join(part for part in (str(self.place), self.cause) if part)


class SimulationError(NeurodynError, RuntimeError):
    """An integration failed. The command line exits with status 1."""

    def __init__(self, message: str, variable: str = "", trial: int = 0, time: float = 0.0) -> None:
        super().__init__(message)
        self.variable = variable
        self.trial = trial
        self.time = time


class SlowRunWarning(RuntimeWarning):
    """A run will take far longer than it would with another solver."""


class FailedRunsWarning(RuntimeWarning):
    """Some runs of a sweep failed. Their results are NaN, and `status` says why."""


class FitWarning(RuntimeWarning):
    """A fit stopped before it reached a minimum."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest known one, or else a list of them."""
    names = sorted(set(known))
    close = [other for other in names if other.lower() == name.lower() or sorted(other) == sorted(name)]
    close = close or difflib.get_close_matches(name[:100], names, n=1)
    if close:
        return f"did you mean '{close[0]}'?"
    if not names:
        return "none is defined"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
