"""Asking the past whether a citation held, and which commit broke it.

A citation is tried at its *baseline*, the commit at which its line was written. If it did not hold there, or there is
none, it is tried on a *ladder*: a few commits that touch what it is about, ever further apart as they go back.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

from goncho_md.git import project as git
from goncho_md.git.repo import Position, Repo
from goncho_md.model import Citation, Record
from goncho_md.project.commit_tree import CommitTree
from goncho_md.project.timeline import Timeline
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.project.trees import is_listed
from goncho_md.project.work_tree import WorkTree
from goncho_md.verify.checker import EVERYWHERE, Finding

_EACH_TRIED = 4
_ASKED_ONE_BY_ONE = 10

Try = Callable[[Tree], Finding]


class Past(NamedTuple):
    """A commit where a citation held, and the files that it held in."""

    held: str
    files: Sequence[str]
    when_written: bool


class History:
    """For one look at the project. `is_whole` is false in a shallow or a partial clone."""

    def __init__(self, repo: Repo, work: WorkTree, position: Position, *, is_whole: bool) -> None:
        self.repo = repo
        self.work = work
        self.is_whole = is_whole
        self._store = work.store
        self._position = position
        self._trees: dict[str, CommitTree] = {}
        self._timeline: Timeline | None = None
        self._asked = 0
        self._store.questions |= {"head": lambda: position.commit, "landed": self._landed, "lacks": self._lacks}

    @property
    def head(self) -> str:
        return cast(str, self._store.ask("head"))

    @property
    def timeline(self) -> Timeline:
        head = self.head
        if self._timeline is None:
            with self._store.reading():
                self._timeline = Timeline(self.work, head)
        return self._timeline

    def tree(self, commit: str) -> CommitTree:
        if commit not in self._trees:
            with self._store.reading(noted=False), self._store.off_the_clock():
                if self._timeline and (at := self._timeline.position(commit)):
                    self._trees[commit] = self.tree(self.head).replacing(self._timeline.versions(at))
                else:
                    listed = git.files_at(self.repo, commit, self.work.prefix).items()
                    self._trees[commit] = CommitTree(
                        {path: blob for path, blob in listed if is_listed(path)}, self.work
                    )
        return self._trees[commit]

    def had(self, commit: str, path: str) -> bool:
        return self._store.kept(("had", commit, path), lambda: bool(self.tree(commit).kind(path)))

    def held_at(self, commit: str, citation: Citation, check: Try) -> Sequence[str] | None:
        """The files that it held in at that commit, or None if it did not hold."""

        def look() -> Sequence[str] | None:
            finding = _holds(self.tree(commit), check)
            return list(dict.fromkeys(filter(None, [finding.file, *finding.also_in]))) if finding else None

        return self._store.kept(("held", commit, citation), look)

    def last_held(self, citation: Citation, failure: Finding, check: Try, baselines: Sequence[str]) -> Past | None:
        def search() -> Past | None:
            for commit in self._candidates(failure, baselines):
                if (files := self.held_at(commit, citation, check)) is not None:
                    return Past(commit, files, commit in baselines)
            return None

        known = self._store.kept(("last", citation, failure.paths, baselines), search)
        return known and Past(*known)

    def _candidates(self, failure: Finding, baselines: Sequence[str]) -> Iterator[str]:
        yield from baselines
        if not (patterns := failure.paths):
            return
        yield self.head  # the change may not be committed yet
        timeline = self.timeline
        if tuple(patterns) == EVERYWHERE:
            # All who search widely share one ladder, and so its blobs.
            yield from _ladder(timeline.commits[1:], step=3)
            changes = timeline.changes(timeline.named_like(failure.needle or ""))
            yield from [timeline.commits[at + 1] for at in changes[:2] if at + 1 < len(timeline.commits)]
        else:
            changes = timeline.changes(timeline.matching(patterns))
            yield from _ladder([timeline.commits[at + 1] for at in changes if at + 1 < len(timeline.commits)], step=2)

    def ended(self, citation: Citation, failure: Finding, past: Past, check: Try) -> str | None:
        """The commit that broke it, or None if that change is not committed or cannot be seen."""

        def search() -> str | None:
            if self.held_at(self.head, citation, check) is not None:
                return None
            timeline = self.timeline
            start = timeline.position(past.held) or len(timeline.commits)
            files = timeline.matching(past.files or failure.paths)
            changes = [at for at in timeline.changes(files) if at < start]
            then = self.tree(past.held)
            word = (failure.needle or "").encode()
            at_head = {file: self.tree(self.head).ids.get(file) for file in files}

            def with_files_of(at: int) -> CommitTree:
                """Changing only its own files spares reading the rest of each commit."""
                return then.replacing(at_head | timeline.versions(at, files))

            def is_named(at: int) -> bool:
                blobs = (at_head | timeline.versions(at, files)).values()
                return any(word in (data or b"") for data in self.work.fetched(filter(None, blobs)))

            if not self.is_whole and citation.kind not in ("file", "folder", "glob"):
                versions = (blob for at in changes for blob in timeline.versions(at + 1, files).values() if blob)
                if None in self.work.fetched(versions):
                    return None  # no commit is blamed for what it cannot be seen to have done
            if changes and word and not citation.absent and is_named(changes[-1] + 1) and not is_named(0):
                return timeline.commits[_first_failing(changes, is_named)]
            if changes and not _holds(with_files_of(0), check):
                return timeline.commits[_first_failing(changes, lambda at: bool(_holds(with_files_of(at), check)))]
            at = _first_failing(range(start), lambda at: bool(_holds(self.tree(timeline.commits[at]), check)))
            return timeline.commits[at]

        return self._store.kept(("ended", citation, past.held), search)

    def landed(self, commit: str) -> str | None:
        """The commit itself if HEAD contains it, else the one that brought its changes in a squash or a rebase."""
        return cast("str | None", self._store.ask("landed", commit))

    def _landed(self, commit: str) -> str | None:
        def search() -> str | None:
            if self._contains(commit):
                return commit
            if not (base := self.repo.merge_base(commit, self.head)):
                return None
            timeline = self.timeline
            before, now = self.tree(base).ids, self.tree(self.head).ids
            arrivals = [
                at
                for path, blob in self.tree(commit).ids.items()
                if before.get(path) != blob
                for at in timeline.changes([path])
                if timeline.versions(at, [path]).get(path, now.get(path)) == blob
            ]
            return timeline.commits[min(arrivals)] if arrivals else None

        return commit if self.head.startswith(commit) else self._store.kept(("landed", commit), search)

    def _contains(self, commit: str) -> bool:
        """One process for each memory would be slower than one reading of the log."""
        self._asked += 1
        is_on_the_way = self._asked > _ASKED_ONE_BY_ONE and self.timeline.position(commit) is not None
        return is_on_the_way or self.repo.contains(commit, self.head)

    def lacks(self, record: Record) -> bool:
        """Whether the record was written on a branch that this one does not contain.

        A team's memory is among the project's own files, so it came here with the code that it is about.
        """
        commit = record.commit or ""
        seems_so = is_commit_id(commit) and self._store.ask("lacks", commit, record.branch or "")
        return seems_so and not any(path.endswith(f"/{record.path}") for path in self.work.files())

    def _lacks(self, commit: str, branch: str) -> bool:
        if (branch or None) == self._position.branch:
            return False
        if self._position.shallow and not self.repo.commit(commit):
            return branch not in ("main", "master")
        tip = branch and self.repo.commit(f"refs/heads/{branch}")
        return not self._contains(commit) or bool(tip and not self._contains(tip))


def is_commit_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{7,64}", text) is not None


def _holds(tree: Tree, check: Try) -> Finding | None:
    try:
        finding = check(tree)
    except UndecidableError:
        return None
    return finding if finding.verdict == "ok" else None


def _first_failing(positions: Sequence[int], holds: Callable[[int], bool]) -> int:
    """It fails at the first of these positions, which is the newest, and held before the last."""
    return positions[max(bisect_left(positions, True, lo=1, key=holds) - 1, 0)] if positions else 0


def _ladder(commits: Sequence[str], *, step: int) -> Iterator[str]:
    """Of each stretch, the commit with the lowest id: it stays the same as commits are added, so answers are reused."""
    yield from commits[:_EACH_TRIED]
    start = _EACH_TRIED
    while start < len(commits):
        yield min(commits[start : start * step])
        start *= step
    yield from commits[_EACH_TRIED:][-1:]
