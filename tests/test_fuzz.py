"""Whatever the text, reading it gives a model or a ModelError with a place, under a cap on memory."""

import copy
import json
import random
import re
import sys

import pytest

from neurodyn.equations.functions import FUNCTIONS
from neurodyn.model.reader import parse_yaml
from tests.hostile import COSTLY, outcomes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")

EVERY_FEATURE = """\
name: All
parameters: {N: 3, a: 0.5, v: [1, 2, 3], M: "normal(0, 1, N, N)", k: [[1], [2], [1]]}
functions:
  f(x): max(x - a, 0)
constraints: [a > 0, {require: F.I < 9, because: so}]
layers:
  F:
    size: N
    inputs: [I, J]
    equations: |
      a * dx/dt = -x + I + J + dense + wired + delay(y, a) # so
      y = f(x) * v - sum(G.x)
    initial: {x: index}
    noise: {x: a}
  G: {grid: [2, 3], periodic: true, use: shunting, with: {excitation: near}}
  H: {hexagon: 1, equations: ["dx/dt = spread", "y = amax(x)"]}
  C: {equations: dx/dt = F.J * 0 + 1, ring: 3}
  O: {inputs: [K]}
projections:
  dense: {from: F.y, to: F, weights: M, learn: dw/dt = pre.x * post.y - w @ w}
  wired: {from: G.x, to: F.x, weights: "uniform(0, 1)", fan_in: 2, use: oja, delay: a}
  near: {from: G.x, to: G, kernel: k}
  spread: {from: H.x, to: H, kernel: "normalize(exp(-distance), 1)"}
  loose: {from: O.K, to: H, weights: pre.index, probability: a, after_trial: w = w + 1}
protocol:
  patterns: {F.I: "bars(2, 2)"}
  order: [1, 0]
  epochs: 2
  reset: [F]
  record: {variables: [F.x, dense.w], samples: 5, trials: [0]}
  phases:
    - {name: one, duration: 1, inputs: {F.I: "t * uniform(0, 1)"}, until: amax(F.x) > 1}
    - {duration: a, inputs: {F.J: {series: M, interval: 1}, K: 1}}
solver: {method: heun, step: 0.1, precision: float32}
figures: [weights, {kind: overview, variables: [F.x]}]
"""
WORDS = "N a v M k t pi index row x y w I F.x F.y F.I G.x H.y O.K dense dense.w distance drow pre.x post.index"
ATOMS = [*WORDS.split(), "0", "1", "2", "3", "-1", "0.5", "1e300", "[1, 2]", "[[1, 2, 3]]"]
SHAPING = ["sum", "mean", "amax", "normalize", "cumsum", "transpose", "uniform", "normal", "bars", "delay", "f"]
ODD = [None, True, 0, -1, 1, 2, 0.5, 1e-320, 10**30, "", " ", "a.b.c", [], {}, [[]], [None], [1], [1, "a"]]
ODD += [[[1, 2], 3], [[[1]]], [{"a": 1}], {"file": 1}, {"file": ""}, {"file": "\0.npy"}, {"series": 1}, {"": 1}]
SCRAPS = [*":-[]{},#&*!|>'\"%@?\\\t\n\r\0\x85\u2028\xa0é", ": ", "- ", "? ", "---\n", "<<: ", "\n  ", "\\u", "~"]


def expression(rng, atoms, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(atoms)
    parts = [expression(rng, atoms, depth - 1) for _ in range(5)]
    if rng.random() < 0.4:
        return f"({parts[0]} {rng.choice(['+', '*', '/', '^', '@', '<', 'and'])} {parts[1]})"
    name = rng.choice(SHAPING if rng.random() < 0.8 else list(FUNCTIONS))
    fewest, most, _ = FUNCTIONS.get(name, (1, 1, None))
    arguments = ", ".join(parts[: rng.randint(fewest, min(most, 4))])
    return f"{name}({arguments})" if name.isidentifier() else f"[{arguments}]"


def fields(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from fields(data[key])


def with_fields_changed(rng, data):
    data = copy.deepcopy(data)
    for _ in range(rng.choice([1, 1, 2])):
        (holder, key), (other, other_key) = rng.sample(list(fields(data)), 2)
        choice = rng.random()
        if choice < 0.1:
            del holder[key]
        elif choice < 0.25:
            target = other_key if isinstance(holder, dict) and choice < 0.18 else key
            holder[target] = copy.deepcopy(other[other_key])
        elif choice < 0.4:
            holder[key] = copy.deepcopy(rng.choice(ODD))
        else:
            left = re.match(r"(?s)(.* = )?", str(holder[key]))[0]
            # Often only what every field may use, so that the checks after the one on names are reached.
            atoms = rng.choice([ATOMS, ATOMS[:5] + ATOMS[-9:], rng.sample(ATOMS, 3)])
            holder[key] = left + expression(rng, atoms, rng.randint(0, 3))
    return json.dumps(data)


def with_text_changed(rng, text):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(text)), rng.randrange(len(text))
        scrap = rng.choice(["", rng.choice(SCRAPS), rng.choice(SCRAPS), text[other : other + 20]])
        text = text[:start] + scrap + text[start + rng.choice([0, 1, 1, 5]) :]
    return text


def mutants(seed, count):
    rng, data = random.Random(seed), parse_yaml(EVERY_FEATURE, "")[0]
    return [with_fields_changed(rng, data) if n % 4 else with_text_changed(rng, EVERY_FEATURE) for n in range(count)]


def is_proper(outcome):
    return outcome == "ok" or re.match(r"<text>:\d+:\d+: ", outcome)


@pytest.mark.parametrize("count", [300, pytest.param(6000, marks=pytest.mark.slow)])
def test_a_mangled_model_is_read_or_refused_with_a_place(count):
    texts = [EVERY_FEATURE, *mutants(count, count)]
    results = [outcome for outcome, _ in outcomes(texts)]
    assert results[0] == "ok"
    assert not [(text, result) for text, result in zip(texts, results, strict=True) if not is_proper(result)]
    assert 0.05 < results.count("ok") / count < 0.95


def test_costly_input_is_read_or_refused_in_little_time_and_memory():
    for name, (outcome, seconds) in zip(COSTLY, outcomes(text for text, _ in COSTLY.values()), strict=True):
        assert is_proper(outcome), (name, outcome)
        assert COSTLY[name][1] in outcome, (name, outcome)
        assert len(outcome) < 1000, name
        assert seconds < 20, name  # Processor time. Each takes about a second at most; a blow-up, minutes.
