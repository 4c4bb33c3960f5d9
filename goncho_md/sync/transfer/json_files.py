"""JSON and JSON Lines: cutting a file into entries, and telling what each one is."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from goncho_md.errors import InputError
from goncho_md.sync.transfer import chat_exports, go_goncho, host_logs
from goncho_md.sync.transfer.chats import ChatLog
from goncho_md.sync.transfer.items import Item, skip

EXPORT_FORMAT = "goncho-md-1"

_ARRAY = re.compile(r"\s*\[\s*(?=[{\]]|\Z)")
_BETWEEN = re.compile(r"\s*,?\s*")


class _Broken(NamedTuple):
    reason: str


def read_json(text: str, name: str, prefix: str = "") -> Iterator[Item]:
    """`name` is the session of messages that name none. `prefix` starts each item's place."""
    log = ChatLog(name)
    values = _values(text)
    opening = list(islice(values, host_logs.OPENING_LINES))
    host = host_logs.host_of(entry for _, entry in opening if isinstance(entry, dict))
    logged = []
    understood = False
    for place, entry in chain(opening, values):
        where = prefix + place
        understood = understood or isinstance(entry, dict)
        if not isinstance(entry, dict):
            yield skip(where, entry.reason if isinstance(entry, _Broken) else "it is not a JSON object")
        elif host:
            logged.append((where, entry))
        else:
            try:
                yield from _entry(entry, where, log)
            except (ValueError, TypeError) as error:
                yield skip(where, str(error))
    if host:
        yield from host_logs.read_entries(host, logged, name)
    if not (understood or _ARRAY.match(text)) and text.strip():
        raise InputError(
            "It is in no format that can be imported, or is damaged JSON. Use Markdown, text, JSON, a chat export "
            "or a goncho.db."
        )


def _values(text: str) -> Iterator[tuple[str, Any]]:
    """One for each entry of an array, or else one for each line, unless the whole file is one value."""
    if start := _ARRAY.match(text):
        return _array(text, start.end())
    if "\n" in text.strip() or text.lstrip().startswith("["):
        whole = _parsed(text)
        if not isinstance(whole, _Broken):
            return ((f"entry {n}", entry) for n, entry in enumerate(whole if isinstance(whole, list) else [whole], 1))
    return _lines(text, 1)


def _array(text: str, at: int) -> Iterator[tuple[str, Any]]:
    """One entry at a time. Parsed at once, a large export takes many times its size, and one cut short is all lost."""
    decoder = json.JSONDecoder()
    number = 1
    while not text.startswith("]", at):
        try:
            entry, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            yield from _after_damage(text, at, number)
            return
        yield f"entry {number}", entry
        number += 1
        at = between.end() if (between := _BETWEEN.match(text, end)) else end
    if rest := text[at + 1 :].strip():
        yield f"what follows entry {number - 1}", _Broken(f"{len(rest):,} characters stand after the end of the list")


def _after_damage(text: str, at: int, number: int) -> Iterator[tuple[str, Any]]:
    """If each entry has a line of its own, the rest can still be read."""
    rest = text[at:].rstrip().removesuffix("]")
    if "\n" in rest and all(line.lstrip().startswith("{") for line in rest.split("\n") if line.strip()):
        yield from _lines(rest, text.count("\n", 0, at) + 1)
    else:
        yield f"entry {number} and any after it", _Broken("the JSON is damaged or cut short there")


def _lines(text: str, first: int) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), first):
        if line.strip():
            yield f"line {number}", _parsed(line)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.rstrip().removesuffix(","))  # as the lines of an array end
    except (ValueError, RecursionError):
        return _Broken("it is not valid JSON")


def _entry(entry: dict[str, Any], where: str, log: ChatLog) -> Iterator[Item]:
    kind = entry.get("type")
    if kind == "manifest":
        if str(entry.get("format")).startswith("goncho-md-") and entry["format"] != EXPORT_FORMAT:
            yield skip(where, f"the export has the newer format {entry['format']}, so parts may be missed")
    elif kind == "file" and isinstance(entry.get("path"), str) and "text" in entry:
        yield Item("file", where, entry["text"], entry["path"], more={"workspace": entry.get("scope") == "workspace"})
    elif kind in go_goncho.TYPES and isinstance(entry.get("data"), dict):
        yield go_goncho.from_record(kind, entry["data"], where)
    elif chat_exports.is_conversation(entry):
        yield from chat_exports.read_conversation(entry, where)
    elif chat_exports.is_memory(entry):
        yield from chat_exports.read_memory(entry, where)
    else:
        yield from log.read(entry, where)
