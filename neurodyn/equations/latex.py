"""Expressions as LaTeX that amsmath, MathJax and KaTeX all read."""

from __future__ import annotations

import re
import unicodedata

from neurodyn.equations.parser import COMPARISONS, PRECEDENCE, Equation
from neurodyn.equations.tree import Node

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = frozenset(f"{_SMALL} phi chi psi omega {_CAPITAL}".split())
_RELATIONS = {"<": "<", ">": ">", "<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq"}
_RELATIONS |= {"and": r"\land", "or": r"\lor"}
_PRODUCTS = {"%": r"\bmod", "@": r"\mathbin{@}"}
_FENCES = {
    "abs": (r"\left|", r"\right|"),
    "floor": (r"\left\lfloor ", r"\right\rfloor "),
    "ceil": (r"\left\lceil ", r"\right\rceil "),
    "mean": (r"\left\langle ", r"\right\rangle "),
    "sqrt": (r"\sqrt{", "}"),
    "[]": (r"\left(", r"\right)"),
}
_OPERATORS = {"amax": r"\max_{\mathrm{cells}}", "amin": r"\min_{\mathrm{cells}}", "log": r"\ln"}
_OPERATORS |= {"log2": r"\log_{2}", "log10": r"\log_{10}"}
# How tightly a piece of LaTeX holds together. A fraction or a superscript cannot be the base of a power.
_SUM, _BIG_SUM, _PRODUCT, _FRACTION, _ATOM = PRECEDENCE["+"], 5.5, PRECEDENCE["*"], 8, 9
# About as many characters as fit beside an equation's left side on a page.
LINE_WIDTH = 62


def _greek(word: str) -> str | None:
    """The command for a Greek letter, spelt out or typed as itself."""
    found = len(word) == 1 and re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(word, ""))
    if found:
        word = found[2].replace("LAMDA", "LAMBDA").lower()
        word = word if found[1] == "SMALL" else word.capitalize()
    return f"\\{word}" if word in GREEK else None


def _word(word: str) -> str:
    if letter := _greek(word):
        return letter
    if not word.isascii():
        return "\\_".join(f"\\text{{{part}}}" for part in word.split("_"))
    return word if len(word) == 1 or word.isdigit() else "\\mathrm{" + word.replace("_", r"\_") + "}"


def symbol(name: str) -> str:
    r"""A name, with the layer or the side that it belongs to as a superscript.

    >>> print(symbol("tau_e"), symbol("w0"), symbol("E.rate"), symbol("pre.x"))
    \tau_{e} w_{0} \mathrm{rate}^{(E)} x^{\mathrm{pre}}
    """
    owner, _, own = name.rpartition(".")
    parts = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))", own)
    if parts and (len(parts[1]) == 1 or parts[1] in GREEK):
        text = f"{_word(parts[1])}_{{{_word(parts[2] or parts[3])}}}"
    else:
        text = _word(own)
    if not owner:
        return text
    return f"{text}^{{{_word(owner)}}}" if owner in ("pre", "post") else f"{text}^{{({symbol(owner)})}}"


def _number(value: float) -> tuple[str, float]:
    digits, _, power = f"{value:.15g}".partition("e")
    if not power:
        return digits, _ATOM if value >= 0 else _PRODUCT
    ten = f"10^{{{int(power)}}}"
    return (ten, _FRACTION) if digits == "1" else (rf"{digits} \times {ten}", _PRODUCT)


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _at_least(node: Node, level: float, signed: bool = True) -> str:
    """Bracketed if it holds less tightly than `level`, or starts with a sign where none may stand."""
    text, own = _value(node)
    return _bracketed(text) if own < level or (not signed and text.startswith("-")) else text


def _is_word(node: Node) -> bool:
    return node.kind == "name" and symbol(node.value).startswith((r"\mathrm", r"\text"))


def _product(left: Node, right: Node) -> str:
    # A remainder or a matrix product is not a factor like the others.
    first = _at_least(left, _FRACTION if left.calls(*_PRODUCTS) else _PRODUCT)
    second = _at_least(right, _FRACTION)
    last = left
    while last.calls("*", "neg"):
        last = last.args[-1]
    runs_on = second[0].isdigit() or _is_word(last) or _is_word(right) or (last.kind == "number" and right.calls("/"))
    return rf"{first} \cdot {second}" if runs_on else rf"{first}\,{second}"


