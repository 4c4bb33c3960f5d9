"""The decisions that each kind of review item allows, in the words that the page and the terminal use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.errors import InputError
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.layout import RESOLUTIONS

if TYPE_CHECKING:
    from goncho_md.write.writer import Writer


class Decision(NamedTuple):
    """`label` is on the button, `word` is its short form, and `resolution` is what the vault records."""

    label: str
    word: str
    resolution: str

    def is_named(self, said: str) -> bool:
        return _plain(said) in (_plain(self.label), _plain(self.word))


DECISIONS: Mapping[str, tuple[Decision, ...]] = {
    "conflict": (
        Decision("The newer is right", "newer", "accepted"),
        Decision("The older is right", "older", "rejected"),
        Decision("Both are true", "both", "verified"),
    ),
    "stale": (
        Decision("Retire it", "retire", "rejected"),
        Decision("It is still true", "still-true", "verified"),
    ),
    "recheck": (
        Decision("It still holds", "holds", "verified"),
        Decision("Retire it", "retire", "rejected"),
    ),
    "quarantined": (
        Decision("Keep it out", "keep-out", "rejected"),
        Decision("Release it", "release", "accepted"),
    ),
    "proposal": (
        Decision("Accept", "accept", "accepted"),
        Decision("Reject", "reject", "rejected"),
    ),
    "secret": (
        Decision("Mask it in the file", "mask", "rejected"),
        Decision("It is harmless", "harmless", "verified"),
    ),
    "clash": (
        Decision("Keep this one", "keep-this", "rejected"),
        Decision("Take the other", "take-other", "accepted"),
    ),
}


def resolution_of(kind: str, said: str) -> str:
    """Another kind's word is refused: "release" must not retire the older side of a conflict."""
    if said in RESOLUTIONS:
        return said
    allowed = DECISIONS.get(kind, ())
    for decision in allowed:
        if decision.is_named(said):
            return decision.resolution
    words = [decision.word for decision in allowed] or RESOLUTIONS
    raise InputError(f"{one_line(str(said))!r} does not decide a {kind} item. Use one of: {', '.join(words)}.")


def decision_keys(writer: Writer, resolution: str, reason: str | None) -> dict[str, str]:
    """What a file in `review/` records: the decision, when it was made, by whom, and why."""
    keys = {"resolution": resolution, "resolved": dates.stamp(dates.now()), "resolved_by": writer.author()}
    if reason:
        keys["why"] = writer.text(reason, "reason", 2000)
    return keys


def label_of(kind: str, resolution: str) -> str:
    labels = {decision.resolution: decision.label for decision in DECISIONS.get(kind, ())}
    return labels.get(resolution, resolution.capitalize())


def _plain(words: str) -> list[str]:
    return str(words).casefold().replace("-", " ").split()
