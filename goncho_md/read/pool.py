"""The candidates for one query: its terms in the index's languages, their weights, and the passages to score."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from goncho_md.index import candidates, graph
from goncho_md.index.candidates import audience
from goncho_md.index.schema import keys_in
from goncho_md.index.visible import Visible
from goncho_md.read.query import MAX_TERMS, Query
from goncho_md.text import languages
from goncho_md.text.languages import ENGLISH, UNKNOWN
from goncho_md.text.patterns import lazy
from goncho_md.text.words import STOP_WORDS, content_terms, terms

if TYPE_CHECKING:
    from goncho_md.index.vectors import Likeness

_READ = 4000  # characters

Count = Callable[[Iterable[str]], dict[str, int]]
"""How many passages have each term."""


class Reading:
    """`held` are the languages of the index, and `spoken` those other than English that the query may be in."""

    def __init__(self, query: Query, held: frozenset[str], count: Count) -> None:
        self._query = query
        self._text = query.text[:_READ]
        self._held = held
        self._clues = languages.clues(self._text)
        self._guessed = languages.guess(self._clues, {*held, ENGLISH} if len(self._clues) < 2 else ())
        self._sure = {language for language in self._guessed if languages.is_sure(language, self._clues)}
        if ENGLISH in self._sure:
            self._sure = {ENGLISH}  # "who is Ben" has two of Dutch's stop words as well
        self.spoken = frozenset(self._sure or self._guessed | held) - {ENGLISH, UNKNOWN}
        is_all_english = not (self.spoken or held - {UNKNOWN})
        self._words = {} if is_all_english else _with_terms(self._text)
        stop_terms = frozenset(self._stop_terms(count))
        # Whoever asks for "war" alone means something by it.
        is_all_it_asks = stop_terms.issuperset(query.terms) and not self._sure - {ENGLISH}
        self.stop_terms = frozenset() if is_all_it_asks else stop_terms

    def terms(self) -> tuple[str, ...]:
        """The query's own, by the stop words of its language. In Turkish, "not" is a note."""
        asked = self._query.terms
        if self._sure and ENGLISH not in self._guessed:
            known = STOP_WORDS.union(asked)
            asked = tuple(term for term in terms(self._query.text) if term in known)[:MAX_TERMS]
        return tuple(term for term in asked if term not in self.stop_terms) or self._query.terms

    def stems(self, wanted: Iterable[str]) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {term: [] for term in wanted}
        for word, term in self._words.items():
            if term in found:
                found[term] += languages.asked_stems(word, self._held, self.spoken)
        return found

    def excluded_stems(self) -> tuple[str, ...]:
        words = languages.spellings(" ".join(self._query.excluded_words))
        return tuple(stem for word in words for stem in languages.asked_stems(word, self._held, self.spoken))

    def _stop_terms(self, count: Count) -> Iterator[str]:
        for language in self._guessed - {ENGLISH}:
            for word, term in self._words.items():
                if word not in self._clues or not languages.is_stop_word(word, language):
                    continue
                if language in self._sure or (language in self._held and _is_mostly_in(language, word, term, count)):
                    yield term


def _with_terms(text: str) -> dict[str, str]:
    return {word: term for word in languages.spellings(text) for term in terms(word)[:1]}


def _is_mostly_in(language: str, word: str, term: str, count: Count) -> bool:
    """Too short a query cannot say whether "war" is the German stop word. The passages that have it can."""
    stems = languages.asked_stems(word, [language], ())
    counts = count([term, *stems])
    return 2 * sum(counts[stem] for stem in stems) >= counts[term]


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
    terms = [term for term in pool.weights if pool.frequencies[term]]
    stems = [stem for term in terms for stem in pool.stems[term]]
    for space, visible in enumerate(pool.spaces):
        # Apart, since an engine takes each stem for one more rare word, and English passages have none.
        for forms in filter(None, (terms, stems)):
            pool.matching(space, forms, max(_BY_WORDS, 2 * limit))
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


_SEEDS = 3
_FAN_OUT = 5
_RARE = 6
_NAME = lazy(r"(?<=[a-z,] )[A-Z][\w-]{2,}|^[A-Z][\w-]{2,}(?= (?:is|was|has|owns|leads|runs)\b)|(?<=`)[\w./-]{3,}(?=`)")


def expand(pool: Pool, ranked: Sequence[Entry]) -> dict[Entry, float]:
    """One hop from the best hits, along links, typed relations, shared citations and shared names.

    A question about two things needs what its words do not reach.
    """
    reached: dict[Entry, float] = {}
    hops: list[str] = []
    for rank, seed in enumerate(ranked[:_SEEDS]):
        if seed.turn:
            continue
        visible = pool.spaces[seed.space]
        # A long note's links count only where the matching passage has them.
        keys = keys_in(seed.text, seed.path)
        files = graph.known_as(visible, keys)
        if seed.seq == 0:
            files += [file for file, kind, back in graph.joined(visible, seed.file[1]) if back or kind != "link"]
        found = _entries_of(pool, seed.space, files if len(files) <= 4 * _FAN_OUT else files[: len(keys)])
        names = [
            name
            for name in dict.fromkeys(content_terms(" ".join(_NAME.findall(seed.text[:1000]))))
            if name not in pool.weights
        ]
        rare = [name for name, count in pool.count(names[:8]).items() if 1 < count <= _RARE]
        found += [entry for entry in pool.matching(seed.space, rare, 2 * _FAN_OUT) if entry.file != seed.file]
        for entry in found:
            reached[entry] = max(reached.get(entry, 0.0), 1 / (1 + rank))
        hops += [f"{seed.path} → {entry.path}" for entry in found]
    if hops:
        pool.expansions["graph"] = tuple(sorted(set(hops)))
    return reached


def _entries_of(pool: Pool, space: int, files: Sequence[int]) -> list[Entry]:
    """Each file's best passage so far, or its first."""
    best: dict[int, Entry] = {}
    for entry in sorted(pool.entries.values(), key=lambda entry: (entry.score, -entry.seq)) if files else ():
        if entry.space == space and entry.file[1] in files:
            best[entry.file[1]] = entry
    rest = [file for file in files if file not in best]
    return [*best.values(), *pool.add(space, candidates.openings(pool.spaces[space], rest, _FAN_OUT))]
