"""Auditing a project's claims. A memory may be private, so its answer goes to its own header and not to the lock."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.model import BROKEN, Actor, Record, Report
from goncho_md.read.ages import written_at
from goncho_md.read.beliefs.waivers import waived
from goncho_md.vault.header import audit_keys, audit_of
from goncho_md.verify.audit.answers import Answer, Given, Recorded, read_answer, take_answers
from goncho_md.verify.audit.enforce import Standing
from goncho_md.verify.audit.statements import Statement
from goncho_md.verify.records import inspecting
from goncho_md.verify.verifier import Verifiers
from goncho_md.write.kinds.claims import Claims
from goncho_md.write.review.confirm import confirm
from goncho_md.write.writer import Writer


class ClaimAudit:
    """The claims about one project. Those of no project are personal, and are shown to no model."""

    def __init__(self, writer: Writer, verifiers: Verifiers, root: Path, scope: str | None) -> None:
        self._writer = writer
        self._verifiers = verifiers
        self._root = root
        self._scope = scope

    def standings(self) -> list[Standing]:
        reader = self._writer.reader
        spaces = reader.visible(self._scope, self._root)
        claims = [one for space in spaces for one in space.only("claim").records() if one.project and not one.peer]
        with inspecting(self._verifiers, self._root, dated=partial(written_at, reader)) as inspection:
            asked = (one for one in claims if not one.folder and one.status == "active")
            return [claim_standing(claim, waived(spaces, inspection.report(claim))) for claim in asked]

    def record(self, given: Sequence[Given]) -> Recorded:
        """As one commit, by the agent, so that the write policy applies."""
        asked = {one.statement.id: one.statement for one in self.standings()}
        writer = Writer(self._writer.reader.acting(actor=Actor("agent", "audit")))
        with writer.open(batch=True):
            return take_answers(given, asked, partial(self._keep, writer))

    def _keep(self, writer: Writer, statement: Statement, given: Given) -> None:
        with self._verifiers.at(self._root).run() as verifier:
            answer = read_answer(given, statement, verifier.tree)
        target = writer.own(statement.id, self._scope)
        if target.record.text != statement.text:
            raise InputError("The memory has changed since it was listed. List the statements again.")
        verdict = None if answer.verdict == "holds" else answer.verdict
        if verdict or audit_of(target.record):
            keys = audit_keys(statement.text, verdict, answer.reason, answer.fix)
            writer.save("audit", f"Audit as {answer.verdict}: {statement.text}", [target.edit(keys)])
        if not verdict:
            proof = given["proof"]
            confirm(writer, self._verifiers, statement.id, root=self._root, scope=self._scope, reason=None, proof=proof)
        signs = {key: given.get(key) or None for key in ("title", "when") if not getattr(target.record, key)}
        if any(signs.values()):
            self._update(writer, statement.id, None, **signs)

    def fix(self) -> list[Statement]:
        """Put in the new wording of what was judged stale. Retiring a memory is left to `review`."""
        fixed = []
        with self._writer.open(batch=True):
            for statement, answer, _, _ in self.standings():
                if answer and answer.fix:
                    self._update(self._writer, statement.id, answer.fix, mends=True)
                    fixed.append(statement)
        return fixed

    def _update(self, writer: Writer, id: str, text: str | None, **more: Any) -> None:
        claims = Claims(writer, lambda: self._verifiers)
        claims.update(id, text, tags=None, root=self._root, scope=self._scope, if_hash=None, **more)


def claim_standing(claim: Record, report: Report) -> Standing:
    last = claim.line + claim.text.count("\n")
    statement = Statement(claim.path, claim.line, last, claim.text, claim.title, memory=claim.id)
    answer = _answer_in(claim)
    # A change in lines that were only guessed is no reason to ask again.
    shown = replace(report, recheck=None) if answer and not claim.proof else report
    alarms = [check for check in report.checks if check.verdict in BROKEN and check.reason != "judged"]
    return Standing(statement, answer, shown, alarms)


def _answer_in(claim: Record) -> Answer | None:
    if said := audit_of(claim):
        return Answer(said["audit"], reason=said.get("audit_reason", ""), fix=said.get("audit_fix"))
    return Answer("holds", claim.proof) if claim.proof and not claim.reworded else None
