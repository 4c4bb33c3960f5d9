"""What review and consolidation report."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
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


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`action` is "merge", "choose" or "retire"."""

    action: str
    ids: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Consolidation:
    """The ids of what was written. `parked` says why a session gave no claims; its turns are tried again next time."""

    summaries: tuple[str, ...]
    proposals: tuple[str, ...]
    parked: tuple[str, ...]
