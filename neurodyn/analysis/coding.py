"""Which cell wins each pattern, and whether that stays so."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from neurodyn.errors import InputError
from neurodyn.model.resolve import find_variable

if TYPE_CHECKING:
    from neurodyn.results.run import Run

NOT_CODED = -1
MOST_EPOCHS = 12
MOST_PATTERNS = 30


def trial_ends(run: Run, variable: str, phase: str | None = None) -> np.ndarray:
    """A row of a variable's values for each trial, from the end of the trial or of one of its phases."""
    run.require_single("this analysis")
    key, ends = find_variable(run.job.model.system, variable, ()), run.phases[phase] if phase else run.trials
    if key not in ends:
        raise InputError(f"the run has no record of '{key}'; name it under 'record: {{variables: ...}}'")
    return ends[key].values.reshape(ends.sizes["trial"], -1)


def winners(run: Run, activity: str, *, threshold: float = 0.5) -> np.ndarray:
    """The most active cell at the end of each trial, or -1 if none is above `threshold`.

    There is a row for each epoch. Columns follow the order of presentation or, if that is shuffled, the
    patterns' own.
    """
    values, setup = trial_ends(run, activity), run.job.setup
    table = np.where(values.max(axis=1) > threshold, values.argmax(axis=1), NOT_CODED)
    table = table.reshape(-1, setup.epoch_length)
    if setup.protocol.order != "shuffle":
        return table
    return np.take_along_axis(table, run.trials["pattern"].values.reshape(table.shape).argsort(axis=1), 1)


def winners_report(run: Run, activity: str) -> str:
    table = winners(run, activity)
    lines = [f"Winners in {activity}", "  epoch  recoded  winner of each pattern"]
    for epoch in range(len(table))[-MOST_EPOCHS:]:
        recoded = (table[epoch] != table[epoch - 1]).sum() if epoch else ""
        cells = ["-" if cell == NOT_CODED else str(cell) for cell in table[epoch, :MOST_PATTERNS]]
        lines.append(f"  {epoch:>5}  {recoded:>7}  {' '.join(cells)}{' ...' * (table.shape[1] > MOST_PATTERNS)}")
    return "\n".join(lines)
