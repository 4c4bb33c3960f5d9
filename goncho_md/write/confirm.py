"""Recording a look at the code in a memory's own header: one by whoever confirms it, and an audit's answers.

A memory may be private, so an audit's answer does not go to the project's lock.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import ConflictError, InputError, PermissionDeniedError
from goncho_md.model import BROKEN, RETIRED, Actor, Record, Report, ReviewItem
from goncho_md.model.proofs import Proof, is_given
from goncho_md.read.checks import waived, written_at
from goncho_md.vault.header import audit_keys, audit_of, proof_entries
from goncho_md.vault.layout import new_id
from goncho_md.verify import proofs
from goncho_md.verify.audit.answers import Answer, Given, Recorded, read_answer, take_answers
from goncho_md.verify.audit.lock import Standing
from goncho_md.verify.audit.statements import Statement
from goncho_md.verify.history import is_commit_id
from goncho_md.verify.verifier import inspecting
from goncho_md.write.claims import reword
from goncho_md.write.decisions import decision_file, decision_keys
from goncho_md.write.headers import require_provable, signposts
from goncho_md.write.queue import code_items, stale_item
from goncho_md.write.target import Target, mark
from goncho_md.write.writer import Saved, Writer


def confirm(writer: Writer, target: Target, root: Path, reason: str | None = None, proof: object = None) -> Saved:
    """Record who looked, and move the baseline to the project as it is now."""
    record = target.record
    if record.kind == "transcript":
        raise InputError("Messages are evidence of what was said, so there is nothing to confirm.")
    if record.status in RETIRED:
        raise ConflictError(f"{record.path} is {record.status}. Remember it again if it is true.")
    writer.require_of_project(record, root, "Confirm")
    before = _reports(writer, root, target, record)
    if any(report.elsewhere for report in before):
        raise ConflictError(f"{record.path} was recorded on a branch that is not merged here. Confirm it there.")
    if not writer.rights.is_person and any(report.verdict == "stale" for report in before):
        raise PermissionDeniedError(
            f"{record.path} is stale, and only a person can vouch for it. Correct it, or ask one to confirm it."
        )
    for item in code_items(writer.reader.visible("all"), before):
        writer.require_shown(f"The code behind {record.path}", mark(item))
    # A file with no id gets none here, as the one that a pack showed must go on working.
    baseline = _baseline(writer, root, record)
    decision = decision_keys(writer, "verified", reason)
    keys = baseline | {"confirmed": decision["resolved"], "confirmed_by": decision["resolved_by"]}
    as_read: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in baseline.items()}
    moved = replace(record, hash="", **as_read)  # no file has it yet, so no stored report is about it
    registered = []
    if proved := proofs_now(writer, root, record, proof):
        keys["proof"] = proof_entries(proved, record.text)
        moved = replace(moved, proof=tuple(proved), reworded=False)
    if is_given(proof) and record.project is None:
        keys["project"] = writer.reader.projects.name(root)
        registered = writer.reader.projects.registration(root)
    after = _reports(writer, root, target, moved)
    stale = [stale_item(report) for report in after if report.verdict == "stale"]
    # With nothing to vouch for, a file in `review/` is needed only to keep the reason.
    looked = [ReviewItem(new_id(), "recheck", record.id, record.path, record.line, "", "")] if reason else []
    vouchers = [decision_file(writer, item, record.peer, decision) for item in stale or looked]
    change = target.edit(_own_values(record, keys) | keys)
    saved = writer.save("confirm", f"Confirm: {record.text}", [change, *vouchers, *registered])
    return saved._replace(done="confirmed", checks=tuple(check for report in after for check in report.checks))


def proofs_now(writer: Writer, root: Path, record: Record, asked: object = None) -> list[Proof]:
    """The new ones, or else the old ones as they are now. Only a person's look renews one that is broken."""
    with inspecting(writer.verifiers, root) as inspection:
        verifier = inspection.verifier(record)
        assert verifier  # the memory has just been checked
        tree = verifier.tree
        if is_given(asked):
            require_provable(record)
            return proofs.record(asked, tree)
        renewed: list[Proof] = []
        for proof in record.proof:
            found = proofs.check(proof, tree)
            if found.status == "broken" and not writer.rights.is_person:
                raise InputError(
                    f"The proof of {record.id} is broken. Confirm with a new `proof`, or correct or retire it.\n"
                    f"{found.excerpt}"
                )
            try:
                now = proofs.renew(proof, tree)
            except InputError:
                if found.status == "broken":
                    raise
                now = proof  # it cannot be seen from here
            renewed += [now] if now not in renewed else []
        return renewed


