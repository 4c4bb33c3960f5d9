"""Front matter: reading it with every value as typed, and changing one key without touching the rest.

The first half works for every syntax. The second is YAML, which is the one that we write.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any, NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.text.patterns import lazy
from goncho_md.vault import syntaxes
from goncho_md.vault.syntaxes import MAX_DEPTH, TOO_DEEP, Key, MalformedError, Place, Syntax, as_json

MAX_HEADER = 64 * 1024
MAX_ALIASES = 50
_LONGEST_ROW = 100

_KEY_LINE = lazy(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*:(?:[ \t]+(.*))?$""", re.MULTILINE)
_LOOSE_KEY = lazy(
    r"""^[^\S\n]*["']?([\w-]+)["']?[ \t]*[:=]((?:[ \t]*\n[ \t]+(?![\w-]+:\s)(?=[^\s#-]))?.*(?:\n[ \t]*- .*)*)""",
    re.MULTILINE,
)
_GUARD_KEY = lazy(r"^[^\S\n]*(?:(?:id|peer):|status:\W*(?:forgotten|rejected|superseded)\b)", re.MULTILINE)
# Keys and a closing rule near the top, where the opening rule is missing, indented or below a title.
_MISPLACED = lazy(r"(?:(?!```|~~~).*\n){0,3}?((?:[ \t]*[\w-]+:.*\n(?:[ \t]*[-#] .*\n)*)+)[ \t]*---")
_PROSE = lazy(r"\n\n(?![\w-]+:|[<=>]{7})[^\s#]")
_CONFLICT = lazy(r"^<{7} .*\n(?:(?!<{7} ).*\n)*?={7}\n", re.MULTILINE)
_PLAIN = lazy(r"(?!.*: )[\w./][\w./@+=:()*-]*(?: [\w./@+=()*-]+)*(?<!:)")
_NOT_TEXT = lazy(r"(?i:true|false|yes|no|on|off|null|y|n|\.inf|\.nan|[\d_.:+-]+(?:e[+-]?\d+)?|0[xob][\da-f_]+)")
_TIME = lazy(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-][\d:]+))?")
_HASHTAGS = lazy(r"(?:\A\w+:|^[ \t]*-)[ \t]+(#[^\s#].*)", re.MULTILINE)
# Agent hosts read these keys to the end of the line, and editors fill in templates before they read any YAML.
_BARE = lazy(
    r"""(?mx) ^(?: (?i:globs|paths|applyTo|description|argument-hint): [ \t]+ (?![|>][-+]?[ \t]*$ | "[^"\n]*"?[ \t]*$)
        | [ \t]*(?:-|[^\s:\#][^:\n]{0,80}:) [ \t]+ (?= @ | \*[*./] | \[\[[^\n]*\]\] | (?!["'])[^\n]*(?:\{\{|<%) ) )
    (\S(?:[^\n]*\S)?)"""
)


class Split(NamedTuple):
    """A file cut into header and body. With an `error`, `keys` holds what could still be made out."""

    text: str
    keys: Mapping[str, Key] = MappingProxyType({})
    header_span: tuple[int, int] | None = None
    body_start: int = 0
    error: tuple[int, str] | None = None
    syntax: str = "yaml"

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def body_line(self) -> int:
        return self.text.count("\n", 0, self.body_start) + 1


def split(text: str) -> Split:
    blank = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    for name, syntax in _SYNTAXES.items():
        span, body_start, header, line = None, 0, text, text.count("\n", 0, blank) + 1
        try:
            if not (place := syntax.find(text[blank:])):
                continue
            span, body_start = (blank + place.start, blank + place.end), blank + place.body
            header, line = text[slice(*span)], text.count("\n", 0, span[0]) + 1
            if len(header) > MAX_HEADER:
                message = f"The front matter is over the limit of {MAX_HEADER:,} characters. Move text to the body."
                raise MalformedError(0, message)
            return Split(text, syntax.read(header, line), span, body_start, None, name)
        except MalformedError as error:
            if span and name == "yaml" and _PROSE.search(f"\n{header}"):
                body_start = span[0]  # it was never closed, and the rule that seemed to close it is the body's
            return Split(
                text, _salvage(error.header or header), span, body_start, (line + error.line, error.message), name
            )
        except RecursionError:
            return Split(text, _salvage(header), span, body_start, (line, TOO_DEEP), name)
    return Split(text)


def _salvage(header: str) -> dict[str, Key]:
    """Keys read line by line, so that a broken header still retires and fences its memory."""
    found: dict[str, list[str]] = {}
    for key, value in _LOOSE_KEY.findall(header):
        items = (item.split(" #")[0].strip().strip("\"'[],") for item in re.split(r"\n[ \t]*- ", value))
        found.setdefault(key.lower(), []).extend(filter(None, items))
    return {key: Key(values if key == "status" else values[0], 1) for key, values in found.items() if values}


