"""When the vault's repository is tidied."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from goncho_md.errors import GitError
from goncho_md.git import commits
from goncho_md.git.commits import index_size, refresh_index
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
            if commits.needs_packing(store.repo):
                pack(store)


def packing_lock(store: Store) -> BaseFileLock:
    """Apart from the vault's lock, so that writers need not wait for a repack."""
    from filelock import FileLock

    return FileLock(store.state / "packing.lock")


def pack(store: Store) -> None:
    with suppress(TimeoutError), packing_lock(store).acquire(timeout=0):
        commits.pack(store.committer.repo, store.state / "packing")


def _refresh_index(store: Store, repo: Repo) -> None:
    """Our commits put no file times in git's index, so until this each `git status` reads those files again."""
    note = store.state / "refreshed"
    size = index_size(repo)
    last = note.read_text() if note.exists() else ""
    if abs(size - int(last if last.isdecimal() else 0)) > _INDEX_GROWTH and not repo.busy():
        with store.transaction():
            refresh_index(repo, store.state)
        note.write_text(str(size))
