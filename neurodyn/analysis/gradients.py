"""A simulation as a function of its parameters, for `jax.grad` and the optimisers built on it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jax.flatten_util import ravel_pytree

from neurodyn.analysis.arguments import Subject, job_of
from neurodyn.analysis.smoothness import require_smooth
from neurodyn.api import run_job
from neurodyn.compilation import our_settings
from neurodyn.engine import differentiable as engine, planning
from neurodyn.engine.batch import MAX_STEPS
from neurodyn.engine.dependence import Dependence
from neurodyn.engine.job import Job, find_devices
from neurodyn.engine.sealed import call_sealed
from neurodyn.engine.trials import TRIAL
from neurodyn.errors import InputError
from neurodyn.model.kinds import choice, describe_shape
from neurodyn.padding import room_for

# Up to this many numbers, carrying each one's derivative forward is faster than one pass backward.
FEW_PARAMETERS = 32


class Results(NamedTuple):
    """A run's groups as dictionaries of JAX arrays, with the axes that a `Run` has. NaN if it failed."""

    traces: dict[str, Array]
    trials: dict[str, Array]
    phases: dict[str, dict[str, Array]]
    final: dict[str, Array]


class Differentiable:
    """Call it with a dictionary of parameters. `times` are the samples' and `traced` the traced trials."""

    def __init__(self, job: Job, times: Any = None, mode: str = "auto", traced: np.ndarray | None = None) -> None:
        self.job, self.mode = job, choice("auto", "forward", "reverse").convert(mode, ("mode",))
        self.traced = planning.traced_trials(job.setup, by_default=True) if traced is None else traced
        arrays, self.platform = job.setup.values.arrays, find_devices(None)[0].platform
        length = sum(float(arrays[f"duration:{place}"]) for place in range(len(job.model.system.stages)))
        self.sample_times = None if times is None else _checked_times(times, length)
        plan = planning.make_plan(job, self.traced, reverse=True, trials=job.setup.trials)
        samples = plan.samples if times is None else len(self.sample_times) * bool(len(self.traced))  # type: ignore[arg-type]
        # A past that proves too short cannot be lengthened inside JAX, so one ordinary run measures it.
        history = 4 * room_for(len(run_job(job).as_start().history["starts"])) if plan.history else 0
        self.plan = dataclasses.replace(
            plan, reverse=False, samples=samples, history=history, traced_trials=len(self.traced)
        )
        self.times = np.linspace(0, length, samples) if times is None else self.sample_times
        self._prepared: dict[tuple[str, ...], tuple[engine.Design, engine.Given]] = {}

    def prepared(self, parameters: Mapping[str, Any]) -> tuple[engine.Design, engine.Given]:
        names, job, plan = tuple(sorted(parameters)), self.job, self.plan
        if names not in self._prepared:
            network, dependence = plan.network, Dependence(job.setup, names)
            with job.model.located():
                require_smooth(network, dependence.varying)
            solver = dataclasses.replace(job.settled, max_steps=job.settled.max_steps or MAX_STEPS)
            given = engine.Given(
                {key: planning.with_lanes(network, key, job.setup.values.arrays[key]) for key in network.needed},
                dependence.basis,
                planning.make_schedule(job, plan, self.traced, solver),
                {key: network.cast(key, array)[..., None] for key, array in job.start.state.items()},
                dict(job.start.history),
                self.sample_times,
            )
            with our_settings(), jax.core.eval_context():
                given = jax.device_put(given)
            self._prepared[names] = engine.Design(plan, dependence, job.setup.trials, len(self.traced)), given
        for key, value in parameters.items():
            if jnp.shape(value) != (shape := job.setup.shapes[key]):
                raise InputError(f"'{key}' needs {describe_shape(shape)}, found {describe_shape(jnp.shape(value))}")
        return self._prepared[names]

    def run(self, function: Any, parameters: dict[str, Any], dtype: Any, *weights: Any) -> Any:
        """One of the engine's programs, in the model's own precision, with results as `dtype`."""
        design, given = self.prepared(parameters)
        result = engine.result_shapes(design, dtype)
        if function is engine.jacobian:
            count = sum(value.size for value in parameters.values())
            result = result, engine.result_shapes(design, dtype, (count,))
        elif function is engine.pull_back:
            result = {key: jax.ShapeDtypeStruct(value.shape, dtype) for key, value in parameters.items()}

        def run(staged: bool, *args: Any) -> Any:
            return engine.program(function, design, dtype, None if staged else self.platform)(given, *args)

        return call_sealed(run, result, parameters, *weights)

    def __call__(self, parameters: Mapping[str, Any]) -> Results:
        if not isinstance(parameters, Mapping) or not parameters:
            raise InputError("expected a dictionary of parameters, as in f({'gain': 1.5})")
        dtype = jnp.result_type(float)
        parameters = {key: jnp.asarray(value, dtype) for key, value in parameters.items()}
        self.prepared(parameters)

        # Every derivative is ours, so that none is taken outside `our_settings`, or of a run that has failed.
        def values(parameters: dict[str, Array]) -> Any:
            return self.run(engine.values, parameters, dtype)

        def pushed(primals: Any, tangents: Any) -> Any:
            results, slopes = self.run(engine.jacobian, primals[0], dtype)
            return results, _along(slopes, tangents[0])

        def noted(primals: dict[str, Any]) -> Any:
            parameters = {key: primal.value for key, primal in primals.items()}
            return values(parameters), parameters

        def pulled(parameters: dict[str, Array], weights: Any) -> Any:
            weights = jax.tree.map(lambda weight: None if isinstance(weight, SymbolicZero) else weight, weights)
            return (self.run(engine.pull_back, parameters, dtype, weights),)

        count = sum(value.size for value in parameters.values())
        function: Any
        if self.mode == "forward" or (self.mode == "auto" and count <= FEW_PARAMETERS):
            function = jax.custom_jvp(values)
            function.defjvp(pushed)
        else:
            function = jax.custom_vjp(values)
            function.defvjp(noted, pulled, symbolic_zeros=True)
        return self.grouped(*function(parameters))

    def grouped(self, traces: Any, ends: Any, final: Any) -> Results:
        stages, trials = self.job.model.system.stages, ends[TRIAL]
        phases = {stage.name: ends.get(stage.name, trials) for stage in stages if stage.name}
        return Results(traces, trials, phases, {key: table[-1] for key, table in trials.items()} | final)


