"""Every change on the way to HEAD, from one reading of the log. Only first parents count, so that it is one line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property

from goncho_md.git.repo import Repo
from goncho_md.project.trees import NEVER_SOURCE

MAX_COMMITS = 10_000
_SHORT = 12
_LOG = ("log", "--first-parent", "-m", "--raw", "--root", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff")
_GLOB = re.compile(r"\\(.)|\*\*/|/\*\*$|\*|\?|.", re.DOTALL)
_WILD = {"**/": "(?:.*/)?", "/**": "/.*", "*": "[^/]*", "?": "[^/]"}


class Timeline:
    """A position counts commits back from HEAD, which is 0. Paths are relative to `prefix`."""

    def __init__(self, repo: Repo, head: str, prefix: str, timeout: float | None) -> None:
        self.commits: list[str] = []
        self._times: list[int] = []
        self._before: list[dict[str, str | None]] = []
        self._changed_at: dict[str, list[int]] = {}
        self._matches: dict[tuple[str, ...], list[str]] = {}
        options = "--format=%H %ct", f"-{MAX_COMMITS}", "--no-relative", head, "--"
        fields = iter(os.fsdecode(repo.call(*_LOG, *options, timeout=timeout)[1]).split("\0")[:-1])
        for field in fields:
            facts = field.split()
            if not facts[0].startswith(":"):
                self.commits.append(facts[0])
                self._times.append(int(facts[1] if facts[1:] else 0))
                self._before.append({})
            elif (path := next(fields)).startswith(prefix) and is_listed(path := path[len(prefix) :]):
                self._before[-1][path] = None if facts[4] == "A" else facts[2]
                self._changed_at.setdefault(path, []).append(len(self.commits) - 1)
        self._positions = {commit[:_SHORT]: at for at, commit in enumerate(self.commits)}

    def position(self, commit: str) -> int | None:
        at = self._positions.get(commit[:_SHORT])
        return at if at is not None and self.commits[at].startswith(commit) else None

    def at_time(self, moment: datetime) -> str | None:
        seconds = moment.timestamp()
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
            return (path for path in self._changed_at if path == pattern or path.startswith(f"{pattern}/"))
        plain = max(re.split(r"[*?\\/]", pattern), key=len)
        paths = [path for path in self._changed_at if plain in path]
        if not paths:
            return iter(())
        shape = _GLOB.sub(lambda found: _WILD.get(found[0]) or re.escape(found[1] or found[0]), pattern)
        return filter(re.compile(shape).fullmatch, paths)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def is_listed(path: str) -> bool:
    return NEVER_SOURCE.isdisjoint(path.split("/"))
