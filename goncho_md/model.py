"""The values that the library takes and returns. They are frozen and do no I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any, Literal

from goncho_md.errors import InputError

Scope = Literal["profile", "workspace", "all"]
CheckVerdict = Literal["ok", "changed", "moved", "missing", "unchecked"]
Verdict = Literal["verified", "stale", "unchecked"]
WarningKind = Literal["stale", "conflict", "quarantined", "anchor", "review", "degraded"]

RETIRED = ("forgotten", "rejected", "superseded")
BROKEN = ("changed", "moved", "missing")


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation. `ref` is the caller's own id for it."""

    speaker: str
    text: str
    at: datetime | None = None
    role: str | None = None
    ref: str | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong with a file, which a person can mend."""

    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Check:
    """What live state says about one citation."""

    kind: str
    target: str
    verdict: CheckVerdict
    detail: str = ""
    moved_to: str | None = None
    commit: str | None = None
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Report:
    """The checks of one claim or passage.

    `elsewhere` marks a fact from a branch that is not merged here. `was_stale` marks one that there was no time to
    check, and that was stale the last time.
    """

    id: str
    path: str
    line: int
    text: str
    verdict: Verdict
    checks: tuple[Check, ...]
    elsewhere: bool = False
    was_stale: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """A memory, or one passage of it: a claim, a slot, a message, part of a note.

    `fields` holds the header keys that only some kinds have, such as an anchor's `instead`.
    """

    id: str
    kind: str
    path: str
    line: int
    text: str
    status: str = "active"
    title: str = ""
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
    commit: str | None = None
    branch: str | None = None
    folder: str | None = None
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


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(Record):
    """A search result."""

    score: float


@dataclass(frozen=True, slots=True)
class Conflict:
    """A stored claim that a new one seems to contradict. `review` is the item that was opened."""

    id: str
    text: str
    reason: str
    review: str


@dataclass(frozen=True, slots=True)
class Written:
    """The result of a write. It is on disk; `committed` says whether it is in git yet.

    `status` is "active", "duplicate", "reinforced", "proposed", "quarantined" or "forgotten". `redacted` lists the
    kinds of secret that were masked.
    """

    id: str
    path: str
    status: str
    committed: bool
    checks: tuple[Check, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    redacted: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Slot:
    """A named value. Pass `hash` back as `if_hash` for compare-and-swap. `committed` is set by writes only."""

    name: str
    value: str
    revision: int
    hash: str
    id: str
    path: str
    status: str = "active"
    pinned: bool = False
    peer: str | None = None
    committed: bool | None = None


@dataclass(frozen=True, slots=True)
class PackItem:
    id: str
    kind: str
    path: str
    line: int
    text: str
    verdict: Verdict
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True, slots=True)
class PackWarning:
    kind: WarningKind
    id: str
    message: str


@dataclass(frozen=True, slots=True)
class Omission:
    """A memory that a pack left out, and why."""

    id: str
    path: str
    line: int
    reason: str


@dataclass(frozen=True, slots=True)
class Pack:
    """Prompt-ready Markdown, and what went into it. `abstained` means that nothing matched the query."""

    text: str
    tokens: int
    items: tuple[PackItem, ...]
    warnings: tuple[PackWarning, ...]
    omitted: int
    abstained: bool
    omissions: tuple[Omission, ...] = ()

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Trace:
    """How a query was read and ranked. `unlisted` counts the relevant candidates that were past the limit."""

    query: str
    retrieval: str
    terms: tuple[str, ...]
    hits: tuple[Hit, ...]
    candidates: tuple[Candidate, ...]
    expansions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    warnings: tuple[PackWarning, ...] = ()
    abstained: bool = False
    unlisted: int = 0


@dataclass(frozen=True, slots=True)
class Link:
    """A relation to another memory. A `backlink` is one that the other memory states."""

    type: str
    id: str
    path: str
    backlink: bool


@dataclass(frozen=True, slots=True)
class SyncResult:
    """Counts of files that changed since the index or git last saw them."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    committed: int = 0
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True)
class Status:
    vault: str
    profile: str
    engine: str
    commit: str
    counts: Mapping[str, int]
    uncommitted: tuple[str, ...]
    pending: int
    git_busy: str | None
    daemon: Mapping[str, Any] | None
    problems: tuple[Problem, ...]


@dataclass(frozen=True, slots=True)
class Remedy:
    """Something that `doctor` found."""

    message: str
    fixable: bool
    fixed: bool


@dataclass(frozen=True, slots=True)
class Exchange:
    """A pull or a push: commits received and sent, files that changed here, and those where both sides clashed."""

    remote: str
    received: int = 0
    sent: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    clashes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    author: str
    at: datetime
    summary: str
    actor: str
    operation: str
    ids: tuple[str, ...]
    paths: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Delta:
    """A memory in a diff. `before` is the earlier text of a changed one."""

    id: str
    kind: str
    path: str
    text: str
    status: str
    before: str | None = None


@dataclass(frozen=True, slots=True)
class Diff:
    """A retired memory has a tombstone. A removed one has no file."""

    added: tuple[Delta, ...]
    changed: tuple[Delta, ...]
    retired: tuple[Delta, ...]
    removed: tuple[Delta, ...]

    @property
    def count(self) -> int:
        return len(self.added + self.changed + self.retired + self.removed)


@dataclass(frozen=True, slots=True)
class Undo:
    """A revert or a rollback. `kept` lists the files left alone because someone else has changed them since."""

    diff: Diff
    kept: tuple[str, ...]
    dry_run: bool
    committed: bool
    sha: str | None


@dataclass(frozen=True, slots=True)
class Why:
    record: Record
    author: str | None
    at: datetime | None
    evidence: tuple[Record, ...]
    replaced: tuple[Record, ...]
    replaced_by: Record | None
    commits: tuple[Commit, ...]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """`digest` is a SHA-256 over the profile's file names and contents."""

    name: str
    sha: str
    files: int
    digest: str


@dataclass(frozen=True, slots=True)
class Purge:
    """Files erased, files that lost a message or a quote, and the remotes that still hold the old history."""

    erased: tuple[str, ...]
    scrubbed: tuple[str, ...]
    commits: int
    remotes: tuple[str, ...]
    done: bool


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """`subject` is the memory in question, and `related` the one that it contradicts or would replace.

    `content` is the hash that an approval is tied to.
    """

    id: str
    kind: str
    subject: str
    path: str
    line: int
    text: str
    reason: str
    related: str | None = None
    related_text: str | None = None
    content: str | None = None
    resolution: str | None = None
    resolved_by: str | None = None


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`action` is "merge", "choose" or "retire"."""

    action: str
    ids: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Consolidation:
    """Ids of what was written, and why any session's extraction is parked for the next run."""

    summaries: tuple[str, ...]
    proposals: tuple[str, ...]
    parked: tuple[str, ...]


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


@dataclass(frozen=True, slots=True)
class Skipped:
    where: str
    reason: str


@dataclass(frozen=True, slots=True)
class Imported:
    """`counts` is by kind: what was written, or on a dry run what the source holds."""

    counts: Mapping[str, int]
    duplicates: int
    skipped: tuple[Skipped, ...]
    profiles: tuple[str, ...]
    dry_run: bool


def to_json(value: object) -> Any:
    """Any value of this module as plain dicts, lists and strings."""
    if is_dataclass(value):
        return {item.name: to_json(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value
