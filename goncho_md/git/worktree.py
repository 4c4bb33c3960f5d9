"""Questions about the files on disk and git's index of them. Paths are relative to the top of the repository."""

from __future__ import annotations

import os
from collections.abc import Sequence

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo, literal


def changed(repo: Repo, under: Sequence[str]) -> dict[str, bool]:
    """The files that differ from the last commit, and whether each is new. What git ignores is left out."""
    found: dict[str, bool] = {}
    for entry in _listed(repo, "status", "--porcelain", "--no-renames", "--untracked-files=all", under=under):
        code, path = entry[:2], entry[3:]
        found[path] = path not in found and (code == "??" or "A" in code)
    return found


def tracked(repo: Repo, under: Sequence[str] = ()) -> list[str]:
    return _listed(repo, "ls-files", under=under)


def ignored(repo: Repo, under: Sequence[str]) -> list[str]:
    return _listed(repo, "ls-files", "--others", "--ignored", "--exclude-standard", under=under)


def is_ignored(repo: Repo, *paths: str) -> bool:
    """Whether one of them is, or would be. A folder that may not exist ends in a slash."""
    try:
        return repo.ask("check-ignore", "--", *(f"./{path}" for path in paths)) is not None
    except GitError as error:
        if "beyond a symbolic link" in str(error) or "is in submodule" in str(error):
            return False  # this repository's rules do not reach there
        raise


def submodules(repo: Repo, under: Sequence[str]) -> list[str]:
    return _staged_as("160000", repo, under)


def links(repo: Repo) -> list[str]:
    return _staged_as("120000", repo, [])


def _staged_as(mode: str, repo: Repo, under: Sequence[str]) -> list[str]:
    entries = _listed(repo, "ls-files", "--stage", under=under)
    return [entry.partition("\t")[2] for entry in entries if entry.startswith(mode)]


def overlooked(repo: Repo, under: Sequence[str]) -> list[str]:
    """The files on disk whose edits `changed` misses, as they are marked assume-unchanged or skip-worktree."""
    marked = (entry[2:] for entry in _listed(repo, "ls-files", "-v", under=under) if entry[0] in "hsS")
    return [path for path in marked if (repo.top / path).is_file()]


def outside_sparse_checkout(repo: Repo, under: Sequence[str]) -> list[str]:
    """The files that git has, but keeps off the disk. Most clones have no list of those, which spares a process."""
    if not (repo.git_dir / "info" / "sparse-checkout").exists():
        return []
    skipped = (entry[2:] for entry in _listed(repo, "ls-files", "-t", under=under) if entry.startswith("S "))
    return [path for path in skipped if not (repo.top / path).exists()]


def untrack(repo: Repo, path: str) -> None:
    """Stage its removal, and leave it on the disk."""
    repo.run("rm", "-r", "-q", "-f", "--cached", "--", literal(path))


def _listed(repo: Repo, *command: str, under: Sequence[str]) -> list[str]:
    return os.fsdecode(repo.output(*command, "-z", "--", *map(literal, under))).split("\0")[:-1]
