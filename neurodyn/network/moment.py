"""Every value in a network at one moment, each worked out when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax.numpy as jnp
from jax import Array

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.functions import REDUCTIONS
from neurodyn.equations.tree import Node
from neurodyn.model.geometry import Geometry
from neurodyn.model.values import is_coordinate
from neurodyn.network.lanes import per_lane
from neurodyn.network.layout import Layout
from neurodyn.network.matrices import as_column, gather_sources
from neurodyn.network.network import Network

State = dict[str, Array]
SCALAR = Layout(Geometry())


class _CellEvaluator(Evaluator):
    def __init__(self, moment: Moment, layout: Layout) -> None:
        super().__init__(jnp, self.find, layout.geometry.shape, lanes=True, dtype=moment.network.dtype)
        self.moment, self.layout = moment, layout

    def find(self, key: str) -> Any:
        if self.moment.network.layout(key) == self.layout:
            return self.moment.stored(key)
        return self.layout.store(self.moment[key])

    def compute(self, node: Node) -> Any:
        if self.layout.stride and node.calls(*REDUCTIONS, "normalize", "cumsum"):  # These must not see the gaps.
            return self.layout.store(self.moment.evaluator(Layout(self.layout.geometry))(node))
        return super().compute(node)


class _RuleEvaluator(Evaluator):
    def __init__(self, moment: Moment, projection: str) -> None:
        network = moment.network
        self.moment, self.connection = moment, network.system.connections[projection]
        self.other_weights = set(network.system.state) - network.system.owner.keys() - {f"{projection}.w"}
        self.sources = moment.arrays.get(f"sources:{projection}")
        present = None if self.sources is None else self.sources >= 0
        shape = network.shapes[f"{projection}.w"]
        super().__init__(jnp, self.find, shape, matrix=True, lanes=True, dtype=network.dtype, present=present)

    def find(self, key: str) -> Any:
        if not key.startswith("offset:"):
            return self.moment[key]
        geometry, measure = self.moment.network.geometry[self.connection.target_layer], key.partition(":")[2]
        if self.sources is None:
            return geometry.pair_offsets(jnp)[measure][..., None].astype(self.dtype)
        return per_lane(lambda sources: geometry.pair_offsets(jnp, sources)[measure], self.sources).astype(self.dtype)

    def compute(self, node: Node) -> Any:
        if node.calls(*REDUCTIONS) and node.names & self.other_weights:
            # Their rows are as long as their own source makes them, even if that is one cell.
            return getattr(jnp, REDUCTIONS[node.value])(self.as_matrix(self(node.args[0])), axis=1, keepdims=True)
        if not node.calls("pre", "post"):
            return super().compute(node)
        key = node.args[0].value
        layout = self.moment.network.layouts[self.moment.network.system.owner[key]]
        column = as_column(layout.filled(self.moment.stored(key)), layout)
        if node.calls("post"):
            return column[:, None]
        return column[None] if self.sources is None else gather_sources(column, self.sources)


class Moment:
    """`given` holds `t`, the state and the inputs, in stored form. `held` lends what it has already worked out.

    `delayed` turns a delay's name and present value into its past one; without it, the past is like the present.
    """

    def __init__(
        self,
        network: Network,
        arrays: Mapping[str, Any],
        given: Mapping[str, Array],
        held: Moment | None = None,
        delayed: Callable[[str, Array], Array] | None = None,
    ) -> None:
        self.network, self.system, self.arrays = network, network.system, arrays
        self.held, self.delayed = held, delayed
        self.known: dict[str, Array] = {**(held.known if held else {}), **given}
        self.evaluators: dict[Layout | str, Evaluator] = {}

    def evaluator(self, place: Layout | str) -> Evaluator:
        """For the cells of a layout, or the weights of the named projection."""
        if place not in self.evaluators:
            made = _RuleEvaluator(self, place) if isinstance(place, str) else _CellEvaluator(self, place)
            if self.held and place in self.held.evaluators:
                made.known.update(self.held.evaluators[place].known)
            self.evaluators[place] = made
        return self.evaluators[place]

    def evaluator_for(self, key: str) -> Evaluator:
        if key in self.system.delays:
            return self.evaluator(Layout(self.network.geometry[self.system.owner[key]]))
        return self.evaluator(self.network.layout(key) or key.removesuffix(".w"))

    def __getitem__(self, key: str) -> Array:
        """A value with its cells as they are numbered."""
        return self.network.unstore(key, self.stored(key))  # type: ignore[no-any-return]

    def stored(self, key: str) -> Array:
        if key in self.known:
            return self.known[key]
        if key in self.arrays:
            return self.arrays[key]  # type: ignore[no-any-return]
        if is_coordinate(key):
            layer, _, coordinate = key.partition(".")
            cells = self.network.geometry[layer].coordinates[coordinate][..., None]
            return jnp.asarray(self.network.store(key, cells), self.network.dtype)
        # In dependency order, because recursion through a long chain of definitions would overflow the stack.
        upstream = self.system.upstream([key])
        for other in self.system.order:
            if other in upstream and other not in self.known:
                self.known[other] = self.work_out(other)
        return self.known[key]

    def work_out(self, key: str) -> Array:
        network, system = self.network, self.system
        if key in system.delays:
            present = self.undelayed(key)
            return self.delayed(key, present) if self.delayed else present
        if key in system.algebraic:
            value = self.evaluator_for(key)(system.algebraic[key].tree)
            return (network.layouts[system.owner[key]] if network.shapes[key] else SCALAR).filled(value)  # type: ignore[no-any-return]
        if key in network.twins:
            return self.stored(network.twins[key])
        connection = system.connections[key]
        source, target = network.layouts[connection.source_layer], network.layouts[connection.target_layer]
        x = (
            source.store(self[connection.source])
            if connection.source in system.delays
            else self.stored(connection.source)
        )
        fixed = f"{'kernel' if connection.form == 'kernel' else 'weights'}:{key}"
        weights: Any = self.stored(f"{key}.w" if connection.adaptive else fixed)
        if connection.form == "sparse":
            weights = weights, self.arrays[f"sources:{key}"], self.arrays.get(f"targets:{key}")
        return network.operators[key].apply(weights, source.filled(x), source, target)

    def undelayed(self, key: str) -> Array:
        return self.evaluator_for(key)(self.system.delays[key].tree)  # type: ignore[no-any-return]

    def free(self, tree: Node) -> Array:
        """An expression that belongs to no layer."""
        return self.evaluator(SCALAR)(tree)  # type: ignore[no-any-return]

    def for_state(self, formulas: Mapping[str, Any], like: Mapping[str, Array]) -> State:
        """A formula for each of some state variables, shaped like them, and zero where nothing is stored."""
        results = {}
        for key, formula in formulas.items():
            evaluator, layout = self.evaluator_for(key), self.network.layout(key)
            value = evaluator(formula.tree)
            if layout:
                value = layout.masked(layout.filled(value))
            elif evaluator.present is not None:
                value = jnp.where(evaluator.present, value, 0)
            results[key] = jnp.broadcast_to(value, like[key].shape)
        return results

    def hold(self, formulas: Iterable[tuple[str, Any]]) -> None:
        """Work out, now, every part of these formulas that cannot change during a phase."""
        varying = self.network.varying
        for key in self.system.order:
            if key not in varying:
                self.stored(key)
        for key, formula in formulas:
            for node in formula.tree.walk(lambda node: not node.names & varying or node.calls(*REDUCTIONS)):
                if not node.names & varying:
                    self.evaluator_for(key)(node)
