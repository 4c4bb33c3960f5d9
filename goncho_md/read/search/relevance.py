"""Whether a candidate bears on the query at all. Scores cannot say: they are relative to the best candidate."""

from __future__ import annotations

import math
from collections.abc import Sequence

from goncho_md.read.search.pool import Entry, Pool
from goncho_md.read.search.reasons import NO_MATCH

# A passage that shares no word with the query needs this cosine.
_BY_MEANING_ALONE = 0.25


def dropped(pool: Pool, ranked: Sequence[Entry]) -> dict[Entry, str]:
    query = pool.query
    reasons = {}
    phrases = [f" {phrase} " for phrase in query.phrases]
    # A quoted phrase that is nowhere is more likely a title misquoted than a wish for no results.
    if phrases and not any(
        all(phrase in entry.terms or phrase in entry.labels for phrase in phrases) for entry in ranked
    ):
        phrases = phrases if query.text.strip('"').count('"') == 0 and query.text[:1] == query.text[-1:] == '"' else []
    for entry in ranked:
        if query.excluded and any(f" {word} " in entry.terms or f" {word} " in entry.labels for word in query.excluded):
            reasons[entry] = "has an excluded word"
        elif phrases and not all(phrase in entry.terms or phrase in entry.labels for phrase in phrases):
            reasons[entry] = "lacks the quoted phrase"
        elif not entry.counts and not _connected(pool, entry):
            reasons[entry] = NO_MATCH
    return reasons


def _connected(pool: Pool, entry: Entry) -> bool:
    signals = entry.signals
    if (entry.cosine or 0.0) >= _BY_MEANING_ALONE or signals.get("linked") or signals.get("answers"):
        return True
    if entry.turn and signals.get("window", 0.0) > 0 and signals.get("speaker"):
        return True
    if signals.get("date", 0.0) > 0.25 or (signals.get("speaker") and not any(pool.frequencies.values())):
        return True
    return pool.query.filtered and not pool.query.terms


def abstains(pool: Pool, ranked: Sequence[Entry]) -> bool:
    """By words alone, any shared word may matter. With vectors, the best match must beat what chance would give."""
    cosines = {entry: entry.cosine for entry in ranked if entry.cosine is not None}
    query = pool.query
    if not cosines or ranked[0].cosine is None or ranked[0].signals.get("date", 0.0) > 0.5 or query.filtered:
        return False
    own = {term: weight for term, weight in pool.weights.items() if term not in pool.stands_for}
    known = sum(weight for term, weight in own.items() if pool.frequencies[term]) / (sum(own.values()) or 1.0)
    covered = known * max(entry.signals["coverage"] for entry in ranked)
    # Small talk resembles everything a little; what someone wrote down does not.
    likeness = max(cosine + (0.0 if entry.turn else 0.08) for entry, cosine in cosines.items())
    stranger = any(pool.frequencies.get(name) == 0 for name in query.names)
    evidence = likeness + 0.4 * covered + 0.15 * bool(pool.speakers) - 0.12 * stranger
    return covered < 0.8 and evidence < min(0.22 + 0.06 * math.log(pool.passages + 1), 0.54)
