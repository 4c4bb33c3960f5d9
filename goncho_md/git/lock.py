"""Holding git's own index lock, in a way that lets the next process tell ours from anyone else's."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git.repo import GitKilledError, Repo

_PATIENCE = 0.3


@contextmanager
def index_lock(repo: Repo, state: Path) -> Iterator[Path]:
    """Lock git's index, and yield a scratch copy for git to work on. The caller holds the vault's lock."""
    lock = repo.git_dir / "index.lock"
    mark = state / "index.mark"
    clear_own_locks(repo, state)
    mark.unlink(missing_ok=True)
    mark.write_bytes(_mark(state))
    deadline = time.monotonic() + _PATIENCE
    while not _take(mark, lock):
        if time.monotonic() > deadline:
            raise GitError(f"Another git process holds {lock}. If none is running, delete that file.")
        time.sleep(0.02)
    scratch = state / f"scratch-{os.urandom(6).hex()}"
    try:
        with suppress(FileNotFoundError):
            try:
                os.link(repo.git_dir / "index", scratch)
            except OSError:
                shutil.copy2(repo.git_dir / "index", scratch)
        yield scratch
    except GitKilledError:
        clear_ref_locks(repo)
        raise
    finally:
        scratch.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def publish(repo: Repo, scratch: Path) -> None:
    """Make the scratch copy the real index."""
    files.swap(scratch, repo.git_dir / "index")


def clear_own_locks(repo: Repo, state: Path) -> None:
    """Remove what a killed goncho-md left. The vault's lock is held, so a lock with our mark has no live owner."""
    if not is_ours(repo, state):
        return
    clear_ref_locks(repo)
    for litter in state.glob("scratch-*"):
        litter.unlink(missing_ok=True)
    (repo.git_dir / "index.lock").unlink()


def clear_ref_locks(repo: Repo) -> None:
    """The index lock is ours. Nobody else could start a commit behind it, so ref locks made since are our git's."""
    since = (repo.git_dir / "index.lock").stat().st_mtime_ns
    refs = [repo.git_dir / "HEAD.lock", repo.common_dir / f"refs/heads/{repo.branch()}.lock"]
    refs += (repo.common_dir / "refs" / "remotes").rglob("*.lock")
    deadline = time.monotonic() + _PATIENCE
    while any(ref.exists() for ref in refs) and time.monotonic() < deadline:
        time.sleep(0.02)  # that git may have outlived its parent
    for ref in refs:
        with suppress(FileNotFoundError):
            if ref.stat().st_mtime_ns >= since:
                ref.unlink()


def is_ours(repo: Repo, state: Path) -> bool:
    lock = repo.git_dir / "index.lock"
    try:
        return lock.stat().st_size < 4096 and lock.read_bytes() == _mark(state)
    except OSError:
        return False


def _mark(state: Path) -> bytes:
    return b"held by goncho-md: " + os.fsencode(state.name)


def _take(mark: Path, lock: Path) -> bool:
    try:
        try:
            os.link(mark, lock)  # appears with its content, so there is no moment when it is not recognisably ours
        except FileExistsError:
            raise
        except OSError:
            with open(lock, "xb") as file:
                file.write(mark.read_bytes())
    except FileExistsError:
        return False
    return True
