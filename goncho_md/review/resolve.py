"""What each resolution does. The effect and the record of who decided, and why, are one commit."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from goncho_md.errors import ConflictError, NotFoundError, PermissionDeniedError
from goncho_md.model import Record, ReviewItem
from goncho_md.vault import dates
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import shelf_of
from goncho_md.vault.reviews import enclosed, review_file
from goncho_md.vault.textfile import TextFile
from goncho_md.write.gate import Gate, Target
from goncho_md.write.messages import forget_turn
from goncho_md.write.retiring import retirement, supersede

_APPROVES = ("accepted", "verified")


def resolve(gate: Gate, item: ReviewItem, resolution: str, reason: str | None, scope: str | None) -> ReviewItem:
    access = gate.access
    if access.actor.kind != "person":
        if item.kind == "quarantined" or (resolution in _APPROVES and item.kind in ("proposal", "stale")):
            raise PermissionDeniedError(
                f"Only a person can decide this {item.kind} item. Ask one to run `goncho-md review`."
            )
        gate.require_open_policy()
    decision = {"resolution": resolution, "resolved": dates.stamp(dates.now()), "resolved_by": gate.author()}
    decision |= {"why": gate.text(reason, "reason", 2000)} if reason else {}
    target = gate.target(item.path) if shelf_of(item.path) else None
    if item.kind == "conflict" or (target and target.record.kind == "review"):
        question = gate.own(item.id, scope, reviews=True)
        effects = (
            _conflict(gate, item, resolution, scope)
            if item.kind == "conflict"
            else _enclosed(gate, item, question, resolution)
        )
        record = question.edit(decision)
    else:
        if target and item.kind != "quarantined":
            gate.own(item.path, scope)  # one peer may not retire what all share
        effects = _derived(gate, item, target, resolution, reason)
        record = decision_file(gate, item, target and target.record.peer, decision)
    gate.save(
        "resolve", f"Resolve the {item.kind} item {item.id}: {resolution}", [item.id, item.subject], [*effects, record]
    )
    return replace(item, resolution=resolution, resolved_by=decision["resolved_by"])


def decision_file(gate: Gate, item: ReviewItem, peer: str | None, decision: Mapping[str, Any]) -> Change:
    """The record of a decision on an item that had no file of its own."""
    shelf, body = shelf_of(item.path) or gate.access.shelf, f"About {item.path}, line {item.line}."
    record = review_file(shelf, item.id, item.kind, item.subject, body, content=item.content, peer=peer, **decision)
    return record._replace(before=gate.store.read(record.path))


def _conflict(gate: Gate, item: ReviewItem, resolution: str, scope: str | None) -> list[Change]:
    if resolution == "verified":
        return []
    new = gate.own(item.subject, scope)
    if resolution == "rejected":
        return [new.edit(retirement(gate, "rejected"))]
    ids, changes = supersede(
        gate, [gate.own(item.related or "", scope)], item.subject, new.record.valid_from or new.record.created
    )
    return [*changes, new.edit({"supersedes": list(dict.fromkeys([*new.record.supersedes, *ids]))})]


def _enclosed(gate: Gate, item: ReviewItem, question: Target, resolution: str) -> list[Change]:
    """A clash or a proposed change holds a whole file. Taking it replaces the one in place."""
    text = enclosed(question.record.text)
    if text is None or resolution not in (_APPROVES if item.kind == "proposal" else ("accepted", "superseded")):
        return []
    # The item is a file that anyone could have pushed, so it may point only at a memory beside it.
    shelf = shelf_of(question.record.path)
    if (
        shelf_of(item.subject) != shelf
        or "\\" in item.subject
        or (item.kind == "proposal" and item.subject.startswith(f"{shelf}/review/"))
        or not gate.access.shelves.folder(shelf or "").holds(item.subject)
    ):
        raise PermissionDeniedError(
            f"{question.record.path} is about a file outside this profile. Edit that file by hand."
        )
    current = gate.target(item.subject)
    if item.kind == "proposal" and (current.record.hash if current else None) != question.record.fields.get("base"):
        raise ConflictError(f"{item.subject} has changed since this was proposed. Reject it, or edit the file by hand.")
    return [
        Change(
            item.subject,
            current.data if current else None,
            (TextFile.decode(current.data) if current else TextFile("")).encode(text),
        )
    ]


def _derived(gate: Gate, item: ReviewItem, target: Target | None, resolution: str, reason: str | None) -> list[Change]:
    if resolution in _APPROVES:
        if target and item.kind == "proposal":
            target.expect(item.content)
            return [*_replaced_by(gate, target.record), target.edit({"status": None})]
        released = target and item.kind == "quarantined" and target.record.status == "active"
        return _replaced_by(gate, target.record) if target and released else []
    if target and target.record.kind == "transcript" and item.subject != target.record.id:
        return [forget_turn(target, item.subject)]
    if target and len(target.document.parts) == 1 and target.record.readable:
        ended = {"valid_until": dates.stamp(dates.now())} if resolution == "superseded" else {}
        return [target.edit(target.stamped()[1] | retirement(gate, resolution, reason) | ended)]
    if item.kind == "stale":
        raise ConflictError(
            f"This is one passage of {item.path}, at line {item.line}. Correct or remove it in your editor."
        )
    return []  # a quarantined passage of a longer note simply stays held


def _replaced_by(gate: Gate, record: Record) -> list[Change]:
    """A claim that waited for a person supersedes the older ones only now."""
    scope, replaced = "workspace" if record.path.startswith("workspace/") else "profile", []
    for key in record.supersedes if record.kind == "claim" else ():
        with suppress(NotFoundError):
            replaced.append(gate.own(key, scope))
    return supersede(gate, replaced, record.id, record.valid_from)[1]