def _own_values(record: Record, keys: dict[str, Any]) -> dict[str, Any]:
    """A note may use these keys for its own ends, as in `branch: army`. Such a value is kept beside ours."""
    if record.kind != "note" or (record.commit and is_commit_id(record.commit)):
        return {}
    own = {"commit": record.commit, "branch": record.branch, "folder": record.folder}
    return {f"source_{name}": value for name, value in own.items() if value and keys.get(name, value) != value}


def _reports(writer: Writer, root: Path, target: Target, record: Record) -> list[Report]:
    passages = (replace(record, text=part.text, line=part.line, heading=part.heading) for part in target.document.parts)
    with inspecting(writer.verifiers, root, dated=partial(written_at, writer.reader)) as inspection:
        if inspection.verifier(record) is None:
            raise InputError(f"{record.path} was recorded for a folder outside {root}. Confirm it from there.")
        return [inspection.report(passage) for passage in passages]


def _baseline(writer: Writer, root: Path, record: Record) -> dict[str, Any]:
    """A memory of no project is read in all of them, so one project's commit would mean nothing to it."""
    with inspecting(writer.verifiers, root) as inspection:
        verifier = inspection.verifier(record)
    if not (verifier and verifier.repo and (record.project or record.commit)):
        return {}
    with verifier.run():
        return verifier.baseline(record.text)


class ClaimAudit:
    """The claims about one project. Those of no project are personal, and are shown to no model."""

    def __init__(self, writer: Writer, root: Path, scope: str | None) -> None:
        self._writer = writer
        self._root = root
        self._scope = scope

    def standings(self) -> list[Standing]:
        reader = self._writer.reader
        spaces = reader.visible(self._scope, self._root)
        claims = [one for space in spaces for one in space.only("claim").records() if one.project and not one.peer]
        with inspecting(self._writer.verifiers, self._root, dated=partial(written_at, reader)) as inspection:
            asked = (one for one in claims if not one.folder and one.status == "active")
            return [claim_standing(claim, waived(spaces, inspection.report(claim))) for claim in asked]

    def record(self, given: Sequence[Given]) -> Recorded:
        """As one commit, by the agent, so that the write policy applies."""
        asked = {one.statement.id: one.statement for one in self.standings()}
        writer = self._writer.through(self._writer.reader.acting(actor=Actor("agent", "audit")))
        with writer.open(batch=True):
            return take_answers(given, asked, partial(self._keep, writer))

    def _keep(self, writer: Writer, statement: Statement, given: Given) -> None:
        with self._writer.verifiers.at(self._root).run() as verifier:
            answer = read_answer(given, statement, verifier.tree)
        target = writer.own(statement.id, self._scope)
        if target.record.text != statement.text:
            raise InputError("The memory has changed since it was listed. List the statements again.")
        verdict = None if answer.verdict == "holds" else answer.verdict
        if verdict or audit_of(target.record):
            keys = audit_keys(statement.text, verdict, answer.reason, answer.fix)
            writer.save("audit", f"Audit as {answer.verdict}: {statement.text}", [target.edit(keys)])
        if not verdict:
            writer.change(statement.id, self._scope, partial(confirm, root=self._root, proof=given["proof"]))
        title, when = (None if getattr(target.record, key) else given.get(key) or None for key in ("title", "when"))
        if signs := signposts(writer, title, when):
            writer.change(statement.id, self._scope, partial(reword, text=None, signs=signs, root=self._root))

    def fix(self) -> list[Statement]:
        """Put in the new wording of what was judged stale. Retiring a memory is left to `review`."""
        fixed = []
        with self._writer.open(batch=True):
            for statement, answer, _, _ in self.standings():
                if answer and answer.fix:
                    mend = partial(reword, text=answer.fix, signs={}, root=self._root, mends=True)
                    self._writer.change(statement.id, self._scope, mend)
                    fixed.append(statement)
        return fixed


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
