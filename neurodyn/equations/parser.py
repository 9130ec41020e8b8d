"""Read expressions and equations. Only this grammar is understood; nothing is handed to Python."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import NamedTuple

from neurodyn.equations.tree import MAX_DEPTH, ExpressionError, Node, call, name, number

MAX_LENGTH = 200_000
MAX_NAME = 200
NAME = r"[^\W\d_]\w*"
KEYWORDS = ("and", "or", "not")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
PRECEDENCE = {"or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4)}
PRECEDENCE |= {"+": 5, "-": 5, "*": 6, "/": 6, "@": 6, "%": 6, "neg": 7, "^": 8}
_INFIX = PRECEDENCE.keys() - {"not", "neg"}
# What a paper's PDF or a word processor puts on the clipboard.
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!="}
_TOKEN = re.compile(
    r"(?P<space>[^\S\n]+|#[^\n]*)|(?P<break>[\n;])"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>{NAME}(?:\.{NAME})?)"
    r"|(?P<symbol>\*\*|[<>=!]=|[-+*/^@%<>=(),\[\]−–×·≤≥≠])|(?P<other>.)"
)
_HINTS = {
    ".": "a dot may only join a layer and its variable, as in E.x",
    "'": "write a derivative as dx/dt; there are no strings",
    "_": "names start with a letter",
    '"': "there are no strings; remove the quotes",
    **dict.fromkeys("“”‘’", "these are a word processor's quotes; type plain ones"),
    "&": "write 'and'",
    "|": "write 'or', or abs(x)",
}


class Token(NamedTuple):
    kind: str
    text: str
    offset: int


class Equation(NamedTuple):
    """`variable = right`, or `scale * dvariable/dt = right` when `differential`."""

    variable: str
    right: Node
    differential: bool
    scale: Node | None
    offset: int


def _tokens(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"the text is longer than {MAX_LENGTH} characters; put data in a file")
    tokens: list[Token] = []
    opened: list[Token] = []
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), _SPELLINGS.get(match.group(), match.group())
        token = Token("symbol" if word in KEYWORDS else kind, word, match.start())
        if kind == "name" and len(word) > MAX_NAME:
            raise ExpressionError(f"a name may have at most {MAX_NAME} characters; shorten it", token.offset)
        if kind == "other":
            hint = _HINTS.get(word, "an expression holds only numbers, names, operators and function calls")
            raise ExpressionError(f"unexpected character {word!r}; {hint}", token.offset)
        if word in ("(", "["):
            opened.append(token)
        elif word in (")", "]"):
            if not opened:
                raise ExpressionError(f"'{word}' closes nothing; check the brackets", token.offset)
            opened.pop()
        last = tokens[-1] if tokens else Token("break", "", 0)
        unfinished = opened or last.kind == "break" or last.text in _INFIX or last.text == "="
        if kind == "space" or (word == "\n" and unfinished):
            continue
        if word in _INFIX and last.text == "\n":
            tokens.pop()  # A line that starts with an operator continues the one above.
        tokens.append(token)
    if opened:
        raise ExpressionError(
            f"'{opened[-1].text}' is never closed; inside {{...}} or [...] YAML splits text at commas, "
            "so quote it or give it a line of its own",
            opened[-1].offset,
        )
    return [*tokens, Token("end", "", len(text.rstrip()))]


class _Parser:
    def __init__(self, text: str) -> None:
        self.pending = _tokens(text)[::-1]

    @property
    def next(self) -> Token:
        return self.pending[-1]

    def take(self, text: str) -> bool:
        found = self.next.text == text
        if found:
            self.pending.pop()
        return found

    def unexpected(self, wanted: str) -> ExpressionError:
        token = self.next
        found = f"'{token.text[:40]}'" if token.kind not in ("end", "break") else "the end of the line"
        hint = "; look for something missing before it"
        if token.text == "=":
            hint = "; compare with '==', and put each equation on its own line under 'equations: |'"
        elif token.kind in ("name", "number") or token.text == "(":
            hint = "; write '*' to multiply, and put each equation on its own line under 'equations: |'"
        elif token.text == ",":
            hint = "; write decimals with a point, and a list in [...]"
        elif token.text == "[":
            hint = "; there is no indexing: pick a cell with sum(x * (index == 0))"
        return ExpressionError(f"expected {wanted} but found {found}{hint}", token.offset)

    def expression(self, weakest: int = 0, depth: int = 0) -> Node:
        if depth > MAX_DEPTH:
            raise ExpressionError(f"nested more than {MAX_DEPTH} deep; split it into named parts", self.next.offset)
        left = self.operand(depth + 1)
        compared: Node | None = None
        while self.next.text in _INFIX and PRECEDENCE[self.next.text] > weakest:
            _, operator, offset = self.pending.pop()
            # A power binds to the right, and its exponent may carry a sign.
            right = self.expression(PRECEDENCE[operator] - (operator == "^"), depth + 1)
            if operator in COMPARISONS and compared is not None:
                left = call("and", left, call(operator, compared, right, offset=offset), offset=offset)
            else:
                left = call(operator, left, right, offset=offset)
            compared = right if operator in COMPARISONS else None
        return left

    def operand(self, depth: int) -> Node:
        kind, text, offset = self.next
        if kind == "number":
            self.pending.pop()
            if not math.isfinite(float(text)):
                raise ExpressionError("the number is too large; keep it below 1e308", offset)
            return number(float(text), offset)
        if kind == "name":
            self.pending.pop()
            return call(text, *self.items(")", depth), offset=offset) if self.take("(") else name(text, offset)
        if self.take("["):
            return call("[]", *self.items("]", depth), offset=offset)
        if self.take("("):
            inner = self.expression(0, depth)
            if not self.take(")"):
                raise self.unexpected("')'")
            return inner
        if self.take("+"):
            return self.expression(PRECEDENCE["neg"], depth)
        for symbol, operator in (("-", "neg"), ("not", "not")):
            if self.take(symbol):
                return call(operator, self.expression(PRECEDENCE[operator], depth), offset=offset)
        raise self.unexpected("a number, a name or '('")

    def items(self, closer: str, depth: int) -> list[Node]:
        items: list[Node] = []
        while not self.take(closer):
            if items and not self.take(","):
                raise self.unexpected(f"',' or '{closer}'")
            items.append(self.expression(0, depth))
        return items

    def end_line(self) -> None:
        if self.next.kind not in ("break", "end"):
            raise self.unexpected("an operator")
        while self.next.kind == "break":
            self.pending.pop()

    def equation(self) -> Equation:
        offset = self.next.offset
        left = self.expression()
        if not self.take("="):
            raise self.unexpected("'=', as in 'dx/dt = -x' or 'y = 2*x',")
        right = self.expression()
        self.end_line()
        if left.kind == "name" and "." not in left.value:
            return Equation(left.value, right, False, None, offset)
        if left.calls("/") and left.args[1] == name("dt"):
            scale, top = left.args[0].args if left.args[0].calls("*") else (None, left.args[0])
            if top.kind == "name" and re.fullmatch(f"d{NAME}", top.value):
                return Equation(top.value[1:], right, True, scale, offset)
        raise ExpressionError("the left side must be 'dx/dt', 'tau * dx/dt' or a name", offset)


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.expression()
    parser.end_line()
    if parser.next.kind != "end":
        raise parser.unexpected("one expression")
    return tree


@lru_cache(maxsize=1024)
def parse_equations(text: str) -> tuple[Equation, ...]:
    """One equation per line. A line goes on inside brackets and across a leading or trailing operator."""
    parser = _Parser(text)
    equations = []
    while parser.next.kind != "end":
        equations.append(parser.equation())
    return tuple(equations)
