"""From a query to ranked hits, with the reasons."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.errors import InputError
from goncho_md.index import candidates
from goncho_md.index.hub import ModelError
from goncho_md.index.visible import Visible
from goncho_md.model import Candidate, Hit, PackWarning, Record, Trace
from goncho_md.project.store import stale_key
from goncho_md.read import bearing, signals
from goncho_md.read.bearing import BELOW_LIMIT, REPEAT
from goncho_md.read.models import Models
from goncho_md.read.pool import Entry, Pool, expand, gather
from goncho_md.read.query import read_query
from goncho_md.read.reader import Reader

if TYPE_CHECKING:
    from goncho_md.index.vectors import Likeness
    from goncho_md.verify.verifier import Verifiers

_ATTEMPTS = 4
_NEIGHBOURS_OF = 25
_BY_LABEL = 5
_RERANKED = 20
_STANDING = 200
_COMPARED_WITH = 20
_ALIKE = 0.85


class Search(NamedTuple):
    """`for_pack` reads the query as a task, which has no operators, and keeps only what bears on it.

    With `titles`, that is only the strong matches, and that many of the next best are `near`.
    """

    text: str
    limit: int
    now: datetime
    weights: Mapping[str, float] | None = None
    explain: bool = False
    for_pack: bool = False
    outcomes: bool = False
    titles: int = 0


def recall(spaces: Sequence[Visible], models: Models, search: Search) -> Trace:
    """Old handoffs repeat the words of many tasks, so a pack gets them only if nothing else bears on its own."""
    if not search.for_pack or spaces[0].view.kinds is not None:
        return _recall(spaces, models, search, handoffs=True)
    trace = _recall(spaces, models, search, handoffs=False)
    if trace.hits or trace.near or not any(visible.only("handoff").counts() for visible in spaces):
        return trace
    return _recall(spaces, models, search, handoffs=True)


def marked(reader: Reader, verifiers: Callable[[], Verifiers], trace: Trace, root: Path, *, every: bool) -> Trace:
    """Checks the hits that were stale when last checked, or `every` one, and marks what the project contradicts."""
    suspects = [hit for hit in trace.hits if every or reader.indexes.memo.get(stale_key(root, hit))]
    if not suspects:
        return trace
    # Slow to load, and most searches have no need of them.
    from goncho_md.read.checks import checking, waived
    from goncho_md.read.render import staleness

    spaces = reader.visible("all", hurried=True)

    def mark(hit: Hit) -> Hit:
        report = waived(spaces, inspection.report(hit))
        if stale := staleness(report):
            return replace(hit, stale=stale)
        return replace(hit, recheck=report.recheck.summary) if report.recheck else hit

    with checking(reader, verifiers(), root) as inspection:
        return replace(trace, hits=tuple(mark(hit) if every or hit in suspects else hit for hit in trace.hits))


def _recall(spaces: Sequence[Visible], models: Models, search: Search, *, handoffs: bool) -> Trace:
    """A search is many queries. A passage that another process replaces between two of them is lost to both."""
    for _ in range(_ATTEMPTS):
        before = [visible.index.meta() for visible in spaces]
        trace, is_whole = _attempt(spaces, models, search, handoffs)
        if is_whole or before == [visible.index.meta() for visible in spaces]:
            break
    return trace


def _attempt(spaces: Sequence[Visible], models: Models, search: Search, handoffs: bool) -> tuple[Trace, bool]:
    """The trace, and whether it has hits and lost none."""
    if unknown := set(search.weights or ()) - set(signals.SIGNALS):
        raise InputError(f"There is no signal {min(unknown)!r}. Use: {', '.join(signals.SIGNALS)}.")
    weights = {**signals.SIGNALS, **(search.weights or {})}
    query = read_query(search.text, spaces[0].view, search.now, operators=not search.for_pack)
    if not handoffs:
        query = query._replace(view=candidates.without_handoffs(query.view))
    mode = models.mode()
    trouble: list[str] = []
    likeness: Sequence[Likeness] = ()
    if mode != "lexical" and query.terms:
        try:
            likeness, trouble = models.compare([visible.index for visible in spaces], query.text)
        except ModelError as error:
            mode = "lexical"
            trouble = [f"Searched by words only. {error}"]
    lacking = dict.fromkeys(visible.index.lacks for visible in spaces if visible.index.lacks)
    pool = gather(query, spaces, likeness, search.limit)
    ranked = _rank(pool, weights)
    shadow = signals.outcomes(pool, ranked) if search.explain or search.outcomes else {}
    if search.outcomes:
        for entry, strength in shadow.items():
            entry.signals["outcomes"] = strength
        ranked = _ordered(pool, weights)
    dropped = bearing.dropped(pool, ranked)
    found = ranked
    ranked = [entry for entry in ranked if entry not in dropped]
    abstained = not ranked or bearing.abstains(pool, ranked)
    near: list[Entry] = []
    if search.for_pack:
        dropped |= bearing.beside_the_point(pool, ranked, strict=search.titles > 0)
        near = bearing.near_misses(pool, found, dropped)[: search.titles]
        dropped |= {entry: "no better than chance" for entry in ranked if abstained and entry.turn}
        ranked = [entry for entry in ranked if entry not in dropped]
        abstained = not ranked
    if mode == "rerank" and ranked[1:] and query.terms and weights["rerank"]:
        try:
            ranked = _rerank(pool, ranked, models, weights)
        except ModelError as error:
            mode = "hybrid"
            trouble = [*trouble, f"Not reranked. {error}"]
    kept, repeats = _distinct(ranked if search.for_pack else _spread(pool, ranked), search.limit)
    hits = {entry: Hit(**fields, score=entry.score) for entry, fields in pool.ask(kept, candidates.fields).items()}
    reasons = dict.fromkeys(ranked, BELOW_LIMIT) | dropped | dict.fromkeys(repeats, REPEAT) if search.explain else {}
    trace = Trace(
        query=search.text,
        retrieval=mode,
        terms=tuple(pool.weights),
        hits=tuple(hits.values()),
        candidates=_candidates(pool, reasons | dict.fromkeys(hits, "kept"), weights, shadow) if search.explain else (),
        expansions=pool.expansions,
        warnings=tuple(PackWarning("degraded", "", message) for message in (*trouble, *lacking)),
        abstained=abstained or not hits,
        unlisted=len(ranked) - len(kept),
        standing=_standing(pool, ranked) if search.for_pack and query.view.rights.peer else (),
        near=tuple(Record(**fields) for fields in pool.ask(near, candidates.fields).values()),
    )
    return trace, 0 < len(hits) == len(kept)


def _standing(pool: Pool, relevant: Sequence[Entry]) -> tuple[Record, ...]:
    """A peer's own claims, whatever the query. An allergy matters to a request that shares no word with it."""
    own = [
        entry
        for space, visible in enumerate(pool.spaces)
        for entry in pool.add(space, candidates.standing(visible, _STANDING))
    ]
    bearing_on_it = set(relevant)
    own.sort(
        key=lambda entry: (
            entry not in bearing_on_it,
            -(entry.score if entry in bearing_on_it or entry.cosine is None else entry.cosine),
        )
    )
    return tuple(Record(**fields) for fields in pool.ask(own, candidates.fields).values())


