"""Which claims are on the same subject as another, so that one may have replaced the other.

Two claims are close if the words that they share are a good part of both, each word counted by its rarity. With
vectors, their cosine counts too, less what the claim has with its wider neighbourhood: all claims about one person are
somewhat alike. A claim that tells of a change needs less, since it most likely has a predecessor.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.index import candidates
from goncho_md.index.audience import audience
from goncho_md.index.semantic.hub import ModelError
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.model.core import are_read_together
from goncho_md.recall.models import Models
from goncho_md.text.languages import stop_terms
from goncho_md.text.patterns import lazy
from goncho_md.text.words import subject_terms

if TYPE_CHECKING:
    from goncho_md.index.semantic.vectors import Likeness

_CANDIDATES = 16
_RAREST = 5
_COMMON = 100
# In a smaller memory, a word's count says little about how rare it is.
_FEWEST_PASSAGES = 200
_CLOSE_BY_WORDS = 0.3
_CLOSE_BY_MEANING = 0.43
_FOR_A_CHANGE = 0.1
_FOR_LONG_ONES = 0.2
_SHORT = 130
_NEIGHBOURHOOD = slice(3, 10)
_USUAL_COSINE = 0.25
_CHANGE = lazy(
    r"(?i)\b(?:now|no longer|any ?more|instead|these days|lately|as of|since|new|old|gone|became|quit|gave up|rewrote"
    r"|(?:took|taken) over|(?:switch|mov|migrat|chang|renam|replac|upgrad|rais|lower|bump|dropp|stopp|start|extend"
    r"|remov)ed)\b"
)


class Near(NamedTuple):
    """A claim is close if its `margin` is above zero."""

    margin: float
    claim: Record


class Subjects:
    def __init__(self, spaces: Sequence[Visible], models: Models) -> None:
        self._spaces = [visible.only("claim") for visible in spaces]
        self._models = models
        self._counts: dict[str, int] = {}

    def near(self, claim: Record) -> list[Near]:
        """For a claim that was just made. The nearest come first."""
        near = self._scored(claim, self._likenesses(claim), -math.inf, -math.inf)
        bonus = _FOR_A_CHANGE * bool(_CHANGE.search(claim.text))
        return [Near(margin + bonus, other) for margin, other in near]

    def newer(self, claim: Record, by_meaning: bool) -> list[Record]:
        """The close ones that are no older. Dates have whole seconds, so two of one second may be in either order."""
        if claim.created is None:
            return []
        since = (claim.updated or claim.created).timestamp()
        near = self._scored(claim, self._likenesses(claim) if by_meaning else [], -_FOR_A_CHANGE, since)
        return [other for margin, other in near if margin > _bar(claim, other)]

    def _scored(self, claim: Record, likenesses: Sequence[Likeness], least: float, since: float) -> list[Near]:
        words = _words_of(claim.text)
        self._count(words)
        # The claim itself has each word once. Common words cost the most to look up, and tell the least.
        rarest = sorted((word for word in words if self._counts[word] > 1), key=lambda word: (self._counts[word], word))
        rarest = [word for rank, word in enumerate(rarest[:_RAREST]) if rank < 1 or self._counts[word] <= _COMMON]
        found = []
        for visible, likeness in zip_longest(self._spaces, likenesses):
            rows = candidates.matching(visible, rarest, _CANDIDATES) if rarest else []
            if likeness:
                rows += candidates.best(visible, likeness.best, 2 * _CANDIDATES)
            others = {row["id"]: row for row in rows if row["path"] != claim.path}
            cosines = _above_neighbourhood(likeness, others) if likeness else {}
            theirs = {number: _words_of(row["text"]) for number, row in others.items() if (row["time"] or 0) >= since}
            self._count(frozenset().union(*theirs.values()))
            margins = {}
            for number, other in theirs.items():
                shared = self._weight(words & other) / math.sqrt(self._weight(words) * self._weight(other) or 1)
                by_words = shared - _CLOSE_BY_WORDS
                margins[number] = cosines[number] + shared / 2 - _CLOSE_BY_MEANING if number in cosines else by_words
            kept = candidates.fields(visible, [number for number, margin in margins.items() if margin > least])
            found += [Near(margins[number], Record(**fields)) for number, fields in kept.items()]
        kin = (near for near in found if are_read_together(claim, near.claim))
        return sorted(kin, key=lambda near: (-near.margin, near.claim.path))

    def _likenesses(self, claim: Record) -> list[Likeness]:
        indexes = [visible.index for visible in self._spaces]
        for visible in self._spaces if self._models.mode() != "lexical" else ():
            if number := candidates.number_of(visible.regardless(), claim.path):
                with suppress(ModelError):  # a search says why
                    return self._models.compare_stored(indexes, visible.index, number)
        return []

    def _count(self, words: frozenset[str]) -> None:
        if new := words.difference(self._counts):
            counts = [audience(visible).frequencies(new) for visible in self._spaces]
            self._counts |= {word: sum(count[word] for count in counts) for word in new}

    def _weight(self, words: frozenset[str]) -> float:
        return math.fsum(math.log(1 + self._passages / (self._counts[word] or 1)) for word in words)

    @cached_property
    def _passages(self) -> int:
        return max(sum(audience(visible).size()[0] for visible in self._spaces), _FEWEST_PASSAGES)


def _words_of(text: str) -> frozenset[str]:
    return subject_terms(text[:2000]) - stop_terms(text[:2000])


def _bar(old: Record, new: Record) -> float:
    """Long claims say several things, so two touch on one subject far more often than one replaces the other."""
    if len(new.text) <= _SHORT and _CHANGE.search(new.text):
        return -_FOR_A_CHANGE
    return 0.0 if max(len(old.text), len(new.text)) <= _SHORT else _FOR_LONG_ONES


def _above_neighbourhood(likeness: Likeness, numbers: Iterable[int]) -> dict[int, float]:
    cosines = {number: cosine for number in numbers if (cosine := likeness.of(number)) is not None}
    around = [*sorted(cosines.values(), reverse=True), *[_USUAL_COSINE] * _NEIGHBOURHOOD.stop][_NEIGHBOURHOOD]
    return {number: cosine - sum(around) / len(around) / 2 for number, cosine in cosines.items()}
