"""What writes take and return."""

from __future__ import annotations

from datetime import datetime

from goncho_md.model import WriteStatus, frozen
from goncho_md.model.packs import Check


@frozen()
class Message:
    """One turn of a conversation. `ref` is the caller's own id for it."""

    speaker: str
    text: str
    at: datetime | None = None
    role: str | None = None
    ref: str | None = None


@frozen()
class Conflict:
    """A stored claim that a new one seems to contradict. `review` is the item that was opened."""

    id: str
    text: str
    reason: str
    review: str


@frozen()
class Similar:
    """One of the claims in force that are nearest to a new one. Whether it is replaced is for the writer to say."""

    id: str
    text: str
    created: datetime | None = None
    title: str = ""


@frozen()
class Written:
    """The result of a write. It is on disk; `committed` says whether it is in git yet.

    `redacted` lists the kinds of secret that were masked. `superseded` has the ids that a judge retired for this claim,
    and `warnings` says why one could not, and what else the write has changed.
    """

    id: str
    path: str
    status: WriteStatus
    committed: bool
    checks: tuple[Check, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    redacted: tuple[str, ...] = ()
    similar: tuple[Similar, ...] = ()
    superseded: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@frozen()
class Slot:
    """A named value. Pass `hash` back as `if_hash` for compare-and-swap. `committed` is set by writes only."""

    name: str
    value: str
    revision: int
    hash: str
    id: str
    path: str
    status: WriteStatus = "active"
    pinned: bool = False
    peer: str | None = None
    committed: bool | None = None
