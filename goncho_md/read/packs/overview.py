"""What an agent is given as it starts: its rules, and a view of all else that is remembered about its project."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from goncho_md.index.visible import Match
from goncho_md.model import Pack, Record
from goncho_md.read.packs import render
from goncho_md.read.packs.cautions import Caution
from goncho_md.read.packs.pack import pinned_in
from goncho_md.read.packs.packer import Packer, Request
from goncho_md.read.packs.topics import groups_of
from goncho_md.read.reader import Reader
from goncho_md.verify.records import Inspection

_KINDS = ("claim", "slot", "note")
_READ = 600  # more than any start has room for
_LABELLED_UP_TO = 600  # tokens
_LABEL = 15
_BARE = 3
_TITLE = 20
_FEW = 10
_FOR_A_WARNING = 80
_FOR_GROUPS = 150


def overview(reader: Reader, request: Request, likely: Sequence[Record], inspection: Inspection, brief: bool) -> Pack:
    """`likely` are the memories to list first, if there is no room for all."""
    spaces = [visible.only(*_KINDS) for visible in request.spaces]
    rules = pinned_in(request.spaces, reader.peer)
    front = [record for visible in request.spaces for record in visible.only("front").records(own_id=False)]
    passages = _newest(request, pinned=False)
    size = sum(request.count_tokens(record.text[:20_000]) for record in passages)
    is_tiny = size + _LABEL * len(passages) <= _LABELLED_UP_TO
    packer = Packer(reader, request, inspection, [*rules, *(passages if is_tiny else ())], ())

    unfit = [rule for rule in rules if not packer.offer("pinned", rule, keep=_FOR_A_WARNING, alone=True)]
    if unfit:
        packer.warn(_unfit(unfit))
    for record in front:
        packer.offer("front", record, keep=packer.budget.left // 3 if passages else 0, may_cut=True)
    if len(passages) < _READ and size + _BARE * len(passages) + _FOR_A_WARNING <= packer.budget.left:
        for record in sorted(passages, key=lambda record: (record.kind == "note", record.path, record.line)):
            if not packer.offer("all", record, alone=True, bare=not is_tiny):
                packer.offer_title(record)
        return packer.finish(abstained=False, says_so=False, unlisted=0)

    ranked = [*unfit, *(record for record in likely if record.kind in _KINDS), *_newest(request, pinned=False, seq=0)]
    memories = list({record.id: record for record in ranked}.values())
    keep = _FOR_GROUPS if len(memories) * _TITLE > packer.budget.left else 0
    if brief and len(memories) * _TITLE > 2 * packer.budget.left:
        keep = max(keep, packer.budget.left - _FEW * _TITLE)
    listed = next((at for at, record in enumerate(memories) if not packer.offer_title(record, keep)), len(memories))
    more = sum(count for visible in spaces for count in visible.counts().values()) - listed
    more -= len({rule.id for rule in rules if rule.kind in _KINDS} - {rule.id for rule in unfit})
    if memories[listed:]:
        for group in groups_of(memories[listed:], 30):
            packer.budget.add("groups", render.group(group))
    return packer.finish(abstained=False, says_so=False, unlisted=max(more, 0))


def _newest(request: Request, **match: Unpack[Match]) -> list[Record]:
    """The project's own come before those of no project."""
    match["shared_or"] = request.spaces[0].view.rights.peer
    spaces = (visible.only(*_KINDS) for visible in request.spaces)
    found = (
        record for visible in spaces for record in visible.records(order="newest in project", limit=_READ, **match)
    )
    return sorted(found, key=lambda record: record.project is None)


def _unfit(rules: Sequence[Record]) -> Caution:
    ids = list(dict.fromkeys(rule.id for rule in rules))
    named = " ".join(map(render.key, ids[:5])) + (" …" if ids[5:] else "")
    message = f"No room for {len(ids)} of the pinned rules: {named}. Open them with goncho_context."
    return Caution("degraded", rules[0].id, message, remedy="A person can shorten or unpin some.")
