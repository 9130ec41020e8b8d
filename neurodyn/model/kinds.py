"""The kinds of field a model has. Each kind checks a value and describes itself as JSON Schema."""

from __future__ import annotations

import dataclasses
import math
import numbers
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurodyn.equations.parser import KEYWORDS, MAX_NAME, NAME
from neurodyn.errors import InputError, ModelError, Place, suggest

Keys = tuple[str, ...]
MAX_ENTRIES = 2000
_KERNEL = ("projections", "kernel")
# The folder that `file:` paths start from while a model is being checked.
FOLDER: ContextVar[Path] = ContextVar("folder", default=Path())


class Kind(NamedTuple):
    convert: Callable[[Any, Keys], Any]
    schema: dict[str, Any]


def fault(cause: str, keys: Keys, offset: int | None = None) -> ModelError:
    """An error at a field's key or, with an offset, that far into its value."""
    return ModelError(cause, Place(keys, offset=offset))


def _expected(wanted: str, value: Any, keys: Keys) -> ModelError:
    found = "nothing" if value is None else "a mapping" if isinstance(value, Mapping) else repr(value)[:60]
    return fault(f"expected {wanted}, found {found}", keys, 0)


def _simple(wanted: str, accepts: Callable[[Any], bool], cast: Callable[[Any], Any], **schema: Any) -> Kind:
    def convert(value: Any, keys: Keys) -> Any:
        if not accepts(value):
            raise _expected(wanted, value, keys)
        return cast(value)

    return Kind(convert, schema)


def is_number(value: Any) -> bool:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return real and -1e308 < (value if isinstance(value, int) else float(value)) < 1e308


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def whole(least: int) -> Kind:
    def accepts(value: Any) -> bool:
        return is_number(value) and value == int(value) and least <= value < 2**62

    return _simple(f"a whole number of at least {least}", accepts, int, type="integer", minimum=least)


def choice(*options: str) -> Kind:
    def convert(value: Any, keys: Keys) -> str:
        if str(value).lower() not in options:
            raise fault(f"unknown choice '{str(value)[:60]}'; {suggest(str(value), options)}", keys, 0)
        return str(value).lower()

    return Kind(convert, {"enum": list(options)})


def _is_name(value: Any) -> bool:
    fits = isinstance(value, str) and len(value) <= MAX_NAME // 2  # Two may be joined by a dot.
    return fits and bool(re.fullmatch(NAME, value)) and value not in KEYWORDS


TEXT = _simple("text", lambda value: isinstance(value, str) or is_number(value), str, type=["string", "number"])
FLAG = _simple("true or false", lambda value: isinstance(value, bool), bool, type="boolean")
POSITIVE = _simple("a positive number", lambda v: is_number(v) and v > 0, float, type="number", exclusiveMinimum=0)
IDENTIFIER = _simple("a name (a letter, then letters, digits or _)", _is_name, str, type="string")
ANYTHING = Kind(lambda value, keys: value, {})


def list_of(item: Kind, most: int = MAX_ENTRIES) -> Kind:
    """A list. A lone item stands for a list of one."""

    def convert(value: Any, keys: Keys) -> tuple[Any, ...]:
        if not _is_list(value):
            return (item.convert(value, keys),)
        if len(value) > most:
            raise fault(f"the list has more than {most} entries", keys)
        return tuple(item.convert(entry, (*keys, str(place))) for place, entry in enumerate(value))

    return Kind(convert, {"anyOf": [{"type": "array", "items": item.schema}, item.schema]})


def word_or(words: tuple[str, ...], other: Kind) -> Kind:
    named = choice(*words)
    return Kind(
        lambda value, keys: (named if isinstance(value, str) else other).convert(value, keys),
        {"anyOf": [named.schema, other.schema]},
    )


def _entries(value: Any, keys: Keys) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _expected("'key: value' entries", value, keys)
    if len(value) > MAX_ENTRIES:
        raise fault(f"there are more than {MAX_ENTRIES} entries", keys)
    return value


def mapping_of(item: Kind, key: Kind = IDENTIFIER) -> Kind:
    def convert(value: Any, keys: Keys) -> dict[str, Any]:
        converted = {}
        for label, entry in _entries(value, keys).items():
            try:
                key.convert(label, keys)
            except ModelError as error:
                raise fault(error.cause, (*keys, str(label))) from None
            converted[str(label)] = item.convert(entry, (*keys, str(label)))
        return converted

    return Kind(convert, {"type": "object", "additionalProperties": item.schema})


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def _read_file(value: Mapping[str, Any], keys: Keys) -> Any:
    for key in (str(key) for key in value if key != "file"):
        remedy = "a value is a number, a list, an expression or 'file: PATH'"
        raise fault(f"unknown key '{key}'; {remedy}", (*keys, key))
    # Backslashes, so that a model written on Windows runs anywhere.
    path = FOLDER.get() / TEXT.convert(value.get("file"), (*keys, "file")).replace("\\", "/")
    from neurodyn.tables import read_array, read_sparse

    try:
        if path.suffix.lower() == ".npz":
            return read_sparse(path)
        array = read_array(path)
        # A lone row or column is a list, but in a kernel the two run different ways across a grid.
        return array if path.suffix.lower() == ".npy" or keys[::2] == _KERNEL else array.squeeze()
    except InputError as error:
        raise fault(str(error), (*keys, "file"), 0) from None


