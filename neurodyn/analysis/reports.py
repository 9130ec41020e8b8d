"""What the result of every analysis can do: print itself, become a table, and draw its figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd


class Report:
    figure: ClassVar[str]

    def table(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.table())

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw the result. See the function in `neurodyn.plot` that `figure` names."""
        from neurodyn import plot

        return getattr(plot, self.figure)(self, *args, **options)

    def __repr__(self) -> str:
        return str(self)


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def describe_values(array: np.ndarray) -> str:
    array = np.where(abs(array) < 1e-13, 0, array)
    if array.size > 4:
        return f"{array.min():.6g} to {array.max():.6g}"
    listed = ", ".join(f"{value:.6g}" for value in array.flat)
    return listed if array.size == 1 else f"[{listed}]"


def describe_state(state: Mapping[str, np.ndarray]) -> str:
    shown = [f"{key} = {describe_values(array)}" for key, array in list(state.items())[:4]]
    return ", ".join(shown + ["..."] * (len(state) > 4))
