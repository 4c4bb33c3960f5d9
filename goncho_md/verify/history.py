"""Asking the past whether a citation held, and which commit broke it.

A citation is tried at its *baseline*, the commit at which its line was written or last confirmed: `commit:` for a
memory, blame for a file. If it did not hold there, or there is none, it is tried on a *ladder*: a few commits that
touch what it is about, ever further apart as they go back.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, cast

from goncho_md.errors import GitError
from goncho_md.git import project as git
from goncho_md.git import worktree
from goncho_md.git.repo import Position, Repo
from goncho_md.model import Citation, Record
from goncho_md.project.past import CommitTree, Timeline
from goncho_md.project.source import as_text, is_code
from goncho_md.project.tree import Tree, UndecidableError, is_listed
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.words import content_terms
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checkers import EVERYWHERE, Finding

_EACH_TRIED = 4
_ASKED_ONE_BY_ONE = 10

Try = Callable[[Tree], Finding]

_VERSIONS_READ = 300
_EDITS_READ = 300
_EDITS_KEPT = 10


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
        self.dates: dict[str, Callable[[], datetime | None]] = {}  # of the memories whose headers have none
        self._store.questions |= {
            "head": lambda: position.commit,
            "landed": self._landed,
            "lacks": self._lacks,
            "written": lambda path: (date := self.dates[path]()) and date.timestamp(),
        }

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
        if (head := self._position.commit) and head.startswith(commit):
            commit = head  # a memory has its short form
        if commit not in self._trees:
            with self._store.reading(noted=False), self._store.off_the_clock():
                if self._timeline and (at := self._timeline.position(commit)):
                    self._trees[commit] = self.tree(self.head).replacing(self._timeline.versions(at))
                else:
                    listed = git.files_at(self.repo, commit, self.work.prefix).items()
                    ids = {path: blob for path, blob in listed if is_listed(path)}
                    self._trees[commit] = CommitTree(ids, self.work)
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


class Recorded:
    """The baselines of a memory. `date` gives the date of one whose header has none."""

    def __init__(self, history: History, record: Record, date: Callable[[], datetime | None]) -> None:
        self._history = history
        self._record = record
        self._date = record.updated or record.created
        if self._date is None:  # finding it may take a process, so it is a question, which most checks never ask
            history.dates[record.path] = date
        self.edits = record.uncommitted  # the files that `tree` takes from elsewhere than its commit

    def key(self, lines: range) -> Hashable:
        """All that the baselines of these lines depend on, beside what they ask of the store."""
        record = self._record
        return record.commit, record.branch, record.uncommitted, record.path, str(self._date)

    def commit(self, line: int) -> str | None:
        commit = self._record.commit
        return self._history.landed(commit) if commit and is_commit_id(commit) else None

    def written(self, line: int, target: str) -> list[str]:
        """The commits at which the line's mention of this thing may have been written, the likeliest first."""
        history = self._history
        commit = self.commit(line)
        store = history.work.store
        if commit is None and (
            date := self._date.timestamp() if self._date else store.ask("written", self._record.path)
        ):
            commit = store.kept(("at", date), lambda: history.timeline.at_time(date))
        return [commit] if commit else []

    def tree(self, commit: str) -> CommitTree:
        """The edits that were not committed yet are taken from the first commit that has changed each file since."""
        then = self._history.tree(commit)
        if not self._record.uncommitted:
            return then
        timeline = self._history.timeline
        start = timeline.position(commit) or 0
        versions: dict[str, str | None] = {}
        for path in self._record.uncommitted:
            later = [at for at in timeline.changes([path]) if at < start]
            versions[path] = self._history.tree(timeline.commits[later[-1]]).ids.get(path) if later else None
        return then.replacing(versions)


