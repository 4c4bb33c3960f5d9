"""The decisions that each kind of review item allows, and what each does.

The effect, and the record of who decided and why, are one commit.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.git import log
from goncho_md.git.objects import file_at
from goncho_md.model import Record, ReviewItem
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.document import HARMLESS, mask
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import APPROVALS, EXCEPT_IN, KINDS, RESOLUTIONS, WORKSPACE, space_of
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.reviews import conflict_file, enclosed, review_file
from goncho_md.vault.textfile import content_hash
from goncho_md.write.retiring import retire_lines, retirement, retiring, supersede, superseding
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer


class Decision(NamedTuple):
    """`label` is on the button, `word` is its short form, and `resolution` is what the vault records."""

    label: str
    word: str
    resolution: str

    def is_named(self, said: str) -> bool:
        plain, *names = (str(one).casefold().replace("-", " ").split() for one in (said, self.label, self.word))
        return plain in names


DECISIONS: Mapping[str, tuple[Decision, ...]] = {
    "conflict": (
        Decision("The newer is right", "newer", "accepted"),
        Decision("The older is right", "older", "rejected"),
        Decision("Both are true", "both", "verified"),
    ),
    "stale": (Decision("Retire it", "retire", "rejected"), Decision("It is still true", "still-true", "verified")),
    "recheck": (Decision("It still holds", "holds", "verified"), Decision("Retire it", "retire", "rejected")),
    "quarantined": (Decision("Keep it out", "keep-out", "rejected"), Decision("Release it", "release", "accepted")),
    "proposal": (Decision("Accept", "accept", "accepted"), Decision("Reject", "reject", "rejected")),
    "secret": (Decision("Mask it in the file", "mask", "rejected"), Decision("It is harmless", "harmless", "verified")),
    "clash": (Decision("Keep this one", "keep-this", "rejected"), Decision("Take the other", "take-other", "accepted")),
}


def resolution_of(kind: str, said: str) -> str:
    """Another kind's word is refused: "release" must not retire the older side of a conflict."""
    if said in RESOLUTIONS:
        return said
    allowed = DECISIONS.get(kind, ())
    for decision in allowed:
        if decision.is_named(said):
            return decision.resolution
    words = [decision.word for decision in allowed] or RESOLUTIONS
    raise InputError(f"{one_line(str(said))!r} does not decide a {kind} item. Use one of: {', '.join(words)}.")


def decision_keys(writer: Writer, resolution: str, reason: str | None) -> dict[str, str]:
    """What a file in `review/` records: the decision, when it was made, by whom, and why."""
    keys = {"resolution": resolution, "resolved": dates.stamp(dates.now()), "resolved_by": writer.author()}
    if reason:
        keys["why"] = writer.text(reason, "reason", 2000)
    return keys


def label_of(kind: str, resolution: str) -> str:
    labels = {decision.resolution: decision.label for decision in DECISIONS.get(kind, ())}
    return labels.get(resolution, resolution.capitalize())


def resolve(writer: Writer, item: ReviewItem, resolution: str, reason: str | None, scope: str | None) -> ReviewItem:
    reader = writer.reader
    if not reader.rights.is_person:
        if item.kind == "quarantined" or (resolution in APPROVALS and item.kind in ("proposal", "stale")):
            raise PermissionDeniedError(
                f"Only a person can decide this {item.kind} item. Ask one to run `goncho-md review`."
            )
        writer.require_open_policy()
    decision = decision_keys(writer, resolution, reason)
    target = writer.target(item.path) if space_of(item.path) else None
    decided = replace(item, resolution=resolution, resolved_by=decision["resolved_by"])
    if item.kind == "secret":
        _secret(writer, writer.own(item.path, scope), decided, decision)
        return decided
    if item.kind == "conflict":
        effects = _conflict(writer, item, resolution)
        record = _conflict_decided(writer, item, decision)
    elif target and target.record.kind == "review":
        question = writer.own(item.id, scope, "review")
        effects = _enclosed(writer, item, question, resolution)
        record = question.edit(decision)
    else:
        if target and item.kind != "quarantined":
            writer.own(item.path, scope)  # one peer may not retire what all share
        effects = _derived(writer, item, target, resolution, reason)
        record = decision_file(writer, item, target and target.record.peer, decision)
    summary = f"Resolve the {item.kind} item {item.id}: {resolution}"
    writer.save(
        "resolve", summary, [record, *effects], ids=[key for key in (item.id, item.subject, item.related) if key]
    )
    return decided


