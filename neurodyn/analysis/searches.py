"""What a network that searches its categories did with each input."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from neurodyn.analysis.coding import NOT_CODED, trial_ends
from neurodyn.errors import InputError, suggest

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_ROWS = 40


@dataclass(frozen=True)
class Search:
    """Each field has one entry per trial.

    `categories` holds the winning node, or -1, and `resets` the nodes that were rejected, earliest first.
    `status` is "coded", "no input", "memory full" (every node was rejected) or "undecided" (the search was
    cut short).
    """

    categories: np.ndarray
    resets: list[list[int]]
    status: list[str]

    @property
    def order(self) -> list[list[int]]:
        """The nodes that were tried, in order."""
        return [
            rejected + [int(winner)] * bool(winner != NOT_CODED)
            for rejected, winner in zip(self.resets, self.categories, strict=True)
        ]

    def __str__(self) -> str:
        coded = self.categories[self.categories != NOT_CODED]
        lines = [
            f"Search: {len(coded)} of {len(self.status)} inputs coded in {len(set(coded))} categories, "
            f"with {sum(map(len, self.resets))} resets",
            f"  {'trial':>5}  {'category':>11}  rejected",
        ]
        for trial, status in enumerate(self.status[:MOST_ROWS]):
            outcome = self.categories[trial] if status == "coded" else status
            lines.append(f"  {trial:>5}  {outcome:>11}  {', '.join(map(str, self.resets[trial]))}".rstrip())
        if len(self.status) > MOST_ROWS:
            lines.append(f"  and {len(self.status) - MOST_ROWS} more")
        return "\n".join(lines)


def search(
    run: Run,
    *,
    phase: str = "show",
    input: str = "F0.I",
    activity: str = "F2.y",
    since_reset: str = "since.reset",
    resonance: str = "orienting.resonance",
) -> Search:
    """Read the category, the resets and their order from the end of a phase in every trial.

    Args:
        phase: The phase in which the input is on.
        input: The input, which tells "no input" from a failed search.
        activity: The category nodes' activity.
        since_reset: For each node, the time since it was rejected, or 0.
        resonance: A signal that is above one half once the active node is accepted.
    """
    run.require_single("search")
    if phase not in run.phases:
        raise InputError(f"the run has no phase '{phase}'; {suggest(phase, run.phases)}")
    inputs, activities, ages, resonances = (
        trial_ends(run, variable, phase) for variable in (input, activity, since_reset, resonance)
    )
    rejected = ages > 0
    status = np.select(
        [~inputs.any(axis=1), resonances.max(axis=1) > 0.5, rejected.all(axis=1)],
        ["no input", "coded", "memory full"],
        "undecided",
    )
    earliest_first = np.argsort(-ages, axis=1, kind="stable")
    return Search(
        np.where(status == "coded", activities.argmax(axis=1), NOT_CODED),
        [nodes[:count].tolist() for nodes, count in zip(earliest_first, rejected.sum(axis=1), strict=True)],
        status.tolist(),
    )
