"""neurodyn check, show, list and schema. None of them imports JAX."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from neurodyn.cli.options import ModelName, Settings, parse_settings


def check(model: ModelName, settings: Settings = None) -> None:
    """Check a model without running it."""
    from neurodyn.model.catalogue import load
    from neurodyn.model.outline import size_line

    loaded = load(model)
    loaded = loaded.replace(parameters=parse_settings(settings)) if settings else loaded
    print(f"{model}: ok; {size_line(loaded)}")


def show(
    model: ModelName,
    latex: Annotated[bool, typer.Option("--latex", help="Write the equations as LaTeX, for a paper.")] = False,
) -> None:
    """Print a model's equations, shapes and parameters."""
    from neurodyn.model.catalogue import load
    from neurodyn.model.outline import outline
    from neurodyn.model.typeset import to_latex

    print((to_latex if latex else outline)(load(model)))


def list_models() -> None:
    """List the models that ship with neurodyn. Each runs by its name."""
    from neurodyn.model.catalogue import shipped
    from neurodyn.model.reader import read_heading

    width = max(map(len, shipped()))
    for name, path in shipped().items():
        heading = read_heading(path)
        print(f"{name:<{width}}  {' '.join(heading.get('description', '').split()).split('. ')[0].rstrip('.')}")


def schema() -> None:
    """Print the JSON Schema of model files, for completion in an editor."""
    from neurodyn.model.kinds import part
    from neurodyn.model.model import Model

    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "neurodyn model"}
    print(json.dumps(heading | part(Model).schema, indent=2))
