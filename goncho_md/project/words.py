"""Which contents hold which words. Answers are kept by content, since a project's commits share most of their files."""

from __future__ import annotations

import codecs
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from collections.abc import Set as AbstractSet
from typing import NamedTuple

from goncho_md.text.words import terms
from goncho_md.vault.textfile import text_of

Load = Callable[[AbstractSet[str]], Iterable[tuple[str, bytes]]]
"""Gives the content of each blob that is asked for."""

_WORD_BYTES = frozenset(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") | set(range(128, 256))
_SPACED = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_MAX_SEARCHED = 512 * 1024
_ALWAYS_SEARCHED = 32 * 1024
_SAMPLE = 8000
_SCANS_KEPT = 300
_LONGEST_WORD = 80


class Base(NamedTuple):
    blob: str
    lines: frozenset[bytes]


def lines_of(path: str, data: bytes) -> frozenset[bytes]:
    return frozenset(data.split(b"\n") if is_searched(data) else ())


def blob_id(data: bytes) -> str:
    """The id that git gives this content, with the line ends that it usually stores."""
    data = data.replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _searchable(blobs: AbstractSet[str], load: Load) -> Iterator[tuple[str, bytes]]:
    for blob, data in load(blobs):
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = text_of(data).encode()
        yield blob, data if is_searched(data) else b""


def is_searched(data: bytes) -> bool:
    """Not a binary, a bundle or a table of numbers, which nobody wrote and which would take most of the time."""
    if len(data) < _ALWAYS_SEARCHED:
        return b"\0" not in data[:1000]
    middle = data[len(data) // 2 : len(data) // 2 + _SAMPLE]
    has_words = middle.count(b",") < _SAMPLE // 8
    return len(data) <= _MAX_SEARCHED and b"\n" in middle and b"\0" not in middle and has_words


class Scans:
    """Searches for any text. Each reads only the blobs that it has not seen."""

    def __init__(self) -> None:
        self._done: dict[str, tuple[set[str], set[str]]] = {}

    def __contains__(self, text: str) -> bool:
        return text in self._done

    def holders(self, text: str, blobs: AbstractSet[str], load: Load) -> set[str]:
        if text not in self._done and len(self._done) >= _SCANS_KEPT:
            del self._done[next(iter(self._done))]
        seen, found = self._done.setdefault(text, (set(), set()))
        wanted = text.encode()
        for blob, data in _searchable(blobs - seen, load):
            seen.add(blob)
            if wanted in data:
                found.add(blob)
        return found


class WordIndex:
    """Searches for whole words. Making it costs about as much as twenty scans.

    Most lines of a file's old version are in its new one. So a blob can be added as only the lines that its *base*
    lacks, and then counts as one that may hold whatever its base does.
    """

    def __init__(self) -> None:
        self.whole: set[str] = set()
        self._partial: set[str] = set()
        self._derived: defaultdict[str, list[str]] = defaultdict(list)
        self._holders: defaultdict[bytes, list[str]] = defaultdict(list)
        self._listed = self._lowered = b" "
        self._count = 0

    def add(self, blobs: AbstractSet[str], load: Load) -> None:
        for blob, data in _searchable(blobs - self.whole, load):
            self._take(blob, data)
            self.whole.add(blob)

    def add_roughly(self, blobs: AbstractSet[str], load: Load, base_of: Callable[[str], Base | None]) -> None:
        for blob, data in _searchable(blobs - self.whole - self._partial, load):
            if data and (base := base_of(blob)) and base.blob in self.whole:
                data = b"\n".join(set(data.split(b"\n")) - base.lines)
                self._derived[base.blob].append(blob)
            self._take(blob, data)
            self._partial.add(blob)

    def _take(self, blob: str, data: bytes) -> None:
        holders = self._holders
        for word in set(data.translate(_SPACED).split()):
            holders[word].append(blob)

    def holders(self, word: str) -> list[str]:
        """Of the blobs that were added whole, exactly those that hold it."""
        return self._holders.get(word.encode(), [])

    def possible_holders(self, word: str) -> set[str]:
        found = set(self.holders(word))
        return found.union(*(self._derived[base] for base in found & self._derived.keys()))

    def with_term(self, term: str) -> Iterator[str]:
        """The words that have this search term as one of their parts, as `maxRetries` has that of "retry"."""
        if self._count != len(self._holders):
            self._count = len(self._holders)
            self._listed = b" %b " % b" ".join(word for word in self._holders if len(word) <= _LONGEST_WORD)
            self._lowered = self._listed.lower()
        lowered = self._lowered
        start = (term[:-1] if len(term) > 4 else term).encode()
        at = -1 if term.isdigit() else lowered.find(start)
        while at >= 0:
            end = lowered.index(b" ", at)
            word = self._listed[lowered.rindex(b" ", 0, at) + 1 : end].decode("utf-8", "replace")
            if term in terms(word):
                yield word
            at = lowered.find(start, end)
