"""Front matter: reading it with every value as typed, and changing one key without touching the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    import yaml

MAX_HEADER = 64 * 1024
MAX_DEPTH = 20
MAX_ALIASES = 50

_TOO_DEEP = f"Nesting is over the limit of {MAX_DEPTH} levels. Flatten it."
_BOUNDARY = lazy(r"^-{3,}[ \t]*$", re.MULTILINE)
_KEY_LINE = lazy(r"""^[ \t]*["']?([\w-]+)["']?[ \t]*:(?:[ \t]+(.*))?$""", re.MULTILINE)
_LOOSE_KEY = lazy(r"""^[^\S\n]*["']?([\w-]+)["']?[ \t]*:(.*(?:\n[ \t]*- .*)*)""", re.MULTILINE)
_GUARD_KEY = lazy(r"^[^\S\n]*(?:(?:id|peer):|status:\W*(?:forgotten|rejected|superseded)\b)", re.MULTILINE)
# Keys and a closing rule near the top, where the opening rule is missing, indented or below a title.
_MISPLACED = lazy(r"(?:(?!```|~~~).*\n){0,3}?((?:[ \t]*[\w-]+:.*\n(?:[ \t]*[-#] .*\n)*)+)[ \t]*---")
_PROSE = lazy(r"\n\n(?![\w-]+:|[<=>]{7})[^\s#]")
_HASHTAGS = lazy(r"(?:\A\w+:|^[ \t]*-)[ \t]+(#[^\s#].*)", re.MULTILINE)
_CONFLICT = lazy(r"^<{7} .*\n(?:(?!<{7} ).*\n)*?={7}\n", re.MULTILINE)
_PLAIN = lazy(r"(?!.*: )[\w./][\w./@+=:()*-]*(?: [\w./@+=()*-]+)*(?<!:)")
_NOT_TEXT = lazy(r"(?i:true|false|yes|no|on|off|null|y|n|\.inf|\.nan|[\d_.:+-]+(?:e[+-]?\d+)?|0[xob][\da-f_]+)")
_TIME = lazy(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-][\d:]+))?")
_YAML_UNSAFE = lazy("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Key(NamedTuple):
    """A top-level key, with the offsets of the key and of its value in the header."""

    value: Any
    line: int
    start: int = 0
    value_start: int = 0
    end: int = 0


class Split(NamedTuple):
    """A file cut into header and body. With an `error`, `keys` holds what could still be made out."""

    text: str
    keys: Mapping[str, Key] = MappingProxyType({})
    header_span: tuple[int, int] | None = None
    body_start: int = 0
    error: tuple[int, str] | None = None

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def body_line(self) -> int:
        return self.text.count("\n", 0, self.body_start) + 1


class _HeaderError(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line = line
        self.message = message


def split(text: str) -> Split:
    from frontmatter.default_handlers import YAMLHandler

    handler = YAMLHandler(fm_boundary=_BOUNDARY)
    blank = text[: len(text) - len(text.lstrip())].rfind("\n") + 1
    first_line = text.count("\n", 0, blank) + 1
    if text.startswith("<<<<<<< ", blank):
        return Split(text, _salvage(text), error=(first_line, "The file has conflict markers. Keep one side."))
    if not handler.detect(text[blank:]):
        if (found := _MISPLACED.match(text[blank : blank + 4096])) and _GUARD_KEY.search(found[1]):
            message = "The front matter does not open the file. Make --- the first line."
            return Split(text, _salvage(found[1]), error=(first_line, message))
        return Split(text)
    try:
        header, rest = handler.split(text[blank:])
    except ValueError:
        opening = text[blank:].split("\n", 2)[1:2]
        if not ((opening and _KEY_LINE.match(opening[0])) or _GUARD_KEY.search(text[:MAX_HEADER])):
            return Split(text)
        return Split(
            text, _salvage(text), error=(first_line, "The front matter is not closed. End it with a --- line.")
        )
    has_keys = _KEY_LINE.search(header[:MAX_HEADER]) or _GUARD_KEY.search(header[:MAX_HEADER])
    if not has_keys and re.search(r"^ *[^#\s{](?!.*: )", header, re.MULTILINE):
        return Split(text)  # prose between two rules
    start = text.index("\n", blank) + 1
    span = (start, start + len(header) - 1)
    body_start = min(len(text), len(text) - len(rest) + 1)
    try:
        return Split(text, _read(header[1:], first_line + 1), span, body_start)
    except _HeaderError as error:
        if _PROSE.search(header):  # it was never closed, and the rule that seemed to close it is the body's
            body_start = start
        return Split(text, _salvage(header), span, body_start, (first_line + 1 + error.line, error.message))


def conflict_line(text: str) -> int | None:
    """The line of the first merge conflict outside a code fence."""
    found = _CONFLICT.search(text) if "<<<<<<< " in text else None
    return text.count("\n", 0, found.start()) + 1 if found and text.count("```", 0, found.start()) % 2 == 0 else None


def _salvage(header: str) -> dict[str, Key]:
    """Keys read line by line, so that a broken header still retires and fences its memory."""
    found: dict[str, list[str]] = {}
    for key, value in _LOOSE_KEY.findall(header):
        items = (item.split(" #")[0].strip().strip("\"'[]") for item in re.split(r"\n[ \t]*- ", value))
        found.setdefault(key.lower(), []).extend(filter(None, items))
    return {key: Key(values if key == "status" else values[0], 1) for key, values in found.items() if values}


def _read(header: str, first_line: int) -> dict[str, Key]:
    import yaml

    if len(header) > MAX_HEADER:
        raise _HeaderError(
            0, f"The front matter is over the limit of {MAX_HEADER:,} characters. Move text to the body."
        )
    try:
        keys = _Reader(yaml.parse(header, getattr(yaml, "CBaseLoader", yaml.BaseLoader))).keys(first_line)
    except yaml.YAMLError as error:
        if marker := re.search(r"^<{7} ", header, re.MULTILINE):
            raise _HeaderError(header.count("\n", 0, marker.start()), "Conflict markers. Keep one side.") from error
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "a character is not allowed"
        message = f"The front matter is not valid YAML: {cause}. Quote values with a colon, and indent with spaces."
        # The parser reads ahead, so it can reach its own depth limit before we reach ours.
        raise _HeaderError(mark.line if mark else 0, _TOO_DEEP if "depth" in cause else message) from error
    # To YAML, `tags: #a #b` is a comment.
    if tags := keys.get("tags"):
        end = header.find("\n", tags.end - 1)
        if hashtags := _HASHTAGS.findall(header[tags.start : end]):
            keys["tags"] = tags._replace(value=[tags.value, hashtags], end=end)
    return keys


class _Reader:
    """Builds strings, lists and dicts from YAML events. A loader would retype values and know no limits."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events: Iterator[Any] = events
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._end = 0

    def keys(self, first_line: int) -> dict[str, Key]:
        next(self._events)
        if _kind(next(self._events)) == "StreamEnd":
            return {}
        if _kind(next(self._events)) != "MappingStart":
            raise _HeaderError(0, "The front matter is not a list of keys. Write one `key: value` a line.")
        keys: dict[str, Key] = {}
        while _kind(event := next(self._events)) != "MappingEnd":
            name = str(self._value(event, 1))
            line = event.start_mark.line
            opening = next(self._events)
            value = self._value(opening, 1)
            if name.lower() in keys:
                raise _HeaderError(line, f"The key {name[:40]!r} appears twice. Keep one.")
            keys[name.lower()] = Key(
                value, first_line + line, event.start_mark.index, opening.start_mark.index, self._end
            )
        for _ in self._events:  # errors after the last key count too
            pass
        return keys

    def _value(self, event: Any, depth: int) -> Any:
        kind = _kind(event)
        if depth > MAX_DEPTH:
            raise _HeaderError(event.start_mark.line, _TOO_DEEP)
        value: Any
        if kind == "Alias":
            self._end = event.end_mark.index
            return self._alias(event)
        before = self._aliases
        if kind == "Scalar":
            value = None if not event.style and event.value in ("", "~", "null") else event.value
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
            raise _HeaderError(event.start_mark.line, "A value starts with * but names no anchor. Quote it.")
        value, nested = self._anchors[event.anchor]
        self._aliases += 1 + nested
        if self._aliases > MAX_ALIASES:
            raise _HeaderError(
                event.start_mark.line, f"YAML aliases are over the limit of {MAX_ALIASES}. Spell them out."
            )
        return value


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def compose(keys: Mapping[str, Any], body: str) -> str:
    """A new file. Empty values are defaults, and are not written."""
    header = "".join(f"{key}:{_render(value)}\n" for key, value in keys.items() if not _is_default(value))
    return _within_limit(f"---\n{header}---\n") + (body + "\n" if body else "")


def edit(text: str, changes: Mapping[str, Any], body: str | None = None) -> str:
    """`text` with keys set (None removes one) and, if given, another body. All other lines stay."""
    parts = split(text)
    if parts.error:
        raise InputError(f"line {parts.error[0]}: {parts.error[1]}")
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
    if header.lstrip().startswith("{"):
        raise InputError("line 2: The front matter is one {...} value, which cannot be edited. Write one key a line.")
    for name, key in sorted(parts.keys.items(), key=lambda item: -item[1].start):
        if name in changes:
            header = _replace(header, key, changes[name])
    indent = re.match(r"(?:[ \t]*(?:#.*)?\n)*( *)", header)
    for name, value in changes.items():
        if name not in parts.keys and not _is_default(value):
            header += re.sub(r"(?m)^", indent[1] if indent else "", f"{name}:{_render(value)}") + "\n"
    edited = text[:start] + _within_limit(header) + text[end:]
    if error := split(edited).error:
        raise InputError(f"line {error[0]}: The edit would break the front matter. Spell out its YAML aliases.")
    return edited


def _replace(header: str, key: Key, value: Any) -> str:
    end = len(header[: key.end].rstrip("\n"))
    if _is_default(value):
        return header[: header.rfind("\n", 0, key.start) + 1] + header[header.index("\n", end) + 1 :]
    rendered = _render(value)
    colon = header.index(":", key.start) + 1
    gap = header[colon : key.value_start]
    if gap and not gap.strip(" ") and rendered.startswith(" "):
        rendered = gap + rendered[1:]
    return header[:colon] + rendered + header[end:]


def _within_limit(header: str) -> str:
    if len(header) > MAX_HEADER:
        raise LimitError(
            f"The front matter would pass the limit of {MAX_HEADER:,} characters. Use fewer tags or cites."
        )
    return header


def _is_default(value: Any) -> bool:
    return value is None or value is False or value in ([], ())


def _render(value: Any) -> str:
    if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
        entries = ([f"{k}: {_inline(v)}" for k, v in entry.items() if v is not None] for entry in value)
        return "".join("\n  - " + "\n    ".join(lines) for lines in entries)
    return " " + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_inline(item) for item in value) + "]"
    if isinstance(value, str) and (
        _TIME.fullmatch(value) or (_PLAIN.fullmatch(value) and not _NOT_TEXT.fullmatch(value))
    ):
        return value
    return _YAML_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
