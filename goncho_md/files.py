"""Reading and replacing files, without ever following a link."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goncho_md.errors import StorageError

MAX_FILE = 8 * 1024 * 1024

_FLUSHED_AT_ONCE = 16
_PATIENCE = 2.0


@contextmanager
def storage_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise StorageError(
            f"Cannot {doing}: {error.strerror or error}{where}. Check free space and permissions, and that no other "
            "program has the file open."
        ) from error


def signature(info: os.stat_result) -> str:
    """Changes whenever a file does. The ctime catches an edit that keeps both size and mtime.

    The inode is no part of it, since Windows gives 0 for it in a folder's listing and the real one otherwise.
    """
    return f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size}"


def settled(stamp: str, at: int | None = None) -> bool:
    """Whether the file's clock has ticked since this signature, so that another edit would change it."""
    newest = max(map(int, stamp.split()[:2]))
    tick = 30_000_000 if newest % 1_000_000_000 else 2_100_000_000
    now = time.time_ns()
    return newest < (at or now) - tick or newest > now + tick


def is_junction(path: str | Path) -> bool:
    return os.name == "nt" and getattr(os.lstat(path), "st_reparse_tag", 0) == 0xA0000003


def first_link(vault: Path, path: str) -> str | None:
    end = 0
    while end >= 0:
        end = path.find("/", end + 1)
        prefix = path if end < 0 else path[:end]
        full = f"{vault}/{prefix}"
        if os.path.islink(full) or (os.name == "nt" and os.path.exists(full) and is_junction(full)):
            return prefix
    return None


def read_bytes(vault: Path, path: str) -> bytes | None:
    """A file's bytes, one past the size limit at most, or None if it is not there."""
    if link := first_link(vault, path):
        raise StorageError(f"{link} is a symbolic link, and links are not followed. Put the real file or folder there.")
    with storage_errors(f"read {path}"):
        try:
            handle = os.open(f"{vault}/{path}", os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            info = os.fstat(handle)
            if not stat.S_ISREG(info.st_mode):
                raise StorageError(f"{path} is not a regular file. Move it away.")
            data = b""
            while len(data) <= MAX_FILE and (
                more := os.read(handle, min(info.st_size + 512, MAX_FILE + 1 - len(data)))
            ):
                data += more
            return data
        finally:
            os.close(handle)


def stage(target: Path, data: bytes, unflushed: set[Path] | None = None) -> Path:
    """Write the next version of a file beside it, under a name that scans and git ignore.

    With `unflushed`, nothing is pushed to the disk yet: that is left to the caller, and new folders are added to it.
    """
    staged = target.with_name(f".goncho-{os.urandom(6).hex()}.tmp")
    try:
        if not target.parent.is_dir():
            _make_folder(target.parent, flush if unflushed is None else unflushed.add)
        with open(staged, "xb") as file:
            file.write(data)
            file.flush()
            if unflushed is None:
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(staged, stat.S_IMODE(os.stat(target).st_mode))
    except OSError:
        staged.unlink(missing_ok=True)
        raise
    return staged


def _make_folder(folder: Path, changed: Callable[[Path], None]) -> None:
    if not folder.parent.is_dir():
        _make_folder(folder.parent, changed)
    folder.mkdir(exist_ok=True)
    changed(folder.parent)


def replace(target: Path, data: bytes) -> None:
    staged = stage(target, data)
    try:
        swap(staged, target)
    except OSError:
        staged.unlink(missing_ok=True)
        raise
    flush(target.parent)


def swap(staged: Path, target: Path) -> None:
    _patiently(lambda: os.replace(staged, target))


def remove(file: Path) -> None:
    _patiently(lambda: file.unlink(missing_ok=True))


def remove_all(place: Path) -> None:
    """A file, or a folder with all that is in it. Nothing is passed over."""
    if place.is_symlink() or not place.is_dir():
        if os.name == "nt" and place.is_file():
            place.chmod(stat.S_IWRITE)  # git's objects are read-only, and Windows deletes no such file
        remove(place)
        return
    for entry in list(place.iterdir()):
        remove_all(entry)
    with suppress(OSError):  # another process has just put a file of its own there
        place.rmdir()


def _patiently(change: Callable[[], None]) -> None:
    """Windows refuses to replace or delete a file while another program, such as a virus scanner, has it open."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return change()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def flush_all(paths: Collection[Path]) -> None:
    """A file system serves flushes that wait together with one write of its journal."""
    if len(paths) <= _FLUSHED_AT_ONCE:
        _flush_each(paths)
        return
    from concurrent.futures import ThreadPoolExecutor

    listed = list(paths)
    with ThreadPoolExecutor(_FLUSHED_AT_ONCE) as threads:
        list(threads.map(_flush_each, (listed[first::_FLUSHED_AT_ONCE] for first in range(_FLUSHED_AT_ONCE))))


def _flush_each(paths: Collection[Path]) -> None:
    for path in paths:
        flush(path)


def flush(path: Path) -> None:
    """Push a file, or a folder's list of names, to the disk. Windows cannot open folders, and need not."""
    with suppress(FileNotFoundError, PermissionError):
        handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
