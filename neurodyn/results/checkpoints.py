"""A sweep's finished chunks on disk, so that it can resume. The layout is described in docs/files.md."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurodyn.engine.batch import Batch
from neurodyn.engine.outcome import Chunk
from neurodyn.errors import InputError
from neurodyn.results.files import describe_job, to_json
from neurodyn.storage import atomic_write

FORMAT_VERSION = 1
MANIFEST = "sweep.json"


def _digest(data: Any) -> str:
    text, arrays = to_json(data)
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(str(array.shape).encode() + np.ascontiguousarray(array, "<f8").tobytes())
    return digest.hexdigest()


def _fingerprints(batch: Batch) -> dict[str, str]:
    job = describe_job(batch.job)
    model = {
        key: value
        for key, value in job["model"].items()
        if key not in ("name", "description", "analyses", "figures")
    }
    return {
        "model": _digest([model, job["parameters"]]),
        "grid": _digest([batch.grid.axes, job["seed"]]),
        "solver": _digest(job["settled_solver"]),
        "starting state": _digest(job["start"]),
        "summaries": _digest(batch.summaries.described),
    }


def default_folder(name: str, batch: Batch) -> Path:
    """A folder that the same sweep, and no other, will choose again."""
    return Path("results", f"{name}-sweep-{_digest(_fingerprints(batch))[:8]}")


class Checkpoints:
    def __init__(self, folder: str | Path, batch: Batch) -> None:
        self.folder, self.size = Path(folder), batch.grid.size
        path, ours = self.folder / MANIFEST, _fingerprints(batch)
        if not path.exists():
            if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.glob("[!.]*"))):
                raise InputError(
                    f"{folder} holds something other than a sweep; choose an empty or new folder"
                )
            with atomic_write(path) as partial:
                partial.write_text(
                    json.dumps({"format": FORMAT_VERSION, "runs": self.size, "fingerprints": ours}, indent=1)
                )
            return
        try:
            stored = json.loads(path.read_bytes())
            version, theirs = stored["format"], dict(stored.get("fingerprints", {}))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, so the chunks beside it cannot be trusted; choose another folder"
            ) from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{path}: format version {version} is newer than this release reads; upgrade neurodyn"
            )
        if differing := [key for key in ours if theirs.get(key) != ours[key]]:
            raise InputError(
                f"{folder} holds a sweep with another {' and '.join(differing)}; choose another folder"
            )

    def stored(self) -> Iterator[tuple[range, Chunk]]:
        """The chunks on disk. A damaged one is left out, and so is run again."""
        for path in sorted(self.folder.glob("chunks/*.npz")):
            if not (match := re.fullmatch(r"(\d+)-(\d+)", path.stem)):
                continue
            try:
                with path.open("rb") as file, np.load(file) as archive:
                    chunk = dict(archive)
            except Exception:  # A damaged archive raises whatever the zip or array reader meets.
                continue
            runs = range(int(match[1]), int(match[2]))
            if chunk and runs.stop <= self.size and all(len(array) == len(runs) for array in chunk.values()):
                yield runs, chunk

    def store(self, runs: range, chunk: Chunk) -> None:
        with atomic_write(
            self.folder / "chunks" / f"{runs.start:010}-{runs.stop:010}.npz", overwrite=True
        ) as partial:
            np.savez(partial, **chunk)  # type: ignore[arg-type]
