"""The questions that a search puts to the index. Passages go by their number, which lasts only as long as the index."""

from __future__ import annotations

import heapq
import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from goncho_md.index.schema import RECORD_COLUMNS, embedded_text, marks, record_fields
from goncho_md.index.space import Index
from goncho_md.index.view import Rights, View
from goncho_md.index.visible import Visible

Rows = list[sqlite3.Row]
"""Each has a passage's `id`, `file`, `seq`, `path`, `line`, `terms`, `labels`, `length`, `time`, `speaker`, `voice`,
`role` and `text`, in that order."""
Ranked = Callable[[int], list[int]]
"""Gives so many passages' numbers, the best first."""

_COLUMNS = (
    "p.id, p.file, p.seq, f.path, p.line, p.terms, p.labels, p.length, p.time, p.speaker, p.voice, p.role, p.text"
)
_AT_PLACES = """p.id IN (SELECT n.id FROM json_each(?) j CROSS JOIN passages n
    ON n.file = json_extract(j.value, '$[0]') AND n.seq = json_extract(j.value, '$[1]'))"""
# From each value to the next, where DISTINCT would read every passage's.
_EACH_LANGUAGES = """WITH RECURSIVE seen(codes) AS (SELECT '' UNION ALL
    SELECT (SELECT min(languages) FROM passages WHERE languages > codes) FROM seen WHERE codes IS NOT NULL)
    SELECT codes FROM seen WHERE codes > ''"""
_LENGTHS_SINCE = "SELECT p.id, p.length FROM json_each(?) j CROSS JOIN passages p ON p.id = j.value WHERE p.time >= ?"
_MOST_WEIGHED = 600
_LEAST_ASKED = 100  # ranking costs the same, however few are wanted


def matching(visible: Visible, terms: Sequence[str], limit: int, every: bool = False) -> Rows:
    return _first(visible, lambda count: audience(visible).match(terms, count, every), limit)


def sharing(visible: Visible, weights: Mapping[str, float], least: float, since: float, limit: int) -> Rows:
    """Of those from that time on whose terms weigh at least so much, the ones with the most weight for their length."""
    sums = _summed(audience(visible), weights)
    enough = sorted((number for number, weight in sums.items() if weight >= least), key=sums.__getitem__, reverse=True)
    lengths = visible.index.sql(_LENGTHS_SINCE, (json.dumps(enough[:_MOST_WEIGHED]), since)) if enough else []
    ranked = [row[0] for row in sorted(lengths, key=lambda row: (row[1] + 1) / sums[row[0]] ** 2)]
    return _first(visible, lambda count: ranked[:count], limit)


def _summed(index: Index | _PeerAudience, weights: Mapping[str, float]) -> dict[int, float]:
    sums: dict[int, float] = defaultdict(float)
    for term, weight in weights.items():
        for number in index.holders(term):
            sums[number] += weight
    return sums


def best(visible: Visible, ranked: Ranked, limit: int) -> Rows:
    own = audience(visible)
    return _first(visible, own.among(ranked) if isinstance(own, _PeerAudience) else ranked, limit)


def _first(visible: Visible, ranked: Ranked, limit: int) -> Rows:
    """The first visible ones of those that `ranked(count)` gives. It is asked again for more when many are hidden."""
    rows: Rows = []
    seen: set[int] = set()
    asked = max(limit, _LEAST_ASKED)
    while True:
        numbers = ranked(asked)
        fresh = [number for number in numbers if number not in seen]
        for start in range(0, len(fresh), limit):
            rows += _numbered(visible, _COLUMNS, fresh[start : start + limit])
            if len(rows) * 2 >= limit:
                return rows
        if len(numbers) < asked:
            return rows
        seen = set(numbers)
        asked *= 32


def between(visible: Visible, first: datetime, last: datetime, limit: int) -> Rows:
    span = first.timestamp(), last.timestamp()
    return visible.select(_COLUMNS, "p.time BETWEEN ? AND ?", span, f"ORDER BY p.time, p.digest LIMIT {limit}")


def newest(visible: Visible, limit: int) -> Rows:
    return visible.select(_COLUMNS, tail=f"ORDER BY p.time DESC, f.path, p.seq LIMIT {limit}")


def standing(visible: Visible, limit: int) -> Rows:
    """The newest of a peer's own claims that are about no project."""
    own = "f.peer = ? AND f.project IS NULL AND +f.kind = 'claim'"
    return visible.select(_COLUMNS, own, [visible.view.rights.peer], f"ORDER BY +p.time DESC, f.path LIMIT {limit}")


def without_handoffs(view: View) -> View:
    return view._replace(narrowing=(*view.narrowing, ("+f.kind != 'handoff'",)))


def at(visible: Visible, places: Sequence[tuple[int, int]]) -> Rows:
    """A place is a file's number and a position in it."""
    return visible.select(_COLUMNS, _AT_PLACES, (json.dumps(places),)) if places else []


