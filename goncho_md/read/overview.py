"""What an agent is given as it starts: its rules, and a view of all else that is remembered about its project."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from typing import Unpack

from goncho_md.index.cache import Memo
from goncho_md.index.visible import Match, Visible
from goncho_md.model import Pack, Record
from goncho_md.read import render
from goncho_md.read.packer import Packer
from goncho_md.read.render import Caution
from goncho_md.text.languages import stop_terms
from goncho_md.text.patterns import lazy
from goncho_md.text.words import LETTER, subject_terms
from goncho_md.vault.layout import derived_id

_KINDS = ("claim", "slot", "note")
_READ = 600  # more than any start has room for
_LABELLED_UP_TO = 600  # tokens
_LABEL = 15
_BARE = 3
_TITLE = 20
_FEW = 10
_FOR_A_WARNING = 80
_FOR_GROUPS = 150
_GROUPS = 30

_READ_FOR_TOPICS = 300  # passages, the newest
_WORD = lazy(rf"[^\W\d_](?:{LETTER}|[./+#-]){{2,39}}(?<![./-])")


def overview(packer: Packer, memo: Memo, likely: Sequence[Record], brief: bool) -> Pack:
    """`likely` are the memories to list first, if there is no room for all."""
    spaces = [visible.only(*_KINDS) for visible in packer.spaces]
    front, rules = packer.fixed()
    openings = _newest(spaces, seq=0)
    passages = openings if len(openings) >= _READ else _newest(spaces)
    size = _size(passages, packer.budget)
    is_tiny = size + _LABEL * len(passages) <= _LABELLED_UP_TO
    packer.expect([*rules, *(passages if is_tiny else ())])

    unfit = [rule for rule in rules if not packer.offer("pinned", rule, keep=_FOR_A_WARNING, alone=True)]
    if unfit:
        packer.warn(_unfit(unfit))
    for record in front:
        packer.offer("front", record, keep=packer.budget.left // 3 if passages else 0, may_cut=True)
    if size + _BARE * len(passages) + _FOR_A_WARNING <= packer.budget.left:
        for record in sorted(passages, key=lambda record: (record.kind == "note", record.path, record.line)):
            if not packer.offer("all", record, alone=True, bare=not is_tiny):
                packer.offer_title(record)
        return packer.finish()

    ranked = [*unfit, *(record for record in likely if record.kind in _KINDS), *openings]
    memories = list({record.id: record for record in ranked}.values())
    keep = _FOR_GROUPS if len(memories) * _TITLE > packer.budget.left else 0
    if brief and len(memories) * _TITLE > 2 * packer.budget.left:
        keep = max(keep, packer.budget.left - _FEW * _TITLE)
    listed = next((at for at, record in enumerate(memories) if not packer.offer_title(record, keep)), len(memories))
    more = sum(count for visible in spaces for count in visible.counts().values()) - listed
    # The packer counts the rules that had no room.
    more -= len({rule.id for rule in rules if rule.kind in _KINDS} - {one.id for one in memories[:listed]})
    for group in _stored_groups(memories[listed:], memo) if memories[listed:] else ():
        packer.budget.add("groups", render.group(group))
    return packer.finish(unlisted=max(more, 0))


def _size(passages: Sequence[Record], budget: render.Budget) -> float:
    """In tokens. Those of a memory that cannot fit are not counted."""
    return math.inf if len(passages) >= _READ else sum(budget.count(record.text[:20_000]) for record in passages)


def _newest(spaces: Sequence[Visible], **match: Unpack[Match]) -> list[Record]:
    """What is not pinned. The project's own come before those of no project."""
    match["pinned"], match["shared_or"] = False, spaces[0].view.rights.peer
    found = (
        record for visible in spaces for record in visible.records(order="newest in project", limit=_READ, **match)
    )
    return sorted(found, key=lambda record: record.project is None)


def _unfit(rules: Sequence[Record]) -> Caution:
    ids = list(dict.fromkeys(rule.id for rule in rules))
    named = " ".join(map(render.key, ids[:5])) + (" …" if ids[5:] else "")
    message = f"No room for {len(ids)} of the pinned rules: {named}. Open them with goncho_context."
    return Caution("degraded", rules[0].id, message, remedy="A person can shorten or unpin some.")


def _stored_groups(records: Sequence[Record], memo: Memo) -> list[str]:
    """Reading hundreds of memories word by word would be most of the time that a start takes."""
    key = "groups " + derived_id(*(f"{record.path} {record.hash} {record.line}" for record in records))
    if (groups := memo.get(key)) is None:
        memo[key] = groups = list(_groups_of(records, _GROUPS))
    return list(groups)


def topics(spaces: Sequence[Visible], limit: int) -> dict[str, int]:
    records = [
        record
        for visible in spaces
        for record in visible.only("claim", "note", "slot", "anchor").records(order="newest", limit=_READ_FOR_TOPICS)
    ]
    return _groups_of(records, limit)


def _groups_of(records: Sequence[Record], limit: int) -> dict[str, int]:
    """Each is named by the tag, heading or word that the most memories have, of those that no earlier group covers."""
    holders: dict[str, set[int]] = {}
    weights: Counter[str] = Counter()
    names: dict[str, str] = {}
    for number, record in enumerate(records):
        empty = stop_terms(record.text[:1000])
        for name, weight in _labels(record):
            if key := _label_key(name, empty):
                holders.setdefault(key, set()).add(number)
                weights[key] = max(weights[key], weight)
                names.setdefault(key, name)
    left = set(range(len(records)))
    found: dict[str, int] = {}
    # A label's worth only falls as groups are chosen, so only the best need be counted again.
    ranked = sorted((-len(holders[key]) * weights[key], order, key) for order, key in enumerate(holders))
    while ranked and left and len(found) < limit:
        before, order, key = heappop(ranked)
        if (worth := -len(holders[key] & left) * weights[key]) == before:
            found[names[key]] = len(holders[key])
            left -= holders[key]
        elif worth:
            heappush(ranked, (worth, order, key))
    return found


@lru_cache(maxsize=4096)
def _label_key(name: str, empty: frozenset[str]) -> str:
    return " ".join(sorted(subject_terms(name) - empty))


def _labels(record: Record) -> Iterator[tuple[str, int]]:
    """What somebody chose as a label counts for more than a name in the text, and a name for more than a word."""
    chosen = [
        *record.tags,
        record.name or "",
        record.heading.partition(" > ")[0] or record.title * (record.kind == "note"),
    ]
    yield from ((label, 6) for label in chosen if 0 < len(label) <= 40)
    for found in _WORD.finditer(record.text[:1000]):
        rest = found[0][1:] if found.start() < 3 else found[0]
        is_plain = rest.isalpha() and rest.islower()
        is_name = not is_plain and any(char.isupper() or char.isdigit() or char in "_./+#" for char in rest)
        yield found[0] if is_name else found[0].lower(), 3 if is_name else 2
