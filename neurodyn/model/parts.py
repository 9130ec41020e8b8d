"""The parts of a model. These classes are the file format: reader, checks and schema all follow them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neurodyn.model import kinds
from neurodyn.model.kinds import FLAG, IDENTIFIER, POSITIVE, TEXT, VALUE, Kind, entry, list_of, mapping_of, part

ADAPTIVE_METHODS = ("tsit5", "dopri5", "bosh3", "stiff")
FIXED_METHODS = ("rk4", "ralston4", "heun", "euler")
_ADAPTIVE_FIELDS = ("rtol", "atol", "max_step", "max_steps")
_TOLERANCES = {"float64": (1e-8, 1e-10), "float32": (1e-5, 1e-7)}
_TIGHTEST = {"float64": 1e-14, "float32": 1e-7}

_LINES = Kind(lambda value, keys: "\n".join(list_of(TEXT).convert(value, keys)), list_of(TEXT).schema)
_USE = "A template from the standard library."
_WITH = "Expressions to stand for the template's names."


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """Cells that share equations. With no shape, a single cell."""

    size: Any = entry(VALUE, "This many cells in a line.")
    ring: Any = entry(VALUE, "This many cells in a ring.")
    grid: Any = entry(VALUE, "A sheet of [rows, columns].")
    hexagon: Any = entry(VALUE, "A hexagon of this radius.")
    periodic: Any = entry(FLAG, "Join a grid's edges into a torus.")
    inputs: Any = entry(list_of(IDENTIFIER), "Names that the protocol sets.")
    equations: Any = entry(_LINES, "One per line: dx/dt = ..., tau * dx/dt = ... or name = ...")
    initial: Any = entry(mapping_of(VALUE), "Starting values of variables. The default is 0.")
    noise: Any = entry(mapping_of(TEXT), "For a variable, the amplitude of independent Ito noise per cell.")
    use: Any = entry(IDENTIFIER, _USE)
    with_: Any = entry(mapping_of(TEXT), _WITH, key="with")


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection:
    """Delivers to each target cell the sum over source cells of weight times source."""

    from_: Any = entry(TEXT, "Give the source as Layer.variable.", key="from", required=True)
    to: Any = entry(TEXT, "Give the target layer.", required=True)
    weights: Any = entry(VALUE, "A target-by-source matrix. A scalar fills it.")
    kernel: Any = entry(VALUE, "The weight as an expression in distance, drow and dcol, or a centred array.")
    fan_in: Any = entry(VALUE, "Connect each target to this many random sources.")
    probability: Any = entry(VALUE, "Connect each pair with this probability.")
    delay: Any = entry(TEXT, "The time the signal takes to arrive.")
    learn: Any = entry(TEXT, "dw/dt = ..., which makes the weights part of the ODE.")
    after_trial: Any = entry(TEXT, "w = ..., applied between trials.")
    use: Any = entry(IDENTIFIER, _USE)
    with_: Any = entry(mapping_of(TEXT), _WITH, key="with")


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """An input sampled in time from the start of its phase, joined by straight lines."""

    series: Any = entry(VALUE, "Give one row per sample.", required=True)
    interval: Any = entry(VALUE, "Give the time between samples.", required=True)


def _convert_input(value: Any, keys: kinds.Keys) -> Any:
    sampled = isinstance(value, Series) or (isinstance(value, Mapping) and value.keys() & {"series", "interval"})
    return (part(Series) if sampled else VALUE).convert(value, keys)


_INPUTS = mapping_of(Kind(_convert_input, {"anyOf": [VALUE.schema, part(Series).schema]}), TEXT)
_INPUTS_HELP = "Values of Layer.input, which may use t and index."
_UNTIL_HELP = "A condition that ends the phase early."


@dataclass(frozen=True, eq=False, kw_only=True)
class Phase:
    """A stretch of a trial with inputs of its own."""

    duration: Any = entry(VALUE, "Say how long the phase lasts (at most, if it has 'until').", required=True)
    name: Any = entry(IDENTIFIER, "Keeps the values at the phase's end under this name.")
    inputs: Any = entry(_INPUTS, _INPUTS_HELP)
    until: Any = entry(TEXT, _UNTIL_HELP)


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    """What a run keeps."""

    variables: Any = entry(list_of(TEXT), "Layer.variable, a projection or Projection.w. Default: the layers'.")
    samples: Any = entry(kinds.whole(0), "Evenly spaced samples in a traced trial; 0 keeps no traces.")
    trials: Any = entry(
        kinds.word_or(("first", "last", "all", "none"), list_of(kinds.whole(-(10**9)), 10**6)),
        "The trials to trace: last (the default), first, all, none or a list.",
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Protocol:
    """What is presented, and for how long."""

    duration: Any = entry(VALUE, "The length of a trial that has one phase.")
    inputs: Any = entry(_INPUTS, _INPUTS_HELP)
    until: Any = entry(TEXT, _UNTIL_HELP)
    phases: Any = entry(list_of(part(Phase), 200), "The phases of a trial, in order.")
    patterns: Any = entry(mapping_of(VALUE, TEXT), "For Layer.input, one row per trial.")
    order: Any = entry(
        kinds.word_or(("shuffle",), list_of(kinds.whole(0), 10**7)), "The rows to present in an epoch, or shuffle."
    )
    epochs: Any = entry(VALUE, "Passes through the patterns.")
    trials: Any = entry(VALUE, "The number of trials, when there are no patterns.")
    reset: Any = entry(list_of(IDENTIFIER), "Layers that return to their initial values as each trial begins.")
    record: Any = entry(part(Record), "What to keep.")


@dataclass(frozen=True, kw_only=True)
class Solver:
    """How to integrate. Passed to `simulate` or `sweep`, it overrides only the fields given."""

    method: Any = entry(kinds.choice(*ADAPTIVE_METHODS, *FIXED_METHODS), "The default is tsit5.")
    rtol: Any = entry(POSITIVE, "Relative tolerance of an adaptive step.")
    atol: Any = entry(POSITIVE, "Absolute tolerance of an adaptive step.")
    max_step: Any = entry(POSITIVE, "The longest adaptive step.")
    step: Any = entry(POSITIVE, "A fixed step, shortened if need be to divide each phase evenly.")
    precision: Any = entry(kinds.choice("float64", "float32"), "The default is float64.")
    bound: Any = entry(POSITIVE, "A variable larger than this has diverged. The default is 1e9.")
    max_steps: Any = entry(kinds.whole(1), "Give up a phase that is on course to need more adaptive steps.")

    def overridden(self, other: Solver | Mapping[str, Any] | None) -> Solver:
        """These settings with the other's on top. What suits only the old kind of step is dropped."""
        new = kinds.given(part(Solver).convert(other, ("solver",)))
        dropped: tuple[str, ...] = ()
        if new.get("method") in FIXED_METHODS or "step" in new:
            dropped = _ADAPTIVE_FIELDS
        elif "method" in new:
            dropped = ("step",)
        elif new.keys() & {"rtol", "atol"} and (self.step or self.method in FIXED_METHODS):
            dropped = ("method", "step")
        return Solver(**{key: value for key, value in kinds.given(self).items() if key not in dropped} | new)

    def settled(self, noisy: bool) -> Solver:
        """These settings with the defaults filled in."""
        method = self.method or ("heun" if noisy else "rk4" if self.step else "tsit5")
        precision = self.precision or "float64"
        defaults = {"method": method, "precision": precision, "bound": 1e9}
        if noisy and method in ADAPTIVE_METHODS:
            cause = f"noise needs fixed steps, which {method} does not take; use heun, euler or rk4"
            raise kinds.fault(cause, ("solver", "method"), 0)
        if method in FIXED_METHODS or self.step:
            if self.step is None and not noisy:
                raise kinds.fault(f"{method} takes fixed steps; give 'step' too", ("solver", "method"), 0)
            for key in kinds.given(self).keys() & {"rtol", "atol"}:
                cause = f"'{key}' has no effect on fixed steps; remove it, and set the accuracy with 'step'"
                raise kinds.fault(cause, ("solver", key))
        else:
            defaults |= dict(zip(("rtol", "atol"), _TOLERANCES[precision], strict=True))
            if self.rtol and self.rtol < _TIGHTEST[precision]:
                cause = f"{precision} cannot reach this tolerance; use at least {_TIGHTEST[precision]:g}"
                raise kinds.fault(cause, ("solver", "rtol"), 0)
        return Solver(**defaults | kinds.given(self))


@dataclass(frozen=True, eq=False, kw_only=True)
class Constraint:
    """A condition on parameters or inputs without which the model is refused."""

    require: Any = entry(TEXT, "Give the condition.", required=True)
    because: Any = entry(TEXT, "The reason, shown when the condition fails.")


CONSTRAINT = Kind(
    lambda value, keys: part(Constraint).convert({"require": value} if isinstance(value, str) else value, keys),
    {"anyOf": [{"type": "string"}, part(Constraint).schema]},
)
