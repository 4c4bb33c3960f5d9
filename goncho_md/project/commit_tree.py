"""A project's past: its files at a commit, and every change on the way to HEAD."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

from goncho_md.project.languages import CODE
from goncho_md.project.source import is_code
from goncho_md.project.tree import Names, Tree, UndecidableError, is_aside, relative, upward
from goncho_md.project.words import UNREAD, Shelf
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.patterns import lazy

_READ_AT_ONCE = 2000
_HELPER = lazy(r"(?i)conftest|helper|util|common|support|fixture|mod\.rs")


class CommitTree(Tree):
    """`ids` is each file's blob. It is for one look at the project."""

    def __init__(self, ids: Mapping[str, str], work: WorkTree) -> None:
        super().__init__(work.store, work.parses)
        self.ids = ids
        self.work = work
        self._names = Names(ids)
        self._found: dict[str, list[str]] = {}
        self._with_term: dict[tuple[str, str], tuple[list[str], int]] = {}

    def replacing(self, versions: Mapping[str, str | None]) -> CommitTree:
        """This tree with other versions of some files. None removes one."""
        ids = dict(self.ids)
        for path, blob in versions.items():
            if blob:
                ids[path] = blob
            else:
                ids.pop(path, None)
        return CommitTree(ids, self.work)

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
        if path not in self.ids and self.kind(path := relative(path)) != "file":
            return None
        if (data := next(self._contents([path]))) is None:
            raise UndecidableError(f"an old version of {path} is not in this clone, or is too large")
        return data

    def prefetch(self, paths: Iterable[str]) -> None:
        """One process costs more than many files do."""
        self.work.versions([(path, self.ids[path]) for path in paths if path in self.ids and path[-1] != "/"])

    def _contents(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        """A few at a time, so that a search which runs out of time has not read in vain."""
        for start in range(0, len(paths), _READ_AT_ONCE):
            yield from self.work.versions([(path, self.ids[path]) for path in paths[start : start + _READ_AT_ONCE]])

    def search(self, text: str) -> Sequence[str]:
        """Old tests are half of what a commit has, and only their own names are ever asked for."""
        if text not in self._found:
            self.store.time_left()
            has_tests = "test" in text.lower()
            fill = partial(self._shelf, has_tests)
            self._found[text] = self.work.index.ask((self, has_tests), fill, lambda shelf: shelf.search(text))
        return self._found[text]

    @cached_property
    def code(self) -> list[str]:
        """Without the tests."""
        return list(filter(_is_main_code, self.ids))

    def with_term(self, term: str, word: str) -> tuple[list[str], int]:
        """The files of `code` that have this word, or the term as part of a name, and how many were searched."""
        if (term, word) not in self._with_term:
            self.store.time_left()
            self._with_term[term, word] = self.work.index.ask(
                (self, False), partial(self._shelf, False), lambda one: (one.with_term(term, word), len(one.paths))
            )
        return self._with_term[term, word]

    def _shelf(self, has_tests: bool) -> Shelf:
        paths = list(filter(is_code, self.ids)) if has_tests else self.code
        index = self.work.index
        ids = {path: self.ids[path] for path in paths if path[-1] != "/"}
        unread = index.add(ids, self._contents)
        blobs = ((path, blob if (blob := ids.get(path)) and blob not in unread else UNREAD) for path in paths)
        return Shelf(blobs, self._contents, index)


@lru_cache(maxsize=1 << 17)
def _is_main_code(path: str) -> bool:
    """A helper of tests, such as `conftest.py`, counts too, as a text may well cite its names."""
    if not is_code(path):
        return False
    return not is_aside(path) or (path.endswith(CODE) and _HELPER.search(path.rpartition("/")[2]) is not None)
