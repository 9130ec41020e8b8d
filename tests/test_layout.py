"""The package's shape: who may import whom, and what a light command may load."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "neurodyn"
ORDER = ["errors", "storage", "tables", "progress", "equations", "model", "compilation", "padding"]
ORDER += ["network", "engine", "results", "api", "analysis", "cluster", "plot", "cli"]


def imports():
    """Each import as the part it is in, the module it names, and whether it runs as the file loads."""
    for path in PACKAGE.rglob("*.py"):
        part, tree = (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), ast.parse(path.read_text("utf-8")))
        for node in ast.walk(tree) if not part.startswith("__") else ():
            if isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}", node in tree.body) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name, node in tree.body) for alias in node.names)


def test_imports_follow_the_flow_of_data():
    against = {
        (part, module.split(".")[1], eager)
        for part, module, eager in imports()
        if module.startswith("neurodyn.") and ORDER.index(module.split(".")[1]) > ORDER.index(part)
    }
    # A run and an analysis draw themselves.
    assert against <= {("results", "plot", False), ("analysis", "plot", False)}


def test_only_the_engine_imports_diffrax():
    assert {part for part, module, _ in imports() if module.startswith("diffrax")} == {"engine"}


def test_checking_a_model_loads_no_heavy_library_and_importing_sets_nothing():
    script = """
import sys, neurodyn.cli
for arguments in (["check", "malsburg1973"], ["list"], ["show", "art1"], ["--help"]):
    neurodyn.cli.app(arguments, standalone_mode=False)
assert not {"jax", "pandas", "matplotlib", "sklearn", "scipy"} & sys.modules.keys()
import jax
before = dict(jax.config.values)
import neurodyn.api, neurodyn.analysis, neurodyn.cluster
assert {key: jax.config.values[key] for key in before} == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=PACKAGE.parent, stdout=subprocess.DEVNULL)
