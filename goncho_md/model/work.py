"""Sessions, actions, notes and links."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Link:
    """A relation to another memory. A `backlink` is one that the other memory states."""

    type: str
    id: str
    path: str
    backlink: bool


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    chat: str | None = None
    user: str | None = None
    parent: str | None = None
    peers: tuple[str, ...] = ()
    created: datetime | None = None


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    title: str
    done: bool
    depends_on: tuple[str, ...]
    signals: tuple[str, ...]
    path: str


@dataclass(frozen=True, slots=True)
class Note:
    name: tuple[str, ...]
    text: str
    id: str
    path: str
    created: datetime | None
    updated: datetime | None
