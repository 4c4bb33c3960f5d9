"""The commit at which a line was written or last confirmed: `commit:` for a memory, blame for a file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from datetime import datetime
from difflib import SequenceMatcher
from functools import cached_property
from typing import Protocol

from goncho_md.git.repo import literal
from goncho_md.model import Record
from goncho_md.project.commit_tree import CommitTree
from goncho_md.project.source import is_code
from goncho_md.project.timeline import is_listed
from goncho_md.text.words import content_terms
from goncho_md.vault.textfile import text_of
from goncho_md.verify.history import History, is_commit_id

_VERSIONS_READ = 300
_EDITS_READ = 300
_EDITS_KEPT = 10


class Baselines(Protocol):
    @property
    def valid_for(self) -> str:
        """What `tree` depends on, beside its commit."""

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
        self.valid_for = f"{history.head} {record.uncommitted}" if record.uncommitted else ""

    def commit(self, line: int) -> str | None:
        commit = self._record.commit
        return self._history.landed(commit) if commit and is_commit_id(commit) else None

    def written(self, line: int, target: str) -> list[str]:
        history = self._history
        commit = self.commit(line)
        if commit is None and (date := self._date()):
            commit = history.remembered(("at", date), lambda: history.timeline.at_time(date), valid_for=history.head)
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

    valid_for = ""

    def __init__(self, history: History, path: str, unsaved: str | None = None) -> None:
        self._history = history
        self._path = path
        self._unsaved = unsaved

    def commit(self, line: int) -> str | None:
        return self._commits[line - 1] if 0 < line <= len(self._commits) else None

    def written(self, line: int, target: str) -> list[str]:
        """Rewording a line does not make its names new, so the file's first mention of the thing counts too."""
        history = self._history
        last = self.commit(line)
        word = max(re.split(r"[\s/]", target), key=len)
        first = history.remembered(("first", self._path, word), lambda: self._first(word), valid_for=history.head)
        return list(dict.fromkeys(filter(None, [last, first])))

    def _first(self, word: str) -> str | None:
        return next((commit for commit, text in self._versions if word in text), None)

    @cached_property
    def _versions(self) -> list[tuple[str, str]]:
        """Oldest first."""
        history = self._history
        timeline = self._history.timeline
        changes = timeline.changes([self._path])[:_VERSIONS_READ]
        blobs = [history.tree(history.head).ids.get(self._path)]
        blobs += [timeline.versions(at + 1, [self._path])[self._path] for at in changes]
        texts = {blob: text_of(data) for blob, data in history.store.each(filter(None, blobs))}
        versions = zip(changes, blobs, strict=False)
        return [(timeline.commits[at], texts.get(blob or "", "")) for at, blob in sorted(versions, reverse=True)]

    def tree(self, commit: str) -> CommitTree:
        return self._history.tree(commit)

    @cached_property
    def _commits(self) -> list[str | None]:
        history = self._history
        if self._unsaved is not None:
            return self._carried_to(self._unsaved)
        key = "blame", self._path, history.work.blob(self._path)
        return history.remembered(
            key, lambda: self._carried_to(text_of(history.work.read(self._path))), valid_for=history.head
        )

    def _carried_to(self, text: str) -> list[str | None]:
        """The commit of each line of `text` that HEAD has too."""
        history = self._history
        at_head = history.remembered(("blame at head", self._path), self._blame, valid_for=history.head)
        old = text_of(history.tree(history.head).read(self._path)).split("\n")
        new = text.split("\n")
        known = dict(at_head)
        commits: list[str | None] = [None] * len(new)
        unchanged = [(0, 0, len(new))] if old == new else SequenceMatcher(None, old, new).get_matching_blocks()
        for was, now, size in unchanged:
            commits[now : now + size] = [known.get(was + offset) for offset in range(size)]
        return commits

    def _blame(self) -> list[tuple[int, str]]:
        """Each line of HEAD's version, counted from 0, with its commit."""
        history = self._history
        # Reformatting a line, or moving it here from another file, is not writing it.
        options = "--incremental", "-w", "-C", "--no-textconv", "--ignore-revs-file=", history.head
        path = history.work.prefix + self._path
        is_there = history.head and history.repo.ask("rev-parse", "--verify", "--quiet", f"{history.head}:{path}")
        blamed = history.repo.text("blame", *options, "--", path) if is_there else ""
        return [
            (int(first) - 1 + offset, commit)
            for commit, first, count in re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", blamed)
            for offset in range(int(count))
        ]


def uncommitted(history: History, text: str) -> list[str]:
    """The edited files that the text may be about. Committing them is no change to what its writer saw."""
    work = history.work

    def edited() -> list[str]:
        options = "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"
        listed = os.fsdecode(history.repo.call("status", *options, "--", literal(work.prefix))[1]).split("\0")
        paths = (entry[3:].removeprefix(work.prefix) for entry in listed[:-1])
        return [path for path in paths if is_code(path) and is_listed(path) and path.isprintable()][:_EDITS_READ]

    state = work.state()
    paths = history.remembered(("edited",), edited, valid_for=f"{history.head} {state}") if state else edited()
    starts = {term[:5] for term in content_terms(text) if len(term) > 2}

    def shared(path: str) -> int:
        code = f"{path} {text_of(work.content(work.blob(path) or ''))}".lower()
        return sum(start in code for start in starts) if work.blob(path) else len(starts)

    scores = {path: score for path in paths if (score := shared(path))}
    return sorted(sorted(scores, key=scores.__getitem__, reverse=True)[:_EDITS_KEPT])
