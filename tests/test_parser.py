"""The equation language against Python's own grammar and the math module."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.functions import ELEMENTWISE
from neurodyn.equations.parser import parse_equations, parse_expression
from neurodyn.equations.tree import ExpressionError

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
NAMES = {"a": 0.7, "E": -1.3, "lambda_": 2.5, "I": 3.0, "τ": 0.2}
ONE_ARGUMENT = "exp expm1 log log1p log2 log10 sqrt erf floor ceil sin cos tan sinh cosh tanh"
REFERENCE = {
    **{name: getattr(math, name) for name in ONE_ARGUMENT.split()},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh", "atan2")},
    "abs": abs,
    "round": round,
    "max": max,
    "min": min,
    "mod": operator.mod,
    "neg": operator.neg,
    "sign": lambda x: (x > 0) - (x < 0),
    "clip": lambda x, low, high: min(max(x, low), high),
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "softplus": lambda x: math.log(1 + math.exp(x)),
    "relu": lambda x: x if x > 0 else 0,
    "heaviside": lambda x: x > 0,
    "where": lambda condition, yes, no: yes if condition else no,
    "smoothstep": lambda x, low, high: 3 * (s := min(max((x - low) / (high - low), 0), 1)) ** 2 - 2 * s**3,
}


def value_of(text, **names):
    with np.errstate(all="ignore"):
        return float(Evaluator(np, lambda key: np.float64((NAMES | names)[key]))(parse_expression(text)))


def joined(parts, operators):
    """Parts with operators between them and no brackets, so that precedence decides."""
    rest = st.lists(st.tuples(st.sampled_from(operators), parts), max_size=4)
    return st.builds(lambda first, rest: first + "".join(map("".join, rest)), parts, rest)


def arithmetic(inner):
    bracketed = st.builds("{}({})".format, st.sampled_from(["", "", "sin", "abs", "tanh"]), inner)
    called = st.builds("{}({}, {})".format, st.sampled_from(["max", "min"]), inner, inner)
    signed = st.builds(operator.add, st.sampled_from(["", "", "-", "+", "- -"]), ATOMS | bracketed | called)
    return joined(signed, ["+", " - ", "*", " / ", "**", " % "])


ATOMS = st.sampled_from([*NAMES, "2.", "3.0", ".5", "1e-1", "1.25E+0", "0.0"])
SUMS = st.recursive(ATOMS, arithmetic, max_leaves=12)
COMPARED = st.builds(
    "{}{} < {}".format,
    st.sampled_from(["", "not ", "not not "]),
    joined(joined(ATOMS, ["+", "-", "*"]), ["<", "<=", ">", ">=", "==", "!="]),
    ATOMS,
)


@seeded
@given(SUMS | joined(COMPARED, [" and ", " or "]))
def test_an_expression_means_what_it_does_in_python(text):
    try:
        expected = float(eval(text, REFERENCE | NAMES))
    except (ArithmeticError, TypeError, ValueError):  # Python raises, or turns complex, where NumPy gives NaN.
        parse_expression(text)
        return
    if not math.isnan(found := value_of(text)) or "**" not in text:  # abs() can hide a complex power.
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12)


@seeded
@given(SUMS)
def test_spelling_and_spacing_do_not_change_the_tree(text):
    pasted = text.replace("**", "^").replace("*", " × ").replace(" - ", "\n − ").replace("(", "( \n")
    assert parse_expression(f" {pasted}  # a comment\n") == parse_expression(text)


def test_every_function_has_a_reference():
    named = {name for name in ELEMENTWISE if name.isidentifier()}
    assert named - {"and", "or", "not", "denominator"} == REFERENCE.keys()


@pytest.mark.parametrize("name", REFERENCE)
def test_a_function_equals_its_reference(name):
    compared = 0
    for row in np.random.default_rng(0).uniform(-3, 3, (40, ELEMENTWISE[name].fewest)).tolist():
        found = value_of(f"{name}({', '.join(map(repr, row))})")
        try:
            expected = float(REFERENCE[name](*row))
        except ValueError:
            assert math.isnan(found)
            continue
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-15)
        compared += 1
    assert compared > 5


@pytest.mark.parametrize(
    ("text", "value"),
    [("-2^2", -4), ("2^3^2", 512), ("2^-1", 0.5), ("1 + 2^2 * 3", 13), ("(1 < 2) + (2 < 3)", 2), ("2 and 3", 1)],
)
def test_powers_bind_as_on_paper_and_conditions_are_numbers(text, value):
    assert value_of(text) == value


def test_python_s_keywords_are_ordinary_names():
    assert value_of("lambda * in + F.if", **{"lambda": 2, "in": 3, "F.if": 1}) == 7


@seeded
@given(st.lists(st.tuples(st.sampled_from(["{}", "d{}/dt", "a * E * d{} / dt"]), SUMS), max_size=4), st.data())
def test_equations_come_apart_at_line_ends(lines, data):
    ends = st.sampled_from(["\n", ";", "\n\n", " # so\n"])
    text = "".join(f"{left.format(f'x{n}')} = {right}{data.draw(ends)}" for n, (left, right) in enumerate(lines))
    expected = [
        (f"x{n}", parse_expression(right), "/" in left, parse_expression("a*E") if "*" in left else None)
        for n, (left, right) in enumerate(lines)
    ]
    assert [equation[:4] for equation in parse_equations(text)] == expected


PIECES = [*"+-*/^%@()[],=<>!.;#\n '_é²１", "**", "x", "dx/dt", "f(", "1", "1e", "1e999", " and ", " not ", "E.x"]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_is_parsed_or_refused_at_a_place_within_it(text):
    for parse in (parse_expression, parse_equations):
        try:
            parse(text)
        except ExpressionError as error:
            offset = error.offset
        else:
            continue
        assert 0 <= offset <= len(text)
