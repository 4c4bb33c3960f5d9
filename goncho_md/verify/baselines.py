"""The commit at which a line was written or last confirmed: `commit:` for a memory, blame for a file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cached_property
from typing import Protocol

from goncho_md.errors import GitError
from goncho_md.git import project as git
from goncho_md.git import worktree
from goncho_md.model import Record
from goncho_md.project.commit_tree import CommitTree
from goncho_md.project.source import as_text, is_code
from goncho_md.project.tree import UndecidableError
from goncho_md.project.trees import is_listed
from goncho_md.text.words import content_terms
from goncho_md.vault.textfile import text_of
from goncho_md.verify.history import History, is_commit_id

_VERSIONS_READ = 300
_EDITS_READ = 300
_EDITS_KEPT = 10


class Baselines(Protocol):
    edits: tuple[str, ...]
    """The files that `tree` takes from elsewhere than its commit."""

    def key(self, lines: range) -> Hashable:
        """All that the baselines of these lines depend on, beside what they ask of the store."""

    def commit(self, line: int) -> str | None:
        """None for a line that is not committed, or where nothing tells."""

    def written(self, line: int, target: str) -> list[str]:
        """The commits at which the line's mention of this thing may have been written, the likeliest first."""

    def tree(self, commit: str) -> CommitTree:
        """The project as the writer saw it."""


class Recorded:
    """For a memory. `date` gives the date of one that has no `commit:`."""

    def __init__(self, history: History, record: Record, date: Callable[[], datetime | None]) -> None:
        self._history = history
        self._record = record
        self._date = date
        self.edits = record.uncommitted

    def key(self, lines: range) -> Hashable:
        record = self._record
        return record.commit, record.branch, record.uncommitted, self._when()

    def _when(self) -> tuple[str, ...]:
        """Finding the date of a note may take a process, so it is a question, which most checks never ask."""
        self._history.work.store.questions["written"] = lambda *_: (date := self._date()) and date.timestamp()
        return "written", self._record.path, str(self._record.updated or self._record.created)

    def commit(self, line: int) -> str | None:
        commit = self._record.commit
        return self._history.landed(commit) if commit and is_commit_id(commit) else None

    def written(self, line: int, target: str) -> list[str]:
        history = self._history
        commit = self.commit(line)
        store = history.work.store
        if commit is None and (date := store.ask(*self._when())):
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
    """For a file of the project. `path` is relative to the root. `unsaved` is its text, if an editor has another."""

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


def uncommitted(history: History, text: str) -> list[str]:
    """The edited files that the text may be about. Committing them is no change to what its writer saw."""
    work = history.work

    def edited() -> list[str]:
        return [path.removeprefix(work.prefix) for path in worktree.changed(history.repo, [work.prefix])]

    # A batch of writes asks for each of them.
    state = work.state()
    changed = work.store.kept(("edited", history.head, state), edited, saved=False) if state else edited()
    paths = [path for path in changed if is_code(path) and is_listed(path) and path.isprintable()][:_EDITS_READ]
    starts = {term[:5] for term in content_terms(text) if len(term) > 2}

    def shared(path: str) -> int:
        if not work.blob(path):
            return 0 if os.path.isdir(f"{work.root}/{path}") else len(starts)
        code = f"{path} {work.parsed(path, as_text)}".lower()
        return sum(start in code for start in starts)

    scores = {path: score for path in paths if (score := shared(path))}
    return sorted(sorted(scores, key=scores.__getitem__, reverse=True)[:_EDITS_KEPT])
