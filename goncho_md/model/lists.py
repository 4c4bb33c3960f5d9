"""Lists of memories, of sessions, actions, notes and links, and of why each memory is in a pack or is not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from goncho_md.model import Record, State, Verdict, frozen

if TYPE_CHECKING:
    from goncho_md.model.packs import Pack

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


Fate = Literal["in", "warning", "out"]
PackReason = Literal[
    # It is in.
    "front-page",
    "pinned",
    "standing",
    "match",
    "newer",
    "summary",
    "recent",
    # The packer left it out, and may have warned of it.
    "stale",
    "was-stale",
    "dead-end",
    "unlike-task",
    "unreadable",
    "other-branch",
    "no-room",
    "no-room-for-newer",
    "repeat",
    "known",
    # The search left it out.
    "faint",
    "unlikely",
    "no-subject",
    "below-limit",
    # The filter kept it from the search.
    "quarantined",
    "proposed",
    "expired",
    "future",
    "forgotten",
    "rejected",
    "superseded",
    "other-project",
    "other-session",
]


@frozen(kw_only=True)
class Explained:
    """What became of one memory or passage. `reason` is for programs, and `why` says it to people.

    One that the search did not rank has no `score`, and one that was not checked has no `verdict`.
    """

    id: str
    path: str
    line: int
    text: str
    fate: Fate
    reason: PackReason
    why: str
    verdict: Verdict | None = None
    score: float | None = None
    signals: Mapping[str, float] = field(default_factory=dict, hash=False)


@frozen()
class Explanation:
    """The `rows` are the pack's items in their order, then the warnings, then what is out."""

    pack: Pack
    rows: tuple[Explained, ...]
    retrieval: str
