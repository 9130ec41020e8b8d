"""What a sweep boils each run down to, on the device."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from neurodyn.compilation import our_settings
from neurodyn.engine.outcome import Outcome
from neurodyn.engine.trials import TRIAL
from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.functions import OVER_TIME
from neurodyn.equations.tree import Node
from neurodyn.model.kinds import IDENTIFIER, TEXT, Kind, mapping_of
from neurodyn.model.resolve import whole_model_scope
from neurodyn.model.scope import named
from neurodyn.model.setup import Setup
from neurodyn.model.system import Formula
from neurodyn.model.values import is_coordinate

_SUMMARIES = mapping_of(
    Kind(lambda value, keys: value if callable(value) else TEXT.convert(value, keys), {}), IDENTIFIER
)


class Summaries:
    """Each is an expression in a run's final values and last trial, or a function of a dictionary of those values."""

    def __init__(self, setup: Setup, asked: Mapping[str, Any]) -> None:
        self.setup, self.system = setup, setup.system
        asked = _SUMMARIES.convert(asked, ("summaries",))
        self.phases = {stage.name: place for place, stage in enumerate(self.system.stages) if stage.name}
        self.functions = {key: value for key, value in asked.items() if callable(value)}
        self.formulas: dict[str, Formula] = {}
        self.size = 0
        if len(asked) > len(self.functions):
            shapes = {f"{phase}.duration": () for phase in self.phases}
            scope = whole_model_scope(self.system, named(shapes))
            scope.allowed += tuple(OVER_TIME)
            for key in (key for key in asked if key not in self.functions):
                self.formulas[key] = Formula(scope.read(asked[key], ("summaries", key)), ("summaries", key))
                self.size += math.prod(setup.free_shape(self.formulas[key], shapes))
        self.names = frozenset().union(*(formula.tree.names for formula in self.formulas.values()))
        nodes = [node for formula in self.formulas.values() for node in formula.tree.walk()]
        self.over_time = [node for node in nodes if node.calls(*OVER_TIME)]
        self.described: dict[str, Any] = {key: asked[key] for key in self.formulas}
        for key, function in self.functions.items():
            # Known by what it computes, since the same function may read variables that have changed.
            keys = [*self.system.state, *self.system.recorded]
            with our_settings():
                traced = jax.make_jaxpr(function)({k: jax.ShapeDtypeStruct(setup.shapes[k], float) for k in keys})
            self.size += sum(math.prod(result.shape) for result in traced.out_avals)
            constants = [hashlib.sha256(np.asarray(constant).tobytes()).hexdigest() for constant in traced.consts]
            self.described[key] = [re.sub(r" at 0x\w+", "", str(traced)), *constants]
        self.signature = repr([self.described, [formula.tree for formula in self.formulas.values()], self.phases])

    def recorded(self, already: Iterable[str]) -> tuple[str, ...]:
        """What has to be recorded for the summaries' sake, with what is anyway."""
        wanted = self.names.difference(self.system.state).union(*(node.names for node in self.over_time))
        mentioned = [key for key in self.system.observable if key in wanted]
        return tuple(dict.fromkeys([*already, *mentioned, *(self.system.recorded if self.functions else ())]))

    def evaluate(self, shared: Mapping[str, Array], outcome: Outcome, own: Mapping[str, Array]) -> dict[str, Array]:
        """For one run, whose parameters are `own` on top of `shared`."""
        final = {key: table[-1] for key, table in outcome.ends[TRIAL].items()} | outcome.final
        times = {f"{phase}.duration": outcome.durations[-1, place] for phase, place in self.phases.items()}
        known = {**shared, **own, **final, **times, "t": outcome.durations[-1].sum()}
        evaluate = self.evaluator(known)
        for node in reversed(self.over_time):  # Inner ones first.
            evaluate.known[node] = self.reduce_over_time(node, known, evaluate, outcome)
        results = {key: evaluate(formula.tree) for key, formula in self.formulas.items()}
        results |= {key: function(dict(final)) for key, function in self.functions.items()}
        return {key: jnp.asarray(value, float) for key, value in results.items()}

    def evaluator(self, known: Mapping[str, Array]) -> Evaluator:
        return Evaluator(jnp, lambda key: self.setup.values.coordinate(key) if is_coordinate(key) else known[key])

    def reduce_over_time(self, node: Node, known: Mapping[str, Array], at_end: Evaluator, outcome: Outcome) -> Array:
        traces = {key: table[-1] for key, table in outcome.traces.items()}
        times = jnp.linspace(0, outcome.trial_length, len(next(iter(traces.values()))))
        since = at_end(node.args[1]) if node.args[1:] else 0

        def at(t: Array, sample: Mapping[str, Array]) -> Array:
            evaluate = self.evaluator({**known, **sample, "t": t})
            evaluate.known.update((inner, at_end.known[inner]) for inner in self.over_time if inner in at_end.known)
            return jnp.where((t >= since) & (t <= known["t"] * (1 + 1e-12)), evaluate(node.args[0]), jnp.nan)

        return getattr(jnp, OVER_TIME[node.value])(jax.vmap(at)(times, traces), axis=0)
