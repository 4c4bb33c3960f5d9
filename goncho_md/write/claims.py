"""Remembering a claim and rewording a memory, and what each does about the claims that are there already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goncho_md.errors import InputError
from goncho_md.index.visible import Visible
from goncho_md.model import Conflict, Record, Similar, WriteStatus, Written, are_read_together
from goncho_md.read.neighbours import neighbours, records_of
from goncho_md.read.reader import Reader, Root
from goncho_md.read.rivals import rivals, shapes_of
from goncho_md.text.steering import steering
from goncho_md.text.text import same_text_key
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import masked_kinds, parse
from goncho_md.vault.header import proof_entries, read_cites
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import WORKSPACE, is_outdated, new_id, space_of, title_of
from goncho_md.vault.projects import optional_root
from goncho_md.vault.reviews import conflict_file
from goncho_md.vault.textfile import Composed
from goncho_md.write.headers import (
    Details,
    Source,
    grounds_of,
    header_of,
    holds,
    lasting_ids,
    masked_cite,
    period_of,
    proofs_of,
    regrounded,
    require_sound,
)
from goncho_md.write.retiring import off_cards, supersede
from goncho_md.write.target import Target
from goncho_md.write.writer import Saved, Writer

if TYPE_CHECKING:
    from goncho_md.read.models import Models
    from goncho_md.write.judge import Judge


Opposed = list[tuple[Record, str]]

_ASKED_AT_ONCE = 3
_SHOWN = 5
_JUDGED = 8
_PROOF_DROPPED = "Its proof was for the old text, so it is removed. Give a new one with the text, or confirm with one."
_TITLE_DROPPED = "Its title had words of the old text, so it is removed. Give a new one with the text."


def remember(writer: Writer, text: str, claim: Details, source: Source = Source()) -> Written:  # noqa: B008
    text = writer.body(text)
    require_sound(writer, claim)
    root = optional_root(claim.get("root"))
    is_confined = claim.get("scope") == "session"
    scope = "profile" if is_confined else claim.get("scope") or "profile"
    space = writer.reader.writable(scope)
    proof = proofs_of(writer, claim.get("proof"), root)
    cites = [masked_cite(writer, cite) for cite in read_cites(claim.get("cites") or ())]
    grounds, checks = grounds_of(writer, text, cites, root, bool(proof))
    grounds["proof"] = proof_entries(proof, text)
    waits = claim.get("proposed") or writer.proposing
    with writer.open() as transaction:
        identity = new_id()
        # Only what is like this claim bears on it, so the rest of a batch need not be indexed first.
        shapes = shapes_of(text)
        visible = writer.reader.within(space, root, session=claim.get("session") if is_confined else None)
        with visible.index.about(shapes):
            path = writer.new_path(space, "claim", text, identity)
            twin, opposed = _compare(
                writer, visible if root else visible.in_project(source.project), text, claim, source
            )
        keys: dict[str, Any] = {"id": identity, "status": "proposed" if waits else None}
        keys |= header_of(writer, claim, source)
        draft = parse(path, Composed.of(frontmatter.compose(keys | grounds, text)))
        held = bool(writer.held(draft))
        replaced = [writer.own(key, scope) for key in writer.labels(claim.get("supersedes") or (), "id")]
        if claim.get("pinned") is None and any(old.record.pinned for old in replaced):
            keys["pinned"] = True  # what replaces a rule is the rule now
        if twin and replaced and twin.text != text:
            twin = None  # a correction counts, however small
        if twin and proof and (twin.project, twin.folder) != (keys["project"], grounds["folder"]):
            twin = None  # the proof's paths would mean nothing there
        replaced = [old for old in replaced if not twin or old.record.id != twin.id]
        later = waits or held  # what waits for a person changes nothing that is believed until they decide
        if (later and replaced) or (held and not steering(text)):
            twin = None
        heir = twin.id if twin else identity
        keys["supersedes"], changes = supersede(writer, replaced, heir, since=claim.get("valid_from"), later=later)
        keys["evidence"] = lasting_ids(writer, keys["evidence"], scope, changes)
        if twin:
            status, effects = _repeat(writer, twin, text, keys | {"proof": proof}, changes, waits)
        else:
            gone = {old.record.path for old in replaced}
            opposed = [(old, why) for old, why in opposed if old.path not in gone and not held]
            conflicts, questions = _ask(space, identity, writer.rights.peer, opposed)
            keys["conflicts_with"] = [conflict.id for conflict in conflicts]
            path = writer.new_path(space, "claim", "", identity) if held else path  # its name would show its words
            new = Change(path, None, Composed.of(frontmatter.compose(keys | grounds, text)))
            topics = () if changes else shapes  # a change to another memory can bear on anything
            changes = [new, *changes, *questions, *writer.reader.projects.registration(root)]
            ids = [identity, *keys["supersedes"]]
            saved = writer.save(
                "remember", f"Remember: {text}", changes, ids=ids, adds=True, parsed=[draft], topics=topics
            )
    if twin:
        written = Written(twin.id, twin.path, status, transaction.committed, checks)
        return replace(written, redacted=masked_kinds(text), warnings=effects)
    return saved._replace(checks=checks, conflicts=conflicts).written()


def store_plain(writer: Writer, claims: Sequence[tuple[str, Details, Source]]) -> set[int]:
    """Store in one write those that need no decision, and return their positions.

    The rest are for `remember`: what may be a repeat, and what would wait for a person. The caller has made the index
    current.
    """
    if writer.proposing:
        return set()
    space = writer.rights.space
    texts = [writer.body(text) for text, _, _ in claims]
    ids = [new_id() for _ in claims]
    changes: dict[int, Change] = {}
    parsed = []
    seen = set()
    with writer.open():
        visible = writer.reader.within(space, fresh=False)
        paths = writer.new_paths(space, "claim", dict(zip(ids, texts, strict=True)))
        for at, ((_, claim, source), text, path) in enumerate(zip(claims, texts, paths, strict=True)):
            require_sound(writer, claim)
            key = same_text_key(text)
            is_new = key not in seen and claim.get("scope") is None and not visible.claims_saying(text)
            seen.add(key)
            data = Composed.of(frontmatter.compose({"id": ids[at]} | header_of(writer, claim, source), text))
            if is_new and not writer.held(document := parse(path, data)):
                parsed.append(document)
                changes[at] = Change(path, None, data)
        if changes:
            summary = f"Remember: {texts[min(changes)]}" if len(changes) == 1 else f"Import {len(changes)} claims"
            writer.save(
                "remember", summary, list(changes.values()), ids=[ids[at] for at in changes], adds=True, parsed=parsed
            )
    return set(changes)


def weighed(writer: Writer, models: Models, judge: Judge | None, written: Written, root: Root) -> Written:
    """After a claim is stored: the beliefs that it may replace, and a judge's rulings on them."""
    scope = "workspace" if space_of(written.path) == WORKSPACE else None
    writer = writer.on(scope)
    reader = writer.reader
    # A batch does not keep other writers waiting for a search or a model.
    if written.status == "quarantined" or writer.store.lock.is_held:
        return written
    visible, path = reader.holding(written.path, scope)
    if not (indexed := visible.regardless().records(path=path)):  # it has been emptied since
        return written
    new = indexed[0]
    spaces = reader.visible(scope, root, session=new.session)
    kin = (
        one
        for found in neighbours(spaces, new, models)
        for one in records_of([found])
        if one.peer == new.peer and are_read_together(new, one) and (root is not None or one.project is None)
    )
    near = list(islice(kin, _JUDGED if judge else _SHOWN))
    similar = tuple(Similar(one.id, one.text, one.created, title_of(one)) for one in near[:_SHOWN])
    written = replace(written, similar=similar)
    is_waiting_change = written.status == "proposed" and new.status == "active"  # the claim itself is not new
    if judge is None or is_waiting_change or written.status not in ("active", "proposed"):
        return written
    from goncho_md.write.judge import judged

    older = {one.id: one for one in near}
    older |= {conflict.id: reader.get(conflict.id, scope) for conflict in written.conflicts}
    return judged(writer, judge, written, new, list(older.values())) if older else written


