"""Random valid models, each with its solution by plain NumPy and SciPy, which shares no code with neurodyn.

Every expression is made twice, as text and as a function of `v`, a dictionary of flat arrays.
"""

import itertools
import random

import numpy as np
from scipy.integrate import solve_ivp
from scipy.sparse import csr_array

SHAPES = [{}, {"size": 1}, {"size": 3}, {"ring": 1}, {"ring": 2}, {"ring": 5}, {"hexagon": 0}, {"hexagon": 1}]
SHAPES += [{"grid": sides} for sides in ([1, 1], [1, 3], [3, 1], [2, 3], [3, 3])]
SHAPES += [{"grid": [3, 4], "periodic": True}, {"hexagon": 2}]
UNARY = {"tanh({})": np.tanh, "sin({})": np.sin, "(-{})": np.negative, "f({})": lambda x: x / (1 + x * x)}
BINARY = {"({} + {})": np.add, "({} - {})": np.subtract, "tanh({} * {})": lambda x, y: np.tanh(x * y)}
REDUCTIONS = {"sum": np.sum, "mean": np.mean, "amax": np.max}
KERNELS = {
    "exp(-a * distance^2)": lambda a, drow, dcol, distance: np.exp(-a * distance**2),
    "a * (distance <= 1)": lambda a, drow, dcol, distance: a * (distance <= 1),
    "sin(dcol + 2*drow + a)": lambda a, drow, dcol, distance: np.sin(dcol + 2 * drow + a),
    "a * (dcol == 1)": lambda a, drow, dcol, distance: a * (dcol == 1),
    "a": lambda a, drow, dcol, distance: a + 0 * distance,
    "0": lambda a, drow, dcol, distance: 0 * distance,
}
# In w, pre (a row), post (a column) and a mask of the connections that exist.
RULES = {
    "post.{q} * (pre.{p} - w)": lambda w, pre, post, mask: post * (pre - w),
    "tanh(pre.{p}) - w": lambda w, pre, post, mask: np.tanh(pre) - w,
    "0.5 * post.{q}": lambda w, pre, post, mask: 0.5 * post,
    "0.25": lambda w, pre, post, mask: 0.25,
    "tanh(sum(w * pre.{p}))": lambda w, pre, post, mask: np.tanh((w * pre).sum(1, keepdims=True)),
    "normalize(1 + w^2)": lambda w, pre, post, mask: (1 + w**2) / (mask * (1 + w**2)).sum(1, keepdims=True),
}


