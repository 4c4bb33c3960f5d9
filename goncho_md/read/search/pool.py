"""The candidates for one query, and the statistics that scoring them needs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from goncho_md.index import candidates
from goncho_md.index.candidates import audience
from goncho_md.index.visible import Visible
from goncho_md.read.query import Query
from goncho_md.read.search.forms import Reading
from goncho_md.text.words import content_terms

if TYPE_CHECKING:
    from goncho_md.index.vectors import Likeness

_T = TypeVar("_T")
_BY_WORDS = 200
_BY_MEANING = 60
_BY_DATE = 80
_QUERY_TERMS = 32
_SYNONYM_WEIGHT = 0.8
_DATE_WORD_WEIGHT = 0.3
_EVENT_WEIGHT = 0.6
_NOT_NAMES = ("user", "assist", "system", "tool", "agent", "ai", "bot", "human")
# People tell of a day during the weeks after it.
_TOLD_WITHIN = timedelta(days=10)


class Entry:
    """A candidate. `terms` and `labels` have a space at each end, to count whole terms. Stems follow the terms."""

    __slots__ = (
        "bm25",
        "cosine",
        "counts",
        "file",
        "id",
        "labels",
        "length",
        "line",
        "mask",
        "path",
        "role",
        "score",
        "seq",
        "signals",
        "space",
        "terms",
        "text",
        "time",
        "turn",
        "voice",
    )  # fmt: skip

    def __init__(self, space: int, row: Any) -> None:
        self.space = space
        self.id: int = row[0]
        self.file: tuple[int, int] = space, row[1]
        self.seq: int = row[2]
        self.path: str = row[3]
        self.line: int = row[4]
        self.terms = f" {row[5]} "
        self.labels = f" {row[6]} "
        self.length: int = row[7]
        self.time: float | None = row[8]
        self.turn: bool = row[9] is not None
        self.voice: str | None = row[10]
        self.role: str | None = row[11]
        self.text: str = row[12]
        self.counts: dict[str, float] = {}
        self.bm25: float | None = None
        self.mask = 0  # a bit for each of the query's terms that it has
        self.cosine: float | None = None
        self.signals: dict[str, float] = {}
        self.score = 0.0


@dataclass(slots=True)
class Pool:
    """`weights` has each search term's rarity. `stands_for` maps a synonym to the query's own term.

    `stems` are those of each term that some passage has. A passage with one of them has the term.
    """

    query: Query
    reading: Reading
    spaces: Sequence[Visible]
    likeness: Sequence[Likeness]
    entries: dict[tuple[tuple[int, int], int], Entry] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    frequencies: dict[str, int] = field(default_factory=dict)
    stands_for: dict[str, str] = field(default_factory=dict)
    stems: dict[str, tuple[str, ...]] = field(default_factory=dict)
    speakers: list[str] = field(default_factory=list)
    expansions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    passages: int = 0
    mean_length: float = 1.0

    def add(self, space: int, rows: candidates.Rows) -> list[Entry]:
        found = []
        for row in rows:
            entry = self.entries.get(((space, row[1]), row[2]))
            if entry is None:
                entry = self.entries[(space, row[1]), row[2]] = Entry(space, row)
                entry.cosine = self.likeness[space].of(entry.id) if self.likeness else None
            found.append(entry)
        return found

    def matching(self, space: int, terms: Sequence[str], limit: int) -> list[Entry]:
        return self.add(space, candidates.matching(self.spaces[space], terms, limit))

    def ask(
        self, entries: Sequence[Entry], question: Callable[[Visible, list[int]], Mapping[int, _T]]
    ) -> dict[Entry, _T]:
        """The index's answer about each entry that is still there."""
        answers = [
            question(visible, [entry.id for entry in entries if entry.space == space])
            for space, visible in enumerate(self.spaces)
        ]
        return {entry: answers[entry.space][entry.id] for entry in entries if entry.id in answers[entry.space]}

    def count(self, terms: Iterable[str]) -> dict[str, int]:
        return _count(self.spaces, terms)

    def forms(self, term: str) -> tuple[str, ...]:
        return term, *self.stems[term]

    def add_neighbours(self, turns: Iterable[Entry]) -> None:
        """An answer often has none of the question's words; the turn before it does."""
        wanted = {(turn.file, turn.seq + step) for turn in turns for step in (-1, 1, 2)} - self.entries.keys()
        for space, visible in enumerate(self.spaces):
            self.add(space, candidates.at(visible, [(file[1], seq) for file, seq in wanted if file[0] == space]))


