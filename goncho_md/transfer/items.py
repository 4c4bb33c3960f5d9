"""What an import reads, whatever its format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from goncho_md.errors import InputError
from goncho_md.vault.dates import parse_date


@dataclass(frozen=True, slots=True)
class Item:
    """`kind` is claim, slot, card, handoff, message, observation, note, file or skip. A skip's `text` is the reason.

    `where` names its place in the source. `name` is a slot's or a note's name, a speaker, or a path.
    """

    kind: str
    where: str
    text: str
    name: str = ""
    peer: str | None = None
    session: str | None = None
    profile: str | None = None
    workspace: str | None = None
    at: datetime | None = None
    more: Mapping[str, Any] = field(default_factory=dict)


def skip(where: str, reason: str) -> Item:
    return Item("skip", where, reason)


def when(value: object) -> datetime | None:
    """Unix seconds, milliseconds or nanoseconds, or a written date."""
    if value in (None, "", 0):
        return None
    if isinstance(value, int | float) and 0 < value < 1e19:
        return datetime.fromtimestamp(next(value / scale for scale in (1, 1e3, 1e6, 1e9) if value / scale < 1e10), UTC)
    if isinstance(value, str):
        return parse_date(value)
    raise InputError(f"{value!r:.40} is not a time. Use Unix seconds or ISO 8601.")


def words(value: object) -> str | None:
    return None if value is None or value == "" else str(value)
