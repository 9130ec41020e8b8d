"""Model files made to cost as much as they can, and a child process that reads them with little memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

MEMORY_CAP = 1500 * 2**20
_CHILD = f"""
import gc, json, resource, sys, time, traceback, warnings
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
warnings.simplefilter("error")
import neurodyn as nd
from neurodyn.model.outline import outline
outcome = ""
for text in json.load(sys.stdin):
    if "memory" in outcome:
        gc.collect()
    began = time.process_time()
    try:
        outline(nd.loads(text)).encode()
        outcome = "ok"
    except nd.ModelError as error:
        outcome = str(error)
    except Exception:
        outcome = traceback.format_exc()
    print(json.dumps([outcome, time.process_time() - began]), flush=True)
"""


def outcomes(texts):
    """For each text "ok", a ModelError's message or a traceback, and the processor time that it took."""
    child = subprocess.run(
        [sys.executable, "-c", _CHILD],
        input=json.dumps(list(texts)),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=Path(__file__).parents[1],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    return [json.loads(line) for line in child.stdout.splitlines()]


def model(equations="dx/dt = -x", *, top="", layer="", projection="", protocol="duration: 1"):
    block = "".join(f"      {line}\n" for line in equations.split("\n"))
    projections = f"projections:\n  p: {{from: F.x, to: F, {projection}}}\n" if projection else ""
    return f"{top}\nlayers:\n  F:\n    {layer}\n    equations: |\n{block}{projections}protocol: {{{protocol}}}\n"


def each(template, count, separator="\n"):
    return separator.join(template.replace("#", str(n)).replace("?", str(n + 1)) for n in range(count))


DOUBLING = "functions:\n  f0(x): x + x\n" + each("  f?(x): f#(x) + f#(x)", 40)
MILLION = "size: 1000000"
INPUTS = f"inputs: [{each('a#', 2000, ', ')}]"
# The text, and what its outcome must hold.
COSTLY = {
    "long file": (model(top="description: " + "a " * 300_000), "larger than 500 kB"),
    "nested lists": (model(top="parameters: " + "[" * 400_000), "nested more than 20"),
    "nested mappings": (model(top="parameters: " + "{a: " * 100_000), "nested more than 20"),
    "aliases": (model(top="a0: &a0 [1]\n" + each("a?: &a? [*a#, *a#, *a#]", 40)), "aliases"),
    "nested brackets": (model("dx/dt = " + "(" * 20_000 + "x" + ")" * 20_000), "nested more than 150"),
    "signs": (model("dx/dt = " + "-" * 50_000 + "x"), "nested more than 150"),
    "long sum": (model("dx/dt = x" + "+x" * 20_000), "too large"),
    "long number": (model("dx/dt = " + "9" * 100_000), "too large"),
    "long name": (model("dx/dt = " + "y" * 100_000), "at most 200"),
    "deepest allowed": (model(top="parameters:\n  a: " + "abs(" * 148 + "1" + ")" * 148), "ok"),
    "doubling functions": (model("dx/dt = f39(x)", top=DOUBLING), "too large"),
    "many large expressions": (model(each("y# = f11(1)", 5000), top=DOUBLING), "terms in all"),
    "many shared subtrees": (model(each("y# = " + "f0(" * 13 + "1" + ")" * 13, 2000), top=DOUBLING), "terms in all"),
    "chain of functions": (
        model("dx/dt = f0(x)", top="functions:\n" + each("  f#(x): f?(x)", 1999) + "\n  f1999(x): x"),
        "too large",
    ),
    "long cycle": (model(each("y# = y?", 4000) + "\ny4000 = y0"), "cycle"),
    "long chain": (model(each("y# = y?", 4000) + "\ny4000 = 1"), "ok"),
    "many variables": (model(each("y#=1", 20_000)), "variables"),
    "many names under a deep expression": (
        model(top="functions:\n" + each(f"  g#(x): 1*[{each('a#', 9000, ',').replace('#', '')}]" + "+b" * 140, 4)),
        "ok",
    ),
    "text among numbers": (model(top="parameters:\n  a: [" + "b" * 100_000 + ", 1" * 5000 + "]"), "at most 200"),
    "many rules": (
        model(each("y# = 1", 4000))
        + "projections:\n"
        + each("  p#: {from: F.y0, to: F, weights: 1, learn: dw/dt = 0}", 500),
        "ok",
    ),
    "many endings": (
        model(each("y# = 1", 4000), protocol=f"phases: [{each('{duration: 1, until: y0 > 1}', 200, ', ')}]"),
        "ok",
    ),
    "many constraints": (
        model(
            top="constraints:\n" + each("  - F.a# >= 0", 1000),
            layer=INPUTS,
            protocol=(f"duration: 1, inputs: {{{each('a#: t', 2000, ', ')}}}"),
        ),
        "ok",
    ),
    "a constraint on many patterns": (
        model(
            top="constraints: [F.I >= 0]",
            layer="inputs: [I]",
            protocol="duration: 1, patterns: {I: 'uniform(0, 1, 3000000)'}",
        ),
        "ok",
    ),
    "huge layer": (model(layer="grid: [100000, 100000]"), "more than the limit"),
    "huge random array": (model(top="parameters:\n  a: normal(0, 1, 1e6, 1e6)"), "exceed the limit"),
    "large random array": (model(top="parameters:\n  a: normal(0, 1, 2e4, 2e4)"), "memory"),
    "many large arrays": (model(top="parameters:\n" + each("  a#: uniform(0, 1, 2e7)", 2000)), "memory"),
    "many large terms": (model(layer="size: 2000000\n    initial: {x: " + each("#*index", 100, "+") + "}"), "ok"),
    "huge outer product": (model(layer=MILLION, projection="weights: pre.index * post.index"), "exceed the limit"),
    "huge distances": (model(layer=MILLION, projection="weights: distance"), "exceed the limit"),
    "huge sum over sources": (model(layer=MILLION, projection="weights: sum(post.index)"), "exceed the limit"),
    "huge sum over targets": (model(layer=MILLION, projection="weights: cumsum(pre.index)"), "exceed the limit"),
    "huge rule": (model(layer=MILLION, projection="weights: 0, learn: dw/dt = 1"), "exceed the limit"),
    "huge wiring": (model(layer=MILLION, projection="weights: 1, probability: 0.5"), "exceed the limit"),
    "huge size of a random array": (
        model(top="parameters:\n  a: uniform(0, 1, 1e6)\n  b: uniform(0, 1, transpose(a) @ a)"),
        "exceed the limit",
    ),
    "wide kernel on a long ring": (
        model(top="parameters:\n  k: uniform(0, 1, 20001)", layer="ring: 1000000", projection="kernel: k"),
        "ok",
    ),
    "endless trials": (model(protocol="duration: 1, trials: 1e18"), "more than the limit"),
}
