"""What a pack says of each item. What is true of every claim is said once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from goncho_md.model import Record
from goncho_md.read import ages
from goncho_md.read.packs import render
from goncho_md.vault import dates

_ORIGINS = {"tool": "from tool output", "import": "imported"}


class Labels:
    """What a pack says of each item. With `by_project` the pack is not for one project."""

    def __init__(self, written_at: Callable[[Record], datetime | None], now: datetime, by_project: bool) -> None:
        self._written_at = written_at
        self._now = now
        self._by_project = by_project
        self._some_have_evidence = False
        self.shared: list[str] = []
        self.dated: set[str] = set()
        """The ids of claims that stand beside a newer or an older one."""

    def share(self, offered: Sequence[Record]) -> None:
        """What is true of every claim that may go in is said once."""
        claims = {record.id: record for record in offered if record.kind == "claim"}.values()
        self._some_have_evidence = any(claim.evidence for claim in claims)
        # The date of a claim that states none would have to be asked of git.
        each = [self._facts(claim, claim.updated or claim.created) for claim in claims]
        if each[1:]:
            self.shared = [fact for fact in each[0] if all(fact in facts for facts in each) and fact != "undated"]

    def of(self, record: Record) -> list[str]:
        when = self._written_at(record)
        facts = self._facts(record, when)
        if record.id in self.dated and when:
            facts.append(f"of {dates.day(when)}")
        # A newer claim that comes in beside an offered one may differ from the rest, and then says all of itself.
        is_as_the_rest = record.kind == "claim" and set(facts).issuperset(self.shared)
        return [fact for fact in facts if not (is_as_the_rest and fact in self.shared)]

    def _facts(self, record: Record, when: datetime | None) -> list[str]:
        facts = ["" if record.kind == "message" else render.author(record.author), ages.age(when, self._now)]
        if record.project and self._by_project:
            facts.append(f"project {render.label(record.project)}")
        if record.origin in _ORIGINS:
            facts.append(_ORIGINS[record.origin])
        if record.kind == "claim" and self._some_have_evidence and not record.evidence:
            facts.append("no evidence")
        if record.status != "active" or dates.has_expired(record, dates.aware(self._now)):
            facts.append("NO LONGER TRUE" + (f" since {dates.day(record.valid_until)}" if record.valid_until else ""))
        return list(filter(None, facts))