def reword(
    writer: Writer,
    target: Target,
    text: str | None,
    signs: Mapping[str, Any],
    root: Path | None,
    proof: object = None,
    *,
    mends: bool = False,
    beside: Sequence[Change] = (),
) -> Saved:
    """Give a memory a new body, new `signposts` or a new proof. `beside` are other changes for the same commit.

    One that `mends` also drops the citations in the header that no longer hold.
    """
    record = target.record
    if record.kind == "transcript":
        raise InputError("Messages are evidence and cannot be changed. Forget one, or add another.")
    body = None if text is None else writer.body(text, into=target)
    text = record.text if body is None else body
    identity, keys = target.stamped()
    if body is not None and record.author not in (None, writer.author()):
        keys["author"] = writer.author()  # new words are this writer's, whoever wrote the old ones
    keys |= {"updated": dates.stamp(dates.now()), "revision": record.revision + 1, **signs}
    loses_title = bool(body and "title" not in signs and record.kind == "claim" and is_outdated(record, body))
    if loses_title:
        keys["title"] = None
    if mends and root:
        record = replace(record, cites=tuple(cite for cite in record.cites if holds(writer, cite, root)))
    proved = proofs_of(writer, proof, root, record)
    grounds, checks = regrounded(writer, record, text, root, bool(proved)) if body or proved else ({}, ())
    loses_proof = bool(record.proof) and not proved and same_text_key(text) != same_text_key(record.text)
    if proved or loses_proof:
        keys["proof"] = proof_entries(proved, text)
    elif record.proof:
        grounds.pop("folder", None)  # the proof's paths start there
    if proved and record.project is None:
        keys["project"] = writer.reader.projects.name(root)
        beside = [*beside, *writer.reader.projects.registration(root)]
    change = target.edit(keys | grounds, body)
    draft = parse(record.path, change.after or b"")
    believed = (record.kind, record.status) == ("claim", "active") and not (writer.proposing or writer.held(draft))
    opposed = _newly_opposed(writer.reader, record, body) if body and believed else []
    conflicts, questions = _ask(space_of(record.path) or "", identity, record.peer, opposed)
    cards = off_cards(writer, [record], still=body) if body else []
    verb = (not body and _pin_verb(record, signs)) or "Update"
    saved = writer.save("update", f"{verb}: {text}", [change, *questions, *cards, *beside], parsed=[draft])
    warnings = (_PROOF_DROPPED,) * loses_proof + (_TITLE_DROPPED,) * loses_title
    return saved._replace(checks=checks, conflicts=conflicts, warnings=warnings)