class Blamed:
    """The baselines of a file of the project. `unsaved` is its text, if an editor has another."""

    edits: tuple[str, ...] = ()

    def __init__(self, history: History, path: str, unsaved: str | None = None) -> None:
        self._history = history
        self._path = path
        self._unsaved = unsaved

    def key(self, lines: range) -> Hashable:
        return tuple(map(self.commit, lines))

    def commit(self, line: int) -> str | None:
        if isinstance(commits := self._commits, str):
            self._history.work.store.do_not_keep()
            raise GitError(commits)
        return commits[line - 1] if 0 < line <= len(commits) else None

    def written(self, line: int, target: str) -> list[str]:
        """Rewording a line does not make its names new, so the file's first mention of the thing counts too."""
        word = max(re.split(r"[\s/]", target), key=len)

        def first() -> str | None:
            versions = self._history.work.store.kept(("versions", self._path), self._versions, saved=False)
            return next((commit for commit, text in versions if word in text), None)

        found = self.commit(line), self._history.work.store.kept(("first", self._path, word), first)
        return list(dict.fromkeys(filter(None, found)))

    def _versions(self) -> list[tuple[str, str]]:
        """Oldest first."""
        history = self._history
        timeline = history.timeline
        changes = timeline.changes([self._path])[:_VERSIONS_READ]
        blobs = [history.tree(history.head).ids.get(self._path)]
        blobs += [timeline.versions(at + 1, [self._path])[self._path] for at in changes]
        known = {timeline.commits[at]: blob for at, blob in zip(changes, blobs, strict=False) if blob}
        texts = (as_text(self._path, data or b"") for data in history.work.fetched(known.values()))
        return list(zip(known, texts, strict=True))[::-1]

    def tree(self, commit: str) -> CommitTree:
        return self._history.tree(commit)

    @cached_property
    def _commits(self) -> list[str | None] | str:
        """For each line of the text, if HEAD has it too. A failure is kept as well, since every mention asks."""
        from difflib import SequenceMatcher

        work = self._history.work
        try:
            with work.store.reading(noted=False):
                old, known = work.store.kept(("blame", self._path), self._blame)
                new = (text_of(work.read(self._path)) if self._unsaved is None else self._unsaved).split("\n")
        except (GitError, UndecidableError) as error:
            return str(error)
        commits: list[str | None] = [None] * len(new)
        unchanged = [(0, 0, len(new))] if old == new else SequenceMatcher(None, old, new).get_matching_blocks()
        for was, now, size in unchanged:
            commits[now : now + size] = known[was : was + size]
        return commits

    def _blame(self) -> tuple[list[str], list[str | None]]:
        """The lines of HEAD's version, and the commit of each. A partial clone may have too little to tell."""
        history = self._history
        try:
            old = history.tree(history.head).read(self._path)
            known = git.blame(history.repo, history.head, history.work.prefix + self._path) if old else {}
        except (GitError, UndecidableError):
            if history.is_whole:
                raise
            return [], []
        lines = text_of(old).split("\n")
        return lines, [known.get(at) for at in range(len(lines))]


Baselines = Recorded | Blamed


def uncommitted(history: History, text: str) -> list[str]:
    """The edited files that the text may be about. Committing them is no change to what its writer saw."""
    work = history.work

    def edited() -> list[str]:
        changed = (path.removeprefix(work.prefix) for path in worktree.changed(history.repo, [work.prefix]))
        return [path for path in changed if is_code(path) and is_listed(path) and path.isprintable()][:_EDITS_READ]

    # Git would look at every file again for each claim.
    state = work.code_state()
    paths = work.store.kept(("edited", history.head, state), edited) if state else edited()
    starts = {term[:5] for term in content_terms(text) if len(term) > 2}

    def shared(path: str) -> int:
        if not work.blob(path):
            return 0 if os.path.isdir(f"{work.root}/{path}") else len(starts)
        code = f"{path} {work.parsed(path, as_text)}".lower()
        return sum(start in code for start in starts)

    scores = {path: score for path in paths if (score := shared(path))}
    return sorted(sorted(scores, key=scores.__getitem__, reverse=True)[:_EDITS_KEPT])
