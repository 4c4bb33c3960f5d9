"""Where the words of what was erased still stand, in memories that a purge leaves alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

# Shorter texts, such as "yes" or "vim", are in too many innocent places to be worth a look.
_SHORTEST = 12
_COMPARED = 8  # words

Words = tuple[str, ...]


class Mentions:
    """It looks for whole words, in time that grows with the text and not with the number of phrases."""

    def __init__(self, texts: Iterable[str], name: str | None = None) -> None:
        sentences = {sentence for text in texts for sentence in re.split(r"\n|(?<=[.!?。])\s", text)}
        phrases = [sentence for sentence in sentences if len(sentence.strip()) >= _SHORTEST]
        self._phrases = {words[:_COMPARED] for phrase in [*phrases, name or ""] if (words := words_of(phrase))}
        self._lengths = set(map(len, self._phrases))
        self._openings = {phrase[0] for phrase in self._phrases}

    def lines_in(self, text: str) -> Iterator[int]:
        return (number for number, line in enumerate(text.split("\n"), 1) if any(self.phrases_in(line)))

    def phrases_in(self, line: str) -> Iterator[Words]:
        words = words_of(line)
        starts = (at for at, word in enumerate(words) if word in self._openings)
        return filter(self._phrases.__contains__, (words[at : at + size] for at in starts for size in self._lengths))


def is_mostly_in(text: str, others: Iterable[str]) -> bool:
    words = set(words_of(text))
    return any(2 * len(words.intersection(words_of(other))) > len(words) for other in others)


@lru_cache(maxsize=4096)
def words_of(text: str) -> Words:
    """In a script without spaces, each character is a word."""
    return tuple(re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+", text.casefold()))
