"""Remembering, updating and retiring claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError, PermissionDeniedError
from goncho_md.index.schema import digest
from goncho_md.model import RETIRED, Check, Citation, Conflict, Record, Written
from goncho_md.screen.secrets import find_secrets
from goncho_md.screen.steering import steering
from goncho_md.screen.text import one_line
from goncho_md.trust.rivals import rivals
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.git import Repo
from goncho_md.vault.header import cite_entry
from goncho_md.vault.journal import Change
from goncho_md.vault.names import new_id, slug
from goncho_md.vault.reviews import review_file
from goncho_md.vault.settings import choice
from goncho_md.verify.verifier import Verifiers, still_cited
from goncho_md.write.gate import Gate, Target
from goncho_md.write.messages import forget_turn

ORIGINS = ("person", "agent", "tool", "import")


@dataclass(frozen=True, slots=True)
class NewClaim:
    text: str
    root: Path | None = None
    scope: str | None = None
    tags: Sequence[str] = ()
    cites: Sequence[Citation] = ()
    evidence: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    session: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    expires: datetime | None = None
    origin: str | None = None
    layer: str | None = None
    proposed: bool = False
    created: datetime | None = None


class Claims:
    def __init__(self, gate: Gate, verifiers: Verifiers) -> None:
        self._gate, self._verifiers = gate, verifiers

    def through(self, gate: Gate) -> Claims:
        return Claims(gate, self._verifiers)

    def remember(self, claim: NewClaim) -> Written:
        gate, access = self._gate, self._gate.access
        text = gate.body(claim.text)
        if claim.scope == "session" and claim.session is None:
            raise InputError("A claim of scope 'session' needs a session. Name one.")
        scope = "profile" if claim.scope in (None, "session") else claim.scope
        shelf = access.writable(scope)
        grounds, checks = self._grounds(text, claim.cites, claim.root)
        with gate.open() as transaction:
            twin, opposed = self._compare(shelf, text, claim)
            identity = twin.id if twin else new_id()
            replaced = [gate.own(key, scope) for key in gate.labels(claim.supersedes, "id")]
            replaced = [old for old in replaced if old.record.id != identity]
            waits = claim.proposed or gate.proposing
            twin = None if waits and replaced else twin
            old_ids, changes = (
                ([old.record.id for old in replaced], [])
                if waits
                else supersede(gate, replaced, identity, claim.valid_from)
            )
            evidence, stamps = self._refer(claim.evidence, scope, {change.path for change in changes})
            conflicts: tuple[Conflict, ...] = ()
            if twin:
                path, status = twin.path, "duplicate" if digest(twin.text) == digest(text) else "reinforced"
                changes += [] if waits else self._reinforce(twin, status, claim, evidence, old_ids)
            else:
                identity = new_id() if waits else identity
                name = "claim" if steering(text) else slug(text) or "claim"
                path = f"{gate.new_folder(shelf, 'claims', identity[-1])}/{name}-{identity}.md"
                status = "quarantined" if steering(text) else "proposed" if waits else "active"
                opposed = [(old, why) for old, why in opposed if old.id not in old_ids and status != "quarantined"]
                conflicts = tuple(Conflict(old.id, old.text, why, new_id()) for old, why in opposed)
                keys = {"id": identity, "status": "proposed" if waits else None} | self._header(claim, evidence)
                keys |= {"supersedes": old_ids, "conflicts_with": [conflict.id for conflict in conflicts]}
                changes.insert(0, Change(path, None, frontmatter.compose(keys | grounds, text).encode()))
                changes += [self._question(shelf, identity, conflict) for conflict in conflicts]
                changes += access.projects.registration(claim.root) if claim.root else []
            if changes:
                gate.save(
                    "remember",
                    f"{'Reinforce' if twin else 'Remember'}: {text}",
                    [identity, *old_ids],
                    [*changes, *stamps],
                    waits=False,
                )
        redacted = tuple(dict.fromkeys(kind for _, _, kind in find_secrets(claim.text))) if "[REDACTED" in text else ()
        return Written(identity, path, status, transaction.committed, checks, conflicts, redacted)

    def _header(self, claim: NewClaim, evidence: Sequence[str]) -> dict[str, Any]:
        gate, access = self._gate, self._gate.access
        origin = claim.origin and choice("The origin", claim.origin, ORIGINS)
        if access.actor.kind == "agent" and origin == "person":
            raise PermissionDeniedError(
                "An agent cannot give a claim the origin 'person'. Link the person's message as evidence."
            )
        from_tool = evidence and all(access.get(key, "all").role == "tool" for key in claim.evidence)
        return {
            "created": dates.stamp(claim.created or dates.now()),
            "author": gate.author(),
            "origin": origin or ("tool" if from_tool else None),
            "layer": claim.layer,
            "project": access.projects.names(claim.root)[0] if claim.root else None,
            "peer": access.peer,
            "session": claim.session and gate.label(claim.session, "session"),
            "scope": "session" if claim.scope == "session" else None,
            "tags": gate.labels(claim.tags, "tag"),
            "evidence": evidence,
            "valid_from": claim.valid_from and dates.stamp(claim.valid_from),
            "valid_until": claim.valid_until and dates.stamp(claim.valid_until),
            "expires": claim.expires and dates.stamp(claim.expires),
        }

    def _reinforce(
        self, twin: Record, status: str, claim: NewClaim, evidence: Sequence[str], replaced: Sequence[str]
    ) -> list[Change]:
        """A bare repeat writes nothing. Other words, new evidence or new tags are noted on the claim that is there."""
        lists = {
            "tags": (twin.tags, self._gate.labels(claim.tags, "tag")),
            "evidence": (twin.evidence, evidence),
            "supersedes": (twin.supersedes, replaced),
        }
        keys: dict[str, Any] = {
            name: list(dict.fromkeys([*old, *new])) for name, (old, new) in lists.items() if set(new) - set(old)
        }
        target = self._gate.target(twin.path)
        if target is None or twin.peer != self._gate.access.peer or not (keys or status == "reinforced"):
            return []
        count = twin.fields.get("reinforced", "0")
        return [
            target.edit(
                keys | {"updated": dates.stamp(dates.now()), "reinforced": int(count) + 1 if count.isdecimal() else 1}
            )
        ]

    def _question(self, shelf: str, identity: str, conflict: Conflict) -> Change:
        body = (
            f"The claim {identity} seems to contradict the older {conflict.id}. Run `goncho-md review`, or decide "
            "by hand: "
            "add `status: rejected` to the wrong claim, or `resolution: verified` to this header if both are true."
        )
        keys = {"related": conflict.id, "reason": conflict.reason, "peer": self._gate.access.peer}
        return review_file(shelf, conflict.review, "conflict", identity, body, **keys)

    def update(
        self,
        key: str,
        text: str | None,
        tags: Sequence[str] | None,
        root: Path | None,
        scope: str | None,
        if_hash: str | None,
    ) -> Written:
        gate = self._gate
        body = None if text is None else gate.body(text)
        with gate.open() as transaction:
            target = gate.own(key, scope)
            target.expect(if_hash)
            record = target.record
            if record.kind == "transcript":
                raise InputError("Messages are evidence and cannot be changed. Forget one, or add another.")
            identity, keys = target.stamped()
            # New words are this writer's, whoever wrote the old ones.
            keys |= {"author": gate.author()} if body is not None and record.author not in (None, gate.author()) else {}
            keys |= {"updated": dates.stamp(dates.now()), "revision": record.revision + 1}
            if tags is not None:
                keys["tags"] = gate.labels(tags, "tag")
            checks: tuple[Check, ...] = ()
            if body is not None and root is not None and record.project in (None, *gate.access.projects.names(root)):
                grounds, checks = self._grounds(body, [cite for cite in record.cites if not cite.seen], root)
                keys |= grounds
            elif body is not None and (kept := still_cited(body, record.cites)) != record.cites:
                keys["cites"] = [cite_entry(cite) for cite in kept]
            status = gate.save("update", f"Update: {body or record.text}", [identity], [target.edit(keys, body)])
        status = "quarantined" if steering(body or "") else record.status if status == "active" else status
        return Written(identity, record.path, status, transaction.committed, checks)

    def forget(self, key: str, reason: str | None, scope: str | None) -> Written:
        gate = self._gate
        with gate.open() as transaction:
            target = gate.own(key, scope)
            record = target.record
            if record.kind == "transcript" and key not in (record.id, record.path):
                identity, change = key, forget_turn(target, key)
            else:
                identity, keys = target.stamped()
                change = target.edit(keys | retirement(gate, "forgotten", reason))
            status = "active"
            if record.status != "forgotten" and change.before != change.after:
                # The text is not repeated in the message: it was just asked to be forgotten.
                status = gate.save("forget", f"Forget {one_line(identity, 40)}", [identity], [change])
        return Written(identity, record.path, "forgotten" if status == "active" else status, transaction.committed)

    def _compare(self, shelf: str, text: str, claim: NewClaim) -> tuple[Record | None, list[tuple[Record, str]]]:
        """A claim that already tells this to every reader who would see the new one, and those that contradict it."""
        access = self._gate.access
        index = access.shelves.fresh(shelf)
        view = access.view(claim.root, session=claim.session if claim.scope == "session" else None)
        view = view if claim.root else replace(view, projects=())
        ends = min((dates.aware(end) for end in (claim.valid_until, claim.expires) if end), default=None)

        def covers(old: Record) -> bool:
            lasts = old.valid_until is None or (ends is not None and old.valid_until >= ends)
            return lasts and old.peer in (None, access.peer) and old.readable

        # What a person has yet to decide, or has turned down, is not proposed to them again.
        counted = (
            ("active", "proposed", "rejected")
            if claim.proposed
            else ("active", "proposed")
            if self._gate.proposing
            else ("active",)
        )
        exact = index.records(
            replace(view, any_status=True, with_held=True), "p.digest = ? AND +f.kind = 'claim'", (digest(text),)
        )
        current = (
            old
            for old in exact
            if old.status in counted
            and not (old.valid_from and old.valid_from > dates.aware(claim.valid_from or dates.now()))
        )
        if twin := next((old for old in current if covers(old) or claim.origin == "import"), None) or (
            claim.origin == "import" and next(iter(exact), None)
        ):
            return twin, []
        same, opposed = rivals(index, view, text)
        overlapping = [
            (old, why)
            for old, why in opposed
            if old.peer in (None, access.peer)
            and not (claim.valid_from and old.valid_until and old.valid_until <= dates.aware(claim.valid_from))
        ]
        return next(filter(covers, same), None), [] if ends and ends <= dates.now() else overlapping[:3]

    def _grounds(
        self, text: str, cites: Sequence[Citation], root: Path | None
    ) -> tuple[dict[str, Any], tuple[Check, ...]]:
        """The header keys that tie a claim to the project as it is now, and what its checks say."""
        if root is None:
            return {"cites": [cite_entry(cite) for cite in cites]}, ()
        held, checks = self._verifiers.at(root).ground(text, cites)
        repo = Repo.around(root)
        keys = {
            "commit": (repo and (repo.head() or "")[:12]) or None,
            "branch": repo and repo.branch(),
            "folder": root.relative_to(repo.top).as_posix() if repo and repo.top != root else None,
            "cites": [cite_entry(cite) for cite in held],
        }
        return keys, checks

    def _refer(self, keys: Sequence[str], scope: str | None, taken: set[str]) -> tuple[list[str], list[Change]]:
        """Lasting ids for the evidence, and the changes that stamp those files that had none."""
        ids, changes = [], []
        for key in self._gate.labels(keys, "evidence id"):
            target = self._gate.find(key, "all" if scope == "workspace" else None)
            identity, stamp = target.stamped()
            if key not in (target.record.id, target.record.path) or target.record.path in taken:
                identity = key
            elif stamp:
                changes.append(target.edit(stamp))
                taken.add(target.record.path)
            ids.append(identity)
        return ids, changes


def retirement(gate: Gate, status: str, reason: str | None = None) -> dict[str, Any]:
    keys = {"status": status, "retired": dates.stamp(dates.now()), "retired_by": gate.author()}
    return keys | ({"reason": gate.text(reason, "reason", 2000)} if reason else {})


def supersede(
    gate: Gate, replaced: Sequence[Target], by: str, since: datetime | None
) -> tuple[list[str], list[Change]]:
    ids, changes = [], []
    for old in {old.record.path: old for old in replaced}.values():
        if old.record.kind == "transcript":
            raise InputError("A message cannot be superseded. Name it as evidence instead.")
        identity, keys = old.stamped()
        ids.append(identity)
        if old.record.status not in RETIRED:
            ends = min(filter(None, (old.record.valid_until, dates.aware(since or dates.now()))))
            keys |= retirement(gate, "superseded") | {"superseded_by": by, "valid_until": dates.stamp(ends)}
            changes.append(old.edit(keys))
    return ids, changes
