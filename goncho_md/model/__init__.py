"""The values that the library takes and returns. They are frozen and do no I/O.

Defining a dataclass takes a millisecond, so only those that every command needs are here. The rest load on first use.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from importlib import import_module
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, TypeVar, dataclass_transform

from goncho_md.errors import InputError

ON_FIRST_USE = {
    "history": "Commit Delta Diff Undo Step Why Snapshot Purge Exchange",
    "lists": "Listed Listing Session Action Note Link Explained Explanation",
    "packs": "Check Recheck Report PackItem Omission Pack",
    "upkeep": "SyncResult Status Remedy Skipped Masked Mounted Imported ReviewItem Suggestion Consolidation",
    "writes": "Message Conflict Similar Written Slot",
}

if TYPE_CHECKING:
    from goncho_md.model.history import *  # noqa: F403
    from goncho_md.model.lists import *  # noqa: F403
    from goncho_md.model.packs import *  # noqa: F403
    from goncho_md.model.upkeep import *  # noqa: F403
    from goncho_md.model.writes import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        for module, names in ON_FIRST_USE.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


Scope = Literal["profile", "workspace", "all"]
CheckVerdict = Literal["ok", "changed", "moved", "missing", "unchecked"]
Verdict = Literal["verified", "found", "stale", "unchecked"]
Reason = Literal[
    # ok
    "exists",
    "mentioned",
    "as-stated",
    "absent",
    "proved",
    # changed, moved or missing
    "differs",
    "back",
    "moved",
    "gone",
    "renamed",
    "judged",
    # unchecked
    "never-held",
    "gone-before",
    "shallow",
    "lines-moved",
    "undecidable",
    "out-of-time",
    "limit",
    "other-branch",
    "no-root",
    "vouched",
    "proof-broken",
    "reworded",
    "not-audited",
]
WarningKind = Literal["stale", "conflict", "quarantined", "anchor", "review", "degraded"]

State = Literal["active", "proposed", "quarantined", "forgotten", "rejected", "superseded"]
WriteStatus = Literal[State, "duplicate", "reinforced", "confirmed"]
RETIRED: tuple[State, ...] = ("forgotten", "rejected", "superseded")
WITHHELD = "[quarantined]"
ABOUT_TAG = "about/"
"""With a peer's id after it, the tag of a conclusion about that peer."""
BROKEN = ("changed", "moved", "missing")


_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False) -> Callable[[type[_T]], type[_T]]:
    """A frozen dataclass with slots. It would compile each of these methods anew at every start, at twice the cost."""

    def define(plain: type[_T]) -> type[_T]:
        cls: Any = dataclass(frozen=True, slots=True, eq=False, repr=False, kw_only=kw_only)(plain)
        compared = attrgetter(*(one.name for one in fields(cls) if one.compare))
        hashed = attrgetter(*(one.name for one in fields(cls) if one.compare and one.hash is not False))
        cls.__eq__ = lambda one, other: compared(one) == compared(other) if type(one) is type(other) else NotImplemented
        cls.__hash__ = lambda one: hash(hashed(one))
        cls.__repr__ = _described
        return cls  # type: ignore[no-any-return]

    return define


def _described(value: Any) -> str:
    shown = (f"{one.name}={getattr(value, one.name)!r}" for one in fields(value) if one.repr)
    return f"{type(value).__qualname__}({', '.join(shown)})"


@frozen()
class Actor:
    """Who writes: a person or an agent. A person with no name is whoever git is configured as."""

    kind: Literal["person", "agent"]
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> Actor:
        match = re.fullmatch(
            r"(person|agent):\s*([^<>\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,100})", text.strip()
        )
        if match:
            return cls("person" if match[1] == "person" else "agent", match[2])
        if text == "person":
            return cls("person")
        raise InputError(f"The actor {text[:120]!r} is not valid. Write person:NAME or agent:NAME, without < or >.")

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind


@frozen()
class Problem:
    """Something wrong with a file, which a person can mend."""

    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@frozen()
class Citation:
    """Something that a memory asserts about a project.

    `seen` is set on one that was read from the text and held when it was written: the file that it was found in,
    then `@` and a hash of the cited code. One without `seen` was written under `cites:` on purpose.
    """

    kind: str
    target: str
    file: str | None = None
    value: str | None = None
    params: tuple[str, ...] | None = None
    absent: bool = False
    seen: str | None = None

    @property
    def seen_in(self) -> str:
        return (self.seen or "").rpartition("@")[0]


@frozen(kw_only=True)
class Record:
    """A memory, or one passage of it: a claim, a slot, a message, part of a note.

    `when` names the situations that call for it. `fields` holds the header keys that only some kinds have, such as an
    anchor's `instead`. A memory is `reworded` if its text has changed since its `proof` was given.
    """

    id: str
    kind: str
    path: str
    line: int
    text: str
    status: State = "active"
    title: str = ""
    when: str = ""
    heading: str = ""
    name: str | None = None
    tags: tuple[str, ...] = ()
    created: datetime | None = None
    updated: datetime | None = None
    author: str | None = None
    origin: str | None = None
    project: str | None = None
    peer: str | None = None
    session: str | None = None
    speaker: str | None = None
    role: str | None = None
    ref: str | None = None
    cites: tuple[Citation, ...] = ()
    proof: tuple[Mapping[str, Any], ...] = field(default=(), hash=False)
    reworded: bool = False
    commit: str | None = None
    branch: str | None = None
    folder: str | None = None
    uncommitted: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    superseded_by: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    revision: int = 1
    pinned: bool = False
    readable: bool = True
    hash: str = ""
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)


def are_read_together(one: Record, other: Record) -> bool:
    """Memories of two peers, or of two projects, cannot replace or contradict each other."""
    return all(len({getattr(one, key), getattr(other, key)} - {None}) < 2 for key in ("peer", "project"))


@frozen(kw_only=True)
class Hit(Record):
    """A search result. `stale` says what has changed, if the project is known to contradict it.

    `recheck` says what has changed, if that only puts it in doubt.
    """

    score: float
    stale: str = ""
    recheck: str = ""


@frozen()
class PackWarning:
    """`said` is the remembered text that the message ends with, if any."""

    kind: WarningKind
    id: str
    message: str
    said: str = field(default="", compare=False)


@frozen()
class Candidate:
    """One entry of a trace: each signal's share of the score, and why it was kept or dropped."""

    id: str
    path: str
    line: int
    text: str
    score: float
    signals: Mapping[str, float]
    kept: bool
    reason: str
    ref: str | None = None
    shadow: float = 0.0  # what past outcomes would add, were `recall.outcomes` on


@frozen()
class Trace:
    """How a query was read and ranked. `unlisted` counts the relevant candidates that were past the limit.

    For a peer's pack, `standing` has that peer's own claims, the most relevant first. For a pack with titles, `near`
    has the matches that are not strong.
    """

    query: str
    retrieval: str
    terms: tuple[str, ...]
    hits: tuple[Hit, ...]
    candidates: tuple[Candidate, ...]
    expansions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    warnings: tuple[PackWarning, ...] = ()
    abstained: bool = False
    unlisted: int = 0
    standing: tuple[Record, ...] = ()
    near: tuple[Record, ...] = ()


def to_json(value: object) -> Any:
    """Any value of this module as plain dicts, lists and strings."""
    if is_dataclass(value):
        return {item.name: to_json(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value