def gather(query: Query, spaces: Sequence[Visible], likeness: Sequence[Likeness], limit: int) -> Pool:
    spaces = [Visible(visible.index, query.view) for visible in spaces]
    reading = Reading(query, frozenset().union(*map(candidates.languages, spaces)), partial(_count, spaces))
    query = query._replace(terms=reading.terms(), excluded=query.excluded + reading.excluded_stems())
    pool = Pool(query, reading, spaces, likeness)
    _weigh_terms(pool)
    terms = [form for term in pool.weights if pool.frequencies[term] for form in pool.forms(term)]
    for space, visible in enumerate(pool.spaces):
        pool.matching(space, terms, max(_BY_WORDS, 2 * limit))
        if pool.speakers and len(pool.entries) < limit:
            pool.matching(space, pool.speakers, 2 * limit)
        if query.phrases:
            pool.add(space, candidates.matching(visible, query.phrases[0].split(), 2 * limit, every=True))
        if likeness:
            pool.add(space, candidates.best(visible, likeness[space].best, max(_BY_MEANING, limit)))
        if query.period and (query.period.last - query.period.first).days < 400:
            first, last = (datetime.combine(day, time(), query.zone) for day in (query.period.first, query.period.last))
            pool.add(space, candidates.between(visible, first, last + _TOLD_WITHIN, _BY_DATE))
        if query.filtered and not query.terms:
            pool.add(space, candidates.newest(visible, 2 * limit))
    return pool


def _count(spaces: Sequence[Visible], terms: Iterable[str]) -> dict[str, int]:
    totals = dict.fromkeys(terms, 0)
    for visible in spaces:
        for term, number in audience(visible).frequencies(totals).items():
            totals[term] += number
    return totals


def _weigh_terms(pool: Pool) -> None:
    query = pool.query
    sizes = [audience(visible).size() for visible in pool.spaces]
    pool.passages = sum(passages for passages, _ in sizes)
    pool.mean_length = max(sum(length for _, length in sizes) / max(pool.passages, 1), 1.0)
    asked = list(dict.fromkeys(query.terms))
    voices = {voice for visible in pool.spaces for voice in candidates.speakers(visible, asked)}
    pool.speakers = [term for term in asked if term in voices and term not in _NOT_NAMES]
    shares = dict.fromkeys(query.date_terms, _DATE_WORD_WEIGHT) | dict.fromkeys(
        [t for t in asked if t not in pool.speakers], 1.0
    )
    # In "X before Y", it is X that is asked for.
    shares |= {term: _EVENT_WEIGHT for term in query.event if term in shares and set(shares) - set(query.event)}
    for synonym, term in _synonyms(pool, asked).items():
        if synonym not in shares:
            shares[synonym] = _SYNONYM_WEIGHT
            pool.stands_for[synonym] = term
    stems = pool.reading.stems(shares)
    counts = pool.count(chain(shares, *stems.values()))
    pool.frequencies = {term: max(counts[form] for form in (term, *stems[term])) for term in shares}
    rarity = {
        term: math.log(1 + (pool.passages - count + 0.5) / (count + 0.5)) for term, count in pool.frequencies.items()
    }
    kept = set(
        sorted(shares, key=lambda term: (not pool.frequencies[term], -rarity[term] * shares[term]))[:_QUERY_TERMS]
    )
    pool.weights = {term: rarity[term] * share for term, share in shares.items() if term in kept}
    pool.stems = {term: tuple(dict.fromkeys(filter(counts.get, stems[term]))) for term in pool.weights}
    if found := tuple(chain(*pool.stems.values())):
        pool.expansions["stems"] = found
    if pool.speakers:
        pool.expansions["speakers"] = tuple(pool.speakers)
    if pool.stands_for:
        pool.expansions["synonyms"] = tuple(f"{term} → {synonym}" for synonym, term in pool.stands_for.items())
    if query.period:
        pool.expansions["period"] = (f"{query.period.first} to {query.period.last}",)


def _synonyms(pool: Pool, asked: Sequence[str]) -> dict[str, str]:
    """From `synonyms.md`: each line lists words or phrases that mean the same, between commas."""
    lists = [record.text for visible in pool.spaces for record in visible.unfiltered().only("synonyms").records()]
    found: dict[str, str] = {}
    for line in "\n".join(lists).split("\n"):
        group = [words for words in map(content_terms, re.split(r"[,=]", line)) if words]
        for words in group:
            if set(words) <= set(asked):
                found |= {other: words[0] for others in group for other in others if other not in asked}
    return found
