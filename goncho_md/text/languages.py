"""Telling a text's languages, and stemming its words in them.

Every word has a *term*, which is the same in any language (see `words`). In a passage that is not English it also has a
*stem* for each of the passage's languages, marked with that language: "Häusern" has the term `hausern` and the stem
`de·haus`. A query is stemmed in each language that the index holds, so it meets a passage in the passage's language,
and its own need not be known. A wrong guess costs a stem, and never a term.

A *clue* to a language is one of its stop words, or a word with letters beyond ASCII that it can spell. In each script,
the languages with the most clues win. A short passage takes those of its file. Where that tells nothing either, the
language is `UNKNOWN`, and its stems are those of every language that can spell the word.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice

import snowballstemmer

from goncho_md.text.language_table import ENGLISH_SMALL_TALK, LANGUAGES, UNSPACED_SMALL_TALK
from goncho_md.text.patterns import lazy
from goncho_md.text.words import LETTER, STOP_WORDS, caseless, content_terms, spelled, terms

ENGLISH = "en"
UNKNOWN = "xx"
MARK = "·"  # no term has it, and both engines take it for a letter

_LATIN = "LATIN"
_WORD = lazy(LETTER + "+")
_NO_WORD = lazy(r"[\d_]|[a-z][A-Z]")
_CODE = lazy(r"`[^`\n]*`|://\S+")
_UNSPACED_TALK = lazy("|".join(UNSPACED_SMALL_TALK.split()))
_AROUND = '.,:;!?()[]*_"'
_LONGEST = 60
_SURE = 2  # clues
_CLOSE = 0.8
_SECOND_LANGUAGE = 3  # clues that the first does not explain
_MOST_GUESSES = 4
# Among the stems of all languages, a shorter one says too little.
_SHORTEST_UNKNOWN = 4


def spellings(text: str) -> list[str]:
    """The words that a stemmer can take, in order. Numbers and identifiers are in no language."""
    return list(chain.from_iterable(map(_spellings_of, text.split())))


def clues(text: str) -> frozenset[str]:
    """The words that speak for some language."""
    prose = _CODE.sub(" ", text) if "`" in text or "://" in text else text
    return frozenset(chain.from_iterable(map(_clues_in, prose.split())))


def guess(found: Collection[str], likely: Collection[str] = ()) -> frozenset[str]:
    """The languages of a text with these clues. Of those that fit about equally, the `likely` ones are taken."""
    if found and STOP_WORDS.issuperset(found) and {ENGLISH, UNKNOWN}.issuperset(likely):
        return frozenset([ENGLISH])
    by_script: dict[str, list[str]] = {}
    for word in found:
        by_script.setdefault(_script(word), []).append(word)
    return frozenset(language for words in by_script.values() for language in _winners(words, likely))


def _winners(words: list[str], likely: Collection[str]) -> Iterator[str]:
    """Those with the most clues, then those with the most of the clues that are left, while there are enough."""
    # "How do I" is all Polish too, and a single letter is often a variable.
    telling = (word for word in words if word not in STOP_WORDS and (word[1:] or not word.isascii()))
    running = {ENGLISH, *likely}.union(*map(_speaks_for, telling))
    needed = 1.0
    while len(words) >= needed:
        votes = Counter(chain.from_iterable(map(_speaks_for, words)))
        counts = {language: votes[language] for language in running}
        best = max(counts.values())
        if best < needed:
            return
        leaders = {language for language, count in counts.items() if count >= _CLOSE * best}
        leaders = leaders.intersection(likely) or leaders
        yield from leaders
        words = [word for word in words if _speaks_for(word).isdisjoint(leaders)]
        needed = max(needed, _SECOND_LANGUAGE, best / 4)


def is_sure(language: str, found: Collection[str]) -> bool:
    """English needs a clue that is its alone."""
    if language == ENGLISH:
        return not _foreign_stop_words().issuperset(STOP_WORDS.intersection(found))
    return len(list(islice((word for word in found if language in _speaks_for(word)), _SURE))) == _SURE


def of_passages(texts: Sequence[str], around: frozenset[str] = frozenset()) -> list[frozenset[str]]:
    """The languages to stem each of a file's passages in. `around` are the clues in the rest of that file."""
    each = list(map(clues, texts))
    whole, guessed = of_file(around.union(*each))
    if guessed is None or len(each) == 1:
        return [whole] * len(each)
    return [whole | _credible(guess(own, guessed) - whole, own) for own in each]


@lru_cache(maxsize=512)  # an append asks before and after, and the next one asks the same again
def of_file(found: frozenset[str]) -> tuple[frozenset[str], frozenset[str] | None]:
    """The languages that all its passages have, and those that are likely, unless every clue is English."""
    if STOP_WORDS.issuperset(found):
        return frozenset() if is_sure(ENGLISH, found) else frozenset([UNKNOWN]), None
    guessed = guess(found)
    is_settled = any(_is_settled(language, found) for language in guessed)
    return _credible(guessed, found).union([] if is_settled else [UNKNOWN]), guessed


def _credible(guessed: frozenset[str], found: Collection[str]) -> frozenset[str]:
    """Without English, which needs no stems. One clue that many languages share is no reason for any of them."""
    is_narrow = len(guessed) <= _MOST_GUESSES and ENGLISH not in guessed
    return frozenset(language for language in guessed - {ENGLISH} if is_narrow or _is_settled(language, found))


def _is_settled(language: str, found: Collection[str]) -> bool:
    return (language != ENGLISH and LANGUAGES[language].script != _LATIN) or is_sure(language, found)


