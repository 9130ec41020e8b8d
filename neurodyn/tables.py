"""Read numbers from .csv and .npy files: the right numbers, or an error that names the place and the cause.

Rows and columns in messages count from 1, as in a spreadsheet.
"""

from __future__ import annotations

import csv
import json
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neurodyn.errors import InputError, suggest

MAX_TEXT_BYTES = 2**30
MAX_NPY_BYTES = 2**33
MAX_SPARSE_SIDE = 100_000_000

NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE | re.ASCII)
# What a damaged or missing number looks like, and a column's name does not.
NOT_A_NAME = re.compile(r"[-+−$€£(']?[\d.,][-\d.,%/: ]*\)?|#?n/?a|null|none|true|false|#.*[!?]", re.I)
GROUPED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Column = str | int
Row = tuple[int, str]


class TextColumnError(InputError):
    """A column that should hold numbers begins with a word."""


@dataclass(frozen=True)
class Table:
    """Samples by features, with the features' names, each sample's row in the file and any label column."""

    values: np.ndarray
    columns: tuple[str, ...]
    rows: np.ndarray
    labels: np.ndarray | None = None


def read_array(path: str | Path) -> np.ndarray:
    """The finite numbers in a file: two-dimensional float64 from a CSV, or a .npy's array as it was saved."""
    path = Path(path)
    return _read_npy(path) if path.suffix.lower() == ".npy" else read_table(path).values


def read_table(path: str | Path, label: Column | None = None, ignore: Sequence[Column] = ()) -> Table:
    """A table with one sample a row. Columns are given by name, or by number from 1 (-1 is the last).

    Title lines, blank rows and the unnamed index column that pandas and R write are left out.
    """
    path = Path(path)
    if path.suffix.lower() != ".npy":
        return _Text(path).table(label, ignore)
    values = _read_npy(path)
    if values.ndim not in (1, 2):
        raise InputError(f"{path}: expected samples by features, but the array has shape {values.shape}")
    values = values.reshape(len(values), -1)
    names = _numbered(values.shape[1])
    labelled, kept = _select(path, names, label, ignore)
    labels = None if labelled is None else values[:, labelled]
    values = values if len(kept) == len(names) else values[:, kept]
    return Table(values, tuple(names[column] for column in kept), np.arange(len(values)) + 1, labels)


def _check_file(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit / 2**30:g} GiB for this kind of file")


def _read_npy(path: Path) -> np.ndarray:
    try:
        _check_file(path, MAX_NPY_BYTES)
        # Mapping never unpickles, and refuses a header that claims more data than the file holds.
        values = np.array(np.lib.format.open_memmap(path, mode="r"))
    except InputError:
        raise
    except Exception as error:  # a damaged header raises whatever NumPy's parser of it meets
        raise InputError(f"{path}: not a readable .npy array of numbers ({str(error)[:200]})") from error
    if values.dtype.kind not in "biuf" or not values.size:
        raise InputError(f"{path}: expected real numbers, found {values.size} values of type {values.dtype}")
    if not np.isfinite(values).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(values)))[0]
        place = ", ".join(f"{axis} {at + 1}" for axis, at in zip(("row", "column"), index, strict=False))
        raise InputError(f"{path}: {place}: {np.atleast_1d(values)[tuple(index)]} is not a finite number")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _numbered(width: int) -> list[str]:
    return [f"column {number + 1}" for number in range(width)]


def _select(
    path: Path, names: list[str], label: Column | None, ignore: Sequence[Column]
) -> tuple[int | None, list[int]]:
    """The positions of the label column and of the features."""

    def position(column: Column) -> int:
        if isinstance(column, str) and column in names:
            if names.count(column) > 1:
                raise InputError(f"{path}: several columns are named '{column}'; give its number instead")
            return names.index(column)
        if not re.fullmatch(r"-?\d{1,9}", str(column)):
            raise InputError(f"{path}: no column '{column}'; {suggest(str(column), names)}")
        if not 1 <= abs(number := int(column)) <= len(names):
            raise InputError(f"{path}: no column {number}; they are numbered 1 to {len(names)}")
        return number - 1 if number > 0 else number + len(names)

    labelled = None if label is None else position(label)
    left_out = {labelled, *map(position, ignore)}
    kept = [column for column in range(len(names)) if column not in left_out]
    if not kept:
        raise InputError(f"{path}: no column of numbers is left")
    return labelled, kept


