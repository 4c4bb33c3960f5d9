"""Saying that a memory still holds: it records who looked, and moves the baseline to the project as it is now."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import ConflictError, InputError, PermissionDeniedError
from goncho_md.model import RETIRED, Record, Report, ReviewItem, Written
from goncho_md.model.proofs import Proof, is_given
from goncho_md.read.ages import written_at
from goncho_md.vault.header import proof_entries
from goncho_md.vault.layout import new_id
from goncho_md.verify import proofs
from goncho_md.verify.history import is_commit_id
from goncho_md.verify.records import inspecting
from goncho_md.verify.verifier import Verifiers
from goncho_md.write.kinds.claims import require_provable
from goncho_md.write.review.decisions import decision_keys
from goncho_md.write.review.queue import code_items, stale_item
from goncho_md.write.review.resolve import decision_file
from goncho_md.write.shown import mark
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer


def confirm(
    writer: Writer, verifiers: Verifiers, key: str, *, root: Path, scope: str | None, reason: str | None, proof: object
) -> Written:
    with writer.open():
        target = writer.own(key, scope)
        record = target.record
        _require_confirmable(writer, record, root)
        before = _reports(writer, verifiers, root, target, record)
        if any(report.elsewhere for report in before):
            raise ConflictError(f"{record.path} was recorded on a branch that is not merged here. Confirm it there.")
        if not writer.rights.is_person and any(report.verdict == "stale" for report in before):
            raise PermissionDeniedError(
                f"{record.path} is stale, and only a person can vouch for it. Correct it, or ask one to confirm it."
            )
        for item in code_items(writer.reader.visible("all"), before):
            writer.require_shown(f"The code behind {record.path}", mark(item))
        # A file with no id gets none here, as the one that a pack showed must go on working.
        baseline = _baseline(verifiers, root, record)
        decision = decision_keys(writer, "verified", reason)
        keys = baseline | {"confirmed": decision["resolved"], "confirmed_by": decision["resolved_by"]}
        moved = replace(record, **{name: _as_read(value) for name, value in baseline.items()})
        registered = []
        if proved := proofs_now(writer, verifiers, root, record, proof):
            keys["proof"] = proof_entries(proved, record.text)
            moved = replace(moved, proof=tuple(proved), reworded=False)
        if is_given(proof) and record.project is None:
            keys["project"] = writer.reader.projects.name(root)
            registered = writer.reader.projects.registration(root)
        after = _reports(writer, verifiers, root, target, moved)
        stale = [stale_item(report) for report in after if report.verdict == "stale"]
        # With nothing to vouch for, a file in `review/` is needed only to keep the reason.
        looked = [ReviewItem(new_id(), "recheck", record.id, record.path, record.line, "", "")] if reason else []
        vouchers = [decision_file(writer, item, record.peer, decision) for item in stale or looked]
        saved = writer.save(
            "confirm",
            f"Confirm: {record.text}",
            [target.edit(_own_values(record, keys) | keys), *vouchers, *registered],
        )
    checks = tuple(check for report in after for check in report.checks)
    return saved.written(done="confirmed", checks=checks)


def proofs_now(writer: Writer, verifiers: Verifiers, root: Path, record: Record, asked: object = None) -> list[Proof]:
    """The new ones, or else the old ones as they are now. Only a person's look renews one that is broken."""
    with inspecting(verifiers, root) as inspection:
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


def _require_confirmable(writer: Writer, record: Record, root: Path) -> None:
    if record.kind == "transcript":
        raise InputError("Messages are evidence of what was said, so there is nothing to confirm.")
    if record.status in RETIRED:
        raise ConflictError(f"{record.path} is {record.status}. Remember it again if it is true.")
    if record.project not in (None, *writer.reader.projects.names(root)):
        raise InputError(f"{record.path} is about the project {record.project!r}. Confirm it in that project.")


def _reports(writer: Writer, verifiers: Verifiers, root: Path, target: Target, record: Record) -> list[Report]:
    passages = (replace(record, text=part.text, line=part.line, heading=part.heading) for part in target.document.parts)
    with inspecting(verifiers, root, dated=partial(written_at, writer.reader)) as inspection:
        if inspection.verifier(record) is None:
            raise InputError(f"{record.path} was recorded for a folder outside {root}. Confirm it from there.")
        return [inspection.report(passage) for passage in passages]


def _baseline(verifiers: Verifiers, root: Path, record: Record) -> dict[str, Any]:
    """A memory of no project is read in all of them, so one project's commit would mean nothing to it."""
    with inspecting(verifiers, root) as inspection:
        verifier = inspection.verifier(record)
    if not (verifier and verifier.repo and (record.project or record.commit)):
        return {}
    return verifier.baseline(record.text)


def _as_read(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
