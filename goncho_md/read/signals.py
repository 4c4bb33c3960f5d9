"""The signals of relevance. Each is scaled to about 0..1, and a score is their weighted sum.

Signals made for conversations must not hold notes back. So a note stands in as its own neighbour, and what is
known about turns in general (short ones say little, assistants repeat) only ever subtracts.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from functools import cache
from itertools import pairwise, product
from types import MappingProxyType

from goncho_md.index import candidates
from goncho_md.read.pool import Entry, Pool
from goncho_md.read.query import Period, spoken_of
from goncho_md.text.patterns import lazy

SIGNALS: Mapping[str, float] = MappingProxyType(
    {
        "words": 0.45,  # BM25 of the passage
        "coverage": 0.25,  # the share of the query that it has
        "pairs": 0.3,  # the query's words side by side
        "title": 0.5,  # the share in its title, file name, aliases, headings and tags
        "file": 0.45,  # BM25 of its whole session or note
        "window": 0.45,  # the share in it and the turns around it
        "answers": 0.52,  # BM25 of the question that it answers
        "previous": 0.22,  # BM25 of the same speaker's turn before
        "following": 0.25,  # BM25 of the reply to it
        "speaker": 0.28,  # said by someone whom the query names
        "date": 0.92,  # said, or said to have happened, in the period asked about
        "when": 0.4,  # has a time, where the query asks for one
        "order": 0.2,  # first, latest, before or after, as asked
        "assistant": 0.7,  # subtracts: an assistant's reply or a tool's output
        "brief": 0.28,  # subtracts: a very short turn
        "impersonal": 0.2,  # subtracts: a turn in which the speaker says nothing of themselves
        "linked": 0.18,  # one hop from a best hit
        "outcomes": 0.3,  # helped or harmed before; counts only where `recall.outcomes` is on
        "meaning": 0.7,  # cosine with the query
        "nearby": 0.25,  # cosine of the reply to it
        "theme": 0.35,  # the best cosine in its session or note
        "rerank": 0.9,  # the cross-encoder
    }
)

K1 = 0.9
B = 0.35
_FIRST_PERSON = lazy(" (?:i|my|we|our|me) ")
_INFLECTED = 0.7  # of a word in the very form that was asked for
_FULL_TURN = 40
_REPLYING = ("assistant", "tool")
_EXACT = 0.8
_NOT_THE_ANSWER = -4.0  # for X itself, where it has nothing of what is asked about the time before or after it
_COSINE_RANGE = 0.4

_JUDGED = 50
# One report moves a memory only a little, and harm counts double.
_PRIOR = 2


def bm25(pool: Pool) -> dict[Entry, float]:
    """With milder length normalisation than the engines' own. Also fills in each entry's `counts` and `mask`."""
    bits = {term: 1 << at for at, term in enumerate(pool.weights)}
    wanted = [
        (
            term,
            f" {term} ",
            [f" {stem} " for stem in pool.stems[term]],
            weight,
            bits.get(pool.stands_for.get(term, term), 0),
        )
        for term, weight in pool.weights.items()
        if pool.frequencies[term]
    ]
    for entry in pool.entries.values():
        if entry.bm25 is not None:
            continue
        damping = K1 * (1 - B + B * entry.length / pool.mean_length)
        score = 0.0
        terms = entry.terms
        labels = entry.labels
        for term, padded, stems, weight, bit in wanted:
            count: float = terms.count(padded) + (padded in labels)
            if stems:
                inflected = max([terms.count(stem) + (stem in labels) for stem in stems])
                count += _INFLECTED * max(inflected - count, 0)
            if count:
                entry.counts[term] = count
                entry.mask |= bit
                score += weight * count / (count + damping)
        entry.bm25 = score
    return {entry: entry.bm25 or 0.0 for entry in pool.entries.values()}


def measure(pool: Pool) -> None:
    """Set the signals of each entry that has none yet."""
    scores = _scaled(bm25(pool))
    query = pool.query
    entries = [entry for entry in pool.entries.values() if not entry.signals]
    total = (
        sum(weight for term, weight in pool.weights.items() if pool.frequencies[term] and term not in pool.stands_for)
        or 1.0
    )
    pairs = [_side_by_side(pool, *pair) for pair in pairwise(query.terms[:32]) if pool.weights.keys() >= set(pair)]
    forms = [(f" {form} ", 1 << at) for at, term in enumerate(pool.weights) for form in pool.forms(term)]
    files = _file_scores(pool)
    speakers = pool.speakers

    @cache
    def share(mask: int) -> float:
        return min(sum(weight for at, weight in enumerate(pool.weights.values()) if mask >> at & 1) / total, 1.0)

    for entry in entries:
        own = scores[entry]
        covered = share(entry.mask)
        signals = entry.signals = {"words": own, "coverage": covered, "file": files[entry.file]}
        if pairs and len(entry.counts) > 1:
            found = {at for at, ways in enumerate(pairs) for way in ways if way in entry.terms or way in entry.labels}
            signals["pairs"] = min(len(found) / min(len(pairs), 2), 1.0)
        if entry.turn:
            _turn_signals(pool, entry, scores, share)
        else:
            signals["window"] = covered
            signals["previous"] = own
            signals["following"] = own
            if len(entry.labels) > 2:
                signals["title"] = share(sum({bit for form, bit in forms if form in entry.labels}))
        if speakers:
            named = [
                entry.voice == name if entry.turn else f" {name} " in entry.terms + entry.labels for name in speakers
            ]
            signals["speaker"] = 1.0 if named[0] else 0.6 * (True in named)
    _spare_sole_answers(list(pool.entries.values()))
    if query.period or query.asks_when:
        _time_signals(pool, entries)
    if query.order:
        _order_signal(pool, list(pool.entries.values()))
    if pool.likeness:
        _meaning_signals(pool, list(pool.entries.values()))


def _side_by_side(pool: Pool, one: str, other: str) -> list[str]:
    """The two terms, and their stems in each language."""
    stems = product(pool.stems[one], pool.stems[other])
    return [f" {one} {other} ", *(f" {first} {second} " for first, second in stems if first[:2] == second[:2])]


def _turn_signals(pool: Pool, entry: Entry, scores: Mapping[Entry, float], share: Callable[[int], float]) -> None:
    signals = entry.signals
    find = pool.entries.get
    file = entry.file
    seq = entry.seq
    earlier = find((file, seq - 2))
    before = find((file, seq - 1))
    after = find((file, seq + 1))
    # The longer a turn, the less it leans on the turns around it.
    leaning = min(_FULL_TURN / (entry.length + 1), 1.0)
    around = (
        entry.mask | (earlier.mask if earlier else 0) | (before.mask if before else 0) | (after.mask if after else 0)
    )
    signals["window"] = leaning * share(around) + (1 - leaning) * signals["coverage"]
    signals["previous"] = leaning * (scores[earlier] if earlier else 0.0) + (1 - leaning) * signals["words"]
    if after:
        signals["following"] = scores[after]
    if before and "?" in before.text[-120:] and entry.role != "assistant":
        # Of a long turn that ends in a question, little is about that question.
        signals["answers"] = scores[before] * min(_FULL_TURN * 1.5 / (before.length + 1), 1.0)
    if entry.role in _REPLYING:
        signals["assistant"] = -1.0
    if entry.length + 3 < _FULL_TURN:
        signals["brief"] = math.log((entry.length + 3) / _FULL_TURN) / 2
    if not _FIRST_PERSON.search(entry.terms):
        signals["impersonal"] = -1.0


def _spare_sole_answers(entries: list[Entry]) -> None:
    """A reply counts for less since it repeats the user. One that alone has the query is no repeat."""
    own = max((entry.signals["coverage"] for entry in entries if entry.role not in _REPLYING), default=0.0)
    for entry in entries:
        if entry.role in _REPLYING and entry.signals["coverage"] >= max(_EXACT, 2 * own):
            for name in ("assistant", "impersonal", "brief"):
                entry.signals.pop(name, None)


def _scaled(scores: dict[Entry, float]) -> dict[Entry, float]:
    best = max(scores.values(), default=0.0) or 1.0
    return {entry: score / best for entry, score in scores.items()}


def _file_scores(pool: Pool) -> dict[tuple[int, int], float]:
    """BM25 of each whole session or note, from its passages among the candidates."""
    counts: dict[tuple[int, int], dict[str, float]] = {}
    for entry in pool.entries.values():
        sums = counts.setdefault(entry.file, {})
        for term, count in entry.counts.items():
            sums[term] = sums.get(term, 0.0) + (count if count < 2 else 2)
    scores = {
        file: math.fsum([pool.weights[term] * count / (count + 0.7) for term, count in sums.items()])
        for file, sums in counts.items()
    }
    best = max(scores.values(), default=0.0) or 1.0
    return {file: score / best for file, score in scores.items()}


def _time_signals(pool: Pool, entries: list[Entry]) -> None:
    """Both times count: when it was said, and when it says that something happened."""
    period = pool.query.period
    for entry in entries:
        said = _day(entry.time, pool.query.zone)
        told = spoken_of(entry.text, said) if said else ()
        if pool.query.asks_when:
            entry.signals["when"] = float(bool(told))
        if period and said:
            days = period.distance(Period(said, said))
            nearness = 0.8 * math.exp(-days / 7) if days >= 0 else 0.5 * math.exp(days / 2)
            exact = any(not period.distance(other) and (other.last - other.first).days < 45 for other in told)
            entry.signals["date"] = 1.0 if exact else nearness


def _day(seconds: float | None, zone: tzinfo) -> date | None:
    return datetime.fromtimestamp(seconds, zone).date() if seconds and 0 < seconds < 2**35 else None


def _order_signal(pool: Pool, entries: list[Entry]) -> None:
    """ "First" and "latest" choose among the strong matches. "Before X" looks for X, and takes its side of it."""
    query = pool.query
    dated = {entry: entry.time for entry in entries if entry.time is not None and entry.counts}
    if query.event and dated:
        event = max(
            dated, key=lambda entry: (sum(pool.weights[t] for t in query.event if t in entry.counts), -dated[entry])
        )
        # A task's "after login" names no event unless some passage has all of its words.
        for entry, moment in dated.items() if event.counts.keys() >= set(query.event) else ():
            later = (moment, entry.seq) > (dated[event], event.seq)
            if entry is not event and entry.counts.keys() - set(query.event):
                entry.signals["order"] = 1.0 if later == (query.order > 0) else -2.0
        if event.counts.keys() <= set(query.event) and any(entry.signals.get("order", 0) > 0 for entry in dated):
            event.signals["order"] = _NOT_THE_ANSWER
        return
    best = max((entry.signals["coverage"] for entry in dated), default=0.0)
    strong = {entry: moment for entry, moment in dated.items() if entry.signals["coverage"] >= 0.7 * best}
    moments = sorted(set(strong.values()), reverse=query.order > 0)
    for entry, moment in strong.items():
        entry.signals["order"] = 1 / (1 + moments.index(moment))


def _meaning_signals(pool: Pool, entries: list[Entry]) -> None:
    best = max((entry.cosine for entry in entries if entry.cosine is not None), default=0.0)
    themes: dict[tuple[int, int], float] = {}
    for entry in entries:
        # With no vector yet, the words stand in, so that a new passage is not ranked below all the old ones.
        near = entry.signals["words"] if entry.cosine is None else max(1 - (best - entry.cosine) / _COSINE_RANGE, 0.0)
        entry.signals["meaning"] = near
        themes[entry.file] = max(themes.get(entry.file, 0.0), near)
    for entry in entries:
        after = pool.entries.get((entry.file, entry.seq + 1)) if entry.turn else entry
        entry.signals["nearby"] = after.signals["meaning"] if after else 0.0
        entry.signals["theme"] = themes[entry.file]


def outcomes(pool: Pool, ranked: Sequence[Entry]) -> dict[Entry, float]:
    """What feedback says, from -1 to 1. It is kept in the profile, so a search of the workspace alone has none."""
    ids = {entry: name[0] for entry, name in pool.ask(ranked[:_JUDGED], candidates.names).items()}
    tallies = candidates.feedback(pool.spaces[0], list(ids.values()))
    balance = {key: (good - 2 * bad) / (good + 2 * bad + _PRIOR) for key, (good, bad) in tallies.items()}
    return {entry: balance[key] for entry, key in ids.items() if key in balance}
