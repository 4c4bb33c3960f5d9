"""What became of one mention, and the check that reports it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from goncho_md.model import Check, Citation, Reason
from goncho_md.text.text import printable
from goncho_md.verify.checker import Finding
from goncho_md.verify.extract import Mention

OUT_OF_TIME = "the time for checks ran out"
_REASONS: dict[str, Reason] = {"changed": "differs", "moved": "moved", "missing": "gone", "unchecked": "undecidable"}
_STATE_MORE = ("snippet", "url", "image")


class Outcome(NamedTuple):
    """A mention, the reading that decided it, and the check. `once_held` is None where history was not asked."""

    mention: Mention
    citation: Citation
    check: Check
    finding: Finding | None = None
    once_held: bool | None = None


def unchecked(mention: Mention, citation: Citation, reason: Reason, detail: str, *, doubtful: bool = False) -> Outcome:
    finding = Finding("unchecked", detail, reason=reason)
    return Outcome(mention, citation, check_of(citation, finding, doubtful=doubtful))


def writable(path: str | None) -> str | None:
    """None for a name that no text can hold, such as one that is not UTF-8."""
    return path if path and printable(path) == path and "\n" not in path else None


def files_of(outcomes: Sequence[Outcome]) -> list[str]:
    """The files in which these mentions were found."""
    found = (one.finding.file for one in outcomes if one.finding and one.finding.verdict == "ok")
    return sorted({path for path in found if path})


def compares_a_value(outcome: Outcome) -> bool:
    """A line number, a list of parameters and an address are only more exact names."""
    citation = outcome.citation
    is_value = citation.kind in ("snippet", "image") or (citation.value is not None and citation.kind != "file")
    return is_value and outcome.check.reason == "as-stated"


def check_of(citation: Citation, finding: Finding, *, commit: str | None = None, doubtful: bool = False) -> Check:
    """`commit` is the one that broke it."""
    short = commit and commit[:10]
    in_a_file = citation.kind == "symbol" and citation.file
    return Check(
        kind="symbol" if citation.kind == "name" else citation.kind,
        target=printable(f"{citation.file}::{citation.target}" if in_a_file else citation.target),
        verdict=finding.verdict,
        detail=printable(finding.detail + (f" (commit {short})" if short else "")),
        moved_to=writable(finding.moved_to),
        commit=short,
        reason=finding.reason or _reason(citation, finding),
        doubtful=doubtful or finding.reason == "lines-moved",
        now=finding.now,
    )


def _reason(citation: Citation, finding: Finding) -> Reason:
    if finding.verdict != "ok":
        return _REASONS[finding.verdict]
    states_more = citation.value is not None or citation.params is not None or citation.kind in _STATE_MORE
    return "as-stated" if states_more else "exists"