def _rank(pool: Pool, weights: Mapping[str, float]) -> list[Entry]:
    if any(entry.turn for entry in pool.entries.values()):
        words = signals.bm25(pool)
        turns = [entry for entry in words if entry.turn and words[entry]]
        pool.add_neighbours(sorted(turns, key=lambda entry: (-words[entry], entry.path, entry.seq))[:_NEIGHBOURS_OF])
    signals.measure(pool)
    ranked = _ordered(pool, weights)
    known = len(pool.entries)
    if weights["linked"] and (reached := expand(pool, [entry for entry in ranked[:10] if entry.counts])):
        if len(pool.entries) > known:
            signals.measure(pool)
        for entry, strength in reached.items():
            entry.signals["linked"] = strength
        ranked = _ordered(pool, weights)
    return ranked


def _ordered(pool: Pool, weights: Mapping[str, float]) -> list[Entry]:
    """Ties go to the newer, then by path: never by row id, which differs between clones."""
    for entry in pool.entries.values():
        entry.score = round(sum([weights[name] * value for name, value in entry.signals.items()]), 6)
    return sorted(pool.entries.values(), key=lambda entry: (-entry.score, -(entry.time or 0), entry.path, entry.seq))


def _rerank(pool: Pool, ranked: list[Entry], models: Models, weights: Mapping[str, float]) -> list[Entry]:
    """The cross-encoder's score is added to the first stage's, which knows speakers and dates that it does not."""
    texts = pool.ask(ranked[:_RERANKED], candidates.model_texts)
    scores = models.rerank(pool.query.text, list(texts.values()))
    for entry, score in zip(texts, scores, strict=True):
        entry.signals["rerank"] = round((score - min(scores)) / 10, 4)
    kept = set(ranked)
    return [entry for entry in _ordered(pool, weights) if entry in kept]


