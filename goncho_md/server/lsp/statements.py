"""What has been decided about a whole statement or claim: its proof, and an audit's verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from goncho_md.model import Check, Record, Report
from goncho_md.model.proofs import Proof, proving_lines, target_of
from goncho_md.project.tree import Tree
from goncho_md.server.lsp.buffer import Buffer, Mark, Span, Target
from goncho_md.server.lsp.checks import Result
from goncho_md.server.lsp.fixes import Fix
from goncho_md.text.text import one_line
from goncho_md.vault.header import audit_of
from goncho_md.verify import proofs
from goncho_md.verify.audit.lock import Lock, Standing, standings
from goncho_md.verify.audit.statements import reworded, statements_in
from goncho_md.verify.documents import name_in
from goncho_md.verify.verifier import Passage, Verifier
from goncho_md.write.confirm import claim_standing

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
