"""Write results so that a crash loses nothing and nothing earlier is replaced."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from neurodyn.errors import InputError


@contextmanager
def atomic_write(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its name only once it is whole and on disk."""
    path = Path(path)
    partial = path.parent / f".{path.stem[:40]}.{uuid.uuid4().hex[:8]}.partial{path.suffix}"
    taken = InputError(f"{path} already exists; choose another name or pass overwrite=True")
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file")
        if path.exists() and not overwrite:
            raise taken
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            if overwrite:
                partial.replace(path)
            elif not _name_if_free(partial, path):
                raise taken
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _name_if_free(partial: Path, path: Path) -> bool:
    try:
        path.hardlink_to(partial)  # Unlike renaming, this fails if another process has just taken the name.
    except OSError:  # Or else the file system has no hard links.
        if path.exists():
            return False
        partial.replace(path)
    return True


def is_vacant(folder: Path) -> bool:
    """Whether a folder is new or empty. Hidden files, such as those a killed save leaves, do not count."""
    return not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*")))


def output_folder(requested: str | Path | None, name: str) -> Path:
    """An empty, writable folder: the one requested, or the first free of results/NAME, results/NAME-2, ..."""
    folder = Path("results" if requested is None else requested)
    try:
        if requested is not None and not is_vacant(folder):
            raise InputError(f"{folder} is not an empty folder; earlier results are kept, so choose another --out")
        folder.mkdir(parents=True, exist_ok=True)
        # Found out now, before a long run, and not when its result is ready.
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write to {folder}: the folder is read-only; choose another with --out")
        return folder if requested is not None else _new_folder(folder, name)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot write to {folder}: {cause}; choose another folder with --out") from error


def _new_folder(parent: Path, name: str) -> Path:
    """Making the folder claims it, so runs started side by side each get their own."""
    folder, number = parent / name, 1
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            number += 1
            folder = parent / f"{name}-{number}"


@contextmanager
def results_folder(requested: str | Path | None, name: str) -> Iterator[Path]:
    """An `output_folder` that is given up again if it was made here and nothing came of the work."""
    existed = requested is not None and os.path.exists(requested)
    folder = output_folder(requested, name)
    try:
        yield folder
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()
