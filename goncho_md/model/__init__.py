"""The values that the library takes and returns. They are frozen and do no I/O.

Defining a dataclass takes a millisecond, so those that a search does not need load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from goncho_md.model.core import (
    ABOUT_TAG,
    BROKEN,
    RETIRED,
    WITHHELD,
    Actor,
    Candidate,
    CheckVerdict,
    Citation,
    Hit,
    PackWarning,
    Problem,
    Reason,
    Record,
    Scope,
    Trace,
    Verdict,
    WarningKind,
    to_json,
)

_LAZY = {
    "history": "Commit Delta Diff Undo Step Why Snapshot Purge Exchange",
    "upkeep": "SyncResult Status Remedy Skipped Masked Mounted Imported ReviewItem Suggestion Consolidation",
    "writes": "Message Conflict Similar Written Slot",
    "explanations": "Explained Explanation",
    "lists": "Listed Listing Session Action Note Link",
    "packs": "Check Recheck Report PackItem Omission Pack",
}

if TYPE_CHECKING:
    from goncho_md.model.explanations import Explained, Explanation
    from goncho_md.model.history import Commit, Delta, Diff, Exchange, Purge, Snapshot, Step, Undo, Why
    from goncho_md.model.lists import Action, Link, Listed, Listing, Note, Session
    from goncho_md.model.packs import Check, Omission, Pack, PackItem, Recheck, Report
    from goncho_md.model.upkeep import (
        Consolidation,
        Imported,
        Masked,
        Mounted,
        Remedy,
        ReviewItem,
        Skipped,
        Status,
        Suggestion,
        SyncResult,
    )
    from goncho_md.model.writes import Conflict, Message, Similar, Slot, Written
else:

    def __getattr__(name: str) -> Any:
        for module, names in _LAZY.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "ABOUT_TAG",
    "BROKEN",
    "RETIRED",
    "WITHHELD",
    "Action",
    "Actor",
    "Candidate",
    "Check",
    "CheckVerdict",
    "Citation",
    "Commit",
    "Conflict",
    "Consolidation",
    "Delta",
    "Diff",
    "Exchange",
    "Explained",
    "Explanation",
    "Hit",
    "Imported",
    "Link",
    "Listed",
    "Listing",
    "Masked",
    "Message",
    "Mounted",
    "Note",
    "Omission",
    "Pack",
    "PackItem",
    "PackWarning",
    "Problem",
    "Purge",
    "Reason",
    "Recheck",
    "Record",
    "Remedy",
    "Report",
    "ReviewItem",
    "Scope",
    "Session",
    "Similar",
    "Skipped",
    "Slot",
    "Snapshot",
    "Status",
    "Step",
    "Suggestion",
    "SyncResult",
    "Trace",
    "Undo",
    "Verdict",
    "WarningKind",
    "Why",
    "Written",
    "to_json",
]
