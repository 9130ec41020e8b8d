"""Sliders that run a model again and redraw it, in a notebook."""

from __future__ import annotations

import dataclasses
import html
import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from neurodyn.api import ModelLike, make_job, run_job
from neurodyn.engine.job import Job
from neurodyn.errors import InputError, NeurodynError, suggest
from neurodyn.model.kinds import is_number
from neurodyn.plot.activity import overview
from neurodyn.plot.style import released
from neurodyn.results.run import Run

MOST_SLIDERS = 12
Ranges = Mapping[str, Sequence[float]] | Sequence[str] | str | None


def _limits(job: Job, sliders: Ranges) -> dict[str, tuple[float, ...]]:
    """Each slider's value, least, greatest and step. A parameter that decides a shape gets none."""
    arrays, written = job.setup.values.arrays, job.model.parameters
    free = [key for key in written if np.ndim(arrays[key]) == 0 and key not in job.setup.structural]
    if sliders is None:
        sliders = [key for key in free if is_number(written[key])][:MOST_SLIDERS]
    if not isinstance(sliders, Mapping):
        sliders = dict.fromkeys([sliders] if isinstance(sliders, str) else sliders, ())
    if not sliders:
        raise InputError("explore: the model has no parameter that a slider could set")
    limits = {}
    for key, span in sliders.items():
        if key not in free:
            cause = "is an array, or decides a shape" if key in written else "is not a parameter"
            raise InputError(f"explore: '{key}' {cause}; {suggest(str(key), free)}")
        value = float(arrays[key])
        span = np.ravel(span).tolist() or (sorted([0, 2 * value]) if value else [-1, 1])
        if len(span) not in (2, 3) or not all(map(is_number, span)) or span[0] >= span[1] or min((1, *span[2:])) <= 0:
            raise InputError(f"explore: give '{key}' as (least, greatest) or (least, greatest, step)")
        step = span[2] if span[2:] else 10 ** math.floor(math.log10((span[1] - span[0]) / 50))
        limits[key] = (min(max(value, span[0]), span[1]), *span[:2], step)
    return limits


def explore(
    model: ModelLike,
    sliders: Ranges = None,
    *,
    variables: str | Sequence[str] | None = None,
    draw: Callable[[Run], Any] | None = None,
    **options: Any,
) -> Any:
    """A widget with a slider for each parameter, above a figure of the run. The model is compiled once.

    The widget's `run` is the run that it shows, or None if that failed, and `sliders` has them by name.

    Args:
        model: A `Model`, a model file, or a shipped model's name.
        sliders: Parameters' names, or for each `(least, greatest)` or `(least, greatest, step)`. By default
            the plain numbers, each from zero to twice its value.
        variables: What to draw, as in `Run.plot`.
        draw: Your own function from a run to a figure or axes.
        **options: `parameters`, `seed`, `solver`, `protocol`, `patterns`, `start` and `learn`, as in
            `simulate`.
    """
    try:
        import ipywidgets as widgets
    except ImportError:
        raise InputError("explore needs ipywidgets; install neurodyn[explore]") from None
    # Whatever changes the model itself is done here, once, and not at each move of a slider.
    job = make_job(model, **options)
    controls = {
        key: widgets.FloatSlider(
            value, min=low, max=high, step=step, description=key, readout_format=".4g", continuous_update=False
        )
        for key, (value, low, high, step) in _limits(job, sliders).items()
    }
    picture, message = widgets.Image(format="png", layout={"align_self": "flex-start"}), widgets.HTML()
    panel = widgets.VBox([widgets.HBox([*controls.values()], layout={"flex_flow": "wrap"}), message, picture])
    panel.sliders, panel.run = controls, None

    def redraw(_: Any = None) -> None:
        chosen = {**job.parameters, **{key: control.value for key, control in controls.items()}}
        try:
            panel.run = run_job(dataclasses.replace(job, parameters=chosen))
        except NeurodynError as error:
            # The last picture goes, so that it is not taken for this run's.
            panel.run, picture.layout.visibility = None, "hidden"
            message.value = f'<span style="color:#D55E00">{html.escape(str(error))}</span>'
            return
        png = io.BytesIO()
        released((draw(panel.run) if draw else overview(panel.run, variables)).figure).savefig(png, dpi=90)
        picture.value, picture.layout.visibility, message.value = png.getvalue(), "visible", ""

    redraw()
    for control in controls.values():
        control.observe(redraw, "value")
    return panel
