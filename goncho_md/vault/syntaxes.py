"""Headers that are not YAML: TOML between `+++` lines, a JSON object, and Logseq's `key:: value` lines.

We never start a file with one. A note that has one keeps it, so that the tool it was written for can still read it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    import yaml

_TOML_RULE = lazy(r"^\+{3,}[ \t]*$", re.MULTILINE)
_TOML_KEY = lazy(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*=""", re.MULTILINE)
# Hugo puts the braces on lines of their own. Anything else that starts with one is data or a template.
_JSON_HEADER = lazy(r'\{[ \t]*\n\s*"[^"\n]+"[ \t]*:(?:.*\n)+?\}[ \t]*(?:\n|\Z)|\{\s*"[^"\n]+"[ \t]*:.*\}[ \t]*\n(?=\n)')
_BETWEEN = lazy(r"[\s{,:]*")
_NAME = r"[^\W\d][\w.*+!?$%&=<>-]{0,80}"
_PROPERTY = lazy(rf"^(?:- |  )?({_NAME})::(?:[ \t]+(.*))?$", re.MULTILINE)
_LINE = rf"{_NAME}::(?:[ \t].*)?(?:\n|\Z)"
_PROPERTIES = lazy(rf"((?:{_LINE})++|- {_LINE}(?:  {_LINE})*+(?![ \t]+\S))\n?")
_UNSAFE = lazy("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_JSON = json.JSONDecoder(parse_float=str, parse_int=str)


class MalformedError(Exception):
    """`line` counts from 0 at the header's first line."""

    def __init__(self, line: int, message: str) -> None:
        self.line = line
        self.message = message


class Place(NamedTuple):
    """The offsets of the header's text and of the body."""

    start: int
    end: int
    body: int


Entries = Iterator[tuple[str, Any, int]]
"""Each key, its value, and its offset in the header."""


class Syntax(NamedTuple):
    find: Callable[[str], Place | None]
    read: Callable[[str], Entries]
    put: Callable[[str, str, Any], str]
    """The header with one key set. None removes it."""


def as_typed(value: Any) -> Any:
    """Only strings, lists and dicts, as a YAML header is read."""
    if isinstance(value, dict):
        return {key: as_typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [as_typed(inner) for inner in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return json.dumps(value) if isinstance(value, int) else value


def as_json(value: Any) -> str:
    """With escapes for what YAML and TOML do not allow in a string, so that they read it alike."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(_plain(value), ensure_ascii=False))


def _plain(value: Any) -> Any:
    """Without tuples and empty options, which TOML cannot hold."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def _find_toml(text: str) -> Place | None:
    if not text.startswith("+++"):
        return None
    from frontmatter.default_handlers import BaseHandler

    handler = BaseHandler(fm_boundary=_TOML_RULE)
    if not handler.detect(text):
        return None
    start = text.find("\n") + 1
    try:
        header, rest = handler.split(text)
    except ValueError as error:
        if _TOML_KEY.match(text, start):
            raise MalformedError(0, "The front matter is not closed. End it with a +++ line.") from error
        return None
    if header.strip() and not _TOML_KEY.search(header):
        return None  # prose between two rules
    return Place(start, start + len(header) - 1, min(len(text), len(text) - len(rest) + 1))


def _read_toml(header: str) -> Entries:
    import tomllib

    try:
        table = tomllib.loads(header, parse_float=str)
    except tomllib.TOMLDecodeError as error:
        where = re.search(r" \(at (?:line (\d+))?.*\)$", str(error))
        cause = str(error)[: where.start() if where else None]
        line = int(where[1]) - 1 if where and where[1] else 0
        raise MalformedError(line, f"The front matter is not valid TOML: {cause}. Mend that line.") from error
    # Zola keeps tags in a table of their own.
    if isinstance(table.get("taxonomies"), dict):
        table = table.pop("taxonomies") | table
    offsets = {found[1]: found.start() for found in reversed(list(_TOML_KEY.finditer(header)))}
    return ((name, value, offsets.get(name, 0)) for name, value in table.items())


def _put_toml(header: str, name: str, value: Any) -> str:
    import tomlkit

    document = tomlkit.parse(header)
    taxonomies = document.get("taxonomies")
    table = taxonomies if isinstance(taxonomies, dict) and name in taxonomies else document
    name = next((known for known in table if known.lower() == name), name)
    if value is None:
        table.pop(name, None)
    else:
        table[name] = tomlkit.value(_as_toml(_plain(value)))
    return document.as_string()


def _as_toml(value: Any) -> str:
    """On one line, and with no escape that is newer than TOML 1.0."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(key)} = {_as_toml(inner)}" for key, inner in value.items()) + "}"
    return "[" + ", ".join(map(_as_toml, value)) + "]" if isinstance(value, list) else as_json(value)


def _find_json(text: str) -> Place | None:
    found = _JSON_HEADER.match(text) if text.startswith("{") else None
    # With nothing below it, an object is a page's header only if it has a title.
    if not found or not (text[found.end() :].strip() or '"title"' in found[0].lower()):
        return None
    return Place(0, found[0].rindex("}") + 1, found.end())


class _Member(NamedTuple):
    name: str
    value: Any
    start: int
    value_start: int
    end: int


def _members(header: str) -> list[_Member]:
    try:
        _JSON.decode(header)
    except json.JSONDecodeError as error:
        message = f"The front matter is not valid JSON: {error.msg}. Mend that line."
        raise MalformedError(error.lineno - 1, message) from error
    members: list[_Member] = []
    end = 0
    while header[start := _after_marks(header, end)] != "}":
        name, end = _JSON.raw_decode(header, start)
        value_start = header.index(":", end) + 1
        value_start += len(header[value_start:]) - len(header[value_start:].lstrip())
        value, end = _JSON.raw_decode(header, value_start)
        members.append(_Member(name, value, start, value_start, end))
    return members


def _after_marks(header: str, at: int) -> int:
    found = _BETWEEN.match(header, at)
    return found.end() if found else at


def _read_json(header: str) -> Entries:
    return ((member.name, member.value, member.start) for member in _members(header))


def _put_json(header: str, name: str, value: Any) -> str:
    members = _members(header)
    written = as_json(value)
    at = next((at for at, member in enumerate(members) if member.name.lower() == name), None)
    if at is None:
        gap = header[1 : members[0].start] or " "
        end = members[-1].end
        return header if value is None else f'{header[:end]},{gap}"{name}": {written}{header[end:]}'
    old = members[at]
    if value is not None or len(members) == 1:  # an object with no keys would not be taken for a header
        return header[: old.value_start] + written + header[old.end :]
    if at == 0:
        return header[: old.start] + header[members[1].start :]
    return header[: members[at - 1].end] + header[old.end :]


def _find_properties(text: str) -> Place | None:
    found = _PROPERTIES.match(text)
    return Place(0, found.end(1), found.end()) if found else None


def _read_properties(header: str) -> Entries:
    for found in _PROPERTY.finditer(header):
        value = (found[2] or "").strip()
        try:
            yield found[1], _JSON.decode(value) if value.startswith(('"', '["', "[{")) else value or None, found.start()
        except ValueError:
            yield found[1], value, found.start()


def _put_property(header: str, name: str, value: Any) -> str:
    lines = {found[1].lower(): found[0][found.start(1) - found.start() :] for found in _PROPERTY.finditer(header)}
    if value is None:
        lines.pop(name, None)
    else:
        lines[name] = f"{name}:: {_property_value(name, value)}"
    lead, indent = ("- ", "  ") if header.startswith("- ") else ("", "")
    return "".join(f"{indent if at else lead}{line}\n" for at, line in enumerate(lines.values()))


def _property_value(name: str, value: Any) -> str:
    """Logseq has only text and lists with commas. What neither can hold is written as JSON."""
    is_list = isinstance(value, list | tuple)
    items = value if is_list else [value]
    simple = r"\w(?:[\w ./-]*\w)?" if is_list else r"\w(?:.*\S)?"
    if name != "uncommitted" and all(isinstance(item, str) and re.fullmatch(simple, item) for item in items):
        return ", ".join(items)
    return as_json(value)


SYNTAXES = {
    "toml": Syntax(_find_toml, _read_toml, _put_toml),
    "json": Syntax(_find_json, _read_json, _put_json),
    "properties": Syntax(_find_properties, _read_properties, _put_property),
}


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
