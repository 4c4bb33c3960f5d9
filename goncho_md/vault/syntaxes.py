"""What a header's syntax must do, and those that are not YAML: TOML, a JSON object, and Logseq's `key:: value` lines.

We never start a file with one of these. A note that has one keeps it, so that the tool it was written for can read it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from frontmatter.default_handlers import BaseHandler

MAX_DEPTH = 20
TOO_DEEP = f"Nesting is over the limit of {MAX_DEPTH} levels. Flatten it."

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
    """`line` counts from 0 at the start of the text that was given. `header` is the part of it that may have keys."""

    def __init__(self, line: int, message: str, header: str | None = None) -> None:
        self.line = line
        self.message = message
        self.header = header


class Place(NamedTuple):
    """The offsets of the header's text and of the body."""

    start: int
    end: int
    body: int


class Key(NamedTuple):
    """A top-level key, with the offsets of the key and of its value in the header.

    Every value is as it was typed: a string, a list or a dict of those, or None.
    """

    value: Any
    line: int
    start: int = 0
    value_start: int = 0
    end: int = 0


class Syntax(NamedTuple):
    find: Callable[[str], Place | None]
    read: Callable[[str, int], dict[str, Key]]
    """The keys in lower case, given the header and the number of its first line."""
    put: Callable[[str, str, Any], str]
    """The header with one key set. None removes it."""


@cache
def _ruled(rule: str) -> BaseHandler:
    from frontmatter.default_handlers import BaseHandler

    return BaseHandler(fm_boundary=re.compile(rf"^{re.escape(rule)}+[ \t]*$", re.MULTILINE))


def between_rules(text: str, rule: str, opens_header: Callable[[str], object]) -> Place | None:
    """With no second rule, `opens_header` tells from what is below the first whether a header was meant."""
    if not (text.startswith(rule) and _ruled(rule).detect(text)):
        return None
    start = text.find("\n") + 1
    try:
        header, rest = _ruled(rule).split(text)
    except ValueError as error:
        if start and opens_header(text[start:]):
            raise MalformedError(0, f"The front matter is not closed. End it with a {rule} line.") from error
        return None
    return Place(start, start + len(header) - 1, min(len(text), len(text) - len(rest) + 1))


def _as_typed(value: Any, depth: int = 1) -> Any:
    if depth > MAX_DEPTH:
        raise MalformedError(0, TOO_DEEP)
    if isinstance(value, dict):
        return {key: _as_typed(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_typed(inner, depth + 1) for inner in value]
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
    place = between_rules(text, "+++", _TOML_KEY.match)
    header = text[place.start : place.end] if place else ""
    return None if header.strip() and not _TOML_KEY.search(header) else place  # prose between two rules


def _read_toml(header: str, first_line: int) -> dict[str, Key]:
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
    return {
        name.lower(): Key(_as_typed(value), first_line + header.count("\n", 0, offsets.get(name, 0)))
        for name, value in table.items()
    }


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


def _read_json(header: str, first_line: int) -> dict[str, Key]:
    try:
        _JSON.decode(header)
    except json.JSONDecodeError as error:
        message = f"The front matter is not valid JSON: {error.msg}. Mend that line."
        raise MalformedError(error.lineno - 1, message) from error
    keys = {}
    end = 0
    while header[start := _after_marks(header, end)] != "}":
        name, end = _JSON.raw_decode(header, start)
        value_start = len(header) - len(header[header.index(":", end) + 1 :].lstrip())
        value, end = _JSON.raw_decode(header, value_start)
        keys[name.lower()] = Key(_as_typed(value), first_line + header.count("\n", 0, start), start, value_start, end)
    return keys


def _after_marks(header: str, at: int) -> int:
    found = _BETWEEN.match(header, at)
    return found.end() if found else at


def put_json(header: str, name: str, value: Any) -> str:
    keys = _read_json(header, 0)
    last = len(header.removesuffix("}").rstrip())
    if (old := keys.get(name)) is None:
        lead = f",{header[1 : _after_marks(header, 0)] or ' '}" if keys else ""
        return header if value is None else f'{header[:last]}{lead}"{name}": {as_json(value)}{header[last:]}'
    if value is not None or len(keys) == 1:  # an object with no keys would not be taken for a header
        return header[: old.value_start] + as_json(value) + header[old.end :]
    if old.start == _after_marks(header, 0):
        return header[: old.start] + header[_after_marks(header, old.end) :]
    return header[: old.start].rstrip(", \t\n") + header[old.end :]


def _find_properties(text: str) -> Place | None:
    found = _PROPERTIES.match(text)
    return Place(0, found.end(1), found.end()) if found else None


def _read_properties(header: str, first_line: int) -> dict[str, Key]:
    keys = {}
    for found in _PROPERTY.finditer(header):
        value = (found[2] or "").strip()
        if value.startswith(('"', '["', "[{")):
            with suppress(ValueError):
                value = _JSON.decode(value)
        keys[found[1].lower()] = Key(_as_typed(value) or None, first_line + header.count("\n", 0, found.start()))
    return keys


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


OTHERS = {
    "toml": Syntax(_find_toml, _read_toml, _put_toml),
    "json": Syntax(_find_json, _read_json, put_json),
    "properties": Syntax(_find_properties, _read_properties, _put_property),
}
