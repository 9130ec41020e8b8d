"""Where a layer's cells lie."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neurodyn.equations.tree import ExpressionError


@dataclass(frozen=True)
class Geometry:
    """A single cell, or cells on a `line`, `ring`, `grid` or `hexagon` that spans `rows` by `cols`.

    A hexagon has axial coordinates about its centre: a cell lies at x = col + row/2, y = row * sqrt(3)/2.
    Its cells are numbered by col, then by row.
    """

    kind: str = "cell"
    rows: int = 1
    cols: int = 1
    periodic: bool = False

    @property
    def radius(self) -> int:
        return self.rows // 2

    @cached_property
    def shape(self) -> tuple[int, ...]:
        if self.kind == "hexagon":
            return (3 * self.radius * (self.radius + 1) + 1,)
        return {"cell": (), "grid": (self.rows, self.cols)}.get(self.kind, (self.cols,))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def coordinates(self) -> dict[str, np.ndarray]:
        """`index`, `row` and `col` of every cell, in the layer's shape."""
        index = np.arange(self.size)
        if self.kind == "hexagon":
            col, row = np.indices((self.cols, self.rows)).reshape(2, -1) - self.radius
            inside = abs(col + row) <= self.radius
            row, col = row[inside], col[inside]
        else:
            row, col = np.divmod(index, self.cols)
        return {key: value.reshape(self.shape) for key, value in (("index", index), ("row", row), ("col", col))}

    @property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """x and y of every cell about the layer's centre, with y upward."""
        row, col = self.coordinates["row"].ravel(), self.coordinates["col"].ravel()
        if self.kind == "hexagon":
            return col + row / 2, row * math.sqrt(3) / 2
        return col - (self.cols - 1) / 2, (self.rows - 1) / 2 - row

    def dimensions(self, layer: str) -> tuple[str, ...]:
        return (f"{layer}_row", f"{layer}_col") if self.kind == "grid" else (layer,) * len(self.shape)

    @property
    def centre(self) -> tuple[int, int]:
        """Where offset zero lies in a table of all offsets."""
        return (self.rows // 2, self.cols // 2) if self.periodic else (self.rows - 1, self.cols - 1)

    @property
    def table_shape(self) -> tuple[int, int]:
        return (self.rows, self.cols) if self.periodic else (2 * self.rows - 1, 2 * self.cols - 1)

    def measure(self, drow: Any, dcol: Any) -> dict[str, Any]:
        """`drow`, `dcol` and `distance` for differences of coordinates, wrapped if the layer is periodic."""
        if self.periodic:
            drow = (drow + self.rows // 2) % self.rows - self.rows // 2
            dcol = (dcol + self.cols // 2) % self.cols - self.cols // 2
        if self.kind == "hexagon":
            distance = (abs(drow) + abs(dcol) + abs(drow + dcol)) / 2
        else:
            distance = (drow**2 + dcol**2) ** 0.5
        return {"drow": drow, "dcol": dcol, "distance": distance}

    def table_offsets(self) -> dict[str, np.ndarray]:
        """The measures of every entry in a table of all offsets."""
        drow, dcol = np.indices(self.table_shape, sparse=True)
        return self.measure(drow - self.centre[0], dcol - self.centre[1])

    def pair_offsets(self, xp: Any = np, sources: Any = None) -> dict[str, Any]:
        """The measures from every source (or each target's own `sources`) to every target."""
        row, col = (xp.asarray(self.coordinates[key].ravel()) for key in ("row", "col"))
        chosen = slice(None) if sources is None else sources
        return self.measure(row[:, None] - row[chosen], col[:, None] - col[chosen])

    def table_places(self, xp: Any = np) -> tuple[Any, Any]:
        """The index that turns a table of offsets into a target-by-source matrix."""
        offsets = self.pair_offsets(xp)
        return offsets["drow"] + self.centre[0], offsets["dcol"] + self.centre[1]

    def centred_table(self, xp: Any, weights: Any) -> Any:
        """The table of all offsets for a small array whose middle entry is offset zero."""
        if self.kind in ("line", "ring") and weights.shape[1:] == (1,):
            weights = weights.T  # A list saved as a column.
        weights = xp.atleast_2d(weights)
        if weights.ndim > 2 or not all(length % 2 for length in weights.shape):
            raise ExpressionError("a kernel given as an array needs a middle entry; give it odd sides")
        # One axis at a time: lay the entries along whole laps of the table, then wrap the laps or keep one.
        for side, centre in zip(self.table_shape, self.centre, strict=True):
            first = centre - len(weights) // 2
            before, after = first % side, -(first + len(weights)) % side
            laps = xp.pad(weights, ((before, after), (0, 0))).reshape(-1, side, weights.shape[1])
            weights = (laps.sum(axis=0) if self.periodic else laps[(before - first) // side]).T
        return weights

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices of adjacent cells, as two arrays of pairs."""
        row, col = (self.coordinates[key].ravel() - self.coordinates[key].min() for key in ("row", "col"))
        cell_at = np.full((self.rows + 1, self.cols + 1), -1)
        cell_at[row, col] = np.arange(self.size)
        steps = [(0, 1), (1, 0)] + [(1, -1)] * (self.kind == "hexagon")
        wrap = (self.rows, self.cols) if self.periodic else cell_at.shape
        others = np.concatenate([cell_at[(row + down) % wrap[0], (col + right) % wrap[1]] for down, right in steps])
        cells = np.tile(np.arange(self.size), len(steps))
        adjacent = (others >= 0) & (others != cells)
        return cells[adjacent], others[adjacent]

    def bars(self, count: int, length: int) -> np.ndarray:
        """Bars of `length` cells through the centre, at `bar_angles(count)`. Central cells win ties."""
        x, y = self.positions
        patterns = np.zeros((count, self.size))
        for pattern, angle in zip(patterns, np.radians(bar_angles(count)), strict=True):
            off_line = abs(x * np.sin(angle) - y * np.cos(angle))
            pattern[np.lexsort((np.hypot(x, y).round(9), off_line.round(9)))[:length]] = 1
        return patterns.reshape(count, *self.shape)

    def __str__(self) -> str:
        if self.kind == "grid":
            return f"{'periodic ' * self.periodic}grid of {self.rows} x {self.cols} cells"
        return "single cell" if self.kind == "cell" else f"{self.kind} of {self.size} cells"


def bar_angles(count: int) -> np.ndarray:
    """Evenly spaced orientations in degrees, a quarter step off the lattice's axes, where cells would tie."""
    return (np.arange(count) + 0.25) * 180 / count
