"""neurodyn check, show and list. None of them imports JAX."""

from __future__ import annotations

from neurodyn.cli.options import ModelName, Settings, parse_settings


def check(model: ModelName, settings: Settings = None) -> None:
    """Check a model without running it."""
    from neurodyn.model.catalogue import load
    from neurodyn.model.outline import size_line

    loaded = load(model)
    loaded = loaded.replace(parameters=parse_settings(settings)) if settings else loaded
    print(f"{model}: ok; {size_line(loaded)}")


def show(model: ModelName) -> None:
    """Print a model's equations, shapes and parameters."""
    from neurodyn.model.catalogue import load
    from neurodyn.model.outline import outline

    print(outline(load(model)))


def list_models() -> None:
    """List the models that ship with neurodyn. Each runs by its name."""
    from neurodyn.model.catalogue import shipped
    from neurodyn.model.reader import read_heading

    width = max(map(len, shipped()))
    for name, path in shipped().items():
        heading = read_heading(path)
        print(
            f"{name:<{width}}  {' '.join(heading.get('description', '').split()).split('. ')[0].rstrip('.')}"
        )
