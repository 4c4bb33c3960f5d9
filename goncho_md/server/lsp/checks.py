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
from typing import NamedTuple

from goncho_md.errors import NotFoundError
from goncho_md.model import RETIRED, Record, Report
from goncho_md.model.proofs import Proof
from goncho_md.read.checks import waived, written_at
from goncho_md.server.lsp.buffer import Buffer
from goncho_md.server.lsp.homes import Home, Project
from goncho_md.server.lsp.places import Cited, Said
from goncho_md.vault import dates
from goncho_md.vault.document import Document
from goncho_md.vault.header import audit_of
from goncho_md.vault.layout import KINDS
from goncho_md.verify.audit.lock import Lock, Standing, standings
from goncho_md.verify.audit.statements import statements_in
from goncho_md.verify.documents import name_in, passages_in
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.passage import Passage
from goncho_md.verify.verifier import Verifier, inspecting
from goncho_md.write.confirm import claim_standing


class _Result(NamedTuple):
    """`generation` is the project's when it was checked."""

    report: Report
    outcomes: list[Outcome]
    generation: int = -1


class Known(NamedTuple):
    said: Sequence[Said] = ()
    cited: Sequence[Cited] = ()


_Results = list[tuple[Passage, _Result]]


class Checks:
    def __init__(self, project: Project, home: Home | None) -> None:
        self.project = project
        self._home = home
        self._cut_from: tuple[Buffer, str | None] | None = None
        self._passages: list[tuple[Passage, object]] = []
        self._results: dict[object, _Result] = {}
        self._known: tuple[object, Known] = None, Known()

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

    def _generation(self, key: object) -> int:
        return self._results[key].generation if key in self._results else -1

    def _check(self, verifier: Verifier, passage: Passage, key: object) -> None:
        if self._generation(key) < self.project.generation:
            report, outcomes = verifier.examine(passage)
            self._results[key] = _Result(report, outcomes, self.project.generation)

    def known(self, buffer: Buffer, document: Record, verifier: Verifier) -> Known:
        """All that has been checked, once a person's waivers and the lock have had their say, as in `verify`."""
        results = [(passage, self._results[key]) for passage, key in self._passages if key in self._results]
        if self._home and any(result.report.verdict == "stale" for _, result in results):
            spaces = self._home.reader.visible(self._home.scope)
            results = [(passage, _with(result, waived(spaces, result.report))) for passage, result in results]
        if (source := (buffer, results, self.project.lock)) != self._known[0]:
            self._known = source, _decided(buffer, document, results, self.project.lock, verifier)
        return self._known[1]


def _with(result: _Result, report: Report) -> _Result:
    now = {replace(old, line=None): new for old, new in zip(result.report.checks, report.checks, strict=True)}
    return _Result(report, [one._replace(check=replace(now[one.check], line=None)) for one in result.outcomes])


def _decided(buffer: Buffer, document: Record, results: _Results, lock: Lock, verifier: Verifier) -> Known:
    def said(text: str, line: int, report: Report, proof: Sequence[Proof], standing: Standing | None) -> Said:
        return Said(buffer.span_in(text, line - 1, 0, len(text)), report, proof, standing)

    cited = [Cited.of(buffer, outcome, passage) for passage, result in results for outcome in result.outcomes]
    name = name_in(verifier.root, buffer.file) if buffer.file else ""
    statements = statements_in(document, name) if name and lock.may_have(name, verifier.tree) else []
    if not (statements and (answers := lock.of(name, statements, verifier.tree))):
        whole = [
            said(one.text, one.line, report, one.proof, claim_standing(one, report) if audit_of(one) else None)
            for one, report in ((passage.record, result.report) for passage, result in results)
            if report.recheck or one.proof or one.kind == "claim"
        ]
        return Known(whole, cited)
    # A result may be from before its passage moved, so each check is placed anew.
    checks = [replace(one.outcome.check, line=one.passage.line_at(one.outcome.mention.start)) for one in cited]
    own = Report("", name, 1, "", "unchecked", tuple(checks))
    judged, left = standings(statements, answers, [own], name, verifier.tree)
    standing = {check for report in (*left, *(one.report for one in judged)) for check in report.checks}
    return Known(
        [
            said(one.report.text, one.report.line, one.report, one.answer.proof if one.answer else (), one)
            for one in judged
        ],
        [one for one, check in zip(cited, checks, strict=True) if check in standing],
    )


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
