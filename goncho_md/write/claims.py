"""Remembering, updating and retiring claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.index.schema import digest
from goncho_md.model import RETIRED, Check, Citation, Record, Written
from goncho_md.screen.text import one_line
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.git import Repo
from goncho_md.vault.header import cite_entry
from goncho_md.vault.journal import Change
from goncho_md.vault.names import new_id, slug
from goncho_md.verify.verifier import Verifiers, still_cited
from goncho_md.write.gate import Gate, Target
from goncho_md.write.messages import forget_turn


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


class Claims:
    def __init__(self, gate: Gate, verifiers: Verifiers) -> None:
        self._gate, self._verifiers = gate, verifiers

    def remember(self, claim: NewClaim) -> Written:
        gate, access = self._gate, self._gate.access
        text, confined = gate.body(claim.text), claim.scope == "session"
        if confined and claim.session is None:
            raise InputError("A claim of scope 'session' needs a session. Name one.")
        scope = None if confined else claim.scope
        shelf = access.writable(scope)
        grounds, checks = self._grounds(text, claim.cites, claim.root)
        with gate.open() as transaction:
            project = access.projects.names(claim.root)[0] if claim.root else None
            twin = self._twin(shelf, text, claim)
            identity = twin.id if twin else new_id()
            replaced = [gate.own(key, scope) for key in gate.labels(claim.supersedes, "id")]
            replaced = [old for old in replaced if old.record.id != identity]
            old_ids, changes = self._supersede(replaced, identity, claim.valid_from)
            if twin:
                path = twin.path
            else:
                evidence, stamps = self._refer(claim.evidence, scope, {change.path for change in changes})
                keys = {
                    "id": identity,
                    "created": dates.stamp(dates.now()),
                    "author": gate.author(),
                    "project": project,
                    "peer": access.peer,
                    "session": claim.session and gate.label(claim.session, "session"),
                    "scope": "session" if confined else None,
                    "tags": gate.labels(claim.tags, "tag"),
                    "evidence": evidence,
                    "supersedes": old_ids,
                    "valid_from": claim.valid_from and dates.stamp(claim.valid_from),
                    "valid_until": claim.valid_until and dates.stamp(claim.valid_until),
                    "expires": claim.expires and dates.stamp(claim.expires),
                }
                path = f"{gate.new_folder(shelf, 'claims', identity[-1])}/{slug(text) or 'claim'}-{identity}.md"
                changes = [Change(path, None, frontmatter.compose(keys | grounds, text).encode()), *changes, *stamps]
                changes += access.projects.registration(claim.root) if claim.root else []
            if changes:
                gate.save("remember", f"Remember: {text}", [identity, *old_ids], changes)
        return Written(identity, path, "duplicate" if twin else "active", transaction.committed, checks)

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
            keys |= {"updated": dates.stamp(dates.now()), "revision": record.revision + 1}
            if tags is not None:
                keys["tags"] = gate.labels(tags, "tag")
            checks: tuple[Check, ...] = ()
            if body is not None and root is not None and record.project in (None, *gate.access.projects.names(root)):
                grounds, checks = self._grounds(body, [cite for cite in record.cites if not cite.seen], root)
                keys |= grounds
            elif body is not None and (kept := still_cited(body, record.cites)) != record.cites:
                keys["cites"] = [cite_entry(cite) for cite in kept]
            gate.save("update", f"Update: {body or record.text}", [identity], [target.edit(keys, body)])
        return Written(identity, record.path, record.status, transaction.committed, checks)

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
            if record.status != "forgotten" and change.before != change.after:
                # The text is not repeated in the message: it was just asked to be forgotten.
                gate.save("forget", f"Forget {one_line(identity, 40)}", [identity], [change])
        return Written(identity, record.path, "forgotten", transaction.committed)

    def _twin(self, shelf: str, text: str, claim: NewClaim) -> Record | None:
        """The same text, already there for every reader who would see the new claim."""
        access = self._gate.access
        view = access.view(claim.root, session=claim.session if claim.scope == "session" else None)
        view = view if claim.root else replace(view, projects=())
        found = access.shelves.fresh(shelf).records(view, "p.digest = ? AND +f.kind = 'claim'", (digest(text),))
        ends = min((dates.aware(end) for end in (claim.valid_until, claim.expires) if end), default=None)
        lasting = (old for old in found if old.valid_until is None or (ends and old.valid_until >= ends))
        return next((old for old in lasting if old.peer in (None, access.peer) and old.readable), None)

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

    def _supersede(self, replaced: Sequence[Target], by: str, since: datetime | None) -> tuple[list[str], list[Change]]:
        ids, changes = [], []
        for old in {old.record.path: old for old in replaced}.values():
            if old.record.kind == "transcript":
                raise InputError("A message cannot be superseded. Name it as evidence instead.")
            identity, keys = old.stamped()
            ids.append(identity)
            if old.record.status not in RETIRED:
                ends = min(filter(None, (old.record.valid_until, dates.aware(since or dates.now()))))
                keys |= retirement(self._gate, "superseded") | {"superseded_by": by, "valid_until": dates.stamp(ends)}
                changes.append(old.edit(keys))
        return ids, changes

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
