"""Questions about commits. A repository with no commit yet has an empty history."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo, literal

_LAYOUT = "--format=%x00%H%x00%an%x00%aI%x00%cI%x00%s%x00%b%x00%(trailers:only,unfold)%x00"
_FIELDS = 8


class Entry(NamedTuple):
    """A commit. `paths` are all that it changed, if they were asked for."""

    id: str
    author: str
    written: datetime
    committed: datetime
    subject: str
    body: str
    trailers: Mapping[str, list[str]]
    paths: tuple[str, ...]

    def trailer(self, key: str) -> str:
        return " ".join(self.trailers.get(key, ()))


def entries(
    repo: Repo,
    paths: Sequence[str] = (),
    *,
    tips: Sequence[str] = ("HEAD",),
    without: str | None = None,
    limit: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    author: str | None = None,
    saying: Collection[str] = (),
    touching: str | None = None,
    every_change: bool = False,
) -> list[Entry]:
    """The commits that changed these paths, newest first.

    `author` is part of a name, and the message has one of `saying`. The number of matches of the pattern `touching`
    changed in a file. `every_change` gives the commits of both sides of each merge in place of the merge, with paths.
    """
    options = ["--fixed-strings", *(f"--grep={words}" for words in saying)]
    options += [f"--max-count={limit}"] if limit is not None else []
    options += [f"--max-age={_seconds(since)}"] if since else []
    options += [f"--min-age={_seconds(until)}"] if until else []
    options += [f"--author={author}"] if author else []
    options += ["--pickaxe-regex", f"-S{touching}"] if touching else []
    options += ["--name-only", "--no-renames", "--no-merges", "--full-history", "--full-diff"] if every_change else []
    fields = _walk(repo, "log", [_LAYOUT, "--encoding=UTF-8", "--root", *options], tips, without, paths).split("\0")[1:]
    return [_entry(*fields[start : start + _FIELDS]) for start in range(0, len(fields), _FIELDS)]


def _entry(*fields: str) -> Entry:
    commit, author, written, committed, subject, body, lines, names = fields
    trailers: dict[str, list[str]] = {}
    for key, _, value in (line.partition(":") for line in lines.split("\n") if line):
        trailers.setdefault(key, []).append(value.strip())
    dates = datetime.fromisoformat(written), datetime.fromisoformat(committed)
    return Entry(commit, author, *dates, subject, body, trailers, tuple(filter(None, names.split("\n"))))


def last_change(repo: Repo, path: str | None = None, tip: str = "HEAD") -> Entry | None:
    """With no path, that is the tip itself."""
    return next(iter(entries(repo, [] if path is None else [path], tips=[tip], limit=1)), None)


def ids(repo: Repo, tip: str = "HEAD", without: str | None = None, paths: Sequence[str] = ()) -> list[str]:
    """The commits that `tip` has and `without` lacks, newest first."""
    return _walk(repo, "rev-list", [], [tip], without, paths).split()


def last_added(repo: Repo, path: str) -> str | None:
    return _walk(repo, "log", ["-1", "--format=%H", "--diff-filter=A"], ["HEAD"], None, [path]) or None


def head_at(repo: Repo, when: datetime) -> str | None:
    """Where the branch was then."""
    return _walk(repo, "rev-list", ["-1", "--first-parent", f"--min-age={_seconds(when)}"], ["HEAD"]) or None


def roots(repo: Repo) -> list[str]:
    """The commit with which the branch began. In a shallow clone it is only the oldest that was fetched."""
    return _walk(repo, "rev-list", ["--max-parents=0", "--first-parent"], ["HEAD"]).split()


def branches_with_more(repo: Repo, paths: Sequence[str], trailer: str) -> list[str]:
    """Those with a commit that has this trailer and changes these paths, and whose change HEAD lacks."""
    options = ["-1", "--right-only", "--cherry-pick", f"--grep=^{trailer}:"]
    refs = repo.text("for-each-ref", "--no-merged=HEAD", "--format=%(refname)", "refs/heads").split()
    ahead = (ref for ref in refs if _walk(repo, "rev-list", options, [f"HEAD...{ref}"], None, paths))
    return [ref.removeprefix("refs/heads/") for ref in ahead]


def _seconds(when: datetime) -> int:
    return max(int(when.timestamp()), 0)


def _walk(
    repo: Repo,
    command: str,
    options: Sequence[str],
    tips: Sequence[str],
    without: str | None = None,
    paths: Sequence[str] = (),
) -> str:
    commits = [*tips, f"^{without}"] if without else tips
    try:
        return repo.text(command, *options, "--end-of-options", *commits, "--", *map(literal, paths))
    except GitError:
        if "HEAD" in tips and repo.head() is None:
            return ""
        raise
