"""The report: one Markdown page with its figures, and the tally of figures within tolerance."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from neurodyn.plot.style import save_figure
from neurodyn.storage import atomic_write

from .published import Figures

Measured = Mapping[tuple[Any, ...], ArrayLike]


def spread(values: ArrayLike, decimals: int = 1, centre: Any = np.mean) -> str:
    """`61.1 (59.1 to 61.9)`, or the one number if all the values read the same."""
    middle, low, high = (f"{summary(values):.{decimals}f}" for summary in (centre, np.min, np.max))
    return middle if low == high else f"{middle} ({low} to {high})"


@dataclass
class Report:
    """`judged` says whether the run is at the study's sizes, so that tolerances apply."""

    folder: Path
    judged: bool
    checks: dict[str, bool] = field(default_factory=dict)
    blocks: list[str] = field(default_factory=list)

    def section(self, title: str, introduction: str) -> None:
        self.blocks.append(f"## {title}")
        self.text(introduction)

    def text(self, paragraph: str) -> None:
        self.blocks.append(" ".join(inspect.cleandoc(paragraph).splitlines()))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [header, ["-"] * len(header), *rows]
        self.blocks.append("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        save_figure(figure, self.folder / f"{name}.png")
        self.blocks.append(f"![{caption}]({name}.png)\n\n*{caption}*")

    def check(self, name: str, met: bool) -> str:
        """Count a criterion in the tally, and give the word for it."""
        if not self.judged:
            return ""
        self.checks[name] = bool(met)
        return "met" if met else "**MISSED**"

    def compare(
        self, quantity: str, keys: Sequence[str], measured: Measured, published: Figures, decimals: int = 1
    ) -> None:
        """A table of our values, over seeds, beside the study's. The mean is what a tolerance judges."""
        rows = []
        for key, values in measured.items():
            theirs = verdict = ""
            if key in published:
                value, tolerance = published[key]
                theirs = f"{value:g}"
                if tolerance is not None and self.judged:
                    met = abs(np.mean(np.asarray(values)) - value) <= tolerance
                    name = " ".join(map(str, (f"{quantity}:", *key))).strip()
                    verdict = f"±{tolerance:g}: {self.check(name, met)}"
            rows.append([*key, spread(values, decimals), theirs, verdict])
        self.table([*keys, quantity, "Study", "Tolerance"], rows)

    @property
    def missed(self) -> list[str]:
        return [name for name, met in self.checks.items() if not met]

    @property
    def verdict(self) -> str:
        if not self.judged:
            return "This run is smaller than the study, so its figures are not comparable and none is judged."
        tally = f"{len(self.checks) - len(self.missed)} of {len(self.checks)} criteria are met."
        return tally + (f" Missed: {'; '.join(self.missed)}." if self.missed else "")

    def save(self, title: str, preface: str) -> Path:
        path = self.folder / "report.md"
        page = "\n\n".join([f"# {title}", f"**{self.verdict}**", preface, *self.blocks])
        with atomic_write(path) as partial:
            partial.write_text(page + "\n", encoding="utf-8")
        return path
