"""A project's files at a commit. Git is asked only for those that differ from the working folder's."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from goncho_md.project.languages import CODE
from goncho_md.project.tree import Names, Tree, UndecidableError, is_aside
from goncho_md.project.trees import relative, upward
from goncho_md.project.words import Shelf, is_among
from goncho_md.project.work_tree import WorkTree


class CommitTree(Tree):
    """`ids` is each file's blob. It is for one look at the project."""

    def __init__(self, ids: Mapping[str, str], work: WorkTree) -> None:
        super().__init__(work.store, work.parses)
        self.ids = ids
        self.work = work
        self._names = Names(sorted(ids))
        self._read: dict[str, bytes | None] = {}
        self._found: dict[tuple[str, str], list[str]] = {}
        self._with_term: dict[tuple[str, str], list[str]] = {}
        self._shelves: dict[tuple[str, bool], Shelf] = {}

    def replacing(self, versions: Mapping[str, str | None]) -> CommitTree:
        """This tree with other versions of some files. None removes one."""
        return CommitTree({path: blob for path, blob in {**self.ids, **versions}.items() if blob}, self.work)

    def listed(self, question: str, *args: str) -> Any:
        return getattr(self._names, question)(*args)

    def kind(self, path: str) -> str | None:
        path = relative(path)
        if any(f"{folder}/" in self.ids for folder in upward(path.rpartition("/")[0])):
            raise UndecidableError("it is in a submodule")
        return "file" if path in self.ids else "folder" if self._is_folder(path) else None

    def _is_folder(self, path: str) -> bool:
        paths = self._names.paths
        return (at := bisect_left(paths, f"{path}/")) < len(paths) and paths[at].startswith(f"{path}/")

    def read(self, path: str) -> bytes | None:
        if path not in self._read:
            if self.kind(path) != "file":
                return None
            self._read[path] = next(self.contents([relative(path)]))
        if self._read[path] is None:
            raise UndecidableError(f"an old version of {path} is not in this clone, or is too large")
        return self._read[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """One process costs more than many files do."""
        wanted = [path for path in paths if path in self.ids and path not in self._read]
        self._read.update(zip(wanted, self.contents(wanted), strict=True))

    def contents(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        same = self.work.unmodified()
        self.work.fetched(self.ids[path] for path in paths if self.ids[path] != same.get(path) and path[-1] != "/")
        for path in paths:
            blob = self.ids[path]
            yield next(self.work.contents([path])) if blob == same.get(path) else self.work.blobs.get(blob)

    def search(self, text: str, endings: str) -> Sequence[str]:
        """Old tests are half of what a commit has, and only their own names are ever asked for."""
        if (text, endings) not in self._found:
            same = self.work.unmodified()
            key = endings, bool(endings) or "test" in text.lower()
            if key not in self._shelves:
                paths = [path for path, blob in self.ids.items() if blob != same.get(path) and is_among(path, endings)]
                paths = [path for path in paths if key[1] or not _is_test(path)]
                self._shelves[key] = Shelf(paths, self.contents, self.work.index)
            with self.store.reading(noted=False):
                now = [path for path in self.work.search(text, endings) if self.ids.get(path, "") == same.get(path)]
            self.store.time_left()
            old = self._shelves[key].search(text, endings)
            self._found[text, endings] = sorted([*old, *(path for path in now if key[1] or not _is_test(path))])
        return self._found[text, endings]

    @cached_property
    def code(self) -> list[str]:
        """Without the tests."""
        return [path for path in self.ids if is_among(path, "") and not _is_test(path)]

    def with_term(self, term: str, word: str) -> tuple[list[str], int]:
        """The files of `code` that have this word, or the term as part of a name, and how many were searched."""
        if (term, word) not in self._with_term:
            self.store.time_left()
            index = self.work.index
            holders = self._indexed
            found = index.holders(word.encode()).union(*(index.holders(one.encode()) for one in index.with_term(term)))
            self._with_term[term, word] = [holders[data][0] for data in found if data in holders]
        return self._with_term[term, word], len(self._indexed)

    @cached_property
    def _indexed(self) -> dict[bytes, list[str]]:
        with self.store.off_the_clock():
            holders = Shelf(self.code, self.contents, self.work.index).holders
            self.work.index.add(holders)
        return holders


@lru_cache(maxsize=1 << 17)
def _is_test(path: str) -> bool:
    """Not a helper of tests, such as `conftest.py`, whose names a text may well cite."""
    is_helper = re.search(r"(?i)conftest|helper|util|common|support|fixture|mod\.rs", path.rpartition("/")[2])
    return is_aside(path) and not (is_helper and path.endswith(CODE))