# The claims that are there already


def _compare(
    writer: Writer, visible: Visible, text: str, claim: Details, source: Source
) -> tuple[Record | None, Opposed]:
    """A claim that already tells this to every reader who would see the new one, and those that contradict it."""
    reader = writer.reader
    starts, ends = period_of(claim)
    cited = {(cite.kind, cite.target, cite.value) for cite in read_cites(claim.get("cites") or ())}

    def covers(old: Record) -> bool:
        since = old.valid_from or (old.created if claim.get("valid_from") else None)
        started = since is None or since <= starts
        lasts = old.valid_until is None or (ends is not None and old.valid_until >= ends)
        cites = cited <= {(cite.kind, cite.target, cite.value) for cite in old.cites}
        # What all peers share is not one peer's to pin, so that peer's rule is a proposal of its own.
        pins = old.pinned or old.peer == reader.peer or not (claim.get("pinned") and writer.proposing)
        return started and lasts and cites and pins and old.peer in (None, reader.peer) and old.readable

    exact = visible.claims_saying(text)
    counted = ("active", "proposed") if writer.proposing else ("active",)
    twins = [old for old in exact if old.status in counted and covers(old)]
    # An import or an extraction can be run again, and must not bring back what a person has retired.
    if claim.get("proposed") or claim.get("origin") == "import":
        twins += [old for old in exact if old.peer in (None, reader.peer)]
    if twins or source.in_bulk:
        return min(twins, key=lambda old: old.text != text, default=None), []
    same, opposed = rivals(visible, text)
    opposed = [(old, why) for old, why in opposed if old.peer in (None, reader.peer)]
    overlapping = [(old, why) for old, why in opposed if not dates.has_expired(old, starts)]
    return next(filter(covers, same), None), [] if ends and ends <= dates.now() else overlapping


