"""A model as plain text, for people to read."""

from __future__ import annotations

import math
import textwrap
from typing import Any

import numpy as np

from neurodyn.model.kinds import describe_shape, given, is_sparse
from neurodyn.model.model import Model
from neurodyn.model.parts import Phase, Series
from neurodyn.model.scope import library


def brief(value: Any) -> str:
    if isinstance(value, Series):
        return f"{brief(value.series)}, one every {brief(value.interval)}"
    if is_sparse(value):
        return f"sparse, {value.nnz} values"
    if isinstance(value, np.ndarray):
        return (
            describe_shape(value.shape) if value.size > 8 or value.ndim > 1 else np.array2string(value, separator=", ")
        )
    return " ".join(str(value).split())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def size_line(model: Model) -> str:
    setup = model.setup
    cells = sum(geometry.size for geometry in setup.values.geometry.values())
    equations = sum(math.prod(setup.shapes[key]) for key in model.system.derivatives)
    counts = {"layer": len(model.layers), "cell": cells, "differential equation": equations, "trial": setup.trials}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def _template(section: str, part: Any) -> list[str]:
    if part.use is None:
        return []
    template = library()[section][part.use]
    chosen = "".join(f", {key} = {text}" for key, text in (part.with_ or {}).items())
    return [f"{template.get('equations') or template['learn']}   ({part.use}{chosen})"]


def _layers(model: Model) -> list[str]:
    lines = []
    for key, layer in model.layers.items():
        own = [f"inputs: {', '.join(layer.inputs)}"] if layer.inputs else []
        own += _template("layers", layer) + (layer.equations or "").strip().splitlines()
        own += [f"{variable}(0) = {brief(value)}" for variable, value in (layer.initial or {}).items()]
        own += [f"noise on {variable}: {text}" for variable, text in (layer.noise or {}).items()]
        lines += [f"{key}: {model.setup.values.geometry[key]}", *(f"  {line}" for line in own if line.strip())]
    return lines


def _projections(model: Model) -> list[str]:
    lines = []
    for key, projection in model.projections.items():
        target, source = model.setup.values.ends(key)
        lines.append(f"{key}: {projection.from_} -> {projection.to} ({target.size} x {source.size})")
        fields = {
            field: value for field, value in given(projection).items() if field not in ("from", "to", "use", "with")
        }
        lines += [
            f"  {line}"
            for line in (*(f"{f}: {brief(v)}" for f, v in fields.items()), *_template("projections", projection))
        ]
    return lines


def _protocol(model: Model) -> list[str]:
    protocol, setup = model.protocol, model.setup
    lines = [counted(setup.trials, "trial") + (f", resetting {', '.join(protocol.reset)}" if protocol.reset else "")]
    lines += [
        f"{counted(setup.pattern_count, 'pattern')} on {key}: {brief(value)}"
        for key, value in (protocol.patterns or {}).items()
    ]
    for phase in protocol.phases or [Phase(duration=protocol.duration, inputs=protocol.inputs, until=protocol.until)]:
        inputs = "".join(f"; {key} = {brief(value)}" for key, value in (phase.inputs or {}).items())
        until = f", or until {brief(phase.until)}" if phase.until else ""
        lines.append(f"{phase.name or 'phase'}: for {brief(phase.duration)}{until}{inputs}")
    return lines


def outline(model: Model) -> str:
    values = model.values()
    solver = given(model.solver.settled(bool(model.system.noise)))
    sections = {
        "Parameters": [
            f"{key} = {brief(value)}"
            + (f" = {values[key]:.6g}" if isinstance(value, str) and not values[key].ndim else "")
            for key, value in model.parameters.items()
        ],
        "Functions": [f"{signature} = {brief(body)}" for signature, body in model.functions.items()],
        "Constraints": [brief(text) for _, text in model.system.constraints],
        "Layers": _layers(model),
        "Projections": _projections(model),
        "Protocol": _protocol(model),
        "Solver": [
            ", ".join(
                f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}" for key, value in solver.items()
            )
        ],
    }
    blocks = ["\n".join([model.name, *textwrap.wrap(model.description or "", 100), size_line(model)])]
    blocks += ["\n".join([title, *(f"  {line}" for line in lines)]) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)
