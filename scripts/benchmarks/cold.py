"""Whole processes: starting Python, importing, compiling and running once."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import MODELS, Comparison, Contender

SCRIPTS = Path(__file__).parents[1]


def process(label, *arguments, limit=None, cache=None):
    """Each run has a folder of its own, and an empty compilation cache unless one is given."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            paths = os.pathsep.join(map(str, (SCRIPTS, SCRIPTS.parent)))
            environment = os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": cache or folder}
            environment.setdefault("MPLCONFIGDIR", str(Path(tempfile.gettempdir(), "neurodyn-fonts")))
            return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)

    return Contender(label, run, lambda done: (done.returncode == 0, f"exit status {done.returncode}"), limit=limit)


def comparisons():
    for name in ("w1", "w2", "w3"):
        ours, peer = (f"from benchmarks import {name}; {name}.{tool}()()" for tool in ("ours", "brainpy"))
        title = f"{name.upper()} as a whole process"
        yield Comparison(title, process("neurodyn", "-c", ours), [process("BrainPy", "-c", peer)], target=1, repeats=1)
    with tempfile.TemporaryDirectory() as cache:
        for arguments, limit, kept in (
            (["--help"], 0.5, None),
            (["list"], 0.5, None),
            (["check", "malsburg1973"], 0.5, None),
            (["run", str(MODELS / "small.yaml")], 2, cache),
            (["run", "malsburg1973"], 15, None),
            (["run", "malsburg1973"], 5, cache),
            (["sweep", str(MODELS / "field.yaml"), "--over", "A=0.1:1:64", "--over", "c=0.2:1:64"], None, cache),
        ):
            title = " ".join(["neurodyn", *(Path(word).name if "/" in word else word for word in arguments)])
            label = "keeping its compilation cache" if kept else "with no compilation cache"
            yield Comparison(
                title, process(label, "-m", "neurodyn", *arguments, limit=limit, cache=kept), [], repeats=2
            )
