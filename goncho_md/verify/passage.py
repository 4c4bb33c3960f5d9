"""A text to check, the verdict that its checks add up to, and the form in which those are stored."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.model import BROKEN, Check, Recheck, Record, Report, Verdict
from goncho_md.vault.header import audit_of
from goncho_md.verify.history import Baselines

if TYPE_CHECKING:
    from goncho_md.verify.mentions import Mention

OUT_OF_TIME = "the time for checks ran out"
_NOT_LOOKED_AT = ("out-of-time", "limit", "other-branch")
_ROW = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in (Check, Recheck)}


class Passage(NamedTuple):
    """A text to check. `document` is its file's path, if that is in the project; relative paths start there too."""

    record: Record
    baselines: Baselines | None = None
    document: str = ""
    falls_with_heading: bool = False

    def key(self) -> Hashable:
        """All that its report depends on, apart from the project and from where in its file it stands."""
        record = self.record
        lines = range(record.line, self.line_at(len(record.text)) + 1)
        header = record.kind, record.cites, repr(record.proof), record.reworded, repr(audit_of(record))
        return record.text, record.heading, header, self[2:], self.baselines.key(lines) if self.baselines else None

    def line_at(self, offset: int) -> int:
        return self.record.line + self.record.text.count("\n", 0, max(offset, 0))

    def baselines_of(self, mention: Mention, target: str) -> list[str]:
        return self.baselines.written(self.line_at(mention.start), target) if self.baselines else []


def verdict_of(checks: Sequence[Check], *, has_value: bool, has_recheck: bool) -> Verdict:
    """`has_value` says that a stated value was among what was compared. That a name is there verifies nothing."""
    if any(check.verdict in BROKEN for check in checks):
        return "stale"
    unsure = [check for check in checks if check.verdict != "ok"]
    if any(check.reason == "proved" for check in checks):
        # Next to a proof, a name that the project never had, such as a library's, is no reason for doubt.
        is_open = any(one.kind == "proof" or one.doubtful or one.reason in _NOT_LOOKED_AT for one in unsure)
        return "unchecked" if is_open else "verified"
    if unsure or not checks:
        return "unchecked"
    return "verified" if has_value and not has_recheck else "found"


def ran_out(report: Report) -> bool:
    return any(check.reason == "out-of-time" for check in report.checks)


def packed(checks: Sequence[Check], recheck: Recheck | None, line: int) -> Any:
    """As the store holds them. Lines count from the passage's first, so that an edit above it changes nothing."""
    moved = (check if check.line is None else replace(check, line=check.line - line) for check in checks)
    return [list(map(_ROW[Check], moved)), recheck and _ROW[Recheck](recheck)]


def unpacked(stored: Any, line: int) -> tuple[tuple[Check, ...], Recheck | None]:
    checks, recheck = stored
    found = [Check(*row[:6], None if row[6] is None else row[6] + line, *row[7:]) for row in checks]  # type: ignore[call-arg]
    return tuple(found), recheck and Recheck(*recheck)
