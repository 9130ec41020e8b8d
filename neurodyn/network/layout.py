"""How a layer's cells are stored while it is integrated."""

from __future__ import annotations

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
        return (
            array[np.maximum(self.cells, 0)]
            if self.stride and array.shape[:-1] == self.geometry.shape
            else array
        )

    def unstore(self, array: Any) -> Any:
        return array[self.places] if self.stride and array.shape[:-1] == self.shape else array

    def masked(self, array: Any) -> Any:
        return jnp.where(self.cells[:, None] >= 0, array, 0) if self.stride else array

    def filled(self, array: Any) -> Any:
        """A value for every stored cell."""
        array = array.reshape(array.shape[-1:]) if array.size == array.shape[-1] else array
        return jnp.broadcast_to(array, (*self.shape, array.shape[-1]))
