"""A query in the languages of the index: the stems that its terms may have there, and which terms say nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from goncho_md.read.query import MAX_TERMS, Query
from goncho_md.text import languages
from goncho_md.text.languages import ENGLISH, UNKNOWN
from goncho_md.text.words import STOP_WORDS, terms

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
