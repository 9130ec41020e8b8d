"""A layer's activity, or a projection's learning, as a GIF."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from neurodyn.errors import InputError
from neurodyn.plot.connections import LARGEST_IMAGE, draw_fields, draw_matrix
from neurodyn.plot.lattices import draw_layer, geometry_of, recorded, trace_of
from neurodyn.plot.style import evenly_chosen, new_figure, released
from neurodyn.storage import atomic_write

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_FRAMES = 1000
DPI = 80


@dataclass(frozen=True)
class Animation:
    """A GIF, which plays when a notebook shows it."""

    gif: bytes = field(repr=False)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        if Path(path).suffix.lower() != ".gif":
            raise InputError(f"{path}: an animation is a GIF; end the name in .gif")
        with atomic_write(path, overwrite=overwrite) as partial:
            partial.write_bytes(self.gif)

    def _repr_html_(self) -> str:
        return f'<img alt="animation" src="data:image/gif;base64,{base64.b64encode(self.gif).decode()}">'


def _refill(artist: Any, values: np.ndarray) -> None:
    if hasattr(artist, "set_ydata"):
        artist.set_ydata(values.ravel())
    else:
        artist.set_array(values.reshape(artist.get_array().shape))


def _scene(run: Run, name: str, frames: np.ndarray, cells: int) -> tuple[Figure, Callable[[np.ndarray], None]]:
    """A figure whose scale fits every frame, and the function that puts a frame in it."""
    setup = run.job.setup
    if name in setup.system.owner:
        figure, axes = new_figure(size=(5, 4))
        artist = draw_layer(axes[0, 0], geometry_of(run, name), frames[0], name, frames)
        return figure, lambda frame: _refill(artist, frame)
    projection = name.removesuffix(".w")
    target, source = setup.values.ends(projection)
    if target.size * source.size > LARGEST_IMAGE:
        raise InputError(f"'{projection}' joins more than {LARGEST_IMAGE:,} pairs of cells, too many to animate")
    if not source.rows > 1 < source.cols:
        figure, axes = new_figure(size=(5, 4))
        artist = draw_matrix(axes[0, 0], run, projection, setup.values.dense_weights(projection, frames[0]), frames)
        return figure, lambda frame: _refill(artist, setup.values.dense_weights(projection, frame))
    chosen = evenly_chosen(target.size, min(max(cells, 1), 200))
    figure, artists = draw_fields(source, chosen, np.zeros((len(chosen), source.size)), frames)

    def show(frame: np.ndarray) -> None:
        for artist, row in zip(artists, setup.values.dense_weights(projection, frame)[chosen], strict=True):
            _refill(artist, row)

    return figure, show


def animate(
    run: Run,
    variable: str,
    path: str | Path | None = None,
    *,
    over: Literal["time", "trials"] | None = None,
    trial: int = -1,
    frames: int = 50,
    fps: float = 12.5,
    cells: int = 24,
    overwrite: bool = False,
) -> Animation:
    """Play a variable, or recorded weights (`NAME.w`), on one fixed scale.

    Args:
        path: Where to write the GIF, if anywhere.
        over: "time" within a traced `trial`, or the ends of all "trials". By default weights go over trials
            if there are several, as does whatever was not traced.
        frames: At most this many, evenly spaced.
        fps: Frames per second.
        cells: How many target cells to show, for weights from a sheet.
    """
    run.require_single("animate()")
    if over not in (None, "time", "trials") or not 2 <= frames <= MOST_FRAMES or not 0.1 <= fps <= 50:
        raise InputError(f"animate: 'over' is time or trials, 'frames' 2 to {MOST_FRAMES}, 'fps' 0.1 to 50")
    system = run.job.model.system
    array = recorded(run.trials, variable, "record")
    name = str(array.name)
    if name not in system.observable:
        raise InputError(f"'{name}' is no variable of the model; draw it with over_trials()")
    if over is None:
        learning = name not in system.owner or name not in run.traces
        over = "trials" if learning and len(array) > 1 else "time"
    array = trace_of(run, name, trial) if over == "time" else array
    array = array[evenly_chosen(len(array), int(frames))]
    figure, show = _scene(run, name, array.values, cells)
    canvas, pictures = FigureCanvasAgg(released(figure)), []
    figure.set_dpi(DPI)
    for frame, when in zip(array.values, array[array.dims[0]].values, strict=True):
        show(frame)
        figure.suptitle(f"{name} at t = {when:.4g}" if over == "time" else f"{name} after trial {when}")
        canvas.draw()
        figure.set_layout_engine("none")  # Laid out once, so that nothing jitters.
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    gif = io.BytesIO()
    # One palette for all frames lets the file hold only what changes.
    palette = Image.fromarray(np.vstack([np.asarray(pictures[end]) for end in (0, -1)])).quantize(
        255, Image.Quantize.MAXCOVERAGE
    )
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    animation = Animation(gif.getvalue())
    if path is not None:
        animation.save(path, overwrite=overwrite)
    return animation
