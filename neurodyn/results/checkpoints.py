"""A sweep's finished chunks on disk, so that it can resume. The layout is described in docs/files.md."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurodyn.engine.batch import Batch
from neurodyn.engine.outcome import Chunk
from neurodyn.errors import InputError
from neurodyn.results.files import describe_job, newer_format, to_json
from neurodyn.storage import atomic_write, is_vacant

FORMAT_VERSION = 1
MANIFEST = "sweep.json"
_SEAL = "seal"


def _digest(data: Any) -> str:
    text, arrays = to_json(data)
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(str(array.shape).encode() + np.ascontiguousarray(array, "<f8").tobytes())
    return digest.hexdigest()


def _fingerprints(batch: Batch) -> dict[str, str]:
    job = describe_job(batch.job)
    model = {
        key: value for key, value in job["model"].items() if key not in ("name", "description", "analyses", "figures")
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
        self.folder, self.fingerprints = Path(folder), _fingerprints(batch)
        manifest = self.folder / MANIFEST
        if os.path.exists(manifest):
            self.check(manifest)
            return
        if os.path.exists(self.folder) and not is_vacant(self.folder):
            raise InputError(f"{folder} holds something other than a sweep; choose an empty or new folder")
        content = {"format": FORMAT_VERSION, "runs": batch.grid.size, "fingerprints": self.fingerprints}
        with atomic_write(manifest) as partial:
            partial.write_text(json.dumps(content, indent=1))

    def check(self, manifest: Path) -> None:
        try:
            stored = json.loads(manifest.read_bytes())
            version, theirs = stored["format"], dict(stored.get("fingerprints", {}))
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = f"{manifest} is damaged, so the chunks beside it cannot be trusted"
            raise InputError(f"{cause}; choose another folder") from error
        if version != FORMAT_VERSION:
            raise newer_format(manifest, version)
        if differing := [key for key, ours in self.fingerprints.items() if theirs.get(key) != ours]:
            cause = f"{self.folder} holds a sweep with another {' and '.join(differing)}"
            raise InputError(f"{cause}; choose another folder")

    def seal(self, runs: range, chunk: Chunk) -> str:
        """Ties a file to this sweep, these runs and a full set of arrays. The archive guards the numbers."""
        return _digest([self.fingerprints, runs.start, runs.stop, sorted(chunk)])

    def stored(self) -> Iterator[tuple[range, Chunk]]:
        """The chunks on disk. One that is damaged or from another sweep is left out, and so is run again."""
        for path in sorted(self.folder.glob("chunks/*.npz")):
            if not (match := re.fullmatch(r"(\d+)-(\d+)", path.stem)):
                continue
            try:
                with path.open("rb") as file, np.load(file) as archive:
                    chunk = dict(archive)
            except Exception:  # A damaged archive raises whatever the zip or array reader meets.
                continue
            runs, seal = range(int(match[1]), int(match[2])), str(chunk.pop(_SEAL, ""))
            if seal == self.seal(runs, chunk) and all(len(array) == len(runs) for array in chunk.values()):
                yield runs, chunk

    def store(self, runs: range, chunk: Chunk) -> None:
        arrays: dict[str, Any] = {_SEAL: self.seal(runs, chunk), **chunk}
        path = self.folder / "chunks" / f"{runs.start:010}-{runs.stop:010}.npz"
        with atomic_write(path, overwrite=True) as partial:
            np.savez(partial, **arrays)
