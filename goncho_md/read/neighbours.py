"""The claims that are nearest to a text.

Two are near if the words that they share are a good part of both, each word counted by its rarity. With vectors, their
cosine counts too, less what the text has with its wider neighbourhood: all claims about one person are somewhat alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from goncho_md.index import candidates
from goncho_md.index.candidates import audience
from goncho_md.index.hub import ModelError
from goncho_md.index.visible import Visible
from goncho_md.model import Record, are_read_together
from goncho_md.text.languages import stop_terms
from goncho_md.text.words import content_terms, empty_terms, subject_terms

if TYPE_CHECKING:
    from goncho_md.index.vectors import Likeness
    from goncho_md.read.models import Models

_CANDIDATES = 24
_READ = 2000
_RAREST = 8
_COMMON = 300
# In a smaller memory, a word's count says little about how rare it is.
_FEWEST_PASSAGES = 200
_USUAL_COUNT = 3
_NEIGHBOURHOOD = slice(3, 10)
_USUAL_COSINE = 0.25
_SHORT = 130
# Long claims say several things, so two touch on one subject far more often than one replaces the other.
_CLOSE_IF_SHORT = 0.3
_CLOSE_IF_LONG = 0.5


class Near(NamedTuple):
    """`score` is 1 for the same words, and about 0.3 for the same subject."""

    score: float
    visible: Visible
    number: int
    path: str
    text: str
    time: float


class _Subject:
    """A claim's words, each weighed by its rarity. `asked` are those that are looked up."""

    def __init__(self, spaces: Sequence[Visible], claim: Record) -> None:
        # A change often shares no word with what it replaces, but both matter on the same occasions.
        self._words = words = _words(f"{claim.title} {claim.when} {claim.text}"[:_READ])
        counted = [audience(visible).frequencies(words) for visible in spaces]
        counts = {word: sum(count[word] for count in counted) for word in words}
        passages = max(sum(audience(visible).size()[0] for visible in spaces), _FEWEST_PASSAGES)
        self._weights = {word: math.log(1 + passages / (count or 1)) for word, count in counts.items()}
        self._usual = math.log(1 + passages / _USUAL_COUNT)
        self._whole = math.fsum(self._weights.values())
        # Common words cost the most to look up, and tell the least.
        known = sorted(filter(counts.__getitem__, words), key=lambda word: (counts[word] == 1, counts[word], word))
        asked = (word for rank, word in enumerate(known[:_RAREST]) if rank < 2 or counts[word] <= _COMMON)
        self.asked = {word: self._weights[word] for word in asked}

    def score(self, row: Any) -> float:
        theirs = _stored_words(row)
        shared = math.fsum(map(self._weights.__getitem__, self._words & theirs.union(row["labels"].split())))
        return shared / math.sqrt(self._whole * max(shared + self._usual * len(theirs - self._words), 1) or 1)

    def needed_for(self, score: float) -> float:
        """The weight of `asked` that a claim must have to score so much, if it has just one word of its own."""
        least = score**2 * self._whole
        shared = least / 2 + math.sqrt(least**2 / 4 + least * self._usual)
        return shared * sum(self.asked.values()) / (self._whole or 1)  # it may have as much of the other words


def neighbours(spaces: Sequence[Visible], claim: Record, models: Models | None) -> list[Near]:
    """The nearest first. Without `models`, by words alone."""
    subject = _Subject(spaces, claim)

    def by_words(claims: Visible) -> candidates.Rows:
        return candidates.matching(claims, [*subject.asked], _CANDIDATES)

    return _nearest(spaces, claim, subject, models, by_words)


def newer(spaces: Sequence[Visible], claim: Record, models: Models | None, limit: int) -> list[Record]:
    """The close ones that are no older. Dates have whole seconds, so two of one second may be in either order."""
    if claim.created is None:
        return []
    since = (claim.updated or claim.created).timestamp()
    subject = _Subject(spaces, claim)

    def by_words(claims: Visible) -> candidates.Rows:
        """A pack asks for each of its claims, and an engine's ranking of all that share a word would be most of it."""
        least = subject.needed_for(_close(claim.text))
        return candidates.sharing(claims, subject.asked, least, since, _CANDIDATES)

    found = _nearest(spaces, claim, subject, models, by_words)
    close = (near for near in found if near.time >= since and near.score > _close(claim.text, near.text))
    others = (other for near in close for other in records_of([near]))
    return list(islice((other for other in others if are_read_together(claim, other)), limit))


def _close(*texts: str) -> float:
    return _CLOSE_IF_SHORT if max(map(len, texts)) <= _SHORT else _CLOSE_IF_LONG


def _nearest(
    spaces: Sequence[Visible],
    claim: Record,
    subject: _Subject,
    models: Models | None,
    by_words: Callable[[Visible], candidates.Rows],
) -> list[Near]:
    found = []
    for visible, likeness in zip_longest(spaces, _likenesses(spaces, claim, models) if models else ()):
        claims = visible.only("claim")
        rows = by_words(claims) + (candidates.best(claims, likeness.best, _CANDIDATES) if likeness else [])
        others = {row["id"]: row for row in rows}
        cosines = _above_neighbourhood(likeness, others) if likeness else {}
        for number, row in others.items():
            if row["path"] != claim.path:
                score = subject.score(row)
                score = cosines[number] + score / 2 - _USUAL_COSINE / 2 if number in cosines else score
                found.append(Near(score, claims, number, row["path"], row["text"], row["time"] or 0))
    return sorted(found, key=lambda near: (-near.score, near.path))


def _likenesses(spaces: Sequence[Visible], claim: Record, models: Models) -> Sequence[Likeness]:
    """One for each space, or none."""
    for visible in spaces if models.mode() != "lexical" else ():
        if number := candidates.number_of(visible.regardless(), claim.path):
            with suppress(ModelError):  # a search says why
                return models.compare_stored([one.index for one in spaces], visible.index, number)
    return ()


def records_of(found: Iterable[Near]) -> list[Record]:
    """Without any that another process has removed meanwhile."""
    return [Record(**fields) for near in found for fields in candidates.fields(near.visible, [near.number]).values()]


def _words(text: str) -> frozenset[str]:
    return subject_terms(text) - stop_terms(text) or frozenset(content_terms(text))


def _stored_words(row: Any) -> frozenset[str]:
    """The same from a passage's terms, which are followed by stems unless it is English."""
    terms = row["terms"].split()
    is_english = len(terms) == row["length"] and len(row["text"]) <= _READ
    return (is_english and frozenset(terms) - empty_terms()) or _words(row["text"][:_READ])


def _above_neighbourhood(likeness: Likeness, numbers: Iterable[int]) -> dict[int, float]:
    cosines = {number: cosine for number in numbers if (cosine := likeness.of(number)) is not None}
    around = [*sorted(cosines.values(), reverse=True), *[_USUAL_COSINE] * _NEIGHBOURHOOD.stop][_NEIGHBOURHOOD]
    return {number: cosine - sum(around) / len(around) / 2 for number, cosine in cosines.items()}
