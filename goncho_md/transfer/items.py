"""What an import reads, whatever its format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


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


def words(value: object) -> str | None:
    return None if value is None or value == "" else str(value)
