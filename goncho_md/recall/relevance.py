"""Whether a candidate bears on the query at all. Scores cannot say: they are relative to the best candidate."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.recall.pool import Entry, Pool

# A passage that shares no word with the query needs this cosine.
_BY_MEANING_ALONE = 0.25
_FAINT = 0.3


def dropped(pool: Pool, ranked: Sequence[Entry], for_pack: bool) -> dict[Entry, str]:
    query, reasons = pool.query, {}
    phrases = [f" {phrase} " for phrase in query.phrases]
    # A quoted phrase that is nowhere is more likely a title misquoted than a wish for no results.
    if not any(all(phrase in entry.terms or phrase in entry.labels for phrase in phrases) for entry in ranked):
        phrases = phrases if query.text.strip('"').count('"') == 0 and query.text[:1] == query.text[-1:] == '"' else []
    for entry in ranked:
        if any(f" {word} " in entry.terms or f" {word} " in entry.labels for word in query.excluded):
            reasons[entry] = "has an excluded word"
        elif not all(phrase in entry.terms or phrase in entry.labels for phrase in phrases):
            reasons[entry] = "lacks the quoted phrase"
        elif not _connected(pool, entry):
            reasons[entry] = "nothing ties it to the query"
        elif for_pack and entry.score < _FAINT * ranked[0].score and entry is not ranked[0]:
            reasons[entry] = "faint beside the best"
    return reasons


def _connected(pool: Pool, entry: Entry) -> bool:
    signals = entry.signals
    if entry.counts or (entry.cosine or 0.0) >= _BY_MEANING_ALONE or signals.get("linked") or signals.get("answers"):
        return True
    if entry.turn and signals.get("window", 0.0) > 0 and signals.get("speaker"):
        return True
    if signals.get("date", 0.0) > 0.25 or (signals.get("speaker") and not any(pool.frequencies.values())):
        return True
    return pool.query.filtered and not pool.query.terms


def features(pool: Pool, ranked: Sequence[Entry]) -> list[float]:
    total = sum(weight for term, weight in pool.weights.items() if term not in pool.stands_for) or 1.0
    known = sum(
        weight for term, weight in pool.weights.items() if pool.frequencies[term] and term not in pool.stands_for
    )
    return [
        max(entry.cosine or 0.0 for entry in ranked),
        max(entry.signals["coverage"] for entry in ranked) * known / total,
        known / total,
        float(bool(pool.speakers)),
        float(any(not pool.frequencies.get(name, 1) for name in pool.query.names)),
    ]


def abstains(pool: Pool, ranked: Sequence[Entry]) -> bool:
    return bool(pool.likeness) and features(pool, ranked)[0] < 0
