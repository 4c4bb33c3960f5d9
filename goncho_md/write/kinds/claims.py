"""Remembering, updating and forgetting claims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goncho_md.errors import InputError
from goncho_md.model import BROKEN, Check, Citation, Conflict, Record, Written
from goncho_md.model.core import WriteStatus
from goncho_md.model.proofs import Proof, is_given
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line, same_text_key, storable
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import masked_kinds, parse
from goncho_md.vault.header import cite_entry, proof_entries
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, new_id, space_of
from goncho_md.vault.titles import is_outdated
from goncho_md.write.kinds import overlap
from goncho_md.write.kinds.cards import off_cards
from goncho_md.write.kinds.messages import drawn_from, forget_turn
from goncho_md.write.kinds.new_claim import NewClaim, signposts
from goncho_md.write.kinds.retiring import retirement, supersede
from goncho_md.write.writer import Writer

if TYPE_CHECKING:
    from goncho_md.verify.verifier import Verifiers

_PROOF_DROPPED = "Its proof was for the old text, so it is removed. Give a new one with the text, or confirm with one."
_TITLE_DROPPED = "Its title had words of the old text, so it is removed. Give a new one with the text."


def require_provable(record: Record) -> None:
    if KINDS[record.kind].body != "whole":
        raise InputError(f"{record.path} can say many things, so it takes no proof. Remember the fact as a claim.")


def _pin_change(writer: Writer, twin: Record, keys: dict[str, Any]) -> str:
    """The verb for what a repeat does to the pin of the claim that is there, if anything."""
    if twin.peer != writer.reader.peer or bool(keys.get("pinned", twin.pinned)) == twin.pinned:
        return ""
    return "Unpin" if twin.pinned else "Pin"


class Claims:
    def __init__(self, writer: Writer, verifiers: Callable[[], Verifiers]) -> None:
        self._writer = writer
        self._verifiers = verifiers

    def through(self, writer: Writer) -> Claims:
        return Claims(writer, self._verifiers)

    def remember(self, claim: NewClaim) -> Written:
        writer = self._writer
        text = writer.body(claim.text)
        claim.check(writer)
        scope = "profile" if claim.scope in (None, "session") else claim.scope
        space = writer.reader.writable(scope)
        proof = self._proved(claim.proof, claim.root)
        grounds, checks = self._grounds(text, [self._clean(cite) for cite in claim.cites], claim.root, bool(proof))
        grounds["proof"] = proof_entries(proof, text)
        waits = claim.proposed or writer.proposing
        with writer.open() as transaction:
            identity = new_id()
            path = writer.new_path(space, "claim", text, identity)
            keys = {"id": identity, "status": "proposed" if waits else None} | claim.header(writer)
            draft = parse(path, frontmatter.compose(keys | grounds, text).encode())
            held = bool(writer.held(draft))
            path = writer.new_path(space, "claim", "", identity) if held else path  # its name would show its words
            twin, opposed = overlap.compare(writer, space, text, claim)
            replaced = [writer.own(key, scope) for key in writer.labels(claim.supersedes, "id")]
            if claim.pinned is None and any(old.record.pinned for old in replaced):
                keys["pinned"] = True  # what replaces a rule is the rule now
            if twin and replaced and twin.text != text:
                twin = None  # a correction counts, however small
            if twin and proof and (twin.project, twin.folder) != (keys["project"], grounds["folder"]):
                twin = None  # the proof's paths would mean nothing there
            replaced = [old for old in replaced if not twin or old.record.id != twin.id]
            # What waits for a person changes nothing that is believed until they decide.
            later = waits or held
            if (later and replaced) or (held and not steering(text)):
                twin = None
            old_ids, changes = supersede(
                writer, replaced, twin.id if twin else identity, since=claim.valid_from, later=later
            )
            keys["evidence"], stamps = self._refer(claim.evidence, scope, {change.path for change in changes})
            keys["supersedes"] = old_ids
            changes += stamps
            conflicts: tuple[Conflict, ...] = ()
            if twin:
                status: WriteStatus = "duplicate" if same_text_key(twin.text) == same_text_key(text) else "reinforced"
                changes[:0] = overlap.reinforce(writer, twin, keys | {"proof": proof}, reworded=status == "reinforced")
                pin = _pin_change(writer, twin, keys)
                effects: list[str] = []
                if changes and not waits:
                    writer.save("remember", f"{pin or 'Reinforce'}: {text}", changes, ids=[twin.id, *old_ids])
                    effects = [f"It is now {pin.lower()}ned."] if pin else []
                    effects += [f"It now supersedes {key}." for key in old_ids if key not in twin.supersedes]
                elif pin and writer.proposing and twin.status in ("active", "proposed"):
                    # The change waits for a person, or joins the proposal that is waiting already.
                    writer.save("remember", f"{pin}: {text}", changes, ids=[twin.id], adds=True)
                    status = "proposed"
            else:
                gone = {old.record.path for old in replaced}
                opposed = [(old, why) for old, why in opposed if old.path not in gone and not held]
                conflicts, questions = overlap.ask(space, identity, writer.rights.peer, opposed)
                keys["conflicts_with"] = [conflict.id for conflict in conflicts]
                new = Change(path, None, frontmatter.compose(keys | grounds, text).encode())
                changes = [new, *changes, *questions, *writer.reader.projects.registration(claim.root)]
                saved = writer.save(
                    "remember", f"Remember: {text}", changes, ids=[identity, *old_ids], adds=True, parsed=[draft]
                )
        if twin:
            written = Written(twin.id, twin.path, status, transaction.committed, checks, redacted=masked_kinds(text))
            return replace(written, warnings=tuple(effects))
        return saved.written(checks=checks, conflicts=conflicts)

    def update(
        self,
        key: str,
        text: str | None,
        *,
        tags: Sequence[str] | None,
        root: Path | None,
        scope: str | None,
        if_hash: str | None,
        title: str | None = None,
        when: str | None = None,
        pinned: bool | None = None,
        proof: object = None,
        mends: bool = False,
        beside: Sequence[Change] = (),
    ) -> Written:
        """An update that `mends` also drops the citations in the header that no longer hold.

        `beside` are other changes for the same commit.
        """
        writer = self._writer
        with writer.open():
            target = writer.own(key, scope)
            body = None if text is None else writer.body(text, into=target)
            target.expect(if_hash)
            record = target.record
            if record.kind == "transcript":
                raise InputError("Messages are evidence and cannot be changed. Forget one, or add another.")
            identity, keys = target.stamped()
            if body is not None and record.author not in (None, writer.author()):
                keys["author"] = writer.author()  # new words are this writer's, whoever wrote the old ones
            keys |= {"updated": dates.stamp(dates.now()), "revision": record.revision + 1}
            loses_title = bool(body and title is None and record.kind == "claim" and is_outdated(record, body))
            keys |= signposts(writer, "" if loses_title else title, when, pinned)
            if tags is not None:
                keys["tags"] = writer.labels(tags, "tag")
            if mends and root:
                record = replace(record, cites=tuple(cite for cite in record.cites if self._holds(cite, root)))
            proved = self._proved(proof, root, record)
            text = record.text if body is None else body
            grounds, checks = (
                self._regrounded(record, text, root, bool(proved)) if body is not None or proved else ({}, ())
            )
            is_dropped = bool(record.proof) and not proved and same_text_key(text) != same_text_key(record.text)
            if proved or is_dropped:
                keys["proof"] = proof_entries(proved, text)
            if proved and record.project is None:
                keys["project"] = writer.reader.projects.name(root)
                beside = [*beside, *writer.reader.projects.registration(root)]
            elif record.proof and not (proved or is_dropped):
                grounds.pop("folder", None)  # the proof's paths start there
            change = target.edit(keys | grounds, body)
            believed = (record.kind, record.status) == ("claim", "active") and not writer.proposing
            opposed = []
            draft = parse(record.path, change.after or b"")
            if body and believed and not writer.held(draft):
                opposed = overlap.newly_opposed(writer.reader, record, body)
            conflicts, questions = overlap.ask(space_of(record.path) or "", identity, record.peer, opposed)
            cards = off_cards(writer, [record], still=body) if body else []
            verb = "Update" if body or pinned in (None, record.pinned) else "Pin" if pinned else "Unpin"
            saved = writer.save(
                "update", f"{verb}: {body or record.text}", [change, *questions, *cards, *beside], parsed=[draft]
            )
        warnings = (_PROOF_DROPPED,) * is_dropped + (_TITLE_DROPPED,) * loses_title
        return replace(saved.written(checks=checks, conflicts=conflicts), warnings=warnings)

    def forget(self, key: str, reason: str | None, scope: str | None) -> Written:
        writer = self._writer
        with writer.open():
            target = writer.own(key, scope)
            record = target.record
            is_turn = record.kind == "transcript" and key not in (record.id, record.path)
            identity, keys = (key, {}) if is_turn else target.stamped()
            if record.status == "forgotten":
                change = Change(record.path, target.data, target.data)
            elif is_turn:
                change = forget_turn(target, key)
            else:
                change = target.edit(keys | retirement(writer, "forgotten", reason))
            gone = [part for part in target.document.parts if part.id == key or (part.speaker and not is_turn)]
            # The text is not repeated in the message: it was just asked to be forgotten.
            saved = writer.save(
                "forget",
                f"Forget {one_line(identity, 40)}",
                [change, *drawn_from(writer, record, gone), *off_cards(writer, [record])],
                ids=[identity],
            )
        return saved.turns([key])[key] if is_turn else saved.written()

    def _proved(self, asked: object, root: Path | None, record: Record | None = None) -> list[Proof]:
        """The proofs in their stored form. `record` is the memory that they are for, if it is there already."""
        if not is_given(asked):
            return []
        if root is None:
            raise InputError("A proof is part of a project, and no root was given. Name one, or leave the proof out.")
        if record:
            require_provable(record)
            if record.project not in (None, *self._writer.reader.projects.names(root)):
                raise InputError(f"{record.id} is about the project {record.project!r}. Prove it in that project.")
        return self._verifiers().at(root).prove(asked)

    def _clean(self, cite: Citation) -> Citation:
        """Its check is shown to the caller, and would repeat a secret."""
        value = cite.value and self._writer.value(cite.target, storable(cite.value, "cited value"))
        file = cite.file and self._writer.text(cite.file, "citation")
        return replace(cite, target=self._writer.text(cite.target, "citation"), file=file, value=value)

    def _holds(self, cite: Citation, root: Path) -> bool:
        checks = () if cite.seen else self._verifiers().at(root).ground("", [cite])[1]
        return not any(check.verdict in BROKEN or check.unconfirmed for check in checks)

    def _regrounded(
        self, record: Record, body: str, root: Path | None, is_proved: bool
    ) -> tuple[dict[str, Any], tuple[Check, ...]]:
        if root is not None and record.project in (None, *self._writer.reader.projects.names(root)):
            return self._grounds(body, [cite for cite in record.cites if not cite.seen], root, is_proved)
        if record.cites:
            from goncho_md.verify.examiner import still_cited

            if (kept := still_cited(body, record.cites)) != record.cites:
                return {"cites": [cite_entry(cite) for cite in kept]}, ()
        return {}, ()

    def _grounds(
        self, text: str, cites: Sequence[Citation], root: Path | None, is_proved: bool
    ) -> tuple[dict[str, Any], tuple[Check, ...]]:
        """The header keys that tie a claim to the project as it is now, and what its checks say."""
        if root is None:
            return {"cites": [cite_entry(cite) for cite in cites]}, ()
        verifier = self._verifiers().at(root)
        held, checks = verifier.ground(text, cites, is_proved=is_proved)
        keys = verifier.baseline(text) | {"cites": [cite_entry(cite) for cite in held]}
        return keys, checks

    def _refer(self, keys: Sequence[str], scope: str | None, taken: set[str]) -> tuple[list[str], list[Change]]:
        """Lasting ids for the evidence, and the changes that stamp those files that had none."""
        ids = []
        changes = []
        for key in self._writer.labels(keys, "evidence id"):
            target = self._writer.find(key, "all" if scope == "workspace" else None)
            identity, stamp = target.stamped()
            if key not in (target.record.id, target.record.path) or target.record.path in taken:
                identity = key
            elif stamp:
                changes.append(target.edit(stamp))
                taken.add(target.record.path)
            ids.append(identity)
        return ids, changes
