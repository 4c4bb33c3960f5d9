"""Reading a YAML header with every value as typed, and with the place of each key."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.text.patterns import lazy
from goncho_md.vault.other_headers import MalformedError

if TYPE_CHECKING:
    import yaml

MAX_DEPTH = 20
MAX_ALIASES = 50
TOO_DEEP = f"Nesting is over the limit of {MAX_DEPTH} levels. Flatten it."

_HASHTAGS = lazy(r"(?:\A\w+:|^[ \t]*-)[ \t]+(#[^\s#].*)", re.MULTILINE)
# Agent hosts read these keys to the end of the line, and editors fill in templates before they read any YAML.
_BARE = lazy(
    r"""(?mx) ^(?: (?i:globs|paths|applyTo|description|argument-hint): [ \t]+ (?![|>][-+]?[ \t]*$ | "[^"\n]*"?[ \t]*$)
        | [ \t]*(?:-|[^\s:\#][^:\n]{0,80}:) [ \t]+ (?= @ | \*[*./] | \[\[[^\n]*\]\] | (?!["'])[^\n]*(?:\{\{|<%) ) )
    (\S(?:[^\n]*\S)?)"""
)


class Key(NamedTuple):
    """A top-level key, with the offsets of the key and of its value in the header."""

    value: Any
    line: int
    start: int = 0
    value_start: int = 0
    end: int = 0


def read(header: str, first_line: int) -> dict[str, Key]:
    try:
        keys = _read(header, first_line, {})
    except MalformedError as error:
        keys = _read_with_bare_values(header, first_line, error)
    # To YAML, `tags: #a #b` is a comment.
    if tags := keys.get("tags"):
        end = header.find("\n", tags.end - 1)
        if hashtags := _HASHTAGS.findall(header[tags.start : end]):
            keys["tags"] = tags._replace(value=[tags.value, hashtags], end=end)
    return keys


def _read_with_bare_values(header: str, first_line: int, error: MalformedError) -> dict[str, Key]:
    """Each is swapped for a plain word of its length, so that every offset holds."""
    bare = {found.start(1): found[1] for found in _BARE.finditer(header)}
    if bare and error.message != TOO_DEEP:
        with suppress(MalformedError):
            plain = _BARE.sub(lambda found: found[0].removesuffix(found[1]) + "x" * len(found[1]), header)
            return _read(plain, first_line, bare)
    raise error


def _read(header: str, first_line: int, bare: dict[int, str]) -> dict[str, Key]:
    import yaml

    try:
        return _Reader(yaml.parse(header, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), bare).keys(first_line)
    except yaml.YAMLError as error:
        if marker := re.search(r"^<{7} ", header, re.MULTILINE):
            raise MalformedError(header.count("\n", 0, marker.start()), "Conflict markers. Keep one side.") from error
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "a character is not allowed"
        message = f"The front matter is not valid YAML: {cause}. Quote values with a colon, and indent with spaces."
        # The parser reads ahead, so it can reach its own depth limit before we reach ours.
        raise MalformedError(mark.line if mark else 0, TOO_DEEP if "depth" in cause else message) from error


class _Reader:
    """Builds strings, lists and dicts from YAML events. A loader would retype values and know no limits."""

    def __init__(self, events: Iterator[yaml.Event], bare: dict[int, str]) -> None:
        self._bare = bare
        self._events: Iterator[Any] = events
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._end = 0

    def keys(self, first_line: int) -> dict[str, Key]:
        next(self._events)
        if _kind(next(self._events)) == "StreamEnd":
            return {}
        if _kind(next(self._events)) != "MappingStart":
            raise MalformedError(0, "The front matter is not a list of keys. Write one `key: value` a line.")
        keys: dict[str, Key] = {}
        while _kind(event := next(self._events)) != "MappingEnd":
            name = str(self._value(event, 1))
            line = event.start_mark.line
            opening = next(self._events)
            value = self._value(opening, 1)
            if name.lower() in keys:
                raise MalformedError(line, f"The key {name[:40]!r} appears twice. Keep one.")
            keys[name.lower()] = Key(
                value, first_line + line, event.start_mark.index, opening.start_mark.index, self._end
            )
        for _ in self._events:  # errors after the last key count too
            pass
        return keys

    def _value(self, event: Any, depth: int) -> Any:
        kind = _kind(event)
        if depth > MAX_DEPTH:
            raise MalformedError(event.start_mark.line, TOO_DEEP)
        value: Any
        if kind == "Alias":
            self._end = event.end_mark.index
            return self._alias(event)
        before = self._aliases
        if kind == "Scalar":
            value = None if not event.style and event.value in ("", "~", "null") else event.value
            if written := self._bare.get(event.start_mark.index):
                value = written + event.value[len(written) :]
            self._end = event.end_mark.index
        else:
            items = []
            while not _kind(inner := next(self._events)).endswith("End"):
                items.append(self._value(inner, depth + 1))
            if event.flow_style:
                self._end = inner.end_mark.index
            value = items if kind == "SequenceStart" else dict(zip(map(str, items[::2]), items[1::2], strict=True))
        if event.anchor:
            self._anchors[event.anchor] = (value, self._aliases - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise MalformedError(event.start_mark.line, "A value starts with * but names no anchor. Quote it.")
        value, nested = self._anchors[event.anchor]
        self._aliases += 1 + nested
        if self._aliases > MAX_ALIASES:
            raise MalformedError(
                event.start_mark.line, f"YAML aliases are over the limit of {MAX_ALIASES}. Spell them out."
            )
        return value


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")
