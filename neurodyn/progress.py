"""A progress bar that costs a short job nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE_SECONDS = 2
_LAYOUT = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} {unit} [{elapsed}, {remaining} left]"


@contextmanager
def progress_bar(total: int, unit: str, show: bool | None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the amount done. With `show=None`, only a long job on a screen gets a bar."""
    began = time.monotonic()
    bar: Any = None

    def report(done: float) -> None:
        nonlocal bar
        if bar is None and (show or (show is None and done < total and time.monotonic() - began > PATIENCE_SECONDS)):
            from tqdm import tqdm

            bar = tqdm(
                total=total,
                initial=done,
                unit=unit,
                bar_format=_LAYOUT,
                leave=bool(show),
                disable=False if show or _in_notebook() else None,
            )
        if bar is not None:
            bar.update(min(done, total) - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()


def _in_notebook() -> bool:
    import sys

    return "ipykernel" in sys.modules