def _spread(pool: Pool, ranked: Sequence[Entry]) -> list[Entry]:
    """A note's title matches for all its passages. A few stand for the note, and the rest wait behind other matches."""
    seen = Counter[str]()
    first: list[Entry] = []
    later: list[Entry] = []
    for entry in ranked:
        forms = ([f" {form} " for form in pool.forms(term)] for term in entry.counts)
        is_by_label = not entry.turn and not all(any(form in entry.terms for form in ways) for ways in forms)
        if is_by_label:
            seen[entry.path] += 1
        (later if is_by_label and seen[entry.path] > _BY_LABEL else first).append(entry)
    return first + later


def _distinct(ranked: Sequence[Entry], limit: int) -> tuple[list[Entry], list[Entry]]:
    """Near-duplicates go behind all other evidence, so they are hits only where there is room."""
    kept: list[Entry] = []
    best: list[tuple[Entry, set[str]]] = []
    repeats = []
    for entry in ranked:
        if len(kept) == limit:
            break
        words = set(entry.terms.split()[: entry.length])
        slack = 0.2 * entry.length
        similar = [
            other for known, other in best if abs(known.length - entry.length) <= slack and known.voice == entry.voice
        ]
        if len(words) > 3 and any(_alike(words, other) for other in similar):
            repeats.append(entry)
        else:
            kept.append(entry)
            if len(best) < _COMPARED_WITH:
                best.append((entry, words))
    chosen = [*kept, *repeats][:limit]
    for before, entry in pairwise(chosen):
        entry.score = min(entry.score, before.score)
    return chosen, repeats


def _alike(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return shared >= _ALIKE * (len(one) + len(other) - shared) and not any(map(str.isdigit, one ^ other))


def _candidates(
    pool: Pool, reasons: Mapping[Entry, str], weights: Mapping[str, float], shadow: Mapping[Entry, float]
) -> tuple[Candidate, ...]:
    entries = sorted(reasons, key=lambda entry: (reasons[entry] != "kept", -entry.score, entry.path, entry.seq))
    return tuple(
        Candidate(
            identity,
            entry.path,
            entry.line,
            entry.text,
            entry.score,
            {name: share for name, value in entry.signals.items() if (share := round(weights[name] * value, 6))},
            reasons[entry] == "kept",
            reasons[entry],
            ref,
            round(weights["outcomes"] * shadow.get(entry, 0.0), 6),
        )
        for entry, (identity, ref) in pool.ask(entries, candidates.names).items()
    )
