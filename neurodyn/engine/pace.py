"""Three ways to choose the length of a step: by its error, as given, or by the fastest rate in the network."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.engine.plan import Failure, Limits, Plan
from neurodyn.network.field import PhaseField
from neurodyn.network.lanes import largest
from neurodyn.network.moment import State

Rate = Callable[[State], State]
# A phase takes at least this many steps where a brief event could otherwise fall between two of them.
STEPS_FOR_TIMED_INPUT = 256
STEPS_FOR_UNTIL = 64


class Verdict(NamedTuple):
    keep: Any
    dt: Any
    failure: Any
    suspect: Any
    memory: Any = None


def _worst(values: list[Array], like: Array) -> tuple[Array, Array]:
    """In each lane, the largest of some values, with NaN as infinite, and its place in the list."""
    worst, place = jnp.zeros(like.shape), jnp.zeros(like.shape, np.int32)
    for number, value in enumerate(values):
        value = jnp.where(jnp.isnan(value), jnp.inf, value)
        worst, place = jnp.maximum(worst, value), jnp.where(value > worst, number, place)
    return worst, place


def find_divergence(state: list[Array], derived: list[Array], bound: Array, like: Array) -> tuple[Array, Array]:
    """Each lane's failure, if any, and the place of the variable to blame among `state` and then `derived`."""
    size, place = _worst([largest(array) for array in state], like)
    failure = jnp.where(jnp.isinf(size), Failure.NOT_FINITE, jnp.where(size > bound, Failure.BEYOND_BOUND, 0))
    size, other = _worst([largest(array) for array in derived], like)
    only_derived = (failure == Failure.NONE) & jnp.isinf(size)
    failure = jnp.where(only_derived, Failure.NOT_FINITE, failure).astype(np.int32)
    return failure, jnp.where(only_derived, len(state) + other, place)


def turn_probe(rate: Rate, y: State, probe: State) -> tuple[Array, State]:
    """One round of power iteration on the Jacobian: how much it stretches the probe, and the next probe."""

    def length(vector: State) -> Array:
        return jnp.sqrt(sum((leaf**2).sum(tuple(range(leaf.ndim - 1))) for leaf in vector.values()))

    image = jax.tree.map(jnp.nan_to_num, jax.jvp(rate, (y,), (probe,))[1])
    stretch = length(image)
    # A trace of the first probe keeps every direction present, for when the fastest mode changes.
    turned = jax.tree.map(lambda a, b: a / jnp.maximum(stretch, 1e-18) + 1e-3 * b, image, first_probe(y))
    return stretch / length(probe), turned


def first_probe(y: State) -> State:
    def leaf(array: Array) -> Array:
        cells = array[..., :1].size
        uneven = jnp.cos(jnp.arange(1.0, cells + 1) ** 2) / np.sqrt(cells)
        return jnp.broadcast_to(uneven.astype(array.dtype).reshape(array[..., :1].shape), array.shape)

    return {key: leaf(array) for key, array in y.items()}


def fastest_rate(rate: Rate, y: State, rounds: int = 12) -> tuple[Array, State]:
    """An estimate of the Jacobian's spectral radius in each lane, and the direction that shows it."""

    def turn(_: Array, carry: Any) -> Any:
        stretch, probe = turn_probe(rate, y, carry[2])
        return stretch, carry[0], probe

    zero = jnp.zeros_like(largest(next(iter(y.values()))))
    last, previous, probe = lax.fori_loop(0, rounds, turn, (zero, zero, first_probe(y)))
    return jnp.sqrt(last * previous), probe  # Over two rounds, because an oscillation stretches unevenly.


class Pace:
    """Fixed steps, and what the other two paces build on."""

    def __init__(self, plan: Plan, field: PhaseField, limits: Limits, duration: Array, order: int) -> None:
        self.plan, self.field, self.limits, self.duration, self.order = plan, field, limits, duration, order
        self.state = plan.network.system.state

    @staticmethod
    def empty_memory(xp: Any, plan: Plan, y: State) -> Any:
        if plan.pace == "stable":
            return (xp.zeros(plan.clocks), xp.zeros(plan.clocks), {key: xp.zeros_like(leaf) for key, leaf in y.items()})
        return (xp.zeros(plan.clocks), xp.zeros(plan.clocks, np.int32)) if plan.pace == "adaptive" else None

    def longest(self, steps_for_until: int) -> Array:
        field, network = self.field, self.plan.network
        caps = []
        for place, stage in enumerate(network.system.stages):
            steps = max(steps_for_until * bool(stage.until), STEPS_FOR_TIMED_INPUT * network.timing.curved, 1)
            intervals = [field.arrays[f"interval:{place}:{key}"] for key in stage.series]
            caps.append(functools.reduce(jnp.minimum, intervals, self.duration / steps))
        return lax.stop_gradient(jnp.minimum(field.of_phase(caps), self.limits.max_step))

    def begin(self, rate: Rate, y: State, t: Array) -> tuple[Array, Any]:
        """The first step's length, and what to remember between steps."""
        return self.duration / jnp.maximum(jnp.ceil(self.duration / self.limits.step - 1e-9), 1), None

    def judge(self, rate: Rate, clock: Any, t1: Array, y0: State, y1: State, error: Any, memory: Any) -> Verdict:
        failure, suspect = clock.failure, clock.suspect
        if self.plan.watch:
            failure, suspect = find_divergence([y1[key] for key in self.state if key in y1], [], self.limits.bound, t1)
        return Verdict(True, clock.dt, failure, suspect)


