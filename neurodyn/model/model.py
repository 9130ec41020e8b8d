"""The Model: one description and one set of checks, whether it comes from a file or from Python."""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from neurodyn.errors import ModelError, Place, suggest
from neurodyn.model import kinds
from neurodyn.model.kinds import FOLDER, TEXT, VALUE, entry, fault, given, list_of, mapping_of, part
from neurodyn.model.parts import CONSTRAINT, Layer, Projection, Protocol, Solver
from neurodyn.model.reader import MAX_BYTES, Source, reads_as_itself
from neurodyn.model.requests import ANALYSES, FIGURES, check_requests, request
from neurodyn.model.resolve import resolve
from neurodyn.model.setup import Setup
from neurodyn.model.system import System

SEED = kinds.whole(0)
_ONE_PHASE = ("duration", "inputs", "until")


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model:
    """A network, what it is shown, and how it is solved. Parts may be given as objects or as dictionaries.

    It is checked whole as it is made, and cannot be changed; `replace` makes a changed copy.

    >>> cell = Layer(equations="tau * dx/dt = 1 - x")
    >>> Model(parameters={"tau": 2}, layers={"cell": cell}, protocol=Protocol(duration=10))
    <Model 'model': 1 layer(s), 0 projection(s), 1 trial(s)>
    """

    name: Any = entry(TEXT, "The model's title.")
    description: Any = entry(TEXT, "What it is and where it comes from.")
    parameters: Any = entry(mapping_of(VALUE), "Named values.")
    functions: Any = entry(mapping_of(TEXT, TEXT), "Functions, as 'f(x): expression'.")
    constraints: Any = entry(list_of(CONSTRAINT), "Conditions that parameters or inputs must meet.")
    layers: Any = entry(mapping_of(part(Layer)), "A model needs at least one layer.", required=True)
    projections: Any = entry(mapping_of(part(Projection)), "Weighted connections between layers.")
    protocol: Any = entry(part(Protocol), "Say how long to run, as in 'protocol: {duration: 10}'.", required=True)
    solver: Any = entry(part(Solver), "How to integrate. The default is adaptive and accurate.")
    analyses: Any = entry(list_of(request(ANALYSES)), "What the command line works out after a run.")
    figures: Any = entry(list_of(request(FIGURES)), "What the command line draws after a run.")
    source: Source | None = None
    system: System = dataclasses.field(init=False)
    setup: Setup = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        with self.located():
            fields: dict[str, Any] = {
                "name": "model",
                "solver": Solver(),
                "constraints": (),
                "analyses": (),
                "figures": (),
            }
            fields |= {"parameters": {}, "functions": {}, "projections": {}}
            fields |= kinds.convert_fields(Model, given(self), ())
            if not fields["layers"]:
                raise fault("a model needs at least one layer", ("layers",))
            for key, value in fields.items():
                object.__setattr__(self, key, MappingProxyType(value) if isinstance(value, dict) else value)
            object.__setattr__(self, "system", resolve(self))
            object.__setattr__(self, "setup", Setup(self.system, self.protocol, {}, 0))
            self.solver.settled(noisy=bool(self.system.noise))
            check_requests(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], source: Source | None = None) -> Model:
        """A model from what a file holds. `file:` paths start from the source's folder."""
        token = FOLDER.set(Path(source.file).parent if source else Path())
        try:
            with _located(source):
                fields = kinds.convert_fields(cls, data, ())
        finally:
            FOLDER.reset(token)
        return cls(**fields, source=source)

    def located(self) -> Any:
        """A context in which errors get their line and column in the model's file."""
        return _located(self.source)

    def replace(
        self,
        *,
        parameters: Mapping[str, Any] | None = None,
        protocol: Protocol | Mapping[str, Any] | None = None,
        patterns: Mapping[str, Any] | None = None,
        solver: Solver | Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Model:
        """A copy with these parameters, these fields of the protocol and solver, and other fields whole.

        New `patterns` are presented once, in order, unless this call also sets `order` or `epochs`.
        """
        changes = given(part(Protocol).convert(protocol, ("protocol",)))
        dropped: tuple[str, ...] = _ONE_PHASE if "phases" in changes else ("phases",) if "duration" in changes else ()
        kept = {key: value for key, value in given(self.protocol).items() if key not in dropped}
        if "duration" in changes and len(self.protocol.phases or ()) == 1:
            only = given(self.protocol.phases[0]) | {key: changes.pop(key) for key in _ONE_PHASE if key in changes}
            changes["phases"] = [only]
        elif (
            "duration" in changes
            and any(phase.inputs for phase in self.protocol.phases or ())
            and "inputs" not in changes
        ):
            raise fault(
                "this model's trial has several phases; give 'phases', or 'inputs' too", ("protocol", "duration")
            )
        if patterns is not None:
            changes["patterns"] = patterns
        record = given(self.protocol.record) if self.protocol.record else {}
        if "patterns" in changes:
            asked = bool(self.system.upstream(["repeats:"]) & set(parameters or ())) and self.system.patterned
            dropped = ("order", "trials") if asked else ("order", "epochs", "trials")
            kept = {key: value for key, value in kept.items() if key not in dropped}
        if changes.keys() & {"patterns", "order", "epochs", "trials"} and isinstance(record.get("trials"), tuple):
            del record["trials"]  # Its trial numbers belong to the old series.
        record |= given(changes.pop("record")) if "record" in changes else {}
        new_parameters = self.check_parameters(parameters)
        moved: list[kinds.Keys] = [("parameters", key) for key in new_parameters]
        moved += [("protocol", key) for key in changes]
        moved += [(key,) for key in fields] + [("solver",)] * (solver is not None)
        merged = {
            "parameters": self.parameters | new_parameters,
            "protocol": kept | changes | {"record": record or None},
            "solver": self.solver.overridden(solver),
        }
        return Model(**given(self) | merged | fields, source=self.source and self.source.without(moved))

    def with_solver(self, solver: Solver) -> Model:
        """A copy with this solver and nothing of the old one."""
        return Model(**given(self) | {"solver": solver}, source=self.source and self.source.without([("solver",)]))

    def frozen(self) -> Model:
        """A copy whose adaptive weights stay as they are, for probing what a network has learnt."""
        still = {"learn": None, "use": None, "with_": None, "after_trial": "w = w"}
        projections = {
            key: dataclasses.replace(projection, **still) if self.system.connections[key].adaptive else projection
            for key, projection in self.projections.items()
        }
        return self.replace(projections=projections)

    def check_parameters(self, parameters: Mapping[str, Any] | None) -> dict[str, Any]:
        checked = mapping_of(VALUE).convert({} if parameters is None else parameters, ("parameters",))
        for key in checked.keys() - self.parameters.keys():
            raise fault(f"the model has no parameter '{key}'; {suggest(key, self.parameters)}", ("parameters",))
        return checked

    def values(self, seed: int = 0) -> dict[str, np.ndarray]:
        """Every parameter, worked out."""
        with self.located():
            arrays = self.setup.varied({}, seed).values.arrays
        return {key: arrays[key] for key in self.parameters}

    def require_projection(self, projection: str) -> None:
        if projection not in self.projections:
            raise fault(f"no projection '{projection}'; {suggest(projection, self.projections)}", ())

    def weights(self, projection: str, seed: int = 0) -> np.ndarray:
        """A projection's weights at the start, as a dense target-by-source matrix."""
        self.require_projection(projection)
        with self.located():
            return self.setup.varied({}, seed).values.dense_weights(projection)

    def to_dict(self) -> dict[str, Any]:
        """The description as nested dictionaries and lists. Arrays stay arrays."""
        return {key: value for key, value in _plain(self).items() if value}

    def to_yaml(self) -> str:
        """The text of a model file, with arrays written out as lists."""
        from ruamel.yaml import YAML
        from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

        too_large = ModelError("the arrays are too large for a model file; save them as .npy and use 'file:'")

        def written(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: written(item) for key, item in value.items()}
            if isinstance(value, list):
                return [written(item) for item in value]
            if kinds.is_sparse(value):
                raise ModelError("a sparse matrix has no YAML form; save it with save_npz and use 'file:'")
            if isinstance(value, str):
                if "\n" in value and value.replace("\n", "").isprintable() and not value[0].isspace():
                    return LiteralScalarString(value)
                return value if reads_as_itself(value) else DoubleQuotedScalarString(value)
            if isinstance(value, np.ndarray) and 2 * value.size > MAX_BYTES:
                raise too_large
            return value.tolist() if isinstance(value, np.ndarray) else value

        yaml, text = YAML(), io.StringIO()
        yaml.default_flow_style = None
        yaml.dump(written(self.to_dict()), text)
        if len(text.getvalue().encode()) > MAX_BYTES:
            raise too_large
        return text.getvalue()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.to_dict(), self.source)

    def __repr__(self) -> str:
        counts = f"{len(self.layers)} layer(s), {len(self.projections)} projection(s)"
        return f"<Model {self.name!r}: {counts}, {self.setup.trials} trial(s)>"

    def _repr_markdown_(self) -> str:
        from neurodyn.model.typeset import to_markdown

        return to_markdown(self)


def _rebuilt(data: Mapping[str, Any], source: Source | None) -> Model:
    return Model.from_dict(data, source)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = given(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


@contextmanager
def _located(source: Source | None) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if error.place.file is not None:
            raise
        place = source.locate(error.place) if source else error.place
        keys = tuple(filter(None, place.keys))
        raise ModelError(error.cause, Place(keys, place.file, place.line, place.column)) from None
