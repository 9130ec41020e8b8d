"""A model's equations, typeset for a paper or a notebook."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurodyn.equations import latex
from neurodyn.equations.parser import parse_equations, parse_expression
from neurodyn.equations.tree import Node, call, name, number
from neurodyn.model.catalogue import load
from neurodyn.model.diagram import diagram
from neurodyn.model.model import Model
from neurodyn.model.outline import brief, size_line
from neurodyn.model.scope import library
from neurodyn.model.system import COORDINATES

MOST_NUMBERS = 12
# A browser takes about a second to typeset this many.
MOST_NOTEBOOK_ROWS = 300


class Section(NamedTuple):
    """`title` and `note` are plain text, and `rows` are lines of an alignment."""

    title: str
    note: str
    rows: list[str]


def _assignment(left: str, value: Any) -> str:
    if isinstance(value, str):
        return latex.aligned(left, parse_expression(value))
    if isinstance(value, int | float | np.ndarray) and np.size(value) <= MOST_NUMBERS:
        return latex.aligned(left, _literal(np.asarray(value)))
    return rf"{left} &= \text{{{brief(value)}}}".replace(" x ", r"} \times \text{")


def _literal(array: np.ndarray) -> Node:
    return call("[]", *map(_literal, array)) if array.ndim else number(float(array))


def _equations(text: str | None) -> list[str]:
    return [latex.equation(written) for written in parse_equations(text or "")]


def _substituted(node: Node, chosen: Mapping[str, str]) -> Node:
    if node.kind == "name" and node.value in chosen:
        return parse_expression(chosen[node.value])
    return node.with_args(tuple(_substituted(arg, chosen) for arg in node.args))


def _template(template: Mapping[str, Any], chosen: Mapping[str, str], defined: set[str]) -> list[str]:
    """A library equation with the user's choices written in, and then the defaults that it falls back on."""
    (written,) = parse_equations(template.get("equations") or template["learn"])
    rows = [latex.equation(written._replace(right=_substituted(written.right, chosen)))]
    defaults = {key: value for key, value in template["defaults"].items() if key not in {*chosen, *defined}}
    return rows + _packed([_assignment(latex.symbol(key), value) for key, value in defaults.items()])


def _packed(rows: list[str]) -> list[str]:
    """Short assignments, several to a line."""
    packed: list[str] = []
    for row in rows:
        if packed and "\\\\" not in packed[-1] + row and latex.printed_width(packed[-1] + row) < 50:
            packed[-1] += r", \quad " + row.replace("&", "", 1)
        else:
            packed.append(row)
    return packed


def _variables(model: Model, layer: str) -> list[str]:
    own = (key.partition(".")[2] for key in model.system.owner if key.startswith(f"{layer}."))
    return [key for key in own if key not in COORDINATES]


def _layer(model: Model, key: str) -> Section:
    layer, rows = model.layers[key], []
    if layer.use:
        arriving = (other for other in model.projections if model.system.owner[other] == key)
        defined = {*model.parameters, *arriving, *_variables(model, key)}
        rows += _template(library()["layers"][layer.use], layer.with_ or {}, defined)
    rows += _equations(layer.equations)
    for variable, text in (layer.noise or {}).items():
        noise = call("*", parse_expression(text), name("W"))
        rows.append(rf"d{{{latex.symbol(variable)}}} &= \ldots + {latex.latex(noise)[:-1]}dW")
    starts = (layer.initial or {}).items()
    rows += _packed([_assignment(f"{latex.symbol(variable)}(0)", value) for variable, value in starts])
    inputs = f"; input {', '.join(layer.inputs)}" if layer.inputs else ""
    return Section(f"Layer {key}", f"{model.setup.values.geometry[key]}{inputs}", rows)


def _indexed(key: str, index: str) -> str:
    text = latex.symbol(key)
    return f"{{{text}}}_{index}" if "_{" in text.partition("^")[0] else f"{text}_{index}"