def _newly_opposed(reader: Reader, record: Record, text: str) -> Opposed:
    """The claims that a rewording contradicts. A pair that was asked about once is not asked about again."""
    visible = reader.within(space_of(record.path), session=record.session).in_project(record.project)
    opposed = [(old, why) for old, why in rivals(visible, text)[1] if old.peer in (None, record.peer)]
    asked = visible.questions(open_only=False) if opposed else []
    pairs = [{record.id}, *({item.fields.get("subject", ""), item.fields.get("related", "")} for item in asked)]
    return [(old, why) for old, why in opposed if {old.id, record.id} not in pairs]


def _ask(space: str, identity: str, peer: str | None, opposed: Opposed) -> tuple[tuple[Conflict, ...], list[Change]]:
    """The conflicts to tell the writer of, and a review item for each."""
    conflicts = tuple(Conflict(old.id, old.text, why, new_id()) for old, why in opposed[:_ASKED_AT_ONCE])
    files = [conflict_file(space, one.review, identity, one.id, reason=one.reason, peer=peer) for one in conflicts]
    return conflicts, files


def _repeat(
    writer: Writer, twin: Record, text: str, header: Mapping[str, Any], beside: list[Change], waits: bool
) -> tuple[WriteStatus, tuple[str, ...]]:
    """Note on the claim that is there whatever else a repeat brings. Returns the status, and what has changed."""
    lists = {name: (getattr(twin, name), header[name]) for name in ("tags", "evidence", "supersedes")}
    keys: dict[str, Any] = {
        name: list(dict.fromkeys([*old, *new])) for name, (old, new) in lists.items() if set(new) - set(old)
    }
    signs = (name for name in ("title", "when", "pinned") if name in header)
    keys |= {name: header[name] for name in signs if header[name] != (getattr(twin, name) or None)}
    if header["proof"] and (twin.reworded or header["proof"] != list(twin.proof)):
        keys["proof"] = proof_entries(header["proof"], twin.text)
    status: WriteStatus = "duplicate" if same_text_key(twin.text) == same_text_key(text) else "reinforced"
    changes, pin = beside, ""
    if twin.peer == writer.reader.peer and (keys or status == "reinforced") and (target := writer.target(twin.path)):
        count = twin.fields.get("reinforced", "0")
        keys |= {"updated": dates.stamp(dates.now()), "reinforced": int(count) + 1 if count.isdecimal() else 1}
        changes, pin = [target.edit(keys), *beside], _pin_verb(twin, header)
    if changes and not waits:
        writer.save("remember", f"{pin or 'Reinforce'}: {text}", changes, ids=[twin.id, *header["supersedes"]])
        effects = [f"It now supersedes {key}." for key in header["supersedes"] if key not in twin.supersedes]
        return status, (f"It is now {pin.lower()}ned.", *effects) if pin else tuple(effects)
    if pin and writer.proposing and twin.status in ("active", "proposed"):
        # The change waits for a person, or joins the proposal that is waiting already.
        writer.save("remember", f"{pin}: {text}", changes, ids=[twin.id], adds=True)
        return "proposed", ()
    return status, ()


def _pin_verb(record: Record, keys: Mapping[str, Any]) -> str:
    """What these keys do to its pin, if anything."""
    return "" if bool(keys.get("pinned", record.pinned)) == record.pinned else "Unpin" if record.pinned else "Pin"
