"""What is offered to a pack, in which order, and with what share of the room."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.index.visible import Visible
from goncho_md.model import Pack, Record, Trace
from goncho_md.read.actions import resembled
from goncho_md.read.packer import Packer, Request
from goncho_md.read.packs import cautions, render
from goncho_md.read.reader import Reader
from goncho_md.verify.records import Inspection

CANDIDATES = 50
_RECENT_TURNS = 20


def build_pack(reader: Reader, request: Request, trace: Trace, inspection: Inspection) -> Pack:
    spaces = request.spaces
    session = spaces[0].view.rights.session
    front = [record for visible in spaces for record in visible.only("front").records(own_id=False)]
    pinned = pinned_in(spaces, reader.peer)
    recent: list[Record] = []
    summaries: list[Record] = []
    for visible in spaces:
        if session:
            recent += visible.records(session=session, own_id=True, order="newest", limit=_RECENT_TURNS)
            summaries += [record for record in visible.only("summary").records(session=session) if record.text]
    relevant = {hit.id for hit in trace.hits if hit.kind != "anchor"}
    of_others = relevant - {fact.id for fact in trace.standing}
    hits = [hit for hit in trace.hits if hit.id in of_others]
    asked = (*trace.terms, *trace.expansions.get("stems", ()))
    packer = Packer(reader, request, inspection, [*pinned, *trace.standing, *hits], asked)
    says_nothing_bears = bool(trace.query.strip()) and not (relevant or trace.standing or trace.near)
    if says_nothing_bears:
        packer.budget.reserve(render.NOTHING_RELEVANT)
    for warning in trace.warnings:
        packer.warn(cautions.degraded(warning))
    # A dead end is never an item. It is a warning if the task resembles it, whether the search found it or not.
    for hit in trace.hits:
        if hit.kind == "anchor":
            packer.leave_out(hit, "unlike-task")
    for anchor in resembled(spaces, trace.query):
        packer.leave_out(anchor, "dead-end", cautions.dead_end(anchor))

    def offer_standing(keep: int) -> None:
        for fact in trace.standing:
            is_asked_for = fact.id in relevant
            packer.offer("standing", fact, keep=keep, quiet=not is_asked_for, alone=not is_asked_for)

    # What stands in every pack may not crowd out what was asked for, nor the reverse; what is left over is shared.
    share = packer.budget.left // 3
    fixed = [("front", record) for record in front] + [("pinned", record) for record in pinned]
    for section, record in fixed:
        keep = share if relevant or recent or trace.standing else 0
        packer.offer(section, record, keep=keep, alone=request.titles)
    for record in recent[:1]:
        packer.offer("recent", record, keep=packer.budget.left // 2 if relevant else 0, may_cut=True)
    offer_standing(keep=packer.budget.left // 2 if hits or recent[1:] else 0)
    for rank, record in enumerate(hits):
        packer.offer("relevant", record, keep=share if (recent[1:] or trace.near) and rank else 0, may_cut=rank == 0)
    for record in [*hits, *trace.near] if request.titles else ():
        if record.kind not in ("message", "anchor"):
            packer.offer_title(record)
    for record in summaries if len(recent) == _RECENT_TURNS else ():
        packer.offer("summary", record, keep=packer.budget.left // 2)
    # The first turn that does not fit ends the run, so that a conversation has no gaps.
    is_unbroken = True
    for record in recent[1:]:
        is_unbroken &= packer.offer("recent", record, keep=0 if is_unbroken else request.max_tokens)
    for section, record in [*fixed, *(("summary", record) for record in summaries)]:
        packer.offer(section, record, may_cut=True)
    offer_standing(keep=0)
    for record in hits:
        packer.offer("relevant", record)
    for caution in cautions.withheld(spaces, asked):
        packer.warn(caution)
    return packer.finish(abstained=not relevant, says_so=says_nothing_bears, unlisted=trace.unlisted)


def pack_of(reader: Reader, request: Request, records: Sequence[Record], inspection: Inspection) -> Pack:
    """Only these, without what stands in every pack."""
    packer = Packer(reader, request, inspection, records, ())
    keep = packer.budget.left // 3 if request.titles else 0
    for rank, record in enumerate(records[:CANDIDATES]):
        packer.offer("relevant", record, keep=keep if rank else 0, may_cut=rank == 0)
    for record in records[:CANDIDATES] if request.titles else ():
        packer.offer_title(record)
    return packer.finish(abstained=False, says_so=False, unlisted=len(records[CANDIDATES:]))


def opened(reader: Reader, request: Request, ids: Sequence[str], inspection: Inspection) -> Pack:
    """The memories with these ids, in that order."""
    found = {key: [one for visible in request.spaces for one in visible.records(id=key)] for key in ids}
    records = [record for passages in found.values() for record in passages]
    packer = Packer(reader, request, inspection, records, ())
    for key in (key for key, passages in found.items() if not passages):
        retired = (one for visible in request.spaces for one in visible.in_every_state().records(id=key, limit=1))
        heir = next((f" {render.key(one.superseded_by)} replaced it." for one in retired if one.superseded_by), "")
        message = f"No memory in force here has the id {reader.defused(key)}.{heir}"
        packer.warn(cautions.Caution("degraded", "", message))
    # A long note may not take the place of the memories that were asked for after it.
    for record in [*(passages[0] for passages in found.values() if passages), *records]:
        packer.offer("opened", record, may_cut=record.kind != "note", alone=True)
    return packer.finish(abstained=not records, says_so=False, unlisted=0)


def pinned_in(spaces: Sequence[Visible], peer: str | None) -> list[Record]:
    cards = (card for visible in spaces if peer for card in visible.only("card").records(name=peer, peer=peer))
    return [*(record for visible in spaces for record in _pinned(visible, peer)), *cards]


def _pinned(visible: Visible, peer: str | None) -> list[Record]:
    """A peer's own slot hides a shared one of the same name."""
    records = visible.only("slot", "claim", "note").records(pinned=True, shared_or=peer)
    own = {slot.name for slot in visible.only("slot").records(peer=peer)} if peer and records else ()
    return [record for record in records if record.peer or record.name not in own]
