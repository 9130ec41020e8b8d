"""Find models: the user's files, and the ones that ship with neurodyn."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from neurodyn.errors import ModelError, suggest
from neurodyn.model.model import Model
from neurodyn.model.reader import parse_yaml, read_yaml

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed from a wheel, beside it in a checkout.
_FOLDER = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def load(model: str | Path) -> Model:
    """Read and check a model file, or a shipped model by its name.

    >>> load("malsburg1973").name
    'von der Malsburg 1973'
    """
    path = Path(model)
    try:
        exists = path.is_file()
    except OSError:
        exists = False
    if not exists:
        if str(model) not in shipped():
            hint = "to read a model from text, use loads()" if "\n" in str(model) else suggest(path.stem, shipped())
            raise ModelError(f"{str(model)[:200]}: no such file or shipped model; {hint}")
        return _read_once(shipped()[str(model)])
    return _read(path)


def _read(path: Path) -> Model:
    data, source = read_yaml(path)
    return Model.from_dict({"name": path.stem} | data, source)


# A shipped model does not change, and reading it can take longer than running it.
_read_once = cache(_read)


def loads(text: str) -> Model:
    """Read and check a model given as the text of a file."""
    return Model.from_dict(*parse_yaml(text.removeprefix("\ufeff"), "<text>"))
