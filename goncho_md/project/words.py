"""Which files hold which words. Answers are kept by content, since a project's commits share most of their files."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from goncho_md.project.languages import language_of
from goncho_md.project.source import is_code, is_written, searchable
from goncho_md.text.words import terms

Load = Callable[[Sequence[str]], Iterable[bytes | None]]
"""Gives the content of each of these files, or None for one that cannot be read."""

_WORD_BYTES = frozenset(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") | set(range(128, 256))
_SPACED = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_LARGEST_SETTINGS = 512 * 1024
_ALWAYS_SEARCHED = 32 * 1024
_SAMPLE = 8000
_SCANS_BEFORE_INDEX = 6
_LONGEST_WORD = 80


def blob_id(data: bytes) -> str:
    """The id that git gives this content, with the line ends that it usually stores."""
    data = data.replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def is_searched(data: bytes, path: str = "") -> bool:
    """Not a binary, a bundle or a table of numbers, which nobody wrote and which would take most of the time."""
    if len(data) < _ALWAYS_SEARCHED:
        return b"\0" not in data[:1000]
    middle = data[len(data) // 2 : len(data) // 2 + _SAMPLE]
    has_words = b"\n" in middle and b"\0" not in middle and middle.count(b",") < _SAMPLE // 8
    return has_words and (len(data) <= _LARGEST_SETTINGS or language_of(path) is not None)


def is_among(path: str, endings: str) -> bool:
    """Whether a search reads it. `endings` are parted by slashes. With none, it is all the code."""
    return path.endswith(tuple(endings.split("/"))) and is_written(path) if endings else is_code(path)


class Shelf:
    """Some files that are searched together."""

    def __init__(self, paths: Sequence[str], load: Load, index: WordIndex) -> None:
        self.holders: dict[bytes, list[str]] = {}
        self._index = index
        self._unseen = []
        for path, data in zip(paths, load(paths), strict=True):
            if data is None:
                self._unseen += [path] if language_of(path) or path.endswith("/") else []
            elif is_searched(data := searchable(data), path):
                self.holders.setdefault(data, []).append(path)
        self._unindexed = {data for data in self.holders if data not in index.contents}

    def search(self, text: str, endings: str) -> list[str]:
        """With `endings`, the files that hold the text. Without, those where its longest word is whole too.

        With no text, the source that could not be read.
        """
        if not text:
            return self._unseen
        wanted = text.encode(errors="replace")
        if endings or not (words := wanted.translate(_SPACED).split()):
            return [path for data, paths in self.holders.items() if wanted in data for path in paths]
        if self._unindexed:
            # Indexing a file costs as much as twenty scans of it, and a pack asks for few words.
            self._index.scanned_for.add(text)
            is_worth_it = len(self._index.scanned_for) > _SCANS_BEFORE_INDEX
            due = [data for data in self._unindexed if is_worth_it or wanted in data]
            self._index.add(due)
            self._unindexed.difference_update(due)
        found = self.holders.keys() & self._index.holders(max(words, key=len))
        return [path for data in found if words == [wanted] or wanted in data for path in self.holders[data]]


class WordIndex:
    """The contents that hold each word. Bytes remember their hash, so they serve as their own keys."""

    def __init__(self) -> None:
        self.contents: set[bytes] = set()
        self.scanned_for: set[str] = set()  # in this look
        self._holders: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._asked: dict[bytes, set[bytes]] = {}
        self._listed = self._lowered = b" "
        self._count = 0

    def add(self, contents: Iterable[bytes]) -> None:
        holders = self._holders
        for data in set(contents) - self.contents:
            self.contents.add(data)
            self._asked = {}
            for word in set(data.translate(_SPACED).split()):
                holders[word].append(data)

    def holders(self, word: bytes) -> set[bytes]:
        if word not in self._asked:
            self._asked[word] = set(self._holders.get(word, ()))
        return self._asked[word]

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