class _Text:
    """The lines of a delimited text file that hold something."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            _check_file(path, MAX_TEXT_BYTES)
            data = path.read_bytes()
            text = data.decode(json.detect_encoding(data))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror or error}") from error
        except UnicodeError as error:
            raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8' or as .npy") from error
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]
        if not rows:
            raise InputError(f"{path}: the file is empty")
        # Titles are prose, so only the last row and those that begin with a number have a say.
        data_lines = [line for _, line in rows[-100:] if NUMBER.match(line)] + [rows[-1][1]]
        unquoted = re.sub(r'"[^"]*"', "", "".join(line.strip() for line in data_lines))
        self.separator = next((mark for mark in "\t;," if mark in unquoted), None)
        self.rows = [(number, line.rstrip(f" {self.separator or ''}")) for number, line in rows]

    def fail(self, row: int, cause: str, column: int | None = None) -> InputError:
        place = f"row {row}" + ("" if column is None else f", column {column + 1}")
        return InputError(f"{self.path}: {place}: {cause}")

    def cells(self, row: Row) -> list[str]:
        line = row[1] if self.separator else row[1].strip()
        try:
            reader = csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True)
            return [cell.strip() for cell in next(reader, [])]
        except csv.Error as error:
            raise self.fail(row[0], str(error)) from error

    def has_index(self) -> bool:
        """Whether the first column could name the rows, and is not data that lacks its first cell."""
        firsts = [self.cells(row)[0] for row in self.rows[:100]]
        return len(set(firsts)) == len(firsts)

    def split_header(self, named: Sequence[Column | None]) -> tuple[list[str] | None, list[Row]]:
        """The columns' names, if the file gives them, and the rows of data."""
        names = {name for name in named if isinstance(name, str) and not NUMBER.fullmatch(name)}

        def is_text(row: Row) -> bool:
            cells = self.cells(row)
            numbered_by_pandas = cells == ["", *map(str, range(len(cells) - 1))] and self.has_index()
            if row[1].startswith("# ") or cells[0] == "Unnamed: 0" or numbered_by_pandas:
                return True
            return bool(names.intersection(cells)) or not any(
                NUMBER.fullmatch(cell) or NOT_A_NAME.fullmatch(cell) for cell in cells
            )

        first = next((at for at, row in enumerate(self.rows[:100]) if not is_text(row)), None)
        if first is None:
            raise InputError(f"{self.path}: no row of numbers found at the top of the file")
        body = self.rows[first:]
        cells = self.cells(body[0])
        if first == 0:
            counts_up = len(body) > 1 and cells == [str(n) for n in range(len(cells))]
            if counts_up and (len(cells) > 2 or all("." in cell for cell in self.cells(body[1]))):
                cause = "this may be data or pandas's column numbers; delete the row, or write its 0 as 0.0"
                raise self.fail(body[0][0], cause)
            return None, body
        number, line = self.rows[first - 1]
        line_of_names = line.removeprefix("# ")
        header = self.cells((number, line_of_names))
        if len(cells) == 1 and self.separator is None and len(header) > 1:
            header = [line_of_names.strip()]
        if len(header) == len(cells):
            return header, body
        # One name above "0,5" heads a column with decimal commas, so that cannot be taken for a title.
        is_title = len(header) == 1 and (len(cells) != 2 or self.separator != "," or "." in body[0][1])
        if is_title or line.startswith("# ") or self.separator is None:
            return None, body
        counts = f"the header has {len(header)} columns but row {body[0][0]} has {len(cells)}"
        raise self.fail(number, f"{counts}; name every column, and write decimals with a point")

    def with_decimal_points(self, body: list[Row], kept: list[int]) -> list[Row]:
        """The rows with decimal commas replaced, once it is certain that they do not group thousands."""
        doubtful = None
        for row in body:
            if "," in row[1] and (self.separator != "," or '"' in row[1]):
                cells = self.cells(row)
                for column in (column for column in kept if column < len(cells) and "," in cells[column]):
                    if GROUPED_THOUSANDS.fullmatch(cells[column]) or self.separator == ",":
                        cause = f"the comma in '{cells[column][:40]}' may mark decimals or thousands"
                        doubtful = doubtful or self.fail(row[0], f"{cause}; write plain numbers", column)
                    else:
                        # Swapped, so that a point among decimal commas is refused.
                        swap = str.maketrans(",.", ".,")
                        return [(number, line.translate(swap)) for number, line in body]
        if doubtful:
            raise doubtful
        return body

    def table(self, label: Column | None, ignore: Sequence[Column]) -> Table:
        header, body = self.split_header([label, *ignore])
        names = header or _numbered(len(self.cells(body[0])))
        index = [1] if names[0] in ("", "Unnamed: 0") else []
        labelled, kept = _select(self.path, names, label, [*ignore, *index])
        lines = [line for _, line in self.with_decimal_points(body, kept)]
        unread: dict[Any, Any] = dict.fromkeys(set(range(len(names))) - set(kept), len)
        try:
            values = np.loadtxt(
                lines, delimiter=self.separator, quotechar='"', comments=None, converters=unread, ndmin=2
            )
        except ValueError:
            values = np.empty(0)
        if values.shape != (len(body), len(names)) or not np.isfinite(values).all():
            raise self.first_fault(body, lines, kept, len(names))
        labels = None if labelled is None else np.array([self.cells(row)[labelled] for row in body], object)
        rows = np.array([number for number, _ in body])
        if labels is not None and "" in labels:
            raise self.fail(rows[labels == ""][0], "the label is missing", labelled)
        return Table(values[:, kept] if unread else values, tuple(names[at] for at in kept), rows, labels)

    def first_fault(self, body: list[Row], lines: list[str], kept: list[int], width: int) -> InputError:
        for (number, written), line in zip(body, lines, strict=True):
            cells = self.cells((number, line))
            if len(cells) != width:
                return self.fail(number, f"{len(cells)} values, but row {body[0][0]} has {width}")
            for column in kept:
                if not (NUMBER.fullmatch(cells[column]) and np.isfinite(float(cells[column]))):
                    cell = self.cells((number, written))[column]
                    cause = f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
                    mixed = "," in cells[column] and line != written
                    error = self.fail(number, cause + " (the file has decimal commas)" * mixed, column)
                    is_word = cell[:1].isalpha() and not (NUMBER.fullmatch(cell) or NOT_A_NAME.fullmatch(cell))
                    return TextColumnError(*error.args) if is_word and number == body[0][0] else error
        return InputError(f"{self.path}: cannot be read as a table of numbers; check its quotation marks")


def read_sparse(path: Path) -> Any:
    """A matrix saved by `scipy.sparse.save_npz`."""
    from scipy.sparse import load_npz

    try:
        _check_file(path, MAX_NPY_BYTES)
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_NPY_BYTES:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_NPY_BYTES / 2**30:g} GiB")
        matrix = load_npz(path)
        if max(matrix.shape) > MAX_SPARSE_SIDE:
            raise InputError(f"{path}: a side of the matrix is longer than the limit of {MAX_SPARSE_SIDE:,}")
        matrix = matrix.tocsr()
        matrix.check_format()
    except InputError:
        raise
    except Exception as error:  # a damaged archive raises whatever the zip or array reader meets
        raise InputError(f"{path}: not a matrix saved by scipy.sparse.save_npz ({str(error)[:200]})") from error
    return matrix
