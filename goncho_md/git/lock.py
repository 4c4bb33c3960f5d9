"""Holding git's own index lock, in a way that lets the next process tell ours from anyone else's."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git.objects import Blob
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
    was_ours = not index_changed(repo, scratch.parent)
    files.swap(scratch, repo.git_dir / "index")
    if was_ours:
        note_index(repo, scratch.parent)


def set_entries(repo: Repo, scratch: Path, entries: Mapping[str, Blob | None], length: int) -> None:
    """`length` is that of this repository's object ids."""
    lines = (f"{' '.join(blob or ('0', '0' * length))}\t{path}\0" for path, blob in entries.items())
    command = "update-index", "--add", "--replace", "-z", "--index-info"
    repo.output(*command, stdin=os.fsencode("".join(lines)), env={"GIT_INDEX_FILE": str(scratch)})


def refresh_index(repo: Repo, state: Path) -> None:
    """Record each file's times, so that git need not read it to see that it is unchanged."""
    with index_lock(repo, state) as scratch:
        repo.call("update-index", "-q", "--refresh", env={"GIT_INDEX_FILE": str(scratch)})
        publish(repo, scratch)


def index_size(repo: Repo) -> int:
    return (repo.git_dir / "index").stat().st_size


def index_changed(repo: Repo, state: Path) -> bool:
    """Whether another program has written the index since `note_index`."""
    try:
        return (state / "index.seen").read_text() != _index_stamp(repo)
    except OSError:
        return True


def note_index(repo: Repo, state: Path) -> None:
    with suppress(OSError):  # it only spares a question
        (state / "index.seen").write_text(_index_stamp(repo))


def _index_stamp(repo: Repo) -> str:
    info = (repo.git_dir / "index").stat()
    return f"{info.st_mtime_ns} {info.st_size}"


def is_locked(repo: Repo) -> bool:
    return (repo.git_dir / "index.lock").exists()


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
    refs += [folder / "reftable" / "tables.list.lock" for folder in {repo.git_dir, repo.common_dir}]
    deadline = time.monotonic() + _PATIENCE
    while any(ref.exists() for ref in refs) and time.monotonic() < deadline:
        time.sleep(0.02)  # that git may have outlived its parent
    for ref in refs:
        with suppress(FileNotFoundError, NotADirectoryError):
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