def openings(visible: Visible, files: Sequence[int], limit: int) -> Rows:
    first = f"f.id IN ({marks(files)}) AND p.seq = 0"
    return visible.select(_COLUMNS, first, files, f"ORDER BY +f.path LIMIT {limit}") if files else []


def number_of(visible: Visible, path: str) -> int | None:
    """Of the file's first passage."""
    return next((row[0] for row in visible.select("p.id", "f.path = ? AND p.seq = 0", (path,))), None)


def speakers(visible: Visible, terms: Sequence[str]) -> list[str]:
    """Those of the terms that are the first name of someone who speaks."""
    known = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM passages WHERE voice = value)"
    names = [row[0] for row in visible.index.sql(known, (json.dumps(terms),))]
    return [name for name in names if visible.select("1", "p.voice = ?", (name,), "LIMIT 1")]


def languages(visible: Visible) -> set[str]:
    """Those that passages are stemmed in. Another peer's do not count."""
    found = [row[0] for row in visible.index.sql(_EACH_LANGUAGES)]
    if visible.view.rights.peer:
        found = [codes for codes in found if visible.select("1", "p.languages = ?", (codes,), "LIMIT 1")]
    return set(" ".join(found).split())


def fields(visible: Visible, numbers: Sequence[int]) -> dict[int, dict[str, Any]]:
    """The fields of each passage's `Record`."""
    return {row[0]: record_fields(row) for row in _numbered(visible, f"p.id, {RECORD_COLUMNS}", numbers)}


def names(visible: Visible, numbers: Sequence[int]) -> dict[int, tuple[str, str | None]]:
    """Each passage's id and ref."""
    return {row[0]: (row[1], row[2]) for row in _numbered(visible, "p.id, coalesce(p.uid, f.uid), p.ref", numbers)}


def model_texts(visible: Visible, numbers: Sequence[int]) -> dict[int, str]:
    return {row[0]: embedded_text(row[1], row[2]) for row in _numbered(visible, "p.id, p.lead, p.text", numbers)}


def feedback(visible: Visible, ids: Sequence[str]) -> dict[str, tuple[int, int]]:
    """How often each memory helped, and how often it harmed."""
    log = Visible(visible.index, View(visible.view.rights, kinds=("outcome",)))
    tally = "p.ref, sum(p.role = 'helped'), sum(p.role = 'harmed')"
    rows = log.select(tally, "p.ref IN (SELECT value FROM json_each(?))", (json.dumps(ids),), "GROUP BY p.ref")
    return {key: (helped, harmed) for key, helped, harmed in rows}


def _numbered(visible: Visible, columns: str, numbers: Sequence[int]) -> Rows:
    condition, bound = visible.view.where()
    source = "json_each(?) j CROSS JOIN passages p ON p.id = j.value CROSS JOIN files f ON f.id = p.file"
    query = f"SELECT {columns} FROM {source} WHERE {condition}"
    return visible.index.sql(query, [json.dumps(numbers), *bound]) if numbers else []


def audience(visible: Visible) -> Index | _PeerAudience:
    """The counts that ranking needs, and the passages to rank. The owner sees every peer, so the index's own serve."""
    if visible.view.rights.peer is None:
        return visible.index
    meta = visible.index.meta()
    return _of_peer(visible.index, visible.view.rights._replace(session=None), (meta["instance"], meta["generation"]))


@lru_cache(maxsize=16)
def _of_peer(index: Index, rights: Rights, version: object) -> _PeerAudience:
    return _PeerAudience(index, rights)


class _PeerAudience:
    """From what one peer can see. The engine weighs a word by all peers' passages, so it only says which have it."""

    def __init__(self, index: Index, rights: Rights) -> None:
        self._index = index
        own = Visible(index, View(rights)).regardless()
        rows = own.select("p.id, p.length", "f.peer IS NULL OR f.peer = ?", [rights.peer])
        self._lengths: dict[int, int] = {row[0]: row[1] for row in rows}
        self._holders: dict[str, list[int]] = {}

    def size(self) -> tuple[int, int]:
        return len(self._lengths), sum(self._lengths.values())

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        return {term: len(self.holders(term)) for term in terms}

    def match(self, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        counts = self.frequencies(terms)
        scores = _summed(self, {term: math.log(1 + len(self._lengths) / (counts[term] or 1)) for term in terms})
        kept = set(scores).intersection(*map(self.holders, terms)) if every else scores
        return heapq.nlargest(limit, kept, key=lambda number: (scores[number], -self._lengths[number], number))

    def among(self, ranked: Ranked) -> Ranked:
        def own(limit: int) -> list[int]:
            asked = limit
            while True:
                numbers = ranked(asked)
                found = [number for number in numbers if number in self._lengths]
                if len(found) >= min(limit, len(self._lengths)) or len(numbers) < asked:
                    return found[:limit]
                asked *= 32

        return own

    def holders(self, term: str) -> list[int]:
        if term not in self._holders:
            self._holders[term] = [number for number in self._index.holders(term) if number in self._lengths]
        return self._holders[term]
