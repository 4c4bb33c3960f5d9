"""Lists of memories, and the sessions, actions, notes and links that the library lists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime
from typing import Literal

from goncho_md.model.core import Record, State, Verdict, frozen

TrueState = Literal[State, "stale", "expired", "future"]
"""A header's status, corrected by the dates, the quarantine and the code."""


@frozen(kw_only=True)
class Listed(Record):
    """One memory of a list. Of a note, `text` and `line` are those of a passage that is in this `state`.

    `status` is what the header says. `stale` says what has changed, if the project contradicts the memory. With
    `out_of_time`, some of its checks did not fit `verify.budget_ms`. With `recheck`, the code that it rests on has
    changed, so someone should read it again.
    """

    state: TrueState
    verdict: Verdict = "unchecked"
    stale: str = ""
    out_of_time: bool = False
    recheck: bool = False


@frozen()
class Listing:
    """One page of a list, and the `total` of all its pages.

    `counts` is the number of memories with each status, under the other filters. It takes no check of the code, so
    the active and the stale are counted together as "current". `passages` is how many a check of all pages would read.
    """

    rows: tuple[Listed, ...]
    total: int
    offset: int = 0
    counts: Mapping[str, int] = field(default_factory=dict, hash=False)
    passages: int = 0


@frozen()
class Link:
    """A relation to another memory. A `backlink` is one that the other memory states."""

    type: str
    id: str
    path: str
    backlink: bool


@frozen()
class Session:
    id: str
    chat: str | None = None
    user: str | None = None
    parent: str | None = None
    peers: tuple[str, ...] = ()
    created: datetime | None = None


@frozen()
class Action:
    id: str
    title: str
    done: bool
    depends_on: tuple[str, ...]
    signals: tuple[str, ...]
    path: str


@frozen()
class Note:
    name: tuple[str, ...]
    text: str
    id: str
    path: str
    created: datetime | None
    updated: datetime | None
