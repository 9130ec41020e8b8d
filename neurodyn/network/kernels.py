"""Four ways to apply a kernel, and the choice among them.

Each has `prepare`, which turns the table of weights by offset into what `apply` needs, once per run.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.compilation import apart
from neurodyn.model.geometry import Geometry
from neurodyn.network.kernel_structure import KernelStructure
from neurodyn.network.lanes import per_lane
from neurodyn.network.layout import Layout
from neurodyn.network.matrices import Operator, matrix_product

# A stencil is written out tap by tap, so a long one compiles slowly.
MOST_TAPS = 64


def shifted_sum(x: Array, shifts: list[tuple[int, ...]], weights: Array, periodic: bool) -> Array:
    """The sum over taps of weight times x moved by the tap's shift along the leading axes."""
    sides = x.shape[: len(shifts[0])]
    if x.shape[len(sides) :] == weights.shape[1:] == (1,):  # JAX 0.10 pads faster without the lone lane.
        return shifted_sum(x[..., 0], shifts, weights[:, 0], periodic)[..., None]
    before, after = np.maximum(np.max(shifts, axis=0), 0), np.maximum(-np.min(shifts, axis=0), 0)
    widths = [*zip(before.tolist(), after.tolist(), strict=True)] + [(0, 0)] * (x.ndim - len(sides))
    if periodic:
        padded = apart(lambda x: jnp.pad(x, widths, mode="wrap"))(x)
    else:
        padded = lax.optimization_barrier(jnp.pad(x, widths))
    terms = []
    for tap, shift in enumerate(shifts):
        starts = [*(before - shift).tolist(), *[0] * (x.ndim - len(sides))]
        window = lax.slice(padded, starts, np.add(starts, x.shape).tolist())
        terms.append(lax.index_in_dim(weights, tap, keepdims=False) * window)
    while len(terms) > 1:  # Pairwise, so that the additions do not all wait on one another.
        terms = [sum(terms[place + 1 : place + 2], terms[place]) for place in range(0, len(terms), 2)]
    return terms[0]


@dataclass(frozen=True)
class Stencil(Operator):
    """A short sum of shifted copies of the layer."""

    geometry: Geometry
    offsets: tuple[tuple[int, int], ...]

    @property
    def reach(self) -> int:
        return int(np.abs(self.offsets).max())

    def prepare(self, table: Array) -> Array:
        rows, cols = (np.array(self.offsets) + self.geometry.centre).T
        return table[rows, cols]

    def apply(self, weights: Array, x: Array, source: Layout, target: Layout) -> Array:
        shifts: list[tuple[int, ...]] = list(self.offsets)
        if self.geometry.kind != "grid":
            shifts = [(dcol * (source.stride or 1) + drow,) for drow, dcol in self.offsets]
        return shifted_sum(source.masked(x), shifts, weights, self.geometry.periodic)


@dataclass(frozen=True)
class Separable(Operator):
    """A sum of `rank` kernels, each a pass down the columns and then one along the rows."""

    geometry: Geometry
    rank: int
    spans: tuple[range, range]

    @property
    def uses_library(self) -> bool:
        return any(len(span) > MOST_TAPS for span in self.spans)

    def factors(self, table: Array) -> list[tuple[Array, Array]]:
        """Elimination with full pivoting, which is exact once it has gone on for the table's rank."""
        terms = []
        for _ in range(self.rank):
            row, col = jnp.unravel_index(jnp.argmax(abs(table)), table.shape)
            pivot = table[row, col]
            terms.append((table[:, col], table[row] / jnp.where(pivot == 0, 1, pivot)))
            table = table - jnp.outer(*terms[-1])
        return terms

    def prepare(self, table: Array) -> Any:
        window = tuple(slice(s.start + c, s.stop + c) for s, c in zip(self.spans, self.geometry.centre, strict=True))
        terms = per_lane(self.factors, table[window])
        return [[self.prepare_pass(taps, axis) for axis, taps in enumerate(term)] for term in terms]

    def prepare_pass(self, taps: Array, axis: int) -> Array:
        span, side = self.spans[axis], self.geometry.shape[axis]
        if len(span) <= MOST_TAPS:
            return taps
        places = jnp.arange(side)[:, None] - jnp.arange(side) - span.start
        places = places % side if self.geometry.periodic else places
        return jnp.where(((places >= 0) & (places < len(span)))[..., None], taps[places], 0)

    def apply(self, terms: Any, x: Array, source: Layout, target: Layout) -> Array:
        results = []
        for term in terms:
            y = x
            for axis, weights in enumerate(term):
                if len(self.spans[axis]) <= MOST_TAPS:
                    shifts = [(0,) * axis + (offset,) for offset in self.spans[axis]]
                    y = shifted_sum(y, shifts, weights, self.geometry.periodic)
                else:
                    product = (
                        lambda w, v: jnp.matmul(w, v, precision="highest"),
                        lambda w, v: jnp.matmul(v, w.T, precision="highest"),
                    )
                    y = per_lane(product[axis], weights, y)
            results.append(y)
        return sum(results[1:], results[0])


