"""Keeping a repository of many small commits fast."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git.lock import index_lock, publish
from goncho_md.git.repo import Repo
from goncho_md.vault.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock

_INDEX_GROWTH = 64 * 1024


def maintain(store: Store) -> None:
    """A repository that holds code too is its owner's to look after. What fails now is tried again next time."""
    if store.repo and store.repo.top == store.vault and store.mode == "auto":
        with suppress(GitError, OSError):
            _refresh_index(store, store.repo)
            if needs_packing(store.repo):
                pack(store)


def needs_packing(repo: Repo) -> bool:
    """Git spreads loose objects over 256 folders, so one of them is a fair sample.

    A fresh clone is packed, but lacks the graph of changed paths that makes `log ID` quick.
    """
    objects = repo.common_dir / "objects"
    cloned = any(objects.glob("pack/*.pack")) and not (objects / "info/commit-graphs").exists() and not repo.shallow()
    return cloned or len(list(objects.glob("17/*"))) > 8


def packing_lock(store: Store) -> BaseFileLock:
    """Apart from the vault's lock, so that writers need not wait for a repack."""
    from filelock import FileLock

    return FileLock(store.state / "packing.lock")


def pack(store: Store) -> None:
    """Unlike `git gc`, this locks no ref and deletes nothing unreachable."""
    repo = store.committer.repo
    mark = store.state / "packing"
    with suppress(TimeoutError), packing_lock(store).acquire(timeout=0):
        if mark.exists():  # we were killed at it, so this lock is our git's
            (repo.common_dir / "objects/info/commit-graphs/commit-graph-chain.lock").unlink(missing_ok=True)
        mark.touch()
        repo.run("repack", "-d", "-q", "--geometric=2")
        # `git gc` writes a graph without the changed paths, and git would see no need for another.
        files.remove(repo.common_dir / "objects/info/commit-graph")
        repo.run("commit-graph", "write", "--reachable", "--changed-paths", "--split", "--no-progress")
        mark.unlink()


def _refresh_index(store: Store, repo: Repo) -> None:
    """Our commits put no file times in git's index, so until this each `git status` reads those files again."""
    note = store.state / "refreshed"
    size = (repo.git_dir / "index").stat().st_size
    last = note.read_text() if note.exists() else ""
    if abs(size - int(last if last.isdecimal() else 0)) > _INDEX_GROWTH and not repo.busy():
        with store.transaction(), index_lock(repo, store.state) as scratch:
            repo.call("update-index", "-q", "--refresh", env={"GIT_INDEX_FILE": str(scratch)})
            publish(repo, scratch)
        note.write_text(str(size))
