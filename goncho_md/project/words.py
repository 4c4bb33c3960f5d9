"""Searching a project's code for words: which contents are searched, and which files have them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence

from goncho_md.index.code import WordIndex, words_in
from goncho_md.project.source import language_of
from goncho_md.vault.textfile import text_of

Load = Callable[[Sequence[str]], Iterable[bytes | None]]
"""Gives the content of each of these files, or None for one that cannot be read."""

UNREAD = "-"  # in place of a content's id

_WIDE = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")  # how UTF-16 and UTF-32 begin, whose NUL bytes are no binary's
_LARGEST_SETTINGS = 512 * 1024
_ALWAYS_SEARCHED = 32 * 1024
_SAMPLE = 8000


def blob_id(data: bytes) -> str:
    """The id that git gives this content, with the line ends that it usually stores."""
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def is_searched(data: bytes, path: str = "") -> bool:
    """Not a binary, a bundle or a table of numbers, which nobody wrote and which would take most of the time."""
    if len(data) < _ALWAYS_SEARCHED:
        return b"\0" not in data[:1000]
    middle = data[len(data) // 2 : len(data) // 2 + _SAMPLE]
    has_words = b"\n" in middle and b"\0" not in middle and middle.count(b",") < _SAMPLE // 8
    return has_words and (len(data) <= _LARGEST_SETTINGS or language_of(path) is not None)


def _in_utf8(data: bytes) -> bytes:
    """What is no text stays as it is."""
    return text_of(data).encode() or data


def indexed(index: WordIndex, path: str, data: bytes | None, blob: str = "") -> str:
    """The id of a file's content, once that is in the index."""
    if data is None:
        return UNREAD
    if (blob := blob or blob_id(data)) not in index.contents:
        data = _in_utf8(data) if data.startswith(_WIDE) or is_searched(data, path) else data
        index.add(blob, data if is_searched(data, path) else b"")
    return blob


class Shelf:
    """Some files that are searched together, and the id of each one's content, which is in the index."""

    def __init__(self, blobs: Iterable[tuple[str, str]], load: Load, index: WordIndex) -> None:
        self.paths: dict[str, list[str]] = {}
        for path, blob in blobs:
            self.paths.setdefault(blob, []).append(path)
        self._unseen = [path for path in self.paths.pop(UNREAD, ()) if language_of(path) or path.endswith("/")]
        self._load = load
        self._index = index

    def search(self, text: str) -> list[str]:
        """The files that hold the text, with each of its words whole. With no text, the source that cannot be read."""
        if not text:
            return self._unseen
        wanted = text.encode(errors="replace")
        words = words_in(wanted)
        found = list(self.paths.keys() & self._index.holders(wanted, "AND") if words else self.paths)
        if list(map(len, words)) != [len(wanted)]:
            # The index has no signs, and no order of words. What a content was found to have holds at each commit.
            has = self._index.confirmed.setdefault(text, {})
            new = [blob for blob in found if blob not in has]
            for blob, data in zip(new, self._load([self.paths[blob][0] for blob in new]), strict=True):
                data = data or b""
                has[blob] = wanted in (data if text.isascii() and not data.startswith(_WIDE) else _in_utf8(data))
            found = list(filter(has.get, found))
        return sorted(path for blob in found for path in self.paths[blob])

    def with_term(self, term: str, word: str) -> list[str]:
        """A file for each content that has the word, or the term as a part of one, as `maxRetries` has "retry"."""
        words = b" ".join([word.encode(), *self._index.words_with(term)])
        return [self.paths[blob][0] for blob in self.paths.keys() & self._index.holders(words, "OR")]