class Cells:
    def __init__(self, shape):
        self.description, self.periodic = shape, "ring" in shape or "periodic" in shape
        self.sides = shape.get("grid", [1, shape.get("size", shape.get("ring", 1))])
        places = list(itertools.product(*map(range, self.sides)))
        if "hexagon" in shape:
            span = range(-shape["hexagon"], shape["hexagon"] + 1)
            places = [(row, col) for col in span for row in span if row + col in span]
        self.row, self.col = np.array(places, float).T
        self.size = len(places)
        self.shape = tuple(shape.get("grid", [self.size] if shape else []))
        self.variables = []

    def offsets(self):
        drow, dcol = (np.subtract.outer(axis, axis) for axis in (self.row, self.col))
        if self.periodic:
            drow, dcol = ((d + n // 2) % n - n // 2 for d, n in zip((drow, dcol), self.sides, strict=True))
        steps = np.max(np.abs([drow, dcol, drow + dcol]), axis=0)
        return drow, dcol, steps if "hexagon" in self.description else np.hypot(drow, dcol)


class RandomModel:
    """`description` has a parameter `a` to sweep. `solve(a)` gives each trial's end and the last state."""

    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        shapes = self.rng.sample(SHAPES, 2)
        self.layers = {name: Cells(self.rng.choice(shapes)) for name in "ABC"[: self.rng.randint(1, 3)]}
        self.description = {
            "parameters": {"a": 0.7, "b": "2 * a"},
            "functions": {"f(x)": "x / (1 + x^2)"},
            "layers": {name: {**cells.description, "inputs": ["I"]} for name, cells in self.layers.items()},
            "projections": {},
        }
        self.initial, self.derived, self.rates, self.updates = {}, {}, {}, {}
        self.arriving, self.scalars = {name: [] for name in self.layers}, []
        self.equations = {name: [] for name in self.layers}
        self.add_variables()
        for number in range(self.rng.randint(0, 3)):
            self.add_projection(f"p{number}")
        self.add_dynamics()
        self.add_protocol()

    def array(self, *shape):
        return self.numbers.uniform(-1, 1, shape)

    def expression(self, layer, depth):
        rng, cells = self.rng, self.layers[layer]
        if depth == 0:
            return self.atom(layer)
        (text, value), (other_text, other) = (self.expression(layer, depth - 1), self.expression(layer, depth - 1))
        if rng.random() < 0.3:
            form, function = rng.choice(list(UNARY.items()))
            return form.format(text), lambda v: function(value(v))
        if rng.random() < 0.2:
            name, reduce = rng.choice(list(REDUCTIONS.items()))
            spread = np.ones(cells.size)
            return f"tanh({name}({text} + 0*index))", lambda v: np.tanh(reduce(value(v) * spread))
        form, function = rng.choice(list(BINARY.items()))
        return form.format(text, other_text), lambda v: function(value(v), other(v))

    def atom(self, layer):
        rng, cells = self.rng, self.layers[layer]
        choice = rng.random()
        if choice < 0.12:
            name, array = f"c{len(self.description['parameters'])}", self.array(*cells.shape)
            self.description["parameters"][name] = array
            return name, lambda v: array.ravel()
        if choice < 0.25:
            (other, its), (name, reduce) = (rng.choice(list(self.layers.items())), rng.choice([*REDUCTIONS.items()]))
            key = f"{other}.{rng.choice(its.variables)}"
            return f"{name}({key})", lambda v: reduce(v[key] * np.ones(its.size))
        if choice < 0.35:
            places = {"index": np.arange(cells.size), "row": cells.row, "col": cells.col}
            name = rng.choice(list(places))
            return f"({name} / 4)", lambda v: places[name] / 4
        alike = [name for name, other in self.layers.items() if other.shape in (cells.shape, (), (1,), (1, 1))]
        variables = [f"{name}.{key}" for name in alike for key in self.layers[name].variables]
        key = rng.choice([*variables, *self.scalars, *self.arriving[layer], "a", "b", "t"])
        return key.removeprefix(f"{layer}."), lambda v: v[key]

    def add_variables(self):
        for name, cells in self.layers.items():
            cells.variables.append("I")
            if self.rng.random() < 0.8:
                cells.variables.append("x")
                start = self.array(*cells.shape)
                written, value = self.rng.choice([(start, lambda a, start=start: start.ravel()), ("a", float)])
                self.description["layers"][name]["initial"] = {"x": written}
                self.initial[f"{name}.x"] = lambda a, value=value, n=cells.size: value(a) * np.ones(n)
        for name, cells in self.layers.items():
            self.define(name, "y", *self.expression(name, self.rng.randint(0, 2)))
            if self.rng.random() < 0.4:
                key = f"{name}.{self.rng.choice(cells.variables)}"
                self.define(name, "s", f"mean({key})", lambda v, key=key: np.mean(v[key]))
                self.scalars.append(f"{name}.s")

    def define(self, layer, variable, text, value):
        self.equations[layer].append(f"{variable} = {text}")
        self.derived[f"{layer}.{variable}"] = value
        self.layers[layer].variables.append(variable)

    def add_projection(self, name):
        rng = self.rng
        (source, senders), (target, receivers) = rng.choices(list(self.layers.items()), k=2)
        carried, shape = f"{source}.{rng.choice(senders.variables)}", (receivers.size, senders.size)
        matrix, mask = self.array(*shape), np.ones(shape)
        forms = [
            ({"weights": matrix}, lambda a: matrix),
            ({"weights": "a / 3"}, lambda a: a / 3 * mask),
            ({"weights": "a * cos(pre.col)"}, lambda a: a * np.cos(senders.col) * mask),
            (
                {"weights": "sin(post.index - a * pre.row)"},
                lambda a: np.sin(np.arange(receivers.size)[:, None] - a * senders.row),
            ),
            ({"weights": "a", "fan_in": senders.size}, lambda a: a * mask),
        ]
        if senders.description == receivers.description:
            for field in ("kernel", "kernel", "kernel", "weights"):
                text, kernel = rng.choice(list(KERNELS.items()))
                forms.append(({field: text}, lambda a, kernel=kernel: kernel(a, *senders.offsets())))
        fields, weights = rng.choice(forms)
        if rng.random() < 0.15:
            mask = 1.0 * (self.array(*shape) > 0)
            fields, weights = {"weights": csr_array(matrix * mask)}, lambda a: matrix * mask
        projection = self.description["projections"][name] = {"from": carried, "to": target, **fields}
        self.initial[f"{name}.w"] = weights
        self.derived[name] = lambda v: v[f"{name}.w"] @ (v[carried] * np.ones(senders.size))
        self.arriving[target].append(name)
        for field, left, table in (("learn", "dw/dt", self.rates), ("after_trial", "w", self.updates)):
            if "kernel" not in fields and rng.random() < 0.35:
                text, rule = self.rule(name, source, target, mask)
                projection[field], table[f"{name}.w"] = f"{left} = {text}", rule

    def rule(self, name, source, target, mask):
        text, rule = self.rng.choice(list(RULES.items()))
        p, q = (self.rng.choice(self.layers[layer].variables) for layer in (source, target))

        def value(v):
            pre, post = np.reshape(v[f"{source}.{p}"], (1, -1)), np.reshape(v[f"{target}.{q}"], (-1, 1))
            with np.errstate(divide="ignore"):
                return np.where(mask > 0, rule(v[f"{name}.w"], pre, post, mask), 0)

        return text.format(p=p, q=q), value

    def add_dynamics(self):
        for name, cells in self.layers.items():
            text, value = self.expression(name, self.rng.randint(0, 2))
            arriving = self.arriving[name]
            text = " + ".join([text, *(f"tanh({key})" for key in arriving)])

            def drive(v, value=value, arriving=arriving):
                return value(v) + sum(np.tanh(v[key]) for key in arriving)

            if "x" in cells.variables:
                self.equations[name].append(f"b * dx/dt = {text}")
                self.rates[f"{name}.x"] = lambda v, drive=drive, n=cells.size: drive(v) / v["b"] * np.ones(n)
            else:
                self.equations[name].append(f"z = {text}")
                self.derived[f"{name}.z"] = drive
            self.rng.shuffle(self.equations[name])
            self.description["layers"][name]["equations"] = "\n".join(self.equations[name])

    def add_protocol(self):
        rng = self.rng
        shown, self.trials = rng.choice(list(self.layers)), rng.randint(1, 3)
        rows = self.array(self.trials, *self.layers[shown].shape)
        self.patterns = [{f"{shown}.I": row.ravel()} for row in rows]
        self.reset = [name for name in self.layers if rng.random() < 0.3]
        self.phases, phases = [], []
        for _ in range(rng.randint(1, 2)):
            name, cells = rng.choice(list(self.layers.items()))
            text, value = rng.choice(
                [("a", lambda a, t: a), ("sin(t + col)", lambda a, t, cells=cells: np.sin(t + cells.col))]
            )
            given = rng.random() < 0.6
            duration, length = rng.choice([(0.5, lambda a: 0.5), ("a", float)])
            phases.append({"duration": duration, "inputs": {f"{name}.I": text} if given else {}})
            self.phases.append((length, {f"{name}.I": value} if given else {}))
        self.description["protocol"] = {"phases": phases, "patterns": {f"{shown}.I": rows}, "reset": self.reset}

    def solve(self, a):
        state, ends = {key: value(a) for key, value in self.initial.items()}, []
        for pattern in self.patterns:
            state |= {key: value(a) for key, value in self.initial.items() if key[0] in self.reset}
            t = 0
            for length, inputs in self.phases:
                state, values = self.integrate(a, state, pattern, inputs, (t, t := t + length(a)))
            ends.append(values)
            state |= {key: update(values) for key, update in self.updates.items()}
        return ends, state

    def integrate(self, a, state, pattern, inputs, span):
        edges = np.cumsum([state[key].size for key in self.rates])

        def unpacked(y):
            parts = zip(self.rates, np.split(y, edges), strict=False)
            return state | {key: part.reshape(state[key].shape) for key, part in parts}

        def values(t, y):
            v = {f"{name}.I": 0.0 for name in self.layers} | pattern | unpacked(y)
            v |= {"a": a, "b": 2 * a, "t": t} | {key: value(a, t) for key, value in inputs.items()}
            for key, value in self.derived.items():
                v[key] = value(v)
            return v

        def slope(t, y):
            v = values(t, y)
            return np.concatenate([np.ravel(rate(v)) for rate in self.rates.values()])

        y = np.concatenate([[], *(state[key].ravel() for key in self.rates)])
        if self.rates:
            y = solve_ivp(slope, span, y, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]
        return unpacked(y), values(span[1], y)
