"""The part of a text that a search matched, with what stands around it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from goncho_md.text.languages import terms_like
from goncho_md.text.patterns import lazy
from goncho_md.text.text import printable
from goncho_md.text.words import terms

# What lies between spaces and ASCII punctuation. `\w` would end a word at each combining mark.
_CHUNK = lazy(r"[^\s!-/:-@\[-^`{-~]+(?:\+\+|#)?")
_MOST_MATCHES = 500


class Piece(NamedTuple):
    text: str
    is_match: bool = False


class _Match(NamedTuple):
    start: int
    end: int
    term: str


def snippet(text: str, wanted: Collection[str], width: int) -> list[Piece]:
    """One printable line of about `width` characters, from where the most of the search's terms and stems are."""
    flat = printable(" ".join(text.split()))
    matches = _matches(flat, set(wanted))
    start, end = _window(flat, matches, width)
    pieces = [Piece("…" if start else "")]
    at = start
    for match in matches:
        first = max(match.start, at)
        last = min(match.end, end)
        if first < last:
            pieces += [Piece(flat[at:first]), Piece(flat[first:last], True)]
            at = last
    pieces += [Piece(flat[at:end]), Piece("…" if end < len(flat) else "")]
    # Matches that touch become one, so that no colour code parts a letter from its combining mark.
    runs = groupby((piece for piece in pieces if piece.text), key=lambda piece: piece.is_match)
    return [Piece("".join(piece.text for piece in run), is_match) for is_match, run in runs]


def _matches(text: str, wanted: set[str]) -> list[_Match]:
    """Each word goes through the index's own function, so "bought" is found for "buying"."""
    found: list[_Match] = []
    for word in _CHUNK.finditer(text):
        if shared := terms_like(word[0], wanted):
            found += _within(word, shared)
    # In a script without spaces each character is a term too. Alone, it is worth showing only if no pair matched.
    telling = [match for match in found if match.end - match.start > 1 or match.term.isascii()]
    return sorted(telling or found)[:_MOST_MATCHES]


def _within(word: re.Match[str], shared: set[str]) -> Iterator[_Match]:
    """A "word" of several terms that is not ASCII may be a whole sentence, so only the terms in it are marked."""
    is_compound = not word[0].isascii() and len(terms(word[0])) > 1
    for term in shared:
        places = list(re.finditer(re.escape(term), word[0], re.IGNORECASE)) if is_compound else []
        for place in places:
            yield _Match(word.start() + place.start(), word.start() + place.end(), term)
        if not places:
            yield _Match(word.start(), word.end(), term)


def _window(text: str, matches: Sequence[_Match], width: int) -> tuple[int, int]:
    lead = width // 4

    def covered(first: _Match) -> int:
        reach = first.start + width - lead
        return len({match.term for match in matches if match.start >= first.start and match.end <= reach})

    best = max(matches, key=covered, default=None)
    start = max(min(best.start - lead, len(text) - width), 0) if best else 0
    end = start + width
    # Cut between words, where a space is near.
    if start and (space := text.find(" ", start - 1, start + lead // 2)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - lead // 2, end + 1)) >= 0:
        end = space
    return start, min(end, len(text))
