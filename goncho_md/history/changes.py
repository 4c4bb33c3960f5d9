"""How two versions of a memory differ: the lines of its text, and the values of its header."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from goncho_md.model import Citation, Delta, Record
from goncho_md.vault import dates

# These are not in the header, or change with every edit.
_UNTOLD = ("text", "line", "hash", "kind", "path", "name", "readable", "fields", "updated", "revision")
# In a longer text, a common line between two changed ones may be shown as changed too. That is far faster.
_EXACT_UP_TO = 1000


class ChangedLine(NamedTuple):
    """`number` is the line's in the newer file. A removed line has none."""

    sign: Literal["-", "+", " "]
    number: int | None
    text: str


def hunks(delta: Delta) -> Iterator[list[ChangedLine]]:
    """Each run of changed lines, with one line of context on either side."""
    old = delta.before.split("\n") if delta.before else []
    new = delta.text.split("\n") if delta.text else []
    for group in SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO).get_grouped_opcodes(1):
        lines = []
        for tag, old_start, old_end, start, end in group:
            if tag != "equal":
                lines += [ChangedLine("-", None, text) for text in old[old_start:old_end]]
            sign: Literal["+", " "] = " " if tag == "equal" else "+"
            lines += [ChangedLine(sign, delta.line + at, new[at]) for at in range(start, end)]
        yield lines


def header_changes(before: Record, after: Record) -> tuple[tuple[str, str, str], ...]:
    """Each key whose value differs, with the old value and the new. They come from the parse, so secrets are masked."""
    old = _header(before)
    new = _header(after)
    return tuple((key, old.get(key, ""), new.get(key, "")) for key in old | new if old.get(key) != new.get(key))


def _header(record: Record) -> dict[str, str]:
    values = {
        field.name: _written(getattr(record, field.name)) for field in fields(record) if field.name not in _UNTOLD
    }
    return values | dict(record.fields)


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, Citation):
        return value.target if value.value is None else f"{value.target} = {value.value}"
    if isinstance(value, datetime):
        return dates.stamp(value)
    return "true" if value is True else str(value or "")