@dataclass(frozen=True)
class Fourier(Operator):
    """Multiplication of spectra, on a sheet of `size` that is wide enough for open edges not to meet."""

    geometry: Geometry
    size: tuple[int, int]
    spans: tuple[range, range]
    uses_library = True

    def transform(self, sheet: Array) -> Array:
        return jnp.fft.rfft2(sheet, self.size) if self.size[0] > 1 else jnp.fft.rfft(sheet[0], self.size[1])

    def convolved(self, spectrum: Array, sheet: Array) -> Array:
        product = spectrum * self.transform(sheet)
        return jnp.fft.irfft2(product, self.size) if self.size[0] > 1 else jnp.fft.irfft(product, self.size[1])[None]

    def prepare(self, table: Array) -> Array:
        window = tuple(slice(s.start + c, s.stop + c) for s, c in zip(self.spans, self.geometry.centre, strict=True))

        def spectrum(weights: Array) -> Array:
            sheet = jnp.pad(
                weights, [(0, side - length) for side, length in zip(self.size, weights.shape, strict=True)]
            )
            return self.transform(jnp.roll(sheet, [span.start for span in self.spans], (0, 1)))

        return per_lane(spectrum, table[window])  # type: ignore[no-any-return]

    def apply(self, spectra: Array, x: Array, source: Layout, target: Layout) -> Array:
        geometry = self.geometry

        def convolve(spectrum: Array, cells: Array) -> Array:
            if geometry.kind != "hexagon":
                sheet = cells.reshape(geometry.rows, geometry.cols)
                result = self.convolved(spectrum, sheet)
                return result[: geometry.rows, : geometry.cols].reshape(cells.shape)
            places = tuple(geometry.coordinates[key] + geometry.radius for key in ("row", "col"))
            sheet = jnp.zeros((geometry.rows, geometry.cols), cells.dtype).at[places].set(cells)
            return self.convolved(spectrum, sheet)[places]

        return target.store(per_lane(convolve, spectra, source.unstore(x)))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Expanded(Operator):
    """The kernel written out as a matrix."""

    geometry: Geometry

    @property
    def products(self) -> int:
        return self.geometry.size**2

    def prepare(self, table: Array) -> Array:
        return table[self.geometry.table_places(jnp)]

    def apply(self, matrix: Array, x: Array, source: Layout, target: Layout) -> Array:
        return matrix_product(matrix, x, source, target)


def candidates(structure: KernelStructure, exact_gradient: bool = False) -> dict[Operator, float]:
    """Every operator that suits the kernel, with its rough cost in vector multiply-adds per cell."""
    from scipy.fft import next_fast_len

    geometry = structure.geometry
    offsets = np.argwhere(structure.support) - geometry.centre
    offsets = offsets if len(offsets) else np.zeros((1, 2), int)
    low, high = offsets.min(axis=0).tolist(), offsets.max(axis=0).tolist()
    spans = (range(low[0], high[0] + 1), range(low[1], high[1] + 1))
    sides = (geometry.rows, geometry.cols)
    costs: dict[Operator, float] = {Expanded(geometry): 2.0 * geometry.size}
    if geometry.kind == "cell":
        return costs
    if len(offsets) <= MOST_TAPS:
        costs[Stencil(geometry, tuple(map(tuple, offsets.tolist())))] = len(offsets)
    # Elimination loses the derivative of a term whose gain happens to be zero.
    if geometry.kind == "grid" and structure.rank <= 4 and not exact_gradient:
        passes = [
            len(span) + 6 if len(span) <= MOST_TAPS else side / 2 for span, side in zip(spans, sides, strict=True)
        ]
        costs[Separable(geometry, structure.rank, spans)] = structure.rank * sum(passes)
    rows, cols = (
        side if geometry.periodic else next_fast_len(max(side + max(-span.start, span.stop - 1), len(span)), real=True)
        for span, side in zip(spans, sides, strict=True)
    )
    fourier = 12 * rows * cols * math.log2(rows * cols + 1) + 100_000
    costs[Fourier(geometry, (rows, cols), spans)] = fourier / geometry.size
    return costs


def cheapest(structure: KernelStructure, exact_gradient: bool) -> Operator:
    costs = candidates(structure, exact_gradient)
    return min(costs, key=costs.__getitem__)
