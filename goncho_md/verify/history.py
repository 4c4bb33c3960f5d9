"""Asking git whether a citation ever held, which commit broke it, and where a file went."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from goncho_md.model import Citation, Record
from goncho_md.vault.git import Repo
from goncho_md.verify.checker import Finding, Memo, Tree, UndecidableError
from goncho_md.verify.commit_tree import CommitTree
from goncho_md.verify.work_tree import WorkTree

_COMMITS_TRIED = 12
_RENAMES_FOLLOWED = 10
_TREES_KEPT = 64
_SEARCHES_BEFORE_INDEX = 5
_COMMITS_INDEXED = 5000
_LOG = ("log", "--no-renames", "--no-textconv", "--no-ext-diff", "--full-history", "--no-merges")

Change = tuple[str, str]
"""A commit and its parent."""


class Past(NamedTuple):
    """The last commit where a citation held, the file that it held in, and the commit that ended it, if committed."""

    held: str
    file: str | None
    ended: str | None


class History:
    """Call `refresh` before each run of checks. Slow answers are kept in the memo."""

    def __init__(self, repo: Repo, work: WorkTree, parses: dict[Any, Any], memo: Memo) -> None:
        self.repo, self.head, self._work, self._parses, self._memo = repo, "", work, parses, memo
        self._uncommitted: str | None = None
        self._trees: dict[str, CommitTree] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._searches: Counter[tuple[str, ...]] = Counter()
        self._contains = lru_cache(maxsize=1024)(repo.contains)
        self._renames = lru_cache(maxsize=64)(self._read_renames)
        self._removals = lru_cache(maxsize=8)(self._read_removals)

    def refresh(self) -> None:
        self.head, self._uncommitted = self.repo.head() or "", None

    def tree(self, commit: str) -> CommitTree:
        if commit not in self._trees:
            if len(self._trees) >= _TREES_KEPT:
                self._trees, self._blobs = {}, {}
            top = f"{commit}:{self._work.prefix}"
            self._trees[commit] = CommitTree(self.repo, top, self._work.clock, self._parses, self._blobs)
        return self._trees[commit]

    def file_at(self, commit: str, citation: Citation, check: Callable[[Tree], Finding]) -> str | None:
        """The file that defined the cited thing at a commit."""
        key = repr(("defined", commit, self._work.prefix, citation))
        if (known := self._memo.get(key)) is None:
            finding = self._holds(commit, check)
            self._memo[key] = known = finding.paths[0] if finding and finding.paths else ""
        return known or None

    def last_held(self, citation: Citation, failure: Finding, check: Callable[[Tree], Finding]) -> Past | None:
        if not failure.paths:
            return None
        key = repr(("held", self._work.prefix, self.repo.shallow(), citation, failure.needle, failure.paths))
        searched, known = self._memo.get(key) or ("", ())
        if searched != self.head:
            if citation.absent:
                past = self._last_removed(failure, check)
            elif searched and self._contains(searched, self.head):  # only the new commits can change the answer
                past = self._last_present(failure, check, searched) or (Past(*known) if known else None)
            else:
                past = self._last_present(failure, check)
            known = past or ()
            self._memo[key] = self.head, known
        return Past(*known) if known else None

    def _holds(self, commit: str, check: Callable[[Tree], Finding]) -> Finding | None:
        try:
            finding = check(self.tree(commit))
        except UndecidableError:
            return None
        return finding if finding.verdict == "ok" else None

    def _last_present(self, failure: Finding, check: Callable[[Tree], Finding], since: str = "") -> Past | None:
        if self._maybe_uncommitted(failure) and (finding := self._holds(self.head, check)):
            return Past(self.head, finding.file, None)
        indexed = None if since else self._removing(failure)
        for commit, parent in self._changes(failure.paths, failure.needle, since) if indexed is None else indexed:
            if finding := self._holds(parent, check):
                return Past(parent, finding.file, commit)
        return None

    def _maybe_uncommitted(self, failure: Finding) -> bool:
        """Spares a search of the whole last commit, where no uncommitted edit names the thing."""
        if not (failure.needle and "*" in failure.paths[0]):
            return True
        if self._uncommitted is None:
            options = "--patch", "--unified=0", "--no-textconv", "--no-ext-diff", self.head
            self._uncommitted = (self.repo.ask("diff-index", *options, timeout=self._work.clock.left()) or "").lower()
        return re.search(_pattern(failure.needle.lower()), self._uncommitted) is not None

    def _last_removed(self, failure: Finding, check: Callable[[Tree], Finding]) -> Past | None:
        """When the thing was last absent. A project that has had it from the start never said so truly."""
        if self._holds(self.head, check):
            return Past(self.head, None, None)
        changes = self._changes(failure.paths, failure.needle)
        return next((Past(parent, None, commit) for commit, parent in changes if self._holds(parent, check)), None)

    def _changes(self, paths: Sequence[str], needle: str | None = None, since: str = "") -> list[Change]:
        """The newest commits that touch the thing."""
        search = ["-i", f"-G{_pattern(needle)}"] if needle else []
        commits = [self.head, f"^{since}"] if since else [self.head]
        left = self._work.clock.left()
        options = "--format=%H %P", f"-{_COMMITS_TRIED}", *search, *commits, "--", *self._pathspecs(paths)
        # A long history may not use up the time that other checks need.
        listed = self.repo.ask(*_LOG, *options, timeout=left and left / 2) or ""
        return [(line[0], line[1]) for line in map(str.split, listed.split("\n")) if len(line) > 1]

    def _removing(self, failure: Finding) -> list[Change] | None:
        """Like `_changes`, but from one reading of the log, which pays once a document has asked often enough."""
        paths = tuple(failure.paths)
        if not failure.needle or "*" not in paths[0] or self._work.clock.deadline is not None:
            return None
        self._searches[paths] += 1
        if self._searches[paths] <= _SEARCHES_BEFORE_INDEX or (log := self._removals(self.head, paths)) is None:
            return None
        search = re.compile(_pattern(failure.needle.lower())).search
        return [change for change, words in log if search(words)][:_COMMITS_TRIED]

    def _read_removals(self, head: str, paths: tuple[str, ...]) -> list[tuple[Change, str]] | None:
        """The words on the lines that each commit removed. None if there are too many commits to hold."""
        if int(self.repo.ask("rev-list", "--count", "--no-merges", head) or 0) > _COMMITS_INDEXED:
            return None
        options = "--format=%x00%H %P", "--min-parents=1", "--patch", "--unified=0", head, "--"
        log = []
        for entry in (self.repo.ask(*_LOG, *options, *self._pathspecs(paths)) or "").split("\0")[1:]:
            if change := re.match(r"([0-9a-f]{40,}) ([0-9a-f]{40,})", entry):
                removed = " ".join(re.findall(r"\n-(.*)", entry)).lower()
                log.append(((change[1], change[2]), " ".join(set(removed.split()))))
        return log

    def _pathspecs(self, paths: Sequence[str]) -> list[str]:
        return [f":({'glob' if '*' in path else 'literal'}){self._work.prefix}{path}" for path in paths]

    def lacks(self, record: Record) -> bool:
        """Whether the record was written on a branch that this one does not contain."""
        repo, branch, commit = self.repo, record.branch, record.commit or ""
        if not re.fullmatch(r"[0-9a-f]{7,64}", commit) or branch == repo.branch():
            return False
        if repo.shallow() and not repo.commit(commit):
            return branch not in ("main", "master")
        if not self._contains(commit, self.head):
            return True
        tip = branch and repo.commit(f"refs/heads/{branch}")
        return bool(tip and not self._contains(tip, self.head))

    def destination(self, past: Past) -> str | None:
        """Where the file or folder went, through any number of renames."""
        key = repr(("renamed", self.head, self._work.prefix, past))
        if (last := self._memo.get(key)) is None:
            self._memo[key] = last = self._committed_name(past) or ""
        if not last:
            return None
        return last if self._work.kind(last) else self._moved_uncommitted(last)

    def _committed_name(self, past: Past) -> str | None:
        path, ended = past.file, past.ended
        for _ in range(_RENAMES_FOLLOWED):
            path = _follow(path, self._renames(ended)) if path and ended else path
            if not path or self.tree(self.head).kind(path):
                return path
            ended = next((commit for commit, _ in self._changes([path])), None)
        return None

    def _read_renames(self, commit: str) -> dict[str, str]:
        scope = [f"--relative={self._work.prefix}"] if self._work.prefix else []
        listed = self.repo.ask(
            "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id", *scope, commit
        )
        fields = (listed or "").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))

    def _moved_uncommitted(self, path: str) -> str | None:
        """Git sees no rename until both sides are staged, so compare the lost file with the new ones."""
        old = self.tree(self.head)
        new = sorted(set(self._work.files()) - set(old.files()))[:2000]
        lost = [path] if old.kind(path) == "file" else [file for file in old.files() if file.startswith(path + "/")][:5]
        renames = {}
        for file in lost:
            lines = set((old.read(file) or b"").splitlines()) - {b""}
            ending = posixpath.splitext(file)[1]
            scores = [(self._likeness(lines, other), other) for other in new if other.endswith(ending)]
            if scores and max(scores)[0] >= 0.5:
                renames[file] = max(scores)[1]
        return _follow(path, renames)

    def _likeness(self, lines: set[bytes], path: str) -> float:
        try:
            other = set((self._work.read(path) or b"").splitlines()) - {b""}
        except UndecidableError:
            return 0.0
        return len(lines & other) / max(len(lines), len(other), 1)


def _follow(path: str, renames: dict[str, str]) -> str | None:
    if path in renames:
        return renames[path]
    inside = ((old[len(path) :], new) for old, new in renames.items() if old.startswith(path + "/"))
    folders = Counter(new.removesuffix(rest) for rest, new in inside if new.endswith(rest))
    return folders.most_common(1)[0][0] if folders else None


def _pattern(needle: str) -> str:
    """A needle between slashes is a pattern already. The result means the same to git and to `re`."""
    if needle.startswith("/"):
        return needle[1:-1].replace("\\-", "-")
    return re.sub(r"[^\w-]", ".", needle)