def _as_expression(value: Any, keys: Keys, depth: int = 0) -> str:
    if _is_list(value) and depth < 4:
        return "[" + ", ".join(_as_expression(entry, keys, depth + 1) for entry in value) + "]"
    if not (isinstance(value, str) or is_number(value)):
        raise _expected("a list of numbers or expressions, with rows of equal length", value, keys)
    return str(value)


def _holds_text(value: Any, depth: int = 0) -> bool:
    """Asked before NumPy sees a list, since it would give every entry the room of the longest text."""
    if not isinstance(value, list | tuple) or depth > 3:
        return False
    types = set(map(type, value))
    nested = types & {list, tuple} and any(_holds_text(entry, depth + 1) for entry in value)
    return bool(nested) or str in types


def _convert_value(value: Any, keys: Keys) -> Any:
    if isinstance(value, Mapping | Path):
        value = _read_file({"file": str(value)} if isinstance(value, Path) else value, keys)
    if isinstance(value, str):
        return value
    if is_number(value):
        return int(value) if isinstance(value, numbers.Integral) and abs(int(value)) < 2**53 else float(value)
    if is_sparse(value):
        if value.ndim != 2 or value.dtype.kind not in "biuf":
            raise _expected("a sparse matrix of real numbers", value, keys)
        matrix = value.tocsr().astype(float, copy=True)
        matrix.sum_duplicates()
        if not np.isfinite(matrix.data).all():
            raise fault("the sparse matrix holds a value that is not finite", keys, 0)
        return matrix
    if not (_is_list(value) or hasattr(value, "__array__")):
        raise _expected("a number, a list, an expression or 'file: PATH'", value, keys)
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise fault("the array has masked entries; fill them in", keys, 0)
    if _holds_text(value):
        return _as_expression(value, keys)
    try:
        array = np.asarray(value)
    except ValueError:
        raise fault("the rows of the list differ in length; make them equal", keys, 0) from None
    if array.dtype.kind not in "biuf":
        return _as_expression(value, keys)
    if array.size == 0:
        raise fault("the list is empty; give it at least one value", keys, 0)
    if not np.isfinite(array).all():
        where = [int(axis) for axis in np.argwhere(~np.isfinite(array))[0]]
        raise fault(f"entry {where} is not a finite number", keys, 0)
    array = array.astype(float, order="C")
    array.flags.writeable = False
    return array


_FILE = {"type": "object", "properties": {"file": {"type": "string"}}, "additionalProperties": False}
VALUE = Kind(_convert_value, {"anyOf": [{"type": ["number", "string", "array"]}, _FILE]})


def entry(kind: Kind, help: str, *, key: str | None = None, required: bool = False) -> Any:
    """A field of a model's part. `key` is its name in a file, where that differs."""
    metadata = {"kind": kind, "help": help, "key": key, "required": required}
    return dataclasses.field(default=None, metadata=metadata)


def fields_by_key(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.metadata["key"] or field.name: field for field in dataclasses.fields(cls) if field.metadata}


def given(part: Any) -> dict[str, Any]:
    """The fields that were set, under their names in a file."""
    values = {key: getattr(part, field.name) for key, field in fields_by_key(part).items()}
    return {key: value for key, value in values.items() if value is not None}


def convert_fields(cls: Any, value: Any, keys: Keys) -> dict[str, Any]:
    """Check a mapping against the fields of `cls`, and return it as arguments for `cls`."""
    fields = fields_by_key(cls)
    for key in _entries(value, keys):
        if key not in fields:
            split = str(key).count(")") > str(key).count("(")
            remedy = "YAML split an expression at a comma; quote it" if split else suggest(str(key), fields)
            raise fault(f"unknown key '{str(key)[:60]}'; {remedy}", (*keys, str(key)))
    for key, field in fields.items():
        if field.metadata["required"] and value.get(key) is None:
            raise fault(f"'{key}' is missing. {field.metadata['help']}", keys)
    return {
        fields[key].name: fields[key].metadata["kind"].convert(item, (*keys, key))
        for key, item in value.items()
        if item is not None
    }


def part(cls: Any) -> Kind:
    """A part of a model, given as an instance of `cls` or as a mapping."""

    def convert(value: Any, keys: Keys) -> Any:
        value = given(value) if isinstance(value, cls) else value
        return cls(**convert_fields(cls, {} if value is None else value, keys))

    fields = {key: field.metadata for key, field in fields_by_key(cls).items()}
    properties = {key: {"description": field["help"], **field["kind"].schema} for key, field in fields.items()}
    required = [key for key, field in fields.items() if field["required"]]
    return Kind(
        convert, {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    )


def describe_shape(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) + " values" if math.prod(shape) != 1 else "one value"