@jax.jit
def _along(slopes: Any, direction: Any) -> Any:
    flat = ravel_pytree(direction)[0]
    return jax.tree.map(lambda slope: jnp.tensordot(flat, slope, 1, precision="highest"), slopes)


def _checked_times(times: Any, length: float) -> np.ndarray:
    try:
        checked = np.asarray_chkfinite(times, float)
    except (TypeError, ValueError):
        checked = np.zeros(0)
    if checked.ndim != 1 or not len(checked) or (np.diff(checked) < 0).any():
        raise InputError("times: expected a list of finite numbers in rising order")
    if checked[0] < 0 or checked[-1] > length * (1 + 1e-6):
        raise InputError(
            f"the times run from {checked[0]:g} to {checked[-1]:g}, but a trial lasts from 0 to {length:g}; "
            "check their unit, or lengthen the protocol"
        )
    return np.minimum(checked, length)


def differentiable(model: Subject, *, times: Any = None, mode: str = "auto", **options: Any) -> Differentiable:
    """The model as a function from a dictionary of some of its parameters to its `Results`.

    It works under `jax.grad`, `jax.jit` and `jax.vmap`, with JAX's 64-bit mode on or off. A run that
    fails, and its gradient, are NaN. A model whose gradient would be wrong is refused.

    Args:
        model: A model, or a run to go on from.
        times: When to sample the traces, in place of the evenly spaced samples of `record`.
        mode: "forward" carries a derivative for each number; "reverse" takes one pass back, however many
            there are, but rules out `jax.jacfwd`. The default chooses forward for up to 32 numbers.
        **options: `parameters`, `seed`, `solver`, `protocol`, `start` and the like, as in `simulate`.

    >>> f = differentiable("wilson_cowan")
    >>> slope = jax.grad(lambda p: f(p).traces["E.x"].mean())({"P": 1.25})
    """
    return Differentiable(job_of(model, **options), times, mode)
