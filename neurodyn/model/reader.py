"""Read a YAML file into plain data, remembering where everything stood."""

from __future__ import annotations

import dataclasses
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from neurodyn.errors import ModelError, Place
from neurodyn.model.kinds import Keys

MAX_BYTES = 500_000
MAX_NESTING = 20
_TOO_LARGE = f"the model is larger than {MAX_BYTES // 1000} kB; put data in 'file:' values"
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


@dataclasses.dataclass
class Source:
    """A model's text, and the character at which each key and each value starts."""

    file: str
    text: str
    keys: dict[Keys, int] = dataclasses.field(default_factory=dict)
    values: dict[Keys, int] = dataclasses.field(default_factory=dict)
    scalars: dict[Keys, str] = dataclasses.field(default_factory=dict)
    replaced: tuple[Keys, ...] = ()  # Fields that no longer hold what the file says.

    def place(self, index: int, keys: Keys = ()) -> Place:
        line_start = self.text.rfind("\n", 0, index) + 1
        return Place(keys, self.file, self.text.count("\n", 0, index) + 1, index - line_start + 1)

    def without(self, replaced: Iterable[Keys]) -> Source:
        return dataclasses.replace(self, replaced=(*self.replaced, *replaced))

    def locate(self, place: Place) -> Place:
        keys = place.keys
        if any(keys[: len(start)] == start for start in self.replaced):
            return place
        while keys and keys not in self.values:
            keys = keys[:-1]
        if keys != place.keys or place.offset is None:
            return self.place(self.keys.get(keys, self.values.get(keys, 0)), place.keys)
        offset, line = place.offset, 0
        if keys[-1:] == ("equations",):  # They may be a list, which was read as one text.
            while (text := self.scalars.get((*place.keys, str(line)))) is not None:
                keys = (*place.keys, str(line))
                if offset <= len(text):
                    break
                offset, line = offset - len(text) - 1, line + 1
        return self.place(self.index_within(keys, offset), place.keys)

    def index_within(self, keys: Keys, offset: int) -> int:
        """The character of the file that became the one `offset` into a value."""
        index, value = self.values.get(keys, 0), self.scalars.get(keys)
        if not value:
            return index
        style = self.text[index]
        start = self.text.find("\n", index) if style in "|>" else index + (style in "\"'")
        # YAML changes only white space and escapes, so count the other characters.
        visible = re.compile(r"\\[nt\s]|(\\.|\S)" if style == '"' else r"(\S)")
        places = (match.start() for match in visible.finditer(self.text, start) if match[1])
        before = len("".join(value[:offset].split())) - (offset >= len(value.rstrip()))
        return next(itertools.islice(places, max(before, 0), None), index)


def _scalar(event: Any) -> Any:
    """Only numbers, true, false and null are special, whatever the YAML version: `no` and `y` stay names."""
    text = event.value
    if event.style is None and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if event.style is None and len(text) < 100 and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def reads_as_itself(text: str) -> bool:
    """Whether text needs no escapes, and will not be taken for a number or a special word."""
    return text.isprintable() and text.lower() not in _WORDS and not (len(text) < 100 and _NUMBER.fullmatch(text))


