"""Search for the zeros of a flow, by Newton's method from many starts at once."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from neurodyn.analysis.flow import Flow
from neurodyn.errors import SimulationError
from neurodyn.model.kinds import whole

ROUNDS = 100
FEW_VARIABLES = 8
TOLERANCE = 1e-12
# Two equilibria closer than this share of their size are one. A double root is known to little better.
SAME = 1e-6
SPREADS = (1, 0.1, 3, 1, 10, 0.01, 100, 0.3)


def within(states: np.ndarray, box: np.ndarray) -> np.ndarray:
    slack = 1e-9 * (1 + abs(states))
    return ((states >= box[0] - slack) & (states <= box[1] + slack)).all(axis=-1)  # type: ignore[no-any-return]


def _starts(flow: Flow, box: np.ndarray, count: int) -> np.ndarray:
    """The model's own start, and then random ones: in the box where it has sides, and else at many scales."""
    rng = np.random.default_rng(0)
    shares = rng.random((count, flow.size))
    # Rates are often positive, and most cells often silent, and uniform draws would seldom try either.
    signed = np.where(rng.random((count, 1)) < 0.5, shares, 2 * shares - 1)
    signed *= rng.random(shares.shape) < rng.uniform(0, 3, (count, 1))
    centres = flow.start * (rng.random((count, 1)) < 0.5)
    spread = centres + signed * np.resize(SPREADS, count)[:, None] * max(abs(flow.start).max(), 1)
    with np.errstate(invalid="ignore"):
        boxed = box[0] + shares * (box[1] - box[0])
    return np.vstack([flow.start, np.where(np.isfinite(boxed), boxed, spread)])


def _newton(flow: Flow, points: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The states that the points converge to. Any parameter in them stays as it is."""
    size, count = flow.size, len(points)
    best, trial, steps = points.copy(), points.copy(), np.zeros((count, size))
    errors, shares, done = np.full(count, np.inf), np.ones(count), np.zeros(count, bool)
    for turn in range(ROUNDS):
        rates, slopes = flow.jacobians(trial)
        error = np.linalg.norm(rates, axis=1)
        usable = np.isfinite(error) & np.isfinite(slopes[..., :size]).all(axis=(1, 2))
        # A step that has been halved many times is taken even uphill, to get out of a hollow with no root.
        taken = ~done & usable & ((error < errors) | (shares < 0.02))
        shares = np.where(taken, np.where(error < errors, np.minimum(2 * shares, 1), 1), shares / 2)
        best[taken], errors[taken] = trial[taken], error[taken]
        scale = unit + abs(best[taken, :size])
        matrix = slopes[taken, :, :size] * scale[:, None]
        reach = np.maximum(abs(matrix).sum(axis=2), 1e-100)
        matrix, wanted = matrix / reach[..., None], np.clip(-rates[taken] / reach, -1e6, 1e6)
        # At a root, each rate is no more than a tiny shift of the state would explain, whatever the units.
        miss = abs(wanted).max(axis=1)
        done[taken] = miss <= TOLERANCE
        # The slight damping copes with a continuum of equilibria, where the Jacobian is singular.
        damping = np.clip(1e-2 * miss**2, 1e-15, 1e-6)[:, None, None] * np.eye(size)
        step = np.linalg.solve(matrix.mT @ matrix + damping, matrix.mT @ wanted[..., None])[..., 0]
        steps[taken] = scale * step / np.maximum(abs(step).max(axis=1, keepdims=True) / 2, 1)
        # Past the first rounds, each costly one is worth its while only if some start is closing in.
        if done.all() or (size > 100 and turn > 12 and not (miss[miss > TOLERANCE] < 1e-4).any()):
            break
        trial[~done, :size] = (best[:, :size] + shares[:, None] * steps)[~done]
    return best[done, :size]


def find_roots(flow: Flow, box: np.ndarray, search: int | None, value: float | None = None) -> np.ndarray:
    """The distinct equilibria in the box, in order, from `search` random starts and the model's own."""
    count = int(np.clip(2e6 / flow.size**3, 7, 511)) if search is None else whole(0).convert(search, ("search",))
    unit, tail = np.where(np.isfinite(box[0]), box[1] - box[0], 1), [] if value is None else [value]

    def converge(starts: np.ndarray) -> np.ndarray:
        points = np.column_stack([starts, np.tile(tail, (len(starts), 1))])
        with np.errstate(all="ignore"):
            batches = np.array_split(points, -(-len(points) * flow.size**2 // 10**7))
            return np.vstack([_newton(flow, batch, unit) for batch in batches])

    starts = _starts(flow, box, count)
    found = converge(starts)
    # Among many variables Newton's method often goes astray, where the model itself finds its way to rest.
    if not len(found) or (count and flow.size > FEW_VARIABLES):
        for start in starts[:8]:
            with suppress(SimulationError):
                rest = flow.orbit(np.append(start, tail), 4 * flow.duration)[0][-1:]
                found = np.vstack([found, converge(rest)])
    found, distinct = found[within(found, box) & (abs(found).max(axis=1) < 1e9)], []
    while len(found):
        alike = (abs(found - found[0]) <= SAME * (unit + abs(found[0]))).all(axis=1)
        distinct.append(np.median(found[alike], axis=0))
        found = found[~alike]
    roots = np.reshape(distinct, (-1, flow.size))
    roots[abs(roots) < 1e-14 * unit] = 0
    return roots[np.lexsort(roots.round(6).T[::-1])]  # type: ignore[no-any-return]
