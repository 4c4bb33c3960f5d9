"""The citations of one open document, checked a passage at a time.

A passage's result is kept for as long as its text and its baselines stay the same, so a keystroke costs one passage.
When the project changes, the result stays on show until that passage has been checked again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import compress
from typing import NamedTuple

from goncho_md.errors import NotFoundError
from goncho_md.model import BROKEN, RETIRED, Check, Citation, Record, Report
from goncho_md.model.proofs import Proof, proving_lines, target_of
from goncho_md.project.source import whole_word
from goncho_md.project.tree import Tree
from goncho_md.read.checks import waived, written_at
from goncho_md.server.lsp.buffer import Buffer, Mark, Span, Target
from goncho_md.server.lsp.fixes import Fix
from goncho_md.server.lsp.homes import Home, Project
from goncho_md.server.lsp.links import lines_of
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.document import Document
from goncho_md.vault.header import audit_of
from goncho_md.vault.layout import KINDS
from goncho_md.verify import proofs
from goncho_md.verify.audit.lock import Lock, Standing, standings
from goncho_md.verify.audit.statements import reworded, statements_in
from goncho_md.verify.documents import name_in, passages_in
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.verifier import Passage, Verifier, inspecting
from goncho_md.write.confirm import claim_standing


class Result(NamedTuple):
    """`generation` is the project's when it was checked."""

    report: Report
    outcomes: list[Outcome]
    generation: int

    def only(self, kept: list[bool]) -> Result:
        return self._replace(outcomes=list(compress(self.outcomes, kept)))


class Checks:
    def __init__(self, project: Project, home: Home | None) -> None:
        self.project = project
        self._home = home
        self._cut_from: tuple[Buffer, str | None] | None = None
        self._passages: list[tuple[Passage, object]] = []
        self._results: dict[object, Result] = {}

    @contextmanager
    def running(self, buffer: Buffer, document: Document) -> Iterator[Verifier | None]:
        """One look at the project. There is no verifier for a memory that was recorded outside its root."""
        project = self.project
        # A memory's header can name the folder that its paths start from.
        record = document.record if self._home else replace(document.record, commit=None, branch=None, folder=None)
        with inspecting(project.verifiers, project.root) as inspection:
            verifier = inspection.verifier(record)
            source = buffer, verifier.head if verifier else None
            if source != self._cut_from:
                passages = self._cut(buffer, document, verifier) if verifier else []
                self._passages = [(passage, passage.key()) for passage in passages]
                self._results = {key: self._results[key] for _, key in self._passages if key in self._results}
                self._cut_from = source
            yield verifier

    def _cut(self, buffer: Buffer, document: Document, verifier: Verifier) -> list[Passage]:
        if self._home is None:
            return passages_in(document.record, buffer.file or verifier.root, verifier, buffer.text)
        home = self._home
        written = cache(lambda: _written(home, document.record))
        return [verifier.memory(record, written) for record in checked_parts(document)]

    def advance(self, verifier: Verifier, must_pause: Callable[[], bool]) -> bool:
        """Check what is new, and then what has waited longest. Says whether all is done."""
        due = [entry for entry in self._passages if self._generation(entry[1]) < self.project.generation]
        for done, (passage, key) in enumerate(sorted(due, key=lambda entry: self._generation(entry[1]))):
            if done and must_pause():
                return False
            self._check(verifier, passage, key)
        return True

    def between(self, verifier: Verifier, first: int, last: int, header: range) -> None:
        """Check the passages that have one of these lines now, if they are due."""
        for passage, key in self._passages:
            record = passage.record
            has_line = record.line - 1 <= last and first <= passage.line_at(len(record.text)) - 1
            if has_line or (first < header.stop and (record.cites or record.line - 1 in header)):
                self._check(verifier, passage, key)

    def known(self) -> list[tuple[Passage, Result]]:
        return [(passage, self._results[key]) for passage, key in self._passages if key in self._results]

    def _generation(self, key: object) -> int:
        return self._results[key].generation if key in self._results else -1

    def _check(self, verifier: Verifier, passage: Passage, key: object) -> None:
        if self._generation(key) < self.project.generation:
            report, outcomes = verifier.examine(passage)
            self._results[key] = Result(report, outcomes, self.project.generation)


