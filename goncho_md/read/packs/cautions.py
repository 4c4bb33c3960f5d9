"""The warnings that come from outside a pack's own items: dead ends, conflicts, and what is held back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goncho_md.index.visible import Visible, Waiting
from goncho_md.model import PackWarning, Record, Report, WarningKind
from goncho_md.read.actions import resembled
from goncho_md.read.packs.render import now_true
from goncho_md.text.languages import small_talk
from goncho_md.text.text import one_line
from goncho_md.vault import dates

_REVIEW = "A person can decide with `goncho-md review`."


class Caution(NamedTuple):
    """`message` is our own words. `said` is remembered text, which a pack quotes.

    `remedy` is for someone with our command line. `path` is shown only where `id` is not that of a memory.
    """

    kind: WarningKind
    id: str
    message: str
    said: str = ""
    path: str = ""
    remedy: str = ""

    def warning(self) -> PackWarning:
        message = " ".join(filter(None, [self.message, self.remedy, *self.said.split()]))
        return PackWarning(self.kind, self.id, message, self.said)


def degraded(warning: PackWarning) -> Caution:
    message, stop, remedy = warning.message.partition(". ")
    return Caution(warning.kind, "", message + stop.strip(), remedy=remedy)


def stale(record: Record, report: Report, said: str) -> Caution:
    if report.was_stale:
        return Caution(
            "stale", record.id, "Stale when last checked, with no time to check again. It said:", one_line(said, 240)
        )
    return Caution("stale", record.id, f"Do not rely on this: {now_true(report)}. It said:", one_line(said, 240))


def dead_ends(spaces: Sequence[Visible], plan: str) -> list[Caution]:
    return [dead_end(anchor) for anchor in resembled(spaces, plan)]


def dead_end(anchor: Record) -> Caution:
    return Caution("anchor", anchor.id, "This resembles a known dead end.", _with_advice(anchor))


def _with_advice(anchor: Record) -> str:
    instead = anchor.fields.get("instead")
    return one_line(anchor.text, 400) + (f"\nInstead: {one_line(instead, 400)}" if instead else "")


def disputes(spaces: Sequence[Visible]) -> dict[str, list[Caution]]:
    """Each open conflict by the id of either side, and each clash by the path of its file."""
    from goncho_md.read.rivals import open_conflicts

    found: dict[str, list[Caution]] = {}
    questions = [question for visible in spaces for question in visible.questions()]
    for question, new, old in open_conflicts(spaces) if questions else ():
        sides = "\n".join(
            f"{dates.day(side.created) if side.created else 'undated'}: {one_line(side.text, 240)}"
            for side in (old, new)
        )
        message = f"These disagree, and nobody has decided yet (review item {question.id})."
        for side in (new, old):
            found.setdefault(side.id, []).append(Caution("conflict", new.id, message, sides))
    for question in questions:
        if question.fields.get("kind") == "clash":
            path = question.fields.get("subject", "")
            message = "Some of its lines clash with another version."
            found[path] = [Caution("conflict", question.id, message, path=path, remedy=_REVIEW)]
    return found


def withheld(spaces: Sequence[Visible], terms: Sequence[str]) -> Iterator[Caution]:
    """That something on this subject is held back, and never a word of it."""
    groups: list[tuple[WarningKind, Waiting, str]] = [
        ("quarantined", "quarantined", "quarantined"),
        ("review", "proposed", "awaiting approval"),
    ]
    for kind, waiting, state in groups:
        # Proposals are many, and often begin with "remember that".
        asked = set(terms) - small_talk() if waiting == "proposed" else set(terms)
        held = (found for visible in spaces for found in visible.waiting(waiting))
        if ids := [one.record.id for one in held if one.record.kind == "front" or asked & set(one.terms.split())]:
            count = "1 related memory is" if len(ids) == 1 else f"{len(ids)} related memories are"
            yield Caution(
                kind,
                ids[0] if ids[0].isalnum() and len(ids[0]) < 16 else "",
                f"{count} {state}.",
                remedy=_REVIEW,
            )
