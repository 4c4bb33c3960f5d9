"""A project's past: its files at a commit, and every change on the way to HEAD."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice, pairwise
from typing import Any

from goncho_md.git import project as git
from goncho_md.project.source import CODE, is_code
from goncho_md.project.tree import Names, Tree, UndecidableError, is_aside, is_listed, relative, upward
from goncho_md.project.words import UNREAD, Shelf, indexed
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.globs import translate
from goncho_md.text.patterns import lazy

_READ_AT_ONCE = 2000
_MOST_SEARCHED = 5000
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
    def is_large(self) -> bool:
        """Whether it has more code, without the tests, than `with_term` could search while a pack waits."""
        return any(islice(filter(_is_main_code, self.ids), _MOST_SEARCHED, None))

    def with_term(self, term: str, word: str) -> tuple[list[str], int]:
        """The files of code that have this word, or the term as part of a name, and how many were searched."""
        if (term, word) not in self._with_term:
            self.store.time_left()
            self._with_term[term, word] = self.work.index.ask(
                (self, False), partial(self._shelf, False), lambda one: (one.with_term(term, word), len(one.paths))
            )
        return self._with_term[term, word]

    def _shelf(self, has_tests: bool) -> Shelf:
        paths = list(filter(is_code if has_tests else _is_main_code, self.ids))
        index = self.work.index
        known = index.contents
        new = list({self.ids[path]: path for path in paths if self.ids[path] not in known and path[-1] != "/"}.values())
        for path, data in zip(new, self._contents(new), strict=True):
            indexed(index, path, data, self.ids[path])
        blobs = ((path, blob if (blob := self.ids[path]) in known else UNREAD) for path in paths)
        return Shelf(blobs, self._contents, index)


@lru_cache(maxsize=1 << 17)
def _is_main_code(path: str) -> bool:
    """A helper of tests, such as `conftest.py`, counts too, as a text may well cite its names."""
    if not is_code(path):
        return False
    return not is_aside(path) or (path.endswith(CODE) and _HELPER.search(path.rpartition("/")[2]) is not None)


MAX_COMMITS = 10_000
_SHORT = 12
_FIRST_READ = 300  # commits
_AT_ONCE = 1000


class Timeline:
    """A position counts commits back from HEAD, which is 0. Paths are relative to the root."""

    def __init__(self, work: WorkTree, head: str) -> None:
        steps = _steps(work, head)
        self.commits = [step.commit for step in steps]
        self._times = [step.time for step in steps]
        self._before = [{path: blob for path, blob in step.before.items() if is_listed(path)} for step in steps]
        self._changed_at: dict[str, list[int]] = {}
        for at, before in enumerate(self._before):
            for path in before:
                self._changed_at.setdefault(path, []).append(at)
        self._names = Names(self._changed_at)
        self._matches: dict[tuple[str, ...], list[str]] = {}
        self._positions = {commit[:_SHORT]: at for at, commit in enumerate(self.commits)}

    def position(self, commit: str) -> int | None:
        at = self._positions.get(commit[:_SHORT])
        return at if at is not None and self.commits[at].startswith(commit) else None

    def at_time(self, seconds: float) -> str | None:
        return next((commit for commit, time in zip(self.commits, self._times, strict=True) if time <= seconds), None)

    def versions(self, at: int, paths: Iterable[str] | None = None) -> dict[str, str | None]:
        """The blobs that these files, or all, had at that position, of those that have changed since."""
        if paths is None:
            found: dict[str, str | None] = {}
            for before in self._before[:at]:
                found |= before
            return found
        later = ((path, [change for change in self._changed_at.get(path, ()) if change < at]) for path in paths)
        return {path: self._before[changes[-1]][path] for path, changes in later if changes}

    def changes(self, paths: Iterable[str]) -> list[int]:
        """The commits that changed any of these files, newest first."""
        return sorted({at for path in paths for at in self._changed_at.get(path, ())})

    def named_like(self, name: str) -> list[str]:
        """The files that were ever called this, in any spelling, as `sync_job.rb` is for `SyncJob`."""
        return self._by_stem.get(_letters(name), []) if name else []

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        stems: dict[str, list[str]] = {}
        for path in self._changed_at:
            stems.setdefault(_letters(path.rpartition("/")[2].partition(".")[0]), []).append(path)
        return stems

    def matching(self, patterns: Sequence[str]) -> list[str]:
        """The files that were ever there, of those that these git patterns name."""
        key = tuple(patterns)
        if key not in self._matches:
            self._matches[key] = list(dict.fromkeys(path for pattern in key for path in self._matching(pattern)))
        return self._matches[key]

    def _matching(self, pattern: str) -> Iterator[str]:
        if "*" not in pattern:
            return (path for path in self._names.files(pattern) if path == pattern or path.startswith(f"{pattern}/"))
        paths = self._names.files(max(re.split(r"\{.*\}|\[.*\]|[*?\\/]", pattern), key=len))
        return filter(re.compile(translate(pattern)).fullmatch, paths) if paths else iter(())


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _steps(work: WorkTree, tip: str) -> list[git.Step]:
    """The log is stored in pieces, so that a new commit, or a look that ran out of time, leaves little to read."""
    store = work.store
    assert work.repo
    found: list[git.Step] = []
    count = _FIRST_READ
    while tip and len(found) < MAX_COMMITS:
        # Ids decide where a piece starts, so the same ones are met from any later commit. The newest is replaced.
        key = "log", tip if found else ""
        if not (piece := store[key]) or piece[0][0] != tip:
            steps = git.steps(work.repo, tip, work.prefix, count, store.time_left())
            starts = [at for at, step in enumerate(steps) if at and step.commit[:2] < "04"]  # one in 64
            for start, end in pairwise([*starts, len(steps)]):
                store["log", steps[start].commit] = store["log", steps[start].commit] or steps[start:end]
            store[key] = piece = steps[: min(starts, default=None)]
            count = _AT_ONCE if store.deadline else MAX_COMMITS - len(found)
        found += (git.Step(*step) for step in piece)
        tip = found[-1].parent
    return found[:MAX_COMMITS]
