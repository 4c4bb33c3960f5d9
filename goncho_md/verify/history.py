"""Asking git whether a citation ever held, which commit broke it, and where a file went."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from goncho_md.vault.git import Repo
from goncho_md.verify.checker import Finding, Tree, UndecidableError
from goncho_md.verify.trees import CommitTree, WorkTree

_COMMITS_TRIED = 12
_RENAMES_FOLLOWED = 10


@dataclass(frozen=True, slots=True)
class Past:
    """The last commit where a citation held, the file that it held in, and the commit that ended it, if committed."""

    held: str
    file: str | None
    ended: str | None


class History:
    def __init__(self, repo: Repo, work: WorkTree, parses: dict[Any, Any]) -> None:
        self.repo, self._work, self._parses = repo, work, parses
        self._trees: dict[str, CommitTree] = {}

    def tree(self, commit: str) -> CommitTree:
        if commit not in self._trees:
            if len(self._trees) > 32:
                self._trees.clear()
            self._trees[commit] = CommitTree(self.repo, commit, self._work.prefix, self._work.clock, self._parses)
        return self._trees[commit]

    def last_held(self, head: str, failure: Finding, check: Callable[[Tree], Finding], absent: bool) -> Past | None:
        def holds(commit: str) -> Finding | None:
            try:
                finding = check(self.tree(commit))
            except UndecidableError:
                return None
            return finding if finding.verdict == "ok" else None

        if not failure.paths:
            return None
        changes = self._changes(head, failure)
        if absent:
            # Everything was absent before it was first added. Only a removal makes that a fact worth stating.
            gone = next((commit for commit, parent in changes if holds(commit) and not holds(parent)), None)
            return Past(gone, None, changes[0][0] if changes[0][0] != gone else None) if gone else None
        if finding := holds(head):
            return Past(head, finding.file, None)
        for commit, parent in changes:
            if finding := holds(parent):
                return Past(parent, finding.file, commit)
        return None

    def _changes(self, head: str, failure: Finding) -> list[tuple[str, str]]:
        """The newest commits that touch the thing, each with its parent."""
        needle = failure.needle or ""
        pattern = needle[1:-1] if needle.startswith("/") else re.sub(r"([^\w-])", r"[\1]", needle).replace("[^]", r"\^")
        search = ["-i", f"-G{pattern.replace(chr(92) + '-', '-')}"] if needle else []
        paths = [
            f":(glob){self._work.prefix}{path}" if "*" in path else f":(literal){self._work.prefix}{path}"
            for path in failure.paths
        ]
        options = [
            "--format=%H %P",
            "--no-renames",
            "--no-textconv",
            "--full-history",
            "--no-merges",
            f"-{_COMMITS_TRIED}",
        ]
        listed = self.repo.ask("log", *options, *search, head, "--", *paths, timeout=self._work.clock.left()) or ""
        return [(line[0], line[1]) for line in map(str.split, listed.split("\n")) if len(line) > 1]

    def destination(self, head: str, past: Past) -> str | None:
        """Where the file or folder went, through any number of renames."""
        path, ended = past.file, past.ended
        for _ in range(_RENAMES_FOLLOWED):
            if path is None or self._work.kind(path):
                return path
            if ended is None:
                return self._moved_uncommitted(head, path)
            path = _follow(path, self._renames(ended))
            if path and not self.tree(head).kind(path):
                found = self._changes(head, Finding("missing", paths=(path,)))
                ended = found[0][0] if found else None
            else:
                ended = None
        return None

    def _renames(self, commit: str) -> dict[str, str]:
        scope = [f"--relative={self._work.prefix}"] if self._work.prefix else []
        listed = self.repo.ask(
            "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id", *scope, commit
        )
        fields = (listed or "").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))

    def _moved_uncommitted(self, head: str, path: str) -> str | None:
        """Git sees no rename until both sides are staged, so compare the lost file with the new ones."""
        old = self.tree(head)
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
