"""Front matter: reading it with every value as typed, and changing one key without touching the rest."""

from __future__ import annotations

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.text.patterns import lazy
from goncho_md.vault import syntaxes
from goncho_md.vault.syntaxes import MAX_DEPTH, SYNTAXES, TOO_DEEP, Key, MalformedError, as_json, as_typed

MAX_HEADER = 64 * 1024
_LONGEST_ROW = 100

_BOUNDARY = lazy(r"^-{3,}[ \t]*$", re.MULTILINE)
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
        return _split_other(text, blank, first_line)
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
        return Split(text, syntaxes.read(_readable(header[1:]), first_line + 1), span, body_start)
    except MalformedError as error:
        if _PROSE.search(header):  # it was never closed, and the rule that seemed to close it is the body's
            body_start = start
        return Split(text, _salvage(header), span, body_start, (first_line + 1 + error.line, error.message))


def _split_other(text: str, blank: int, first_line: int) -> Split:
    for name, syntax in SYNTAXES.items():
        span = None
        body_start = 0
        try:
            if not (place := syntax.find(text[blank:])):
                continue
            span = (blank + place.start, blank + place.end)
            body_start = blank + place.body
            first_line += text.count("\n", blank, span[0])
            return Split(text, _other_keys(name, text[slice(*span)], first_line), span, body_start, syntax=name)
        except MalformedError as error:
            keys = _salvage(text[slice(*span)] if span else text)
            return Split(text, keys, span, body_start, (first_line + error.line, error.message), name)
    return Split(text)


def _other_keys(syntax: str, header: str, first_line: int) -> dict[str, Key]:
    try:
        keys = {
            name.lower(): Key(as_typed(value), first_line + header.count("\n", 0, start))
            for name, value, start in SYNTAXES[syntax].read(_readable(header))
        }
    except RecursionError as error:
        raise MalformedError(0, TOO_DEEP) from error
    level = [key.value for key in keys.values()]
    for _ in range(MAX_DEPTH):
        nested = (
            value.values() if isinstance(value, dict) else value for value in level if isinstance(value, dict | list)
        )
        level = [inner for values in nested for inner in values]
    if level:
        raise MalformedError(0, TOO_DEEP)
    return keys


def _readable(header: str) -> str:
    if len(header) > MAX_HEADER:
        message = f"The front matter is over the limit of {MAX_HEADER:,} characters. Move text to the body."
        raise MalformedError(0, message)
    return header


def conflict_line(text: str) -> int | None:
    """The line of the first merge conflict outside a code fence."""
    found = _CONFLICT.search(text) if "<<<<<<< " in text else None
    return text.count("\n", 0, found.start()) + 1 if found and text.count("```", 0, found.start()) % 2 == 0 else None


def _salvage(header: str) -> dict[str, Key]:
    """Keys read line by line, so that a broken header still retires and fences its memory."""
    found: dict[str, list[str]] = {}
    for key, value in _LOOSE_KEY.findall(header):
        items = (item.split(" #")[0].strip().strip("\"'[],") for item in re.split(r"\n[ \t]*- ", value))
        found.setdefault(key.lower(), []).extend(filter(None, items))
    return {key: Key(values if key == "status" else values[0], 1) for key, values in found.items() if values}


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
    if parts.syntax == "yaml" and not header.lstrip().startswith("{"):
        header = _edit_yaml(header, parts.keys, changes)
    elif parts.syntax == "yaml":
        header = _edit_json_in_rules(header, changes)
    else:
        header = _edit_other(parts.syntax, header, changes)
    edited = text[:start] + _within_limit(header) + text[end:]
    if error := split(edited).error:
        raise InputError(f"line {error[0]}: The edit would break the front matter. Spell out its YAML aliases.")
    return edited


def _edit_other(syntax: str, header: str, changes: Mapping[str, Any]) -> str:
    for name, value in changes.items():
        header = SYNTAXES[syntax].put(header, name, None if _is_default(value) else value)
    return header


def _edit_json_in_rules(header: str, changes: Mapping[str, Any]) -> str:
    """Obsidian allows JSON between `---` lines."""
    try:
        return _edit_other("json", header.strip(), changes) + "\n"
    except (MalformedError, IndexError) as error:
        message = "line 2: The front matter is one {...} value, which cannot be edited. Write one key a line."
        raise InputError(message) from error


def _edit_yaml(header: str, keys: Mapping[str, Key], changes: Mapping[str, Any]) -> str:
    for name, key in sorted(keys.items(), key=lambda item: -item[1].start):
        if name in changes:
            header = _replace(header, key, changes[name])
    indent = re.match(r"(?:[ \t]*(?:#.*)?\n)*( *)", header)
    for name, value in changes.items():
        if name not in keys and not _is_default(value):
            header += re.sub(r"(?m)^", indent[1] if indent else "", f"{name}:{_render(value)}") + "\n"
    return header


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
