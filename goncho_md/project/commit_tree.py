"""A project's files at a commit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache, partial

from goncho_md.git.repo import Repo
from goncho_md.project.languages import CODE
from goncho_md.project.source import is_code
from goncho_md.project.tree import is_aside
from goncho_md.project.trees import MAX_SOURCE, BaseTree, Holders, by_blob, relative, with_endings
from goncho_md.project.words import Base, lines_of
from goncho_md.project.work_tree import WorkTree

_AT_ONCE = 500


class Blobs:
    """Contents by id. Git is asked only for those that the working folder does not have."""

    def __init__(self, repo: Repo, work: WorkTree) -> None:
        self.work = work
        self.size = 0
        self._repo = repo
        self._fetched: dict[str, bytes | None] = {}

    def get(self, blob: str) -> bytes | None:
        return next(self.each([blob]))[1]

    def each(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        listed = list(blobs)
        for start in range(0, len(listed), _AT_ONCE):
            some = listed[start : start + _AT_ONCE]
            self._fetch([blob for blob in some if blob not in self._fetched and self.work.content(blob) is None])
            for blob in some:
                yield blob, self._fetched[blob] if blob in self._fetched else self.work.content(blob)

    def _fetch(self, wanted: Sequence[str]) -> None:
        for blob, data in zip(wanted, self._repo.read(wanted, self.work.clock.left() if wanted else None), strict=True):
            self._fetched[blob] = data if data is None or len(data) <= MAX_SOURCE else None
            self.size += len(self._fetched[blob] or b"")


class CommitTree(BaseTree):
    """`ids` is each file's blob."""

    live = False

    def __init__(self, ids: Mapping[str, str], store: Blobs) -> None:
        super().__init__(store.work.common)
        self.ids = ids
        self._store = store
        self._listing = list(ids)
        self._holders: dict[tuple[str, ...] | None, Holders] = {}

    def replacing(self, versions: Mapping[str, str | None]) -> CommitTree:
        """This tree with other versions of some files. None removes one."""
        return CommitTree({path: blob for path, blob in {**self.ids, **versions}.items() if blob}, self._store)

    def files(self) -> Sequence[str]:
        return self._listing

    def kind(self, path: str) -> str | None:
        path = relative(path)
        return "file" if path in self.ids else "folder" if path in self.folders() else None

    def read(self, path: str) -> bytes | None:
        blob = self.ids.get(relative(path))
        return self._store.get(blob) if blob else None

    def prefetch(self, paths: Iterable[str]) -> None:
        """One process costs more than many files do."""
        list(self._store.each(self.ids[path] for path in paths if path in self.ids))

    def blobs(self, suffixes: tuple[str, ...] | None = None) -> Holders:
        """Old tests are half of what a commit has, and only their own names are ever asked for."""
        if suffixes not in self._holders:
            self._store.work.blobs(suffixes)  # most of them are there, and far quicker to read
            paths = (path for path in with_endings(self._listing, suffixes) if suffixes or not _is_test(path))
            self._holders[suffixes] = by_blob((path, self.ids[path]) for path in paths)
        return self._holders[suffixes]

    def holding(self, word: str) -> Sequence[str]:
        if "test" not in word.lower():
            return super().holding(word)
        return sorted({*super().holding(word), *filter(is_code, self.mentioning(word, CODE))})

    def _contents_of(self, holders: Holders, blobs: AbstractSet[str]) -> Iterable[tuple[str, bytes]]:
        return ((blob, data or b"") for blob, data in self._store.each(blobs))

    def _add_to_index(self, code: Holders) -> None:
        work = self._store.work

        def base_of(blob: str) -> Base | None:
            path = code[blob][0]
            base = work.blob(path) if path in work.named(path.rpartition("/")[2]) else None
            return Base(base, work.parsed(path, lines_of) or frozenset()) if base else None

        work.index().add_roughly(code.keys(), partial(self._timed, code), base_of)

    def ignored(self, path: str) -> bool:
        return False


@lru_cache(maxsize=1 << 17)
def _is_test(path: str) -> bool:
    """Not a helper of tests, such as `conftest.py`, whose names a text may well cite."""
    is_helper = re.search(r"(?i)conftest|helper|util|common|support|fixture|mod\.rs", path.rpartition("/")[2])
    return is_aside(path) and not (is_helper and path.endswith(CODE))