def _projection(model: Model, key: str) -> Section:
    projection, connection = model.projections[key], model.system.connections[key]
    source = _indexed(projection.from_, "j")
    if projection.delay is not None:
        source += rf"\!\left({latex.latex(call('-', name('t'), parse_expression(projection.delay)))}\right)"
    weights = projection.weights if projection.kernel is None else projection.kernel
    rows = [
        rf"{_indexed(key, 'i')} &= \sum_j w_{{ij}}\,{source}",
        _assignment("w(0)" if connection.adaptive else "w", weights),
    ]
    if projection.use:
        target = projection.to.partition(".")[2] or _variables(model, connection.target_layer)[0]
        ends = {"source": f"pre.{projection.from_.partition('.')[2]}", "target": f"post.{target}"}
        template = library()["projections"][projection.use]
        rows += _template(template, ends | (projection.with_ or {}), set(model.parameters))
    rows += _equations(projection.learn)
    for row in _equations(projection.after_trial):
        rows.append(row.replace("&=", r"&\leftarrow", 1) + r" \quad \text{after each trial}")
    note = f"from {connection.source_layer} to {connection.target_layer}"
    for field in ("fan_in", "probability"):
        if getattr(projection, field) is not None:
            note += f"; random wiring with {field.replace('_', '-')} {brief(getattr(projection, field))}"
    return Section(f"Projection {key}", note, rows)


def sections(model: Model) -> list[Section]:
    body = [*(_layer(model, key) for key in model.layers), *(_projection(model, key) for key in model.projections)]
    texts = [*(row for section in body for row in section.rows), *map(str, model.functions.values())]
    functions = {
        call(key, *map(name, function.arguments)): function.body
        for key, function in model.system.functions.items()
        if function.keys or any(rf"{latex.symbol(key)}\!" in text or f"{key}(" in text for text in texts)
    }
    definitions = [latex.aligned(latex.latex(head), tree) for head, tree in functions.items()]
    values = _packed([_assignment(latex.symbol(key), value) for key, value in model.parameters.items()])
    closing = [Section("Functions", "", definitions), Section("Parameters", "", values)]
    return body + [section for section in closing if section.rows]


def _latex_text(text: str) -> str:
    return re.sub(r"[\\{}$&#^_%~<>|]", lambda found: rf"\texttt{{\symbol{{{ord(found[0])}}}}}", text)


def to_latex(model: Model | str | Path) -> str:
    r"""A model's equations and parameters, for a document that has `\usepackage{amsmath}`."""
    model = model if isinstance(model, Model) else load(model)
    blocks = [f"% {brief(model.name)}. Needs \\usepackage{{amsmath}}."]
    for title, note, rows in sections(model):
        heading = rf"\noindent\textbf{{{_latex_text(title)}}}" + f" ({_latex_text(note)})" * bool(note)
        equations = "\n\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"
        blocks.append(heading + equations * bool(rows))
    return "\n\n".join(blocks)


def _markdown_text(text: str) -> str:
    """Punctuation becomes entities. MathJax reads the page later, but finds no delimiter across a tag."""
    escaped = re.sub(r"[!-'*+\-./:<=>@\[-`{-~]", lambda found: f"&#{ord(found[0])};", brief(text))
    return re.sub("&#(36|92);", r"<span>\g<0></span>", escaped)


def to_markdown(model: Model) -> str:
    """What a notebook shows: the name, a diagram and the equations."""
    about = " ".join(filter(None, [model.description, f"({size_line(model)})"]))
    blocks = [f"<b>{_markdown_text(model.name)}</b><br>{_markdown_text(about)}"]
    if picture := diagram(model):
        encoded = base64.b64encode(picture.encode()).decode()
        blocks.append(f"![Layers and projections](data:image/svg+xml;base64,{encoded})")
    shown = 0
    for title, note, rows in sections(model):
        shown += 1 + len(rows)
        if shown > MOST_NOTEBOOK_ROWS:
            return "\n\n".join([*blocks, "The rest is left out here; `neurodyn show` prints it all."])
        blocks.append(f"**{_markdown_text(title)}**" + f" ({_markdown_text(note)})" * bool(note))
        if rows:
            blocks.append("$$\n\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n$$")
    return "\n\n".join(blocks)