def _secret(writer: Writer, target: Target, item: ReviewItem, decision: Mapping[str, Any]) -> None:
    """The effect is an edit of the file itself: the finding is marked harmless, or it is masked."""
    secrets = target.document.secrets
    if item.resolution in APPROVALS:
        change = target.edit({HARMLESS: [*target.document.harmless, item.content]})
    else:
        change = target.rewritten(mask(target.text, [one for one in secrets if one.fingerprint == item.content]))
    changes = [decision_file(writer, replace(item, content=None), target.record.peer, decision)]
    if any(secret.fingerprint != item.content for secret in secrets):
        writer.save_uncommitted(change)
    else:
        changes.insert(0, change)
    summary = f"Resolve the secret item {item.id}: {item.resolution}"
    writer.save("resolve", summary, changes, ids=[item.id, item.subject])


def decision_file(writer: Writer, item: ReviewItem, peer: str | None, decision: Mapping[str, Any]) -> Change:
    """The record of a decision on an item that had no file of its own."""
    space = space_of(item.path) or writer.rights.space
    body = f"About {item.path}, line {item.line}."
    record = review_file(space, item.id, item.kind, item.subject, body, content=item.content, peer=peer, **decision)
    return record._replace(before=writer.store.read(record.path))


def _conflict_decided(writer: Writer, item: ReviewItem, decision: Mapping[str, Any]) -> Change:
    """A conflict that no write has met has no file yet."""
    with suppress(NotFoundError):
        return writer.own(item.id, "all", "review").edit(decision)
    sides = [writer.reader.get(key, "all") for key in (item.subject, item.related or "")]
    is_shared = all(space_of(side.path) == WORKSPACE and writer.target(side.path) for side in sides)
    space = WORKSPACE if is_shared else writer.rights.space
    peer = sides[0].peer or sides[1].peer
    keys = {"reason": item.reason, "peer": peer or writer.rights.peer, **decision}
    return conflict_file(space, item.id, item.subject, item.related or "", **keys)


def only_in(winner: Record, loser: Record) -> str | None:
    """The one project in which a claim for all projects has lost."""
    return winner.project if loser.project is None else None


def _conflict(writer: Writer, item: ReviewItem, resolution: str) -> list[Change]:
    if resolution == "verified":
        return []
    winner, loser = (
        (item.related or "", item.subject) if resolution == "rejected" else (item.subject, item.related or "")
    )
    holder = writer.holding(loser, "all")
    target = holder.own(loser, "all")
    won = writer.reader.get(winner, "all")
    is_confined = writer.holding(winner, "all").find(winner, "all").document.confined and not target.document.confined
    if is_confined or won.peer not in (None, target.record.peer):
        return []  # what is true of one peer or session takes nothing from the others
    if project := only_in(won, target.record):
        others = filter(None, target.record.fields.get(EXCEPT_IN, "").split(","))
        changes = [target.edit({EXCEPT_IN: list(dict.fromkeys([*others, project]))})]
    elif resolution == "rejected":
        changes = retiring(holder, target, retirement(holder, "rejected"), still=won.text)
    elif holder.store is writer.holding(item.subject, "all").store:
        changes = superseding(holder, target, holder.own(item.subject, "all"))
    else:
        changes = supersede(holder, [target], item.subject, since=None)[1]
    if holder is writer:
        return changes
    holder.save("resolve", f"Retire {loser}, which another claim contradicts", changes)
    return []


