"""What sync, status, doctor, imports, review and consolidation report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from goncho_md.model import Problem, frozen


@frozen()
class SyncResult:
    """Counts of files that changed since the index or git last saw them."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    committed: int = 0
    problems: tuple[Problem, ...] = ()


@frozen()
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


@frozen()
class Remedy:
    """Something that `doctor` found."""

    message: str
    fixable: bool
    fixed: bool


@frozen()
class Skipped:
    where: str
    reason: str


@frozen()
class Masked:
    """An imported item with secrets or private text: their kinds, and how many characters they had in all."""

    where: str
    kinds: tuple[str, ...]
    characters: int


@frozen()
class Mounted:
    """`notes` counts the files that a search can find. Paths in `skipped` are relative to the folder.

    `project` is the folder of the one project in which the notes are read, if there is one.
    """

    folder: str
    notes: int
    skipped: tuple[Skipped, ...]
    project: str | None = None


@frozen()
class Imported:
    """`counts` is by kind: what was written, or on a dry run what the source holds.

    `left_out` counts the parts of chats that are never imported, such as tool use, by what they are.
    """

    counts: Mapping[str, int]
    duplicates: int
    skipped: tuple[Skipped, ...]
    profiles: tuple[str, ...]
    dry_run: bool
    masked: tuple[Masked, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)


@frozen()
class ReviewItem:
    """`subject` is the memory in question, and `related` the one that it contradicts or would replace.

    `content` is the hash that an approval is tied to. `lines` are those of a stale passage whose checks fail.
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
    lines: tuple[int, ...] = ()


@frozen()
class Suggestion:
    """`action` is "merge", "choose" or "retire"."""

    action: str
    ids: tuple[str, ...]
    reason: str


@frozen()
class Consolidation:
    """The ids of what was written. `parked` says why a session gave no claims; its turns are tried again next time."""

    summaries: tuple[str, ...]
    proposals: tuple[str, ...]
    parked: tuple[str, ...]
