"""Why each memory is in a pack, or is not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from goncho_md.model.core import Verdict, frozen
from goncho_md.model.packs import Pack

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