def _condition(node: Node, level: float = 0) -> str:
    if node.calls("not"):
        text, own = rf"\lnot {_condition(node.args[0], _ATOM)}", _FRACTION
    elif node.calls(*_RELATIONS):
        own = PRECEDENCE[node.value]
        sides = (_value(arg)[0] if node.value in COMPARISONS else _condition(arg, own) for arg in node.args)
        text = f" {_RELATIONS[node.value]} ".join(sides)
    else:
        return _at_least(node, level)
    return _bracketed(text) if own < level else text


def _function(node: Node) -> tuple[str, float]:
    args = node.args
    if node.calls("where") and len(args) == 3:
        cases = rf"{_value(args[1])[0]} & \text{{if }} {_condition(args[0])} \\ {_value(args[2])[0]}"
        return rf"\begin{{cases}} {cases} & \text{{otherwise}} \end{{cases}}", 0
    if node.calls("sum") and len(args) == 1:
        return rf"\sum {_at_least(args[0], _PRODUCT, signed=False)}", _BIG_SUM
    if node.calls("transpose") and len(args) == 1:
        return rf"{_at_least(args[0], _ATOM)}^{{\top}}", _FRACTION
    inside = ", ".join(_value(arg)[0] for arg in args)
    if node.calls("relu"):
        return rf"\left[{inside}\right]^{{+}}", _FRACTION
    if node.value in _FENCES:
        return inside.join(_FENCES[node.value]), _ATOM
    return rf"{_OPERATORS.get(node.value) or symbol(node.value)}\!{_bracketed(inside)}", _ATOM


def _value(node: Node) -> tuple[str, float]:
    if node.kind == "number":
        return _number(node.value)
    if node.kind == "name":
        return symbol(node.value), _FRACTION if "." in node.value else _ATOM
    if node.calls("not", *_RELATIONS):
        return rf"\left[{_condition(node)}\right]", _ATOM  # Iverson's brackets: 1 if it holds, else 0.
    if node.calls("neg"):
        return f"-{_at_least(node.args[0], _PRODUCT, signed=False)}", _PRODUCT
    if node.value not in PRECEDENCE:
        return _function(node)
    left, right = node.args
    if node.calls("+", "-"):
        return f"{_at_least(left, _SUM)} {node.value} {_at_least(right, _BIG_SUM, signed=False)}", _SUM
    if node.calls("/"):
        return rf"\frac{{{_value(left)[0]}}}{{{_value(right)[0]}}}", _FRACTION
    if node.calls("^"):
        return f"{_at_least(left, _ATOM)}^{{{_value(right)[0]}}}", _FRACTION
    if node.calls("*"):
        return _product(left, right), _PRODUCT
    return f"{_at_least(left, _FRACTION)} {_PRODUCTS[node.value]} {_at_least(right, _FRACTION)}", _PRODUCT


def latex(node: Node) -> str:
    r"""An expression, with only the brackets that it needs.

    >>> from neurodyn.equations.parser import parse_expression
    >>> print(latex(parse_expression("(-x + (beta*x^2)) / tau")))
    \frac{-x + \beta\,x^{2}}{\tau}
    """
    return _value(node)[0]


def printed_width(text: str) -> int:
    """Roughly how many characters wide some LaTeX is."""
    unseen = re.sub(r"\\(mathrm|text|left|right|frac|begin\{cases\}|end\{cases\}|[,!])|[{}^_]", "", text)
    return len(re.sub(r"\\[a-zA-Z]+", "x", unseen))


def aligned(left: str, right: Node) -> str:
    """`left &= right`, with a long sum broken between its terms."""
    terms: list[str] = []
    while right.calls("+", "-"):
        terms.insert(0, f"{right.value} {_at_least(right.args[1], _BIG_SUM, signed=False)}")
        right = right.args[0]
    lines = [_at_least(right, _SUM) if terms else latex(right)]
    for term in terms:
        if printed_width(f"{lines[-1]} {term}") > LINE_WIDTH:
            lines.append(term)
        else:
            lines[-1] += f" {term}"
    return f"{left} &= " + " \\\\\n  &\\quad ".join(lines)


def equation(written: Equation) -> str:
    left = symbol(written.variable)
    if written.differential:
        scale = "" if written.scale is None else _at_least(written.scale, _PRODUCT) + r"\,"
        gap = r"\," * left.startswith((r"\mathrm", r"\text"))
        left = rf"{scale}\frac{{d{gap}{left}}}{{dt}}"
    return aligned(left, written.right)
