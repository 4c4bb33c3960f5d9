"""What the working folder and a commit have in common, as checkers see them."""

from __future__ import annotations

import posixpath
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import partial
from typing import Any, cast

from goncho_md.project.source import NamePatterns, is_code, searchable
from goncho_md.project.tree import T, UndecidableError
from goncho_md.project.words import Scans, WordIndex

MAX_SOURCE = 4 * 1024 * 1024
LOCK_FILE = "goncho.lock"  # it repeats what documents say, so it must not count as evidence for them
NEVER_SOURCE = {LOCK_FILE, ".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}
_MAX_PARSES = 5000
_SCANS_BEFORE_INDEX = 6

Holders = Mapping[str, Sequence[str]]
"""The paths of each blob."""


class Clock:
    """The time left for a run of checks."""

    def __init__(self) -> None:
        self.deadline: float | None = None

    def left(self) -> float | None:
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


class Common:
    """What all the trees of one root share. All of it is by content, so none of it goes out of date."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.scans = Scans()
        self.index = WordIndex()
        self.parses: dict[Any, Any] = {}
        self.new_words = 0  # asked for in this run

    def start(self, budget: float | None) -> None:
        self.clock.deadline = None if budget is None else time.monotonic() + budget
        self.new_words = 0


class BaseTree(ABC):
    def __init__(self, common: Common) -> None:
        self.common = common
        self.clock = common.clock
        self._names: tuple[object, dict[str, list[str]]] = (None, {})
        self._folder_names: tuple[object, set[str]] = (None, set())
        self._chosen: dict[object, tuple[object, list[str]]] = {}
        self._indexed: object = None

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def files(self) -> Sequence[str]: ...

    @abstractmethod
    def blobs(self, suffixes: tuple[str, ...] | None = None) -> Holders:
        """The files with these endings, or else all the code, by content."""

    @abstractmethod
    def _contents_of(self, holders: Holders, blobs: AbstractSet[str]) -> Iterable[tuple[str, bytes]]: ...

    def named(self, name: str) -> Sequence[str]:
        files = self.files()
        if self._names[0] is not files:
            names: dict[str, list[str]] = {}
            for path in files:
                names.setdefault(path.rpartition("/")[2], []).append(path)
            self._names = files, names
        return self._names[1].get(name, ())

    def folders(self) -> AbstractSet[str]:
        files = self.files()
        if self._folder_names[0] is not files:
            parents = {path.rpartition("/")[0] for path in files}
            self._folder_names = files, {folder for parent in parents for folder in upward(parent)}
        return self._folder_names[1]

    def chosen(self, names: NamePatterns[Any]) -> Sequence[str]:
        files = self.files()
        if self._chosen.get(names, (None,))[0] is not files:
            self._chosen[names] = files, names.among(files)
            self.prefetch(self._chosen[names][1])
        return self._chosen[names][1]

    def prefetch(self, paths: Iterable[str]) -> None:  # noqa: B027
        """A hint that these files are about to be read."""

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        return self._scanned(text, self.blobs(suffixes))

    def holding(self, word: str) -> Sequence[str]:
        common = self.common
        code = self.blobs()
        parts = re.findall(r"\w+", word)
        common.new_words += word not in common.scans
        if not parts or (common.new_words <= _SCANS_BEFORE_INDEX and self._indexed is not code):
            return self._scanned(word, code)
        if self._indexed is not code:
            self._add_to_index(code)
            self._indexed = code
        found = set.intersection(*map(common.index.possible_holders, parts))
        return sorted(path for blob in found & code.keys() for path in code[blob])

    def index(self) -> WordIndex:
        """It holds all the code of this tree, each file whole, and perhaps that of others."""
        code = self.blobs()
        self.common.index.add(code.keys(), partial(self._timed, code))
        return self.common.index

    def _add_to_index(self, code: Holders) -> None:
        self.index()

    def _scanned(self, text: str, holders: Holders) -> list[str]:
        found = self.common.scans.holders(text, holders.keys(), partial(self._timed, holders))
        return sorted(path for blob in found for path in holders.get(blob, ()))

    def _timed(self, holders: Holders, blobs: AbstractSet[str]) -> Iterator[tuple[str, bytes]]:
        for blob, data in self._contents_of(holders, blobs):
            self.clock.left()
            yield blob, searchable(data)

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        data = self.read(path)
        parses = self.common.parses
        if data is None:
            return None
        # Bytes remember their hash, so a file that is still in memory is not hashed again.
        key = parse, path, data
        if key not in parses:
            self.clock.left()
            if len(parses) >= _MAX_PARSES:
                parses.clear()
            parses[key] = parse(path, searchable(data))
        return cast(T, parses[key])


def with_endings(paths: Iterable[str], suffixes: tuple[str, ...] | None) -> list[str]:
    return [path for path in paths if (is_code(path) if suffixes is None else path.endswith(suffixes))]


def by_blob(ids: Iterable[tuple[str, str | None]]) -> Holders:
    holders: dict[str, list[str]] = {}
    for path, blob in ids:
        if blob:
            holders.setdefault(blob, []).append(path)
    return holders


def upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal
