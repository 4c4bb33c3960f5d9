"""A citation or a statement in the buffer: how it is marked, what a hover says of it, and where a jump leads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from goncho_md.model import BROKEN, Citation, Report
from goncho_md.model.proofs import Proof, proving_lines, target_of
from goncho_md.project.outline.lookup import Lookup, Name
from goncho_md.project.source import SOURCE, as_text, whole_word
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.server.lsp.buffer import Buffer, Fix, Mark, Span, Target
from goncho_md.server.lsp.links import lines_of
from goncho_md.text.text import one_line
from goncho_md.verify import proofs
from goncho_md.verify.audit.lock import Standing
from goncho_md.verify.audit.statements import reworded
from goncho_md.verify.checkers.paths import line_of_heading
from goncho_md.verify.checkers.symbols import name_of, user_of
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.passage import Passage


class Cited(NamedTuple):
    span: Span
    outcome: Outcome
    passage: Passage

    @classmethod
    def of(cls, buffer: Buffer, outcome: Outcome, passage: Passage) -> Cited:
        record, mention = passage.record, outcome.mention
        if mention.is_declared:
            return cls(_declared(buffer, outcome.citation), outcome, passage)
        return cls(buffer.span_in(record.text, record.line - 1, mention.start, mention.end), outcome, passage)

    def marks(self) -> Iterator[Mark]:
        check = self.outcome.check
        if check.verdict in BROKEN or check.doubtful:
            yield Mark(self.span, "stale" if check.verdict in BROKEN else "doubtful", check.detail)
        elif check.reason in ("limit", "other-branch"):
            yield Mark(self.span, "unchecked", f"Not checked: {check.detail}")

    def told(self) -> str:
        """One line for a hover."""
        outcome = self.outcome
        citation, check, finding = outcome.citation, outcome.check, outcome.finding
        holds = "Verified" if outcome.compares_a_value else "Found"
        verdict = holds if check.verdict == "ok" else "Doubtful" if check.doubtful else "Not checked"
        subject = f"{check.kind} {check.target}"
        if citation.params is not None:
            subject += f"({', '.join(citation.params)})"
        if citation.value is not None:
            subject += f", line {citation.value}" if citation.kind == "file" else f" = {citation.value}"
        found_in = finding and finding.file
        detail = check.detail or (f"in {found_in}" if found_in and found_in not in check.target else "")
        if check.verdict == "ok" and not detail:
            detail = "as stated" if check.reason == "as-stated" else "it exists"
        return f"{'Stale' if check.verdict in BROKEN else verdict}: {subject}: {detail}"

    def target(self, tree: Tree) -> Target | None:
        """Where the cited thing is now, also if it has moved. None if it is in no file of the project."""
        with suppress(UndecidableError):
            if path := _home(self.outcome, tree):
                return _place(self.outcome, path, tree)
        return None


class Said(NamedTuple):
    """A statement of an audited file, which has a `standing`, or else a passage. A judged claim has one too."""

    span: Span
    report: Report
    proof: Sequence[Proof]
    standing: Standing | None = None

    def marks(self, buffer: Buffer, root: Path) -> Iterator[Mark]:
        is_of_lock = self.standing and not self.standing.statement.memory
        for check in self.report.checks:
            if check.reason == "judged":
                yield Mark(self.span, "stale", check.detail)
            elif check.kind == "proof" and check.reason in ("reworded", "undecidable") and not is_of_lock:
                yield Mark(buffer.line_span(lines_of(buffer, "proof").start), "unchecked", f"No proof: {check.detail}")
        if recheck := self.report.recheck:
            changed = Target(root / recheck.path, recheck.line) if recheck.line else None
            message = f"{recheck.summary}:\n{recheck.excerpt}"
            yield Mark(self.span, "proof" if recheck.proof else "recheck", message, changed)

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

    def targets(self, tree: Tree) -> Iterator[Target]:
        """Where each proof is, or the lines that have taken its place."""
        for found in (proofs.check(proof, tree) for proof in self.proof):
            if found.path and tree.kind(found.path) == "file":
                yield Target(Path(found.path), found.line or 1)

    def fixes(self, buffer: Buffer) -> Iterator[Fix]:
        if self.standing and (wording := self.standing.wording) is not None:
            title = f"Reword it: {one_line(wording, 160)}" if wording else "Delete this statement"
            if (text := reworded(buffer.text, self.standing.statement, wording)) != buffer.text:
                yield Fix(title, text, [self.span])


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


def _home(outcome: Outcome, tree: Tree) -> str | None:
    citation = outcome.citation
    finding = outcome.finding
    if finding is None and outcome.check.reason == "mentioned" and (name := name_of(citation.target)):
        return user_of(name, tree)
    # Where the text has a short form of a path, a failure's `paths` has the whole.
    known = [outcome.check.moved_to, finding.file, citation.file, *finding.paths[:1]] if finding else [citation.file]
    return next((path for path in known if path and tree.kind(path) == "file"), None)


def _place(outcome: Outcome, path: str, tree: Tree) -> Target:
    citation, check = outcome.citation, outcome.check
    text = tree.parsed(path, as_text) or ""
    if citation.kind in ("file", "glob"):
        lines = check.now if check.reason == "lines-moved" else outcome.mention.lines or citation.value
        number = re.match(r"\d{1,9}", lines or "")
        return Target(Path(path), min(max(int(number[0]), 1), text.count("\n") + 1) if number else 1)
    if citation.kind == "heading":
        return Target(Path(path), line_of_heading(text, citation.target) or 1)
    target = check.now if check.reason == "renamed" and check.now else citation.target
    if citation.kind in ("symbol", "name") and (name := name_of(target)):
        return _definition(path, name, tree) or _definition(path, name[-1:], tree) or _use(path, text, name[-1:])
    if citation.kind == "value":
        return _use(path, text, [(check.now or target).strip("`")])
    # No checker of the other kinds knows a line, so take the likeliest spelling of the last word.
    needle = outcome.finding.needle if outcome.finding else None
    word = target.split()[-1] if citation.kind != "snippet" and target.strip() else target
    plain = word.lstrip("-").replace("-", "_")
    spellings = [f'"{word}"', f"'{word}'", needle or word, word, word.lower(), plain]
    return _definition(path, (plain,), tree) or _use(path, text, spellings)


def _definition(path: str, name: Name, tree: Tree) -> Target | None:
    if not (path.endswith(SOURCE) and (places := Lookup(tree).in_file(path, name))):
        return None
    home, definition = min(places, key=lambda place: place[1].local)
    return _use(home, tree.parsed(home, as_text) or "", [definition.name], definition.line)


def _use(path: str, text: str, words: Sequence[str], from_line: int = 1) -> Target:
    """The first of the words that the file has, at or below a line."""
    start = sum(len(line) + 1 for line in text.split("\n")[: from_line - 1])
    for word in words:
        if found := whole_word(word).search(text, start):
            above = text[: found.start()]
            return Target(Path(path), above.count("\n") + 1, above.rpartition("\n")[2])
    return Target(Path(path), from_line)
