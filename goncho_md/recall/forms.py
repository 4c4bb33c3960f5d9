"""A query in the languages of the index: the stems that its terms may have there, and which terms say nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from goncho_md.recall.query import Query
from goncho_md.text import languages
from goncho_md.text.languages import ENGLISH, UNKNOWN
from goncho_md.text.words import terms

_READ = 4000  # characters

Count = Callable[[Iterable[str]], dict[str, int]]
"""How many passages have each term."""


class Reading(NamedTuple):
    """`terms` replace the query's own. `spoken` are the languages other than English that it may be in."""

    terms: tuple[str, ...]
    stems: dict[str, tuple[str, ...]]
    spoken: frozenset[str]


def read_in(held: frozenset[str], query: Query, count: Count) -> Reading:
    text = query.text[:_READ]
    clues = languages.clues(text)
    guessed = languages.guess(clues, {*held, ENGLISH} if len(clues) < 2 else ())
    sure = {language for language in guessed if languages.is_sure(language, clues)}
    spoken = frozenset() if sure == {ENGLISH} else (sure or guessed | held) - {ENGLISH, UNKNOWN}
    if not (spoken or held - {UNKNOWN}):
        return Reading(query.terms, {}, spoken)
    words = {word: term for word in languages.spellings(text) for term in terms(word)[:1]}
    empty = {
        term
        for word, term in words.items()
        for language in guessed - {ENGLISH}
        if word in clues
        and languages.is_stop_word(word, language)
        and (language in sure or (language in held and _is_mostly_in(language, word, term, count)))
    }
    kept = tuple(term for term in query.terms if term not in empty) or query.terms
    stems: dict[str, tuple[str, ...]] = {}
    for word, term in words.items():
        if term in kept:
            stems[term] = (*stems.get(term, ()), *languages.asked_stems(word, held, spoken))
    return Reading(kept, stems, spoken)


def _is_mostly_in(language: str, word: str, term: str, count: Count) -> bool:
    """Too short a query cannot say whether "war" is the German stop word. The passages that have it can."""
    stems = languages.asked_stems(word, [language], ())
    counts = count([term, *stems])
    return 2 * sum(counts[stem] for stem in stems) >= counts[term]
