"""What a write does about claims that are there already: reinforce a repeat, and ask about a contradiction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from goncho_md.model import Conflict, Record
from goncho_md.read.reader import Reader
from goncho_md.read.rivals import rivals
from goncho_md.vault import dates
from goncho_md.vault.header import proof_entries
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import new_id, space_of
from goncho_md.vault.reviews import conflict_file
from goncho_md.write.kinds.new_claim import NewClaim
from goncho_md.write.writer import Writer

Opposed = list[tuple[Record, str]]
_ASKED_AT_ONCE = 3


def compare(writer: Writer, space: str, text: str, claim: NewClaim) -> tuple[Record | None, Opposed]:
    """A claim that already tells this to every reader who would see the new one, and those that contradict it."""
    reader = writer.reader
    visible = reader.within(space, claim.root, session=claim.session if claim.scope == "session" else None)
    visible = visible if claim.root else visible.in_project(claim.project)
    ends = claim.ends

    def covers(old: Record) -> bool:
        since = old.valid_from or (old.created if claim.valid_from else None)
        started = since is None or since <= claim.starts
        lasts = old.valid_until is None or (ends is not None and old.valid_until >= ends)
        cited = {(cite.kind, cite.target, cite.value) for cite in old.cites}
        cites = all((cite.kind, cite.target, cite.value) in cited for cite in claim.cites)
        # What all peers share is not one peer's to pin, so that peer's rule is a proposal of its own.
        pins = old.pinned or old.peer == reader.peer or not (claim.pinned and writer.proposing)
        return started and lasts and cites and pins and old.peer in (None, reader.peer) and old.readable

    exact = visible.claims_saying(text)
    counted = ("active", "proposed") if writer.proposing else ("active",)
    twins = [old for old in exact if old.status in counted and covers(old)]
    # An import or an extraction can be run again, and must not bring back what a person has retired.
    if claim.proposed or claim.origin == "import":
        twins += [old for old in exact if old.peer in (None, reader.peer)]
    if twins:
        return min(twins, key=lambda old: old.text != text), []
    if claim.in_bulk:
        return None, []
    same, opposed = rivals(visible, text)
    overlapping = [
        (old, why)
        for old, why in opposed
        if old.peer in (None, reader.peer) and not dates.has_expired(old, claim.starts)
    ]
    return next(filter(covers, same), None), [] if ends and ends <= dates.now() else overlapping


def newly_opposed(reader: Reader, record: Record, text: str) -> Opposed:
    """The claims that a rewording contradicts. A pair that was asked about once is not asked about again."""
    visible = reader.within(space_of(record.path), session=record.session).in_project(record.project)
    opposed = [(old, why) for old, why in rivals(visible, text)[1] if old.peer in (None, record.peer)]
    asked = visible.questions(open_only=False) if opposed else []
    pairs = [{record.id}, *({item.fields.get("subject", ""), item.fields.get("related", "")} for item in asked)]
    return [(old, why) for old, why in opposed if {old.id, record.id} not in pairs]


def ask(space: str, identity: str, peer: str | None, opposed: Opposed) -> tuple[tuple[Conflict, ...], list[Change]]:
    """The conflicts to tell the writer of, and a review item for each."""
    conflicts = tuple(Conflict(old.id, old.text, why, new_id()) for old, why in opposed[:_ASKED_AT_ONCE])
    files = [conflict_file(space, one.review, identity, one.id, reason=one.reason, peer=peer) for one in conflicts]
    return conflicts, files


def reinforce(writer: Writer, twin: Record, header: Mapping[str, Any], reworded: bool) -> list[Change]:
    """A bare repeat writes nothing. Whatever else it brings is noted on the claim that is there."""
    lists = {name: (getattr(twin, name), header[name]) for name in ("tags", "evidence", "supersedes")}
    keys: dict[str, Any] = {
        name: list(dict.fromkeys([*old, *new])) for name, (old, new) in lists.items() if set(new) - set(old)
    }
    signs = (name for name in ("title", "when", "pinned") if name in header)
    keys |= {name: header[name] for name in signs if header[name] != (getattr(twin, name) or None)}
    if header["proof"] and (twin.reworded or header["proof"] != list(twin.proof)):
        keys["proof"] = proof_entries(header["proof"], twin.text)
    target = writer.target(twin.path)
    if target is None or twin.peer != writer.reader.peer or not (keys or reworded):
        return []
    count = twin.fields.get("reinforced", "0")
    keys |= {"updated": dates.stamp(dates.now()), "reinforced": int(count) + 1 if count.isdecimal() else 1}
    return [target.edit(keys)]
