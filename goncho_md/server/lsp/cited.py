"""The results of checks, placed in the buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from goncho_md.model import BROKEN, Citation
from goncho_md.project.source import whole_word
from goncho_md.read.checks import waived
from goncho_md.server.lsp.buffer import Buffer, Mark, Span
from goncho_md.server.lsp.checks import Result
from goncho_md.server.lsp.homes import Home
from goncho_md.server.lsp.links import lines_of
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.verifier import Passage


class Cited(NamedTuple):
    span: Span
    outcome: Outcome
    passage: Passage


def vouched_for(home: Home | None, results: Sequence[tuple[Passage, Result]]) -> list[tuple[Passage, Result]]:
    """The results, without the failures that a person has vouched for."""
    if home is None or all(result.report.verdict != "stale" for _, result in results):
        return list(results)
    spaces = home.reader.visible(home.scope)
    found = []
    for passage, result in results:
        report = waived(spaces, result.report)
        now = {replace(old, line=None): new for old, new in zip(result.report.checks, report.checks, strict=True)}
        outcomes = [one._replace(check=replace(now[one.check], line=None)) for one in result.outcomes]
        found.append((passage, result._replace(report=report, outcomes=outcomes)))
    return found


def placed(buffer: Buffer, passage: Passage, result: Result) -> Iterator[Cited]:
    record = passage.record
    for outcome in result.outcomes:
        mention = outcome.mention
        if mention.is_declared:
            yield Cited(_declared(buffer, outcome.citation), outcome, passage)
        else:
            yield Cited(buffer.span_in(record.text, record.line - 1, mention.start, mention.end), outcome, passage)


def _declared(buffer: Buffer, citation: Citation) -> Span:
    """The entry under `cites:`."""
    lines = lines_of(buffer, "cites")
    spellings = [f"{citation.file}::{citation.target}", citation.target] if citation.file else [citation.target]
    for spelling in spellings:
        for line in lines:
            written = buffer.lines[line]
            for found in whole_word(spelling).finditer(written):
                if not written.startswith(("::", "/", "@", "."), found.end()):  # that is the start of another entry
                    return Span.on(line, *found.span())
    return buffer.line_span(lines.start)


def marks(buffer: Buffer, passage: Passage, result: Result) -> Iterator[Mark]:
    for span, outcome, _ in placed(buffer, passage, result) if any(map(_is_marked, result.outcomes)) else ():
        check = outcome.check
        if check.verdict in BROKEN:
            yield Mark(span, "stale", check.detail)
        elif check.doubtful:
            yield Mark(span, "doubtful", check.detail)
        elif _is_marked(outcome):
            yield Mark(span, "unchecked", f"Not checked: {check.detail}")
    for check in result.report.checks:
        if check.kind == "proof" and check.reason in ("reworded", "undecidable"):
            yield Mark(buffer.line_span(lines_of(buffer, "proof").start), "unchecked", f"No proof: {check.detail}")


def _is_marked(outcome: Outcome) -> bool:
    check = outcome.check
    return check.verdict in BROKEN or check.doubtful or check.reason in ("limit", "other-branch")


def told(outcome: Outcome) -> str:
    """One line for a hover."""
    check = outcome.check
    citation = outcome.citation
    holds = "Verified" if outcome.compares_a_value else "Found"
    verdict = holds if check.verdict == "ok" else "Doubtful" if check.doubtful else "Not checked"
    subject = f"{check.kind} {check.target}"
    if citation.params is not None:
        subject += f"({', '.join(citation.params)})"
    if citation.value is not None:
        subject += f", line {citation.value}" if citation.kind == "file" else f" = {citation.value}"
    found_in = outcome.finding and outcome.finding.file
    detail = check.detail or (f"in {found_in}" if found_in and found_in not in check.target else "")
    if check.verdict == "ok" and not detail:
        detail = "as stated" if check.reason == "as-stated" else "it exists"
    return f"{'Stale' if check.verdict in BROKEN else verdict}: {subject}: {detail}"