def conflict_line(text: str) -> int | None:
    """The line of the first merge conflict outside a code fence."""
    found = _CONFLICT.search(text) if "<<<<<<< " in text else None
    return text.count("\n", 0, found.start()) + 1 if found and text.count("```", 0, found.start()) % 2 == 0 else None


def compose(keys: Mapping[str, Any], body: str) -> str:
    """A new file. Empty values are defaults, and are not written."""
    header = "".join(f"{key}:{_render(value)}\n" for key, value in keys.items() if not _is_default(value))
    return _within_limit(f"---\n{header}---\n") + (body + "\n" if body else "")


def edit(text: str, changes: Mapping[str, Any], body: str | None = None) -> str:
    """`text` with keys set (None removes one) and, if given, another body. All other lines stay."""
    parts = split(text)
    if parts.error:
        raise InputError(f"line {parts.error[0]}: {parts.error[1]}")
    if parts.syntax == "properties" and not text[: parts.body_start].endswith("\n\n"):
        # Only a blank line keeps the body's first line from being read as one more property.
        return edit(text[: parts.body_start].rstrip("\n") + "\n\n" + parts.body, changes, body)
    if body is not None:
        old = parts.body
        lead = old[: len(old) - len(old.lstrip("\n"))] if old.strip() else ""
        tail = old[len(old.rstrip("\n")) :] if old.strip() else "\n"
        head = text[: parts.body_start]
        text = head + ("\n" if head and not head.endswith("\n") else "") + lead + body + tail
    if parts.header_span is None:
        needs_header = changes or split(text).header_span  # or the new body would be read as one
        return compose(changes, "") + text if needs_header else text
    start, end = parts.header_span
    header = text[start:end]
    with suppress(MalformedError):
        for name, value in changes.items():
            header = _SYNTAXES[parts.syntax].put(header, name, None if _is_default(value) else value)
        if not split(edited := text[:start] + _within_limit(header) + text[end:]).error:
            return edited
    raise InputError("line 2: The edit would break the front matter. Write one key a line, with no YAML aliases.")


def _within_limit(header: str) -> str:
    if len(header) > MAX_HEADER:
        raise LimitError(
            f"The front matter would pass the limit of {MAX_HEADER:,} characters. Use fewer tags or cites."
        )
    return header


def _is_default(value: Any) -> bool:
    return value is None or value is False or value in ([], ())


def _find_yaml(text: str) -> Place | None:
    if text.startswith("<<<<<<< "):
        raise MalformedError(0, "The file has conflict markers. Keep one side.")
    place = syntaxes.between_rules(
        text, "---", lambda rest: _KEY_LINE.match(rest) or _GUARD_KEY.search(rest, 0, MAX_HEADER)
    )
    if place is None:
        if (found := _MISPLACED.match(text, 0, 4096)) and _GUARD_KEY.search(found[1]):
            raise MalformedError(0, "The front matter does not open the file. Make --- the first line.", found[1])
        return None
    header = text[place.start : place.end]
    has_keys = _KEY_LINE.search(header, 0, MAX_HEADER) or _GUARD_KEY.search(header, 0, MAX_HEADER)
    is_prose = not has_keys and re.search(r"^ *[^#\s{](?!.*: )", header, re.MULTILINE)
    return None if is_prose else place


def _read_yaml(header: str, first_line: int) -> dict[str, Key]:
    try:
        keys = _Reader(header, {}).keys(first_line)
    except MalformedError as error:
        # Each bare value is swapped for a plain word of its length, so that every offset holds.
        bare = {found.start(1): found[1] for found in _BARE.finditer(header)}
        if not bare or error.message == TOO_DEEP:
            raise
        try:
            plain = _BARE.sub(lambda found: found[0].removesuffix(found[1]) + "x" * len(found[1]), header)
            keys = _Reader(plain, bare).keys(first_line)
        except MalformedError:
            raise error from None
    # To YAML, `tags: #a #b` is a comment.
    if tags := keys.get("tags"):
        end = header.find("\n", tags.end - 1)
        if hashtags := _HASHTAGS.findall(header[tags.start : end]):
            keys["tags"] = tags._replace(value=[tags.value, hashtags], end=end)
    return keys


