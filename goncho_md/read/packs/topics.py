"""A few words for what memory is about, so that an agent knows what is worth asking for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.text.languages import stop_terms
from goncho_md.text.patterns import lazy
from goncho_md.text.words import LETTER, subject_terms

_READ = 300  # passages, the newest
_WORD = lazy(rf"[^\W\d_](?:{LETTER}|[./+#-]){{2,39}}(?<![./-])")


def topics(spaces: Sequence[Visible], limit: int) -> dict[str, int]:
    records = [
        record
        for visible in spaces
        for record in visible.only("claim", "note", "slot", "anchor").records(order="newest", limit=_READ)
    ]
    return groups_of(records, limit)


def groups_of(records: Sequence[Record], limit: int) -> dict[str, int]:
    """Each is named by the tag, heading or word that the most memories have, of those that no earlier group covers."""
    holders: dict[str, set[int]] = {}
    weights: Counter[str] = Counter()
    names: dict[str, str] = {}
    for number, record in enumerate(records):
        empty = stop_terms(record.text[:1000])
        for name, weight in _labels(record):
            key = " ".join(sorted(subject_terms(name) - empty))
            if key:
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
