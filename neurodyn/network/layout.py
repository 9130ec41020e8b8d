"""How a layer's cells are stored while it is integrated."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np

from neurodyn.model.geometry import Geometry


@dataclass(frozen=True)
class Layout:
    """Cells as they are numbered or, with `stride`, a hexagon spread out so that each neighbour is a fixed step away.

    The gaps in a spread hexagon hold a copy of the first cell, so that their arithmetic stays finite. They never
    change, and nothing reads them.
    """

    geometry: Geometry
    stride: int = 0

    @cached_property
    def places(self) -> np.ndarray:
        places = self.geometry.coordinates["col"] * self.stride + self.geometry.coordinates["row"]
        return (places - places.min()).astype(np.int32)  # type: ignore[no-any-return]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        # A whole number of vector registers leaves no remainder to do one cell at a time.
        return (-(-int(self.places.max() + 1) // 16) * 16,) if self.stride else self.geometry.shape

    @cached_property
    def cells(self) -> np.ndarray:
        cells = np.full(self.shape, -1, np.int32)
        cells[self.places] = np.arange(self.geometry.size)
        return cells

    def store(self, array: Any) -> Any:
        """Cells with lanes, in stored form. A scalar stays one."""
        cells = array.shape[:-1]
        if self.stride and (cells == self.geometry.shape or math.prod(cells) == self.geometry.size > 1):
            return array.reshape(-1, array.shape[-1])[np.maximum(self.cells, 0)]
        return array

    def unstore(self, array: Any) -> Any:
        return array[self.places] if self.stride and array.shape[:-1] == self.shape else array

    def masked(self, array: Any) -> Any:
        return jnp.where(self.cells[:, None] >= 0, array, 0) if self.stride else array

    def filled(self, array: Any) -> Any:
        """A value for every stored cell."""
        for shape in ((), self.shape):  # Axes of length 1 make no difference.
            if math.prod(array.shape[:-1]) == math.prod(shape):
                array = array.reshape(*shape, array.shape[-1])
        return jnp.broadcast_to(array, (*self.shape, array.shape[-1]))