class _Reader:
    """Builds strings, lists and dicts from YAML events. A loader would retype values and know no limits."""

    def __init__(self, header: str, bare: dict[int, str]) -> None:
        import yaml

        self._yaml: Any = yaml
        self._header = header
        self._bare = bare
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._end = 0

    def keys(self, first_line: int) -> dict[str, Key]:
        yaml = self._yaml
        try:
            self._next = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(self._header).get_event
            return self._mapping(first_line)
        except yaml.YAMLError as error:
            if marker := re.search(r"^<{7} ", self._header, re.MULTILINE):
                line = self._header.count("\n", 0, marker.start())
                raise MalformedError(line, "Conflict markers. Keep one side.") from error
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or "a character is not allowed"
            message = f"The front matter is not valid YAML: {cause}. Quote values with a colon, and indent with spaces."
            # The parser reads ahead, so it can reach its own depth limit before we reach ours.
            raise MalformedError(mark.line if mark else 0, TOO_DEEP if "depth" in cause else message) from error

    def _mapping(self, first_line: int) -> dict[str, Key]:
        self._next()
        if type(self._next()) is self._yaml.StreamEndEvent:
            return {}
        if type(self._next()) is not self._yaml.MappingStartEvent:
            raise MalformedError(0, "The front matter is not a list of keys. Write one `key: value` a line.")
        keys: dict[str, Key] = {}
        while type(event := self._next()) is not self._yaml.MappingEndEvent:
            name, mark = str(self._value(event)), event.start_mark
            value = self._value(opening := self._next())
            if name.lower() in keys:
                raise MalformedError(mark.line, f"The key {name[:40]!r} appears twice. Keep one.")
            keys[name.lower()] = Key(value, first_line + mark.line, mark.index, opening.start_mark.index, self._end)
        while self._next():  # errors after the last key count too
            pass
        return keys

    def _value(self, event: Any, depth: int = 1) -> Any:
        if depth > MAX_DEPTH:
            raise MalformedError(event.start_mark.line, TOO_DEEP)
        value: Any
        kind, before = type(event), self._aliases
        if kind is self._yaml.ScalarEvent:
            value = None if not event.style and event.value in ("", "~", "null") else event.value
            if self._bare and (written := self._bare.get(event.start_mark.index)):
                value = written + event.value[len(written) :]
            self._end = event.end_mark.index
        elif kind is self._yaml.AliasEvent:
            self._end = event.end_mark.index
            return self._alias(event)
        else:
            value = []
            while not isinstance(inner := self._next(), self._yaml.CollectionEndEvent):
                value.append(self._value(inner, depth + 1))
            if event.flow_style:
                self._end = inner.end_mark.index
            if kind is self._yaml.MappingStartEvent:
                value = dict(zip(map(str, value[::2]), value[1::2], strict=True))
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


def _put_yaml(header: str, name: str, value: Any) -> str:
    if header.lstrip().startswith("{"):  # Obsidian allows JSON between `---` lines
        return syntaxes.put_json(header.strip(), name, value) + "\n"
    if (key := _read_yaml(header, 0).get(name)) is None:
        indent = re.match(r"(?:[ \t]*(?:#.*)?\n)*( *)", header)
        added = re.sub(r"(?m)^", indent[1] if indent else "", f"{name}:{_render(value)}")
        return header if value is None else f"{header}{added}\n"
    end = len(header[: key.end].rstrip("\n"))
    if value is None:
        return header[: header.rfind("\n", 0, key.start) + 1] + header[header.index("\n", end) + 1 :]
    rendered = _render(value)
    colon = header.index(":", key.start) + 1
    gap = header[colon : key.value_start]
    if gap and not gap.strip(" ") and rendered.startswith(" "):
        rendered = gap + rendered[1:]
    return header[:colon] + rendered + header[end:]


def _render(value: Any) -> str:
    if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
        entries = ([f"{k}:{_nested(v)}" for k, v in entry.items() if v is not None] for entry in value)
        return "".join("\n  - " + "\n    ".join(lines) for lines in entries)
    return " " + _inline(value)


def _nested(value: Any) -> str:
    """A value in an entry of a list. Code goes in a block, where it needs no escapes and can be edited as it is."""
    inline = _inline(value)
    if isinstance(value, list) and len(inline) > _LONGEST_ROW:
        return "".join(f"\n      - {_inline(item)}" for item in value)
    is_plain = isinstance(value, str) and value == value.strip() and re.sub("[\n\t]", "", value).isprintable()
    if is_plain and "\\" in inline:
        return " |-" + "".join(f"\n      {line}" if line else "\n" for line in value.split("\n"))
    return f" {inline}"


def _inline(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_inline(item) for item in value) + "]"
    if isinstance(value, str) and (
        _TIME.fullmatch(value) or (_PLAIN.fullmatch(value) and not _NOT_TEXT.fullmatch(value))
    ):
        return value
    return as_json(value)


_SYNTAXES = {"yaml": Syntax(_find_yaml, _read_yaml, _put_yaml), **syntaxes.OTHERS}
