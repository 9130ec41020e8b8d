"""Follow a branch of equilibria by pseudo-arclength continuation, and locate its bifurcations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq
from scipy.optimize import brentq

from neurodyn.analysis.flow import Flow
from neurodyn.analysis.roots import within
from neurodyn.analysis.spectrum import Linearisation

# Lengths along a branch, in which the parameter's interval and the size of the state both count 1.
LONGEST, SHORTEST = 0.015, 1e-9
MOST_TURN = 0.12  # radians in one step
MOST_STEPS = 5000
# A direction this much weaker than the others is neutral, like the faint pinning of a bump to its cells.
SINGULAR = 1e-8


class Point(NamedTuple):
    """`z` is the state and then the parameter. `kind` is "fold", "hopf" or "branch" at a bifurcation."""

    z: np.ndarray
    tangent: np.ndarray
    linear: Linearisation
    kind: str = ""
    frequency: float = np.nan


class _Lost(Exception):
    """The corrector found no equilibrium."""


def _drifts(before: float, after: float, first: Linearisation, second: Linearisation) -> bool:
    """Whether a neutral eigenvalue has only crept past the margin, as when the pinning of a bump grows."""
    stable = [(linear.eigenvalues.real < -linear.margin).sum() for linear in (first, second)]
    return bool(stable[0] == stable[1] and abs(after - before) < 10 * first.margin)


class Tracer:
    """`unit` is the size of a typical state. Where the state outgrows it, steps grow too."""

    def __init__(self, flow: Flow, span: tuple[float, float], box: np.ndarray, unit: float) -> None:
        self.flow, self.span, self.box, self.unit = flow, span, box, unit
        self.along_parameter = np.eye(flow.size + 1)[-1]

    def scale(self, z: np.ndarray) -> np.ndarray:
        size = max(self.unit, abs(z[:-1]).max()) * np.sqrt(self.flow.size)
        return np.append(np.full(self.flow.size, size), self.span[1] - self.span[0])

    def solve(self, z: np.ndarray, normal: np.ndarray, scale: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """How far z is from equilibrium, Newton's step across `normal`, and the tangent on its side."""
        rate, slopes = (array[0] for array in self.flow.jacobians(z[None]))
        if not (np.isfinite(rate).all() and np.isfinite(slopes).all()):
            raise _Lost
        matrix = slopes * scale
        reach = np.maximum(abs(matrix).sum(axis=1), 1e-100)
        wanted = np.column_stack([np.append(-rate / reach, 0), self.along_parameter])
        # Least squares, because the system is singular on a ring of equilibria and where branches cross.
        bordered = np.vstack([matrix / reach[:, None], normal])
        step, tangent = lstsq(bordered, wanted, SINGULAR, check_finite=False, lapack_driver="gelsy")[0].T
        return abs(wanted[:, 0]).max(), step, tangent / np.linalg.norm(tangent)

    def correct(self, guess: np.ndarray, normal: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = guess
        for _ in range(10):
            miss, step, tangent = self.solve(z, normal, scale)
            z = z + step * scale
            if miss < 1e-11 or (miss < SINGULAR and abs(step).max() < 1e-12):
                return z, tangent
        raise _Lost

    def point(self, z: np.ndarray, tangent: np.ndarray) -> Point:
        return Point(z, tangent, self.flow.linearised(z))

    def advance(self, last: Point, length: float) -> Point:
        """One step on, or as far as the end of the interval."""
        scale, normal = self.scale(last.z), last.tangent
        guess = last.z + length * last.tangent * scale
        end = np.clip(guess[-1], *self.span)
        if end != guess[-1]:
            guess = last.z + (guess - last.z) * (end - last.z[-1]) / (guess[-1] - last.z[-1])
            normal = self.along_parameter * np.sign(last.tangent[-1])
        z, tangent = self.correct(guess, normal, scale)
        if normal is not last.tangent:
            z[-1] = end
        strayed = np.linalg.norm((z - guess) / scale) > MOST_TURN * length + 1e-10
        if strayed or tangent @ last.tangent < np.cos(MOST_TURN) or not self.span[0] <= z[-1] <= self.span[1]:
            raise _Lost
        return self.point(z, tangent)

    def round_corner(self, last: Point) -> Point:
        """Go on where a threshold puts a corner in the branch, which may turn it right back."""
        scale = self.scale(last.z)
        beyond = self.solve(last.z + 8 * SHORTEST * last.tangent * scale, last.tangent, scale)[2]
        for direction in (way for way in (beyond, -beyond) if way @ last.tangent > 1e-9 - 1):
            guess = last.z + 100 * SHORTEST * direction * scale
            with suppress(_Lost):
                z, tangent = self.correct(guess, direction, scale)
                if np.linalg.norm((z - guess) / scale) < 20 * SHORTEST and tangent @ direction > 1 - 1e-4:
                    return self.point(z, tangent)
        raise _Lost

    def trace(self, z: np.ndarray, sign: int) -> tuple[list[Point], str]:
        """The points from z on, first with the parameter rising or falling, and why they end."""
        try:
            points = [self.point(*self.correct(z, sign * self.along_parameter, self.scale(z)))]
        except _Lost:
            return [], "stalled"
        first, length = points[0], LONGEST / 4
        for _ in range(MOST_STEPS):
            last = points[-1]
            if (last.z[-1] - self.span[int(last.tangent[-1] > 0)]) * last.tangent[-1] >= 0:
                return points, "interval"
            if not within(last.z[:-1], self.box) or abs(last.z[:-1]).max() > 1e3 * self.unit:
                return points, "bounds"
            home = (first.z - last.z) / self.scale(last.z)
            gap = np.linalg.norm(home)
            if (
                len(points) > 5
                and gap <= length
                and min(home @ last.tangent / gap, first.tangent @ last.tangent) > 0.98
            ):
                return [*points, *self.between(last, first), first], "closed"
            try:
                new = self.advance(last, length) if length > SHORTEST else self.round_corner(last)
            except _Lost:
                if length <= SHORTEST:
                    return points, "stalled"
                length /= 2
                continue
            points += [*self.between(last, new), new]
            length = min(1.5 * length, LONGEST) if length > SHORTEST else LONGEST / 100
        return points, "stalled"

    def between(self, last: Point, new: Point) -> list[Point]:
        """The bifurcations in one step, in order."""
        scale = self.scale(last.z)
        length = np.linalg.norm((new.z - last.z) / scale)

        def at(share: float) -> Point:
            if share in (0, 1):
                return new if share else last
            # A cubic guess stays on this branch even close to where another crosses it.
            bend = (1 - share) * (last.tangent * length * scale - (new.z - last.z))
            bend -= share * (new.tangent * length * scale - (new.z - last.z))
            guess = last.z + share * (new.z - last.z) + share * (1 - share) * bend
            try:
                return self.point(*self.correct(guess, last.tangent, scale))
            except _Lost:
                return self.point(guess, last.tangent + share * (new.tangent - last.tangent))

        def locate(test: Callable[[Point], float]) -> float:
            if length < 200 * SHORTEST or not test(last) * test(new) < 0:
                return 0
            return float(brentq(lambda share: test(at(share)), 0, 1, xtol=1e-11, disp=False))

        fewer, more = sorted(point.linear.unstable_directions for point in (last, new))
        turned = last.tangent[-1] * new.tangent[-1] < 0
        found: dict[float, Point] = {}
        for rank in range(fewer, more):

            def root(point: Point, rank: int = rank) -> complex:
                return complex(point.linear.eigenvalues[min(rank, len(point.linear.eigenvalues) - 1)])

            # An eigenvalue that stays at zero, as on a ring, would hide the crossing of zero itself.
            clear = all(abs(root(point).real) > point.linear.margin for point in (last, new))
            if not clear and _drifts(root(last).real, root(new).real, last.linear, new.linear):
                continue
            share = locate(lambda point, clear=clear: root(point).real - point.linear.margin * (not clear))  # type: ignore[misc]
            if all(abs(share - other) > 1e-4 for other in found):
                point = at(share)
                rising = max(last, new, key=lambda end: root(end).real) if share == 0 else point
                frequency = abs(root(rising).imag)
                if frequency > 10 * point.linear.margin:
                    found[share] = point._replace(kind="hopf", frequency=frequency)
                else:
                    found[share] = point._replace(kind="fold" if turned else "branch")
        if turned and fewer == more:  # The tip of a pitchfork: the branch turns, and no eigenvalue crosses.
            share = locate(lambda point: point.tangent[-1])
            found[share] = at(share)._replace(kind="branch")
        return [found[share] for share in sorted(found)]

    def branch(self, z: np.ndarray) -> tuple[list[Point], bool]:
        """The whole branch through an equilibrium, and whether it was followed to both its ends."""
        onward, reason = self.trace(z, 1)
        back, other = ([], "") if reason == "closed" else self.trace(z, -1)
        return back[:0:-1] + onward, "stalled" not in (reason, other)

    def lies_on(self, z: np.ndarray, branch: list[Point]) -> bool:
        line = (np.array([point.z for point in branch]) - z) / self.scale(z)
        edges = np.diff(line, axis=0, append=line[-1:])
        shares = np.clip(-(line * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-300), 0, 1)
        return bool(np.linalg.norm(line + shares[:, None] * edges, axis=1).min() < LONGEST * MOST_TURN / 4)
