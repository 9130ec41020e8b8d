"""The structure of a network: all that a compiled program depends on, and none of its numbers."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurodyn.model.setup import Setup
from neurodyn.model.system import Formula
from neurodyn.network.kernel_structure import KernelStructure
from neurodyn.network.kernels import Stencil, cheapest
from neurodyn.network.layout import Layout
from neurodyn.network.matrices import Dense, Operator, Sparse, Uniform
from neurodyn.network.timing import find_timing

# Times stay float64 whatever the precision, or a long run would lose its place.
_TIMES = ("duration:", "interval:", "lag:")
_ALWAYS_NEEDED = (*_TIMES, "initial:", "weights:", "kernel:", "sources:", "targets:", "pattern:", "series:")


class Network:
    """Two networks are equal when one compiled program serves both."""

    def __init__(self, setup: Setup, precision: str, exact_gradient: bool = False) -> None:
        self.system = system = setup.system
        self.dtype = np.dtype(precision)
        self.geometry = dict(setup.values.geometry)
        self.shapes = {key: setup.shapes[key] for key in (*system.owner, *system.state)}
        self.operators = {key: self.choose_operator(setup, key, exact_gradient) for key in system.connections}
        self.layouts = self.choose_layouts()
        self.formulas = self.list_formulas()
        mentioned = frozenset().union(*(formula.tree.names for formula in self.formulas))
        self.needed = [key for key in setup.values.arrays if key in mentioned or key.startswith(_ALWAYS_NEEDED)]
        self.timed_inputs = {key for stage in system.stages for key in stage.series}
        self.timed_inputs |= {k for stage in system.stages for k, f in stage.inputs.items() if "t" in f.tree.names}
        # What can change within a phase. Everything else is worked out once, as the phase begins.
        self.varying = {"t", *system.derivatives, *system.delays, *self.timed_inputs}
        for key in system.order:
            if system.needs(key) & self.varying:
                self.varying.add(key)
        self.twins = self.find_twins()
        self.timing = find_timing(system, [f.tree for f in self.formulas], {*self.needed, *system.draws})
        self.key = hashlib.sha256(repr(self.describe()).encode()).hexdigest()

    @staticmethod
    def of(setup: Setup, precision: str, exact_gradient: bool = False) -> Network:
        key = ("network", precision, exact_gradient)
        if key not in setup.cache:
            setup.cache[key] = Network(setup, precision, exact_gradient)
        return setup.cache[key]  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.key == other.key

    def describe(self) -> list[Any]:
        system = self.system
        tables = (system.derivatives, system.noise, system.algebraic, system.delays, system.after_trial)
        stages = [
            (s.name, {k: f.tree for k, f in s.inputs.items()}, s.series, s.until and s.until.tree)
            for s in system.stages
        ]
        return [
            [{key: formula.tree for key, formula in table.items()} for table in tables],
            (self.dtype, self.geometry, self.shapes, self.operators, self.needed, self.twins, stages),
            (system.connections, system.inputs, system.patterned, system.reset, system.draws),
        ]

    def choose_operator(self, setup: Setup, key: str, exact_gradient: bool) -> Operator:
        values, form = setup.values, self.system.connections[key].form
        if form == "kernel":
            return cheapest(KernelStructure(values, key), exact_gradient)
        size = math.prod(values.matrix_shape(key))
        if form == "sparse":
            return Sparse(size, f"targets:{key}" in values.arrays)
        return Uniform() if setup.shapes.get(f"weights:{key}") == () else Dense(size)

    def choose_layouts(self) -> dict[str, Layout]:
        strides: dict[Any, int] = {}
        for operator in self.operators.values():
            if isinstance(operator, Stencil) and operator.geometry.kind == "hexagon":
                geometry = operator.geometry
                strides[geometry] = max(strides.get(geometry, 0), geometry.rows + operator.reach)
        return {layer: Layout(geometry, strides.get(geometry, 0)) for layer, geometry in self.geometry.items()}

    def list_formulas(self) -> list[Formula]:
        system = self.system
        tables = [system.derivatives, system.noise, system.algebraic, system.delays, system.after_trial]
        tables += [stage.inputs for stage in system.stages]
        return [f for table in tables for f in table.values()] + [s.until for s in system.stages if s.until]

    def find_twins(self) -> dict[str, str]:
        """Projections that deliver the same as an earlier one, because source and kernel are written alike."""
        first: dict[Any, str] = {}
        twins = {}
        for key in self.system.order:
            slot = self.system.slots.get(f"kernel:{key}")
            if slot is not None and slot.tree is not None:
                twins[key] = first.setdefault((self.system.connections[key].source, slot.tree), key)
        return {key: twin for key, twin in twins.items() if key != twin}

    def layout(self, key: str) -> Layout | None:
        """How a variable is stored; None for weights and whatever else is stored as it is."""
        return (
            self.layouts[self.system.owner[key]] if key in self.system.owner and key not in self.system.delays else None
        )

    def store(self, key: str, array: Any) -> Any:
        layout = self.layout(key)
        return layout.store(array) if layout else array

    def unstore(self, key: str, array: Any) -> Any:
        layout = self.layout(key)
        return layout.unstore(array) if layout else array

    def cast(self, key: str, array: Any) -> Any:
        """A value in the precision of the run."""
        keep = key.startswith(_TIMES) or array.dtype.kind != "f"
        return array if keep or array.dtype == self.dtype else array.astype(self.dtype)

    def size(self, keys: Any) -> int:
        return sum(math.prod(self.shapes[key]) for key in keys)

    @property
    def work(self) -> int:
        """Roughly the elements touched by one evaluation of the vector field."""
        return self.size(self.system.derivatives) + sum(
            self.operators[key].products for key in self.varying & self.operators.keys()
        )

    def prepare(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """The arrays, with each kernel in the form that its operator applies."""
        kernels = {f"kernel:{key}": operator for key, operator in self.operators.items()}
        return {key: kernels[key].prepare(array) if key in kernels else array for key, array in arrays.items()}
