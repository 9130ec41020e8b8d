"""Write results so that a crash loses nothing and nothing earlier is replaced."""

from __future__ import annotations

import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from neurodyn.errors import InputError


@contextmanager
def atomic_write(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its name only once it is whole and on disk."""
    path = Path(path)
    partial = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")

    def refuse_existing() -> None:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists; choose another name or pass overwrite=True")

    try:
        refuse_existing()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            refuse_existing()
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def output_folder(requested: str | Path | None, name: str) -> Path:
    """An empty, writable folder: the one requested, or the first free of results/NAME, results/NAME-2, ..."""
    if requested is None:
        numbered = (Path("results", f"{name}-{number}") for number in itertools.count(2))
        candidates: Iterator[Path] = itertools.chain([Path("results", name)], numbered)
    else:
        candidates = iter([Path(requested)])
    for folder in candidates:
        try:
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                continue
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
        # Found out now, before a long run, and not when its result is ready.
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write to {folder}: the folder is read-only")
        return folder
    raise InputError(f"{requested} is not an empty folder; earlier results are kept, so choose another --out")