class AdaptivePace(Pace):
    """Keeps the largest error of any one variable within tolerance, so that many quiet cells cannot hide it."""

    def begin(self, rate: Rate, y: State, t: Array) -> tuple[Array, Any]:
        dt = jnp.minimum(lax.stop_gradient(self.duration) / 50, self.longest(STEPS_FOR_UNTIL))
        return dt, (jnp.ones(t.shape), jnp.zeros(t.shape, np.int32))

    def judge(self, rate: Rate, clock: Any, t1: Array, y0: State, y1: State, error: Any, memory: Any) -> Verdict:
        limits, dtype = self.limits, self.plan.network.dtype
        t0, t1, y0, y1, error, duration = lax.stop_gradient((clock.t, t1, y0, y1, error, self.duration))
        ratios = []
        for key in (key for key in self.state if key in y0):
            allowed = limits.atol.astype(dtype) + limits.rtol.astype(dtype) * jnp.maximum(abs(y0[key]), abs(y1[key]))
            # Past the bound no step is good enough, which ends the run without a second pass over the state.
            ratios.append(
                largest(jnp.where(abs(y0[key]) > limits.bound.astype(dtype), jnp.inf, abs(error[key]) / allowed))
            )
        ratio, suspect = _worst(ratios, t1)
        previous, forced = memory
        h, shortest = t1 - t0, 1e-15 * jnp.maximum(t1, 1e-6 * duration)
        # A jump in the equations can defeat even the shortest step; a few such steps do no harm.
        cornered = (ratio > 1) & (h <= 2 * shortest)
        forced = jnp.where(cornered, forced + 1, jnp.where(h > 1e3 * shortest, 0, forced))
        stuck = cornered & ((ratio > 1e4) | (forced > 50))
        keep = (ratio <= 1) | (cornered & ~stuck)
        # Gustafsson's proportional-integral rule, which is rejected less often where stability sets the step.
        logs = jnp.log(jnp.maximum(ratio, 1e-10)), jnp.log(previous)
        factor = jnp.clip(0.9 * jnp.exp(jnp.where(keep, 0.2 * logs[1] - 0.85 * logs[0], -logs[0]) / self.order), 0.2, 8)
        # A step that was cut short for another reason says nothing against the length that was planned.
        dt = jnp.where(keep & (h < 0.99 * clock.dt), jnp.maximum(clock.dt, h * factor), h * factor)
        dt = jnp.clip(dt, shortest, self.longest(STEPS_FOR_UNTIL))
        done = (t0 - lax.stop_gradient(self.field.start)) / duration
        hopeless = (clock.steps > jnp.minimum(10_000, limits.max_steps)) & (clock.steps > done * limits.max_steps)
        failure = jnp.where(stuck, Failure.STEP_TOO_SMALL, jnp.where(hopeless, Failure.TOO_MANY_STEPS, 0))
        return Verdict(keep, dt, failure, suspect, (jnp.where(keep, jnp.clip(ratio, 1e-4, 1), previous), forced))


class StablePace(Pace):
    """For noise: a small share of the network's fastest time scale, judged before the step's noise is drawn.

    Never refusing a step keeps the statistics unbiased. Steps are the duration over a power of two, so that a
    slight change of parameter leaves them, and so the noise, as they were.
    """

    SHARE = 0.05
    FEWEST_STEPS = 512
    FEWEST_STEPS_WITH_UNTIL = 8192  # A crossing is seen only at the end of a step.

    def length(self, speed: Array) -> Array:
        duration = lax.stop_gradient(self.duration)
        share = self.SHARE / (5 if self.order == 1 else 1)
        needed = jnp.maximum(duration * speed / share, duration / self.longest(self.FEWEST_STEPS_WITH_UNTIL))
        return self.duration / 2 ** jnp.ceil(jnp.log2(jnp.clip(needed, self.FEWEST_STEPS, 2.0**40)) - 1e-9)

    def begin(self, rate: Rate, y: State, t: Array) -> tuple[Array, Any]:
        speed, probe = lax.stop_gradient(fastest_rate(rate, y))
        speed = speed.astype(float)
        return self.length(speed), (speed, speed, probe)

    def judge(self, rate: Rate, clock: Any, t1: Array, y0: State, y1: State, error: Any, memory: Any) -> Verdict:
        speed, last, probe = memory
        stretch, probe = lax.stop_gradient(turn_probe(rate, y1, probe))
        stretch = stretch.astype(float)
        speed = jnp.maximum(jnp.sqrt(stretch * last), 0.99 * speed)
        failure, suspect = find_divergence([y1[key] for key in self.state if key in y1], [], self.limits.bound, t1)
        done = lax.stop_gradient((t1 - self.field.start) / self.duration)
        hopeless = (clock.steps > 10_000) & (clock.steps > done * self.limits.max_steps)
        failure = jnp.where(hopeless & (failure == Failure.NONE), Failure.TOO_MANY_STEPS, failure)
        return Verdict(True, self.length(speed), failure, suspect, (speed, stretch, probe))


def choose_pace(plan: Plan, *args: Any) -> Pace:
    return {"fixed": Pace, "adaptive": AdaptivePace, "stable": StablePace}[plan.pace](plan, *args)
