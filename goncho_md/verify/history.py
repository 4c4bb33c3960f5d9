"""Asking the past whether a citation held, and which commit broke it.

A citation is tried at its *baseline*, the commit at which its line was written. If it did not hold there, or there is
none, it is tried on a *ladder*: a few commits that touch what it is about, ever further apart as they go back.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from goncho_md.git.repo import Repo
from goncho_md.model import Citation, Record
from goncho_md.project.commit_tree import Blobs, CommitTree
from goncho_md.project.memo import recall
from goncho_md.project.timeline import Timeline, is_listed
from goncho_md.project.tree import Memo, T, Tree, UndecidableError
from goncho_md.project.work_tree import WorkTree
from goncho_md.verify.checker import EVERYWHERE, Finding

_EACH_TRIED = 4
_TREES_KEPT = 200
_BYTES_KEPT = 64 << 20

Try = Callable[[Tree], Finding]


class Past(NamedTuple):
    """A commit where a citation held, and the files that it held in."""

    held: str
    files: Sequence[str]
    when_written: bool


class History:
    """Call `refresh` before each run of checks. Slow answers are kept in the memo, by commit."""

    def __init__(self, repo: Repo, work: WorkTree, memo: Memo) -> None:
        self.repo = repo
        self.head = ""
        self.work = work
        self._memo = memo
        self.store = Blobs(repo, work)
        self._trees: dict[str, CommitTree] = {}
        self._timeline: Timeline | None = None
        self._shallow = False
        self.contains = lru_cache(maxsize=1024)(repo.contains)

    def refresh(self) -> None:
        head = self.repo.head() or ""
        shallow = self.repo.shallow()
        if head != self.head or shallow or self._shallow:  # a shallow clone may have been deepened
            self._timeline = None
        self.head = head
        self._shallow = shallow

    def release(self) -> None:
        """A long-lived handle must not keep all that one large run has read."""
        if self.store.size > _BYTES_KEPT or len(self._trees) > _TREES_KEPT:
            self.store = Blobs(self.repo, self.work)
            self._trees = {}

    def remembered(self, key: tuple[object, ...], work_out: Callable[[], T], *, valid_for: str = "") -> T:
        """An answer that depends only on the key, and on `valid_for`, such as HEAD."""
        return recall(self._memo, (self.work.root, self._shallow, *key), valid_for, work_out)

    @property
    def timeline(self) -> Timeline:
        if self._timeline is None:
            self._timeline = Timeline(self.repo, self.head, self.work.prefix, self.work.clock.left())
        return self._timeline

    def tree(self, commit: str) -> CommitTree:
        """It is empty if this clone lacks the commit."""
        if commit not in self._trees:
            if self._timeline and (at := self._timeline.position(commit)):
                self._trees[commit] = self.tree(self.head).replacing(self._timeline.versions(at))
            else:
                self._trees[commit] = CommitTree(self._listed(commit), self.store)
        return self._trees[commit]

    def _listed(self, commit: str) -> dict[str, str]:
        listed = self.repo.call("ls-tree", "-r", "-z", "--end-of-options", f"{commit}:{self.work.prefix}")[1]
        entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0")[:-1])
        return {path: about.split()[2] for about, _, path in entries if is_listed(path)}

    def held_at(self, commit: str, citation: Citation, check: Try) -> Sequence[str] | None:
        """The files that it held in at that commit, or None if it did not hold."""

        def look() -> Sequence[str] | None:
            tree = self.tree(commit)
            finding = _holds(tree, check) if tree.ids else None
            return list(dict.fromkeys(filter(None, [finding.file, *finding.also_in]))) if finding else None

        return self.remembered(("held", commit, citation), look)

    def last_held(self, citation: Citation, failure: Finding, check: Try, baselines: Sequence[str]) -> Past | None:
        def search() -> Past | None:
            for commit in self._candidates(failure, baselines):
                if (files := self.held_at(commit, citation, check)) is not None:
                    return Past(commit, files, commit in baselines)
            return None

        known = self.remembered(("last", citation, failure.paths, baselines), search, valid_for=self.head)
        return known and Past(*known)

    def _candidates(self, failure: Finding, baselines: Sequence[str]) -> Iterator[str]:
        timeline = self.timeline
        patterns = failure.paths
        yield from baselines
        if patterns:
            yield self.head  # the change may not be committed yet
        if tuple(patterns) == EVERYWHERE:
            # All who search widely share one ladder, and so its blobs.
            yield from _ladder(timeline.commits[1:], step=3)
            changes = timeline.changes(timeline.named_like(failure.needle or ""))
            yield from [timeline.commits[at + 1] for at in changes[:2] if at + 1 < len(timeline.commits)]
        elif patterns:
            changes = timeline.changes(timeline.matching(patterns))
            yield from _ladder([timeline.commits[at + 1] for at in changes if at + 1 < len(timeline.commits)], step=2)

    def ended(self, citation: Citation, failure: Finding, past: Past, check: Try) -> str | None:
        """The commit that broke it, or None if that change is not committed."""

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
                return any(word in (data or b"") for _, data in self.store.each(filter(None, blobs)))

            if changes and word and not citation.absent and is_named(changes[-1] + 1) and not is_named(0):
                return timeline.commits[_first_failing(changes, is_named)]
            if changes and not _holds(with_files_of(0), check):
                return timeline.commits[_first_failing(changes, lambda at: bool(_holds(with_files_of(at), check)))]
            at = _first_failing(range(start), lambda at: bool(_holds(self.tree(timeline.commits[at]), check)))
            return timeline.commits[at]

        return self.remembered(("ended", citation, past.held), search, valid_for=self.head)

    def landed(self, commit: str) -> str | None:
        """The commit itself if HEAD contains it, else the one that brought its changes in a squash or a rebase."""

        def search() -> str | None:
            if self.contains(commit, self.head):
                return commit
            base = self.repo.merge_base(commit, self.head)
            timeline = self.timeline
            before = self.tree(base).ids if base else None
            brought = [pair for pair in self.tree(commit).ids.items() if before and before.get(pair[0]) != pair[1]]
            now = self.tree(self.head).ids
            arrivals = [
                at
                for path, blob in brought
                for at in timeline.changes([path])
                if timeline.versions(at, [path]).get(path, now.get(path)) == blob
            ]
            return timeline.commits[min(arrivals)] if arrivals else None

        return (
            commit if self.head.startswith(commit) else self.remembered(("landed", commit), search, valid_for=self.head)
        )

    def lacks(self, record: Record) -> bool:
        """Whether the record was written on a branch that this one does not contain."""
        repo = self.repo
        branch = record.branch
        commit = record.commit or ""
        if not is_commit_id(commit) or branch == repo.branch():
            return False
        if repo.shallow() and not repo.commit(commit):
            return branch not in ("main", "master")
        if not self.contains(commit, self.head):
            return True
        tip = branch and repo.commit(f"refs/heads/{branch}")
        return bool(tip and not self.contains(tip, self.head))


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
