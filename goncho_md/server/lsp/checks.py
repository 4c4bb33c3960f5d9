"""The citations of one open document, checked a passage at a time.

A passage's result is kept for as long as its text and its baselines stay the same, so a keystroke costs one passage.
When the project changes, the result stays on show until that passage has been checked again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import compress
from typing import NamedTuple

from goncho_md.errors import NotFoundError
from goncho_md.model import RETIRED, Record, Report
from goncho_md.read.checks import written_at
from goncho_md.server.lsp.buffer import Buffer
from goncho_md.server.lsp.homes import Home, Project
from goncho_md.vault import dates
from goncho_md.vault.document import Document
from goncho_md.vault.layout import KINDS
from goncho_md.verify.documents import passages_in
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.verifier import Passage, Verifier, inspecting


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