def _build(event: Any, stream: Iterator[Any], keys: Keys, source: Source) -> Any:
    def refuse(cause: str, at: Any = event) -> ModelError:
        return ModelError(cause, source.place(at.start_mark.index, keys))

    source.values[keys] = event.start_mark.index
    if isinstance(event, events.AliasEvent):
        raise refuse("YAML aliases are not supported; share things through 'parameters' or 'functions'")
    if event.tag is not None:
        raise refuse("YAML tags are not supported; remove the word that starts with '!'")
    if _HALF_CHARACTER.search(getattr(event, "value", "")):
        raise refuse("the escape stands for half a character; write the character itself")
    if len(keys) > MAX_NESTING:
        raise refuse(f"nested more than {MAX_NESTING} deep; a model needs fewer than ten levels")
    if isinstance(event, events.ScalarEvent):
        source.scalars[keys] = event.value
        return _scalar(event)
    if isinstance(event, events.SequenceStartEvent):
        items: list[Any] = []
        while not isinstance(item := next(stream), events.SequenceEndEvent):
            items.append(_build(item, stream, (*keys, str(len(items))), source))
        return items
    entries: dict[str, Any] = {}
    while not isinstance(key := next(stream), events.MappingEndEvent):
        if not isinstance(key, events.ScalarEvent) or key.tag or _HALF_CHARACTER.search(key.value):
            raise refuse("a key must be a plain name; write 'name: value'", key)
        inner = (*keys, key.value)
        if key.value in entries:
            first = source.place(source.keys[inner]).line
            raise refuse(f"duplicate key '{key.value}', first given on line {first}; remove or rename one", key)
        if event.flow_style and key.value.count("(") != key.value.count(")"):
            raise refuse("inside {...} YAML splits text at commas; quote it or give it a line of its own", key)
        source.keys[inner] = key.start_mark.index
        entries[key.value] = _build(next(stream), stream, inner, source)
    return entries


def parse_yaml(text: str, file: str) -> tuple[Any, Source]:
    data, source = parse_value(text, file)
    if not isinstance(data, dict):
        raise ModelError("this is not a model; a model file has 'layers:' and 'protocol:'", source.place(0))
    return data, source


def parse_value(text: str, file: str) -> tuple[Any, Source]:
    """Any YAML value, read by the rules of a model file."""
    if len(text) > MAX_BYTES:
        raise ModelError(_TOO_LARGE, Place(file=file))
    # Text copied from a web page has no-break spaces, which YAML would take for letters.
    source = Source(file, re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
    documents: list[Any] = []
    try:
        stream = YAML(typ="safe", pure=True).parse(source.text)
        for event in stream:
            if isinstance(event, events.DocumentStartEvent):
                root = next(stream)
                if documents and getattr(root, "value", True):
                    raise ModelError("a file holds one model; remove the '---'", source.place(event.start_mark.index))
                documents.append(None if documents else _build(root, stream, (), source))
    except ModelError:
        raise
    # ruamel.yaml asserts that it knows the %YAML version, and trusts the numbers in escapes and directives.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise _not_yaml(error, source) from None
    return documents[0] if documents else None, source


def _not_yaml(error: Exception, source: Source) -> ModelError:
    mark, reached = getattr(error, "problem_mark", None), max(source.keys.values(), default=0)
    index = mark.index if mark else getattr(error, "position", reached)
    problem = getattr(error, "problem", None) or getattr(error, "reason", None) or str(error)
    context, began = getattr(error, "context", None) or "", getattr(error, "context_mark", None)
    remedy = "check the indentation, and quote text that holds ': ' or starts with a symbol"
    if source.text[index : index + 1] == "\t":
        remedy = "use spaces, not tabs"
    elif began and re.search("flow (mapping|sequence)|quoted", context):
        opened = source.place(began.index)
        remedy = f"look at the bracket or quote that opens at {opened.line}:{opened.column}"
    elif began and "simple key" in context:
        index, remedy = began.index, "write 'key: value', with a space after the colon"
    return ModelError(f"not valid YAML: {problem}; {remedy}", source.place(index))


def read_yaml(path: Path) -> tuple[Any, Source]:
    start = Place(file=str(path))
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise ModelError(_TOO_LARGE, start)
        text = raw.decode(json.detect_encoding(raw))
    except OSError as error:
        raise ModelError(f"cannot read the file: {error.strerror}", start) from None
    except UnicodeDecodeError as error:
        place = dataclasses.replace(start, line=raw.count(b"\n", 0, error.start) + 1)
        raise ModelError("the text is not UTF-8; save the file with that encoding", place) from None
    return parse_yaml(text, str(path))


def read_heading(path: Path) -> dict[str, str]:
    """The name and description with which a shipped model opens, without reading the rest."""
    return parse_yaml(path.read_text("utf-8").split("\n\n")[0], str(path))[0]