def checked_parts(document: Document) -> list[Record]:
    """The passages of a memory that make claims about today. What was said, or is retired, makes none."""
    record = document.record
    kind = KINDS.get(record.kind)
    has_ended = dates.has_expired(record)
    if kind is None or not kind.searched or kind.body == "turns" or has_ended:
        return []
    return [
        replace(record, kind="claim" if part.id else record.kind, text=part.text, line=part.line, heading=part.heading)
        for part in document.parts
        if (part.status or record.status) not in RETIRED
    ]


def _written(home: Home, record: Record) -> datetime | None:
    """The date in the buffer's header, or else that of the saved file."""
    with suppress(NotFoundError):
        return record.updated or record.created or written_at(home.reader, home.reader.get(home.path, "all"))
    return None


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


Results = Sequence[tuple[Passage, Result]]


class Said(NamedTuple):
    """A statement of an audited file, which has a `standing`, or else a passage. A judged claim has one too."""

    span: Span
    report: Report
    proof: Sequence[Proof]
    standing: Standing | None = None

    def marks(self, verifier: Verifier) -> Iterator[Mark]:
        yield from (Mark(self.span, "stale", one.detail) for one in self.report.checks if one.reason == "judged")
        if recheck := self.report.recheck:
            changed = Target(verifier.root / recheck.path, recheck.line) if recheck.line else None
            yield Mark(
                self.span, "proof" if recheck.proof else "recheck", f"{recheck.summary}:\n{recheck.excerpt}", changed
            )

    def told(self, tree: Tree) -> Iterator[str]:
        """The lines of a hover."""
        if self.standing:
            answer = self.standing.answer
            yield f"Audited: {answer.verdict}. {answer.reason}".strip() if answer else "Not audited yet."
        for proof in self.proof:
            found = proofs.check(proof, tree)
            place = f"{found.path}:{found.line}" if found.line and "quote" in proof else target_of(proof)
            if found.status == "holds":
                yield from (f"Proof: {place}", *(f"  {line}" for line in proving_lines(proof)[:12]))
            else:
                yield from (f"Proof, {found.status}: {found.detail}", *found.excerpt.splitlines())

    def targets(self, verifier: Verifier) -> Iterator[Target]:
        """Where each proof is, or the lines that have taken its place."""
        for found in (proofs.check(proof, verifier.tree) for proof in self.proof):
            if found.path and verifier.tree.kind(found.path) == "file":
                yield Target(verifier.root / found.path, found.line or 1)

    def fixes(self, buffer: Buffer) -> Iterator[Fix]:
        if self.standing and (wording := self.standing.wording) is not None:
            title = f"Reword it: {one_line(wording, 160)}" if wording else "Delete this statement"
            if (text := reworded(buffer.text, self.standing.statement, wording)) != buffer.text:
                yield Fix(title, text, [self.span])


def _judged(record: Record, report: Report) -> Standing | None:
    return claim_standing(record, report) if audit_of(record) else None


def decided(
    buffer: Buffer, document: Record, results: Results, lock: Lock, verifier: Verifier
) -> tuple[list[Said], Results]:
    """With the results that are left once the lock has had its say, as in `verify`."""

    def span(text: str, line: int) -> Span:
        return buffer.span_in(text, line - 1, 0, len(text))

    name = name_in(verifier.root, buffer.file) if buffer.file and lock.answers else ""
    if not (name and (answers := lock.of(name, document, verifier.tree))):
        whole = (
            (one.record, result.report)
            for one, result in results
            if result.report.recheck or one.record.kind == "claim"
        )
        return [
            Said(span(record.text, record.line), report, record.proof, _judged(record, report))
            for record, report in whole
        ], results

    # A result may be from before its passage moved, so each check is placed anew.
    def placed(passage: Passage, result: Result) -> tuple[Check, ...]:
        return tuple(replace(one.check, line=passage.line_at(one.mention.start)) for one in result.outcomes)

    own = [replace(result.report, checks=placed(passage, result)) for passage, result in results]
    judged, left = standings(statements_in(document, name), answers, own, name, verifier.tree)
    standing = {check for report in (*left, *(one.report for one in judged)) for check in report.checks}
    said = [
        Said(span(one.report.text, one.report.line), one.report, one.answer.proof if one.answer else (), one)
        for one in judged
    ]
    return said, [
        (passage, result.only([check in standing for check in report.checks]))
        for (passage, result), report in zip(results, own, strict=True)
    ]
