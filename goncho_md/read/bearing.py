"""Whether a candidate bears on the query. Scores cannot say: they are relative to the best candidate.

Nobody asked for a pack, so there a match must also be likely to matter. A note's or a claim's odds of being on topic
are a weighted sum, fitted on the tuning prompts of `benchmarks/packs`. A turn of a conversation means little alone, so
it is judged only beside the best match.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from goncho_md.read.pool import Entry, Pool
from goncho_md.text.languages import is_unspaced_small_talk, small_talk
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms

# Why a candidate is dropped. A trace shows these words, and a pack's explanation goes by them.
NO_MATCH = "nothing ties it to the query"
NO_SUBJECT = "the query names no subject"
FAINT = "faint beside the best"
UNLIKELY = "unlikely to matter"
REPEAT = "repeats a better hit"
BELOW_LIMIT = "below the limit"

# A passage that shares no word with the query needs this cosine.
_BY_MEANING_ALONE = 0.25

_ABOUT_ONESELF = lazy(r"(?i)\b(?:what|where|which|who|when|how)\b.{0,20}\b(?:i|we|my|our)\b")
_NAME = lazy(r"(?<![\w-])[\w-]{1,60}(?:[./_][\w-]{1,60}){1,12}|\b[A-Z]?[a-z]{1,30}[A-Z]\w+|(?<!\S)--[\w-]+")
_FAINT_BELOW = 0.3
# In a smaller memory, a word's count says little about how rare it is.
_FEWEST_PASSAGES = 50
_BACKGROUND = slice(3, 10)
_USUAL_COSINE = 0.15
_AKIN = 0.2
_STRONG = 2.2  # more odds, with which at most a quarter are off topic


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


def _subject_of(pool: Pool) -> set[str]:
    """A question such as "where do I work?" has only the words of small talk, and yet a subject."""
    query = pool.query
    if is_unspaced_small_talk(query.text):
        return set()
    words = set(content_terms(query.text)).intersection(query.terms) - pool.reading.stop_terms
    return words - small_talk(pool.reading.spoken) or (words if _ABOUT_ONESELF.search(query.text) else set())


def beside_the_point(pool: Pool, ranked: Sequence[Entry], strict: bool = False) -> dict[Entry, str]:
    """`strict` is for a reader who gets the titles of the rest, and so loses little by a match that is left out."""
    query = pool.query
    subject = _subject_of(pool)
    if not (subject or query.period or (query.filtered and not query.terms)):
        return dict.fromkeys(ranked, NO_SUBJECT)
    best = max(ranked[0].score, 1e-6) if ranked else 1.0
    faint = {entry: FAINT for entry in ranked[1:] if entry.score < _FAINT_BELOW * best}
    if not subject:
        return faint
    odds = _Odds(pool, ranked, subject)
    judged = (entry for entry in ranked if not (entry.turn or entry in faint))
    unlikely = (entry for entry in judged if not odds.favour(entry, entry.score / best, strict))
    return dict.fromkeys(unlikely, UNLIKELY) | faint


def near_misses(pool: Pool, ranked: Sequence[Entry], dropped: Mapping[Entry, str]) -> list[Entry]:
    reasons = (FAINT, UNLIKELY, NO_MATCH) if _subject_of(pool) else (FAINT, UNLIKELY)
    missed = (entry for entry in ranked if dropped.get(entry) in reasons and not entry.turn)
    return [entry for entry in missed if entry.counts or (entry.cosine or 0) >= _USUAL_COSINE]


class _Odds:
    def __init__(self, pool: Pool, ranked: Sequence[Entry], subject: set[str]) -> None:
        self._pool = pool
        self._subject = subject
        passages = max(pool.passages, _FEWEST_PASSAGES)
        counts = {term: pool.frequencies.get(term) or 1 for term in subject}
        self._rarity = {term: math.log(1 + passages / count, 1 + passages) for term, count in counts.items()}
        self._whole = math.sqrt(math.fsum(self._rarity.values()))
        names = {name.rpartition("/")[2].lower() for name in _NAME.findall(pool.query.text)}
        self._names = [name for name in names if len(name) > 3]
        cosines = sorted((entry.cosine for entry in ranked if entry.cosine is not None), reverse=True)
        background = [*cosines, *[_USUAL_COSINE] * _BACKGROUND.stop][_BACKGROUND]
        self._background = sum(background) / len(background)

    def favour(self, entry: Entry, beside_best: float, strict: bool) -> bool:
        shared = self._shared(entry)
        is_of_that_time = entry.signals.get("date", 0.0) > 0.5 and (shared or self._subject <= small_talk())
        has_half = 2 * len(shared) >= len(self._subject) and (entry.cosine is None or entry.cosine >= _AKIN)
        has_all = shared == self._subject and (len(shared) > 1 or beside_best > 0.9 or not strict)
        if has_all or (has_half and not strict) or is_of_that_time:
            return True
        words = math.fsum(self._rarity[term] for term in shared) / self._whole
        odds = 2 * any(name in entry.text.lower() for name in self._names) + 2 * beside_best - _STRONG * strict
        if entry.cosine is None:
            return bool(shared) and odds + 1.6 * words > 2.45
        return odds + 1.1 * words + 1.5 * entry.cosine + 4.2 * (entry.cosine - self._background) > 3.0

    def _shared(self, entry: Entry) -> set[str]:
        """A speaker's name is not searched for as a word."""
        pool = self._pool
        named = [name for name in pool.speakers if f" {name} " in entry.terms + entry.labels]
        return self._subject.intersection([*named, *(pool.stands_for.get(term, term) for term in entry.counts)])
