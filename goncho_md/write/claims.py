"""Remembering, updating and forgetting claims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goncho_md.errors import InputError
from goncho_md.index.schema import digest
from goncho_md.model import Check, Citation, Conflict, Written
from goncho_md.screen.secrets import find_secrets
from goncho_md.screen.steering import steering
from goncho_md.screen.text import one_line
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.header import cite_entry
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import shelf_of
from goncho_md.vault.names import new_id, slug
from goncho_md.write import overlap
from goncho_md.write.gate import Gate
from goncho_md.write.messages import forget_turn
from goncho_md.write.new_claim import NewClaim
from goncho_md.write.retiring import retirement, supersede

if TYPE_CHECKING:
    from goncho_md.verify.verifier import Verifiers

__all__ = ["Claims", "NewClaim", "retirement"]


class Claims:
    def __init__(self, gate: Gate, verifiers: Callable[[], Verifiers]) -> None:
        self._gate, self._verifiers = gate, verifiers

    def through(self, gate: Gate) -> Claims:
        return Claims(gate, self._verifiers)

    def remember(self, claim: NewClaim) -> Written:
        gate, access = self._gate, self._gate.access
        text, tags = gate.body(claim.text), gate.labels(claim.tags, "tag")
        claim.check(gate)
        scope = "profile" if claim.scope in (None, "session") else claim.scope
        shelf = access.writable(scope)
        grounds, checks = self._grounds(text, claim.cites, claim.root)
        held, waits = bool(steering(text) or steering(" ".join(tags))), claim.proposed or gate.proposing
        with gate.open() as transaction:
            twin, opposed = overlap.compare(gate, shelf, text, claim)
            replaced = [gate.own(key, scope) for key in gate.labels(claim.supersedes, "id")]
            replaced = [old for old in replaced if not twin or old.record.id != twin.id]
            # What waits for a person changes nothing that is believed until they decide.
            later = waits or held
            twin = None if (later and replaced) or steering(" ".join(tags)) else twin
            identity = twin.id if twin else new_id()
            old_ids, changes = supersede(gate, replaced, identity, claim.valid_from, later)
            evidence, stamps = self._refer(claim.evidence, scope, {change.path for change in changes})
            conflicts: tuple[Conflict, ...] = ()
            if twin:
                path, status = twin.path, "duplicate" if digest(twin.text) == digest(text) else "reinforced"
                if not waits:
                    changes += overlap.reinforce(gate, twin, status == "reinforced", tags, evidence, old_ids)
            else:
                name = "claim" if held else slug(text) or "claim"
                path = f"{gate.new_folder(shelf, 'claims', identity[-1])}/{name}-{identity}.md"
                status = "quarantined" if held else "proposed" if waits else "active"
                gone = {old.record.path for old in replaced}
                opposed = [(old, why) for old, why in opposed if old.path not in gone and not held]
                conflicts, questions = overlap.ask(shelf, identity, access.peer, opposed)
                keys = {"id": identity, "status": "proposed" if waits else None} | claim.header(gate, evidence)
                keys |= {"supersedes": old_ids, "conflicts_with": [conflict.id for conflict in conflicts]}
                changes = [Change(path, None, frontmatter.compose(keys | grounds, text).encode()), *changes, *questions]
                changes += access.projects.registration(claim.root) if claim.root else []
            if changes:
                summary = f"{'Reinforce' if twin else 'Remember'}: {text}"
                about = None if twin or stamps or changes[1:] else text
                gate.save(
                    "remember",
                    summary,
                    [identity, *old_ids],
                    [*changes, *stamps],
                    waits=False,
                    about=about,
                )
        return Written(identity, path, status, transaction.committed, checks, conflicts, _masked(claim.text, text))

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
            elif body is not None and record.cites:
                from goncho_md.verify.verifier import still_cited

                if (kept := still_cited(body, record.cites)) != record.cites:
                    keys["cites"] = [cite_entry(cite) for cite in kept]
            held = steering(body or "") or steering(" ".join(keys.get("tags", ())))
            believed = (record.kind, record.status) == ("claim", "active") and not held and not gate.proposing
            opposed = overlap.newly_opposed(gate, record, body) if body and believed else []
            conflicts, questions = overlap.ask(shelf_of(record.path) or "", identity, record.peer, opposed)
            changes = [target.edit(keys, body), *questions]
            status = gate.save("update", f"Update: {body or record.text}", [identity], changes)
        status = "quarantined" if held else record.status if status == "active" else status
        redacted = _masked(text or "", body or "")
        return Written(identity, record.path, status, transaction.committed, checks, conflicts, redacted)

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

    def _grounds(
        self, text: str, cites: Sequence[Citation], root: Path | None
    ) -> tuple[dict[str, Any], tuple[Check, ...]]:
        """The header keys that tie a claim to the project as it is now, and what its checks say."""
        if root is None:
            return {"cites": [cite_entry(cite) for cite in cites]}, ()
        verifier = self._verifiers().at(root)
        held, checks = verifier.ground(text, cites)
        keys = verifier.baseline(text) | {"cites": [cite_entry(cite) for cite in held]}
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


def _masked(given: str, stored: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind for _, _, kind in find_secrets(given))) if "[REDACTED" in stored else ()