def _enclosed(writer: Writer, item: ReviewItem, question: Target, resolution: str) -> list[Change]:
    """A clash or a proposed change holds a whole file, as it would be with the other side's lines or the change."""
    if enclosed(question.record.text) is None or resolution not in (
        APPROVALS if item.kind == "proposal" else ("accepted", "superseded")
    ):
        return []
    change = enclosed_change(writer, item, question)
    if change.before is not None:
        writer.require_shown(item.subject, content_hash(change.before))
    return [change]


def enclosed_change(writer: Writer, item: ReviewItem, question: Target) -> Change:
    """What taking the enclosed version would do to the file as it is now."""
    text = enclosed(question.record.text) or ""
    # The item is a file that anyone could have pushed, so it may point only at a memory beside it.
    space = space_of(question.record.path)
    if (
        space_of(item.subject) != space
        or "\\" in item.subject
        or (item.kind == "proposal" and item.subject.startswith(f"{space}/review/"))
        or not writer.reader.indexes.folder(space or "").holds(item.subject)
    ):
        raise PermissionDeniedError(
            f"{question.record.path} is about a file outside this profile. Edit that file by hand."
        )
    current = writer.target(item.subject)
    if item.kind == "proposal" and (current.record.hash if current else None) != question.record.fields.get("base"):
        raise ConflictError(f"{item.subject} has changed since this was proposed. Reject it, or edit the file by hand.")
    if current is None and item.kind == "clash":
        raise ConflictError(f"{item.subject} was moved or removed since. Reject this, and edit the note by hand.")
    if current is None:
        return Change(item.subject, None, text.encode())
    data: bytes | None = current.rewritten(text).after
    if item.kind == "clash":
        try:
            data = merge(_as_kept(writer, question, item.subject) or current.data, current.data, data)
        except ClashError:
            raise ConflictError(
                f"The disputed lines of {item.subject} have changed since. Keep the file as it is, or edit it by hand."
            ) from None
    return Change(item.subject, current.data, data)


def _as_kept(writer: Writer, question: Target, path: str) -> bytes | None:
    """The file as the clash left it. It differs from the other version in the disputed lines alone."""
    if writer.store.repo is None:
        return None
    committer = writer.store.committer
    commits = log.ids(committer.repo, paths=[committer.prefix + question.record.path])
    return file_at(committer.repo, commits[-1], committer.prefix + path) if commits else None


def _derived(
    writer: Writer, item: ReviewItem, target: Target | None, resolution: str, reason: str | None
) -> list[Change]:
    if resolution in APPROVALS:
        if target and item.kind == "proposal":
            target.expect(item.content)
            return [*_replaced_by(writer, target.record), target.edit({"status": None})]
        released = target and item.kind == "quarantined" and target.record.status == "active"
        return _replaced_by(writer, target.record) if target and released else []
    if target and target.record.kind == "transcript" and item.subject != target.record.id:
        return retiring(writer, target._replace(turn=item.subject), {})
    if target and target.record.readable and KINDS[target.record.kind].body == "whole":
        ended = {"valid_until": dates.stamp(dates.now())} if resolution == "superseded" else {}
        return retiring(writer, target, target.stamped()[1] | retirement(writer, resolution, reason) | ended)
    if item.kind != "stale":
        return []  # a quarantined passage of a note simply stays held
    if target and target.record.readable and item.subject == target.record.id:
        return [retire_lines(writer, target, item.lines, f"{resolution} as stale")]
    raise ConflictError(f"{item.path} cannot be changed for you. Correct or remove line {item.line} in your editor.")


def _replaced_by(writer: Writer, record: Record) -> list[Change]:
    """A claim that waited for a person supersedes the older ones only now."""
    scope = "workspace" if record.path.startswith("workspace/") else "profile"
    replaced = []
    for key in record.supersedes if record.kind == "claim" else ():
        with suppress(NotFoundError):
            replaced.append(writer.own(key, scope))
    return supersede(writer, replaced, record.id, since=record.valid_from)[1]