def stems(text: str, languages: frozenset[str]) -> list[str]:
    """The marked stems of a passage, in order for each language."""
    words = spellings(text) if languages else []
    return [stem for language in sorted(languages) for word in words for stem in _marked(word, language)]


def terms_like(text: str, wanted: Collection[str]) -> set[str]:
    """Those of a query's terms and stems that the text has."""
    marked = {stem.partition(MARK)[0] for stem in wanted if MARK in stem}
    languages = frozenset(code for code in (*LANGUAGES, UNKNOWN) if code[:2] in marked)
    return {*terms(text), *stems(text, languages)}.intersection(wanted)


def asked_stems(word: str, held: Collection[str], spoken: Collection[str]) -> list[str]:
    """What a query's word may be in an index that has the languages `held`, if the query is in one of `spoken`."""
    found = [stem for language in sorted(held) if language != UNKNOWN for stem in _marked(word, language)]
    # A stemmer may cut a bare word shorter than its other forms: Hungarian "kert" to "ker", but "kertben" to "kert".
    found += [f"{stem.partition(MARK)[0]}{MARK}{caseless(word)}" for stem in found]
    if UNKNOWN in held:
        found += _unknown_stems(word, spoken)
    return list(dict.fromkeys(found))


def is_stop_word(word: str, language: str) -> bool:
    return _is_listed(word) and language in _speaks_for(word)


@lru_cache(maxsize=64)
def small_talk(languages: frozenset[str] = frozenset()) -> frozenset[str]:
    """As terms, in English and in these languages."""
    others = (LANGUAGES[code].small_talk for code in languages if code in LANGUAGES)
    return frozenset(terms(" ".join([ENGLISH_SMALL_TALK, *others])))


def is_unspaced_small_talk(text: str) -> bool:
    rest = text if text.isascii() else _UNSPACED_TALK.sub(" ", text)
    return rest != text and small_talk().issuperset(content_terms(rest))


@lru_cache(maxsize=4096)
def stop_terms(text: str) -> frozenset[str]:
    """The terms of the text's stop words, where it is surely not English."""
    found = clues(text)
    if len(found - STOP_WORDS) < _SURE and len(found) - 1 >= _CLOSE * len(found):  # English leads, as in most texts
        return frozenset()
    languages = [language for language in guess(found, {ENGLISH}) - {ENGLISH} if is_sure(language, found)]
    return frozenset(terms(" ".join(word for word in found if any(is_stop_word(word, one) for one in languages))))


@lru_cache(maxsize=100_000)
def _spellings_of(chunk: str) -> tuple[str, ...]:
    word = spelled(chunk.rstrip(".,:;!?"))
    if word.isalpha() and word[1:].islower():  # most chunks are one plain word
        words = [word]
    else:
        words = [word for word in _WORD.findall(word) if not _NO_WORD.search(word)]
    return tuple([word.replace("İ", "i").lower() for word in words if len(word) <= _LONGEST])


@lru_cache(maxsize=100_000)
def _clues_in(chunk: str) -> tuple[str, ...]:
    """The German "mit" is not in "MIT", nor the Italian "non" in "non-ASCII"."""
    if not chunk.isascii():
        return tuple(filter(_speaks_for, _spellings_of(chunk)))
    word = chunk.strip(_AROUND)
    if word.isupper() and word[1:]:
        return ()
    return tuple(filter(_is_listed, word.lower().split("'")))


def _script(word: str) -> str:
    return _script_of(word[0])


@lru_cache(maxsize=4096)
def _script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def _foreign_stop_words() -> frozenset[str]:
    return frozenset(" ".join([one.stop_words for one in LANGUAGES.values()]).split())


def _is_listed(word: str) -> bool:
    return word in STOP_WORDS or word in _foreign_stop_words()


@lru_cache(maxsize=100_000)
def _speaks_for(word: str) -> frozenset[str]:
    if not _is_listed(word):
        return _spellers(word)
    listing = {code for code, one in LANGUAGES.items() if word in one.stop_words and word in one.stop_words.split()}
    return frozenset(listing | {ENGLISH} if word in STOP_WORDS else listing)


def _spellers(word: str) -> frozenset[str]:
    return frozenset([code for code, letters in _alphabets(_script(word)) if not letters or letters.issuperset(word)])


@cache
def _alphabets(script: str) -> list[tuple[str, frozenset[str]]]:
    """Those of the languages in this script. An empty one has every letter."""
    shared = "abcdefghijklmnopqrstuvwxyz" if script == _LATIN else ""
    return [(code, frozenset(shared + one.letters)) for code, one in LANGUAGES.items() if one.script == script]


@lru_cache(maxsize=200_000)
def _marked(word: str, language: str) -> tuple[str, ...]:
    if language == UNKNOWN:
        return tuple(_unknown_stems(word, _spellers(word)))
    if _script(word) != LANGUAGES[language].script:
        return ()
    # Serbian's stemmer gives the same stem for both of its scripts.
    return (f"{language[:2]}{MARK}{_stem(word, language)}",)


def _unknown_stems(word: str, languages: Iterable[str]) -> list[str]:
    script = _script(word)
    found = {_stem(word, code) for code in languages if code in LANGUAGES and LANGUAGES[code].script == script}
    return [f"{UNKNOWN}{MARK}{stem}" for stem in sorted(found) if len(stem) >= _SHORTEST_UNKNOWN]


def _stem(word: str, language: str) -> str:
    return caseless(snowballstemmer.stemmer(LANGUAGES[language].stemmer).stemWord(word) or word)
