"""Every change on the way to HEAD, from one reading of the log. Only first parents count, so that it is one line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from goncho_md.git import project as git
from goncho_md.project.tree import Names, is_listed
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.globs import translate

MAX_COMMITS = 10_000
_SHORT = 12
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
    """Under a limit of time the log is read and stored a piece at a time, so that the next look gets further."""
    store = work.store
    assert work.repo
    if store.deadline is None:
        return git.steps(work.repo, tip, work.prefix, MAX_COMMITS, None)
    found: list[git.Step] = []
    while tip and len(found) < MAX_COMMITS:
        piece = store["log", len(found)]
        if not piece or piece[0][0] != tip:
            store["log", len(found)] = piece = git.steps(work.repo, tip, work.prefix, _AT_ONCE, store.time_left())
        found += (git.Step(*step) for step in piece)
        tip = found[-1].parent
    return found
