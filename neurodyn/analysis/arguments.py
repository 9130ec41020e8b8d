"""The arguments that the analyses share: a model or a run, and the names of cells."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurodyn.api import ModelLike, make_job
from neurodyn.engine.job import Job
from neurodyn.errors import InputError
from neurodyn.model.resolve import find_variable
from neurodyn.model.setup import Setup
from neurodyn.results.run import Run

Subject = ModelLike | Run


def job_of(subject: Subject, **options: Any) -> Job:
    """A run stands for its model, started from the state and weights that the run ended with."""
    if not isinstance(subject, Run):
        return make_job(subject, **options)
    subject.require_single("this analysis")
    start = options.pop("start", None)
    begin = subject.as_start()
    if isinstance(start, dict):
        start = begin._replace(state={**begin.state, **start})
    return make_job(subject.model, **{"seed": subject.seed, **options}, start=start or begin)


def find_cells(setup: Setup, text: str, among: Sequence[str], purpose: str) -> tuple[str, np.ndarray]:
    """The variable that `F.x` or `F.x[2]` names, and the numbers of the cells meant, counted row by row."""
    match = re.fullmatch(r"(.*?)\[\s*(\d{1,9})\s*\]", str(text).strip())
    key = find_variable(setup.system, match[1] if match else str(text).strip(), (purpose,), list(among))
    size = math.prod(setup.shapes[key])
    if match and int(match[2]) >= size:
        raise InputError(f"{purpose}: there is no {text}; the cells of {key} are numbered 0 to {size - 1}")
    return key, np.array([int(match[2])]) if match else np.arange(size)


def interval(pair: Any, purpose: str) -> tuple[float, float]:
    try:
        low, high = sorted(float(end) for end in pair)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"{purpose}: expected two different finite numbers, found {pair!r:.60}")
    return low, high
