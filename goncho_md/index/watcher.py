"""File events, collected as hints about where to look."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from goncho_md.vault.layout import PROFILES

# Opening and reading a file fire events too; those must not wake us.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]
# The kernel drops events without a word when its queue fills, so a flood means "look everywhere".
_FLOOD = 4000


class Watcher(events.FileSystemEventHandler):
    """Raises `OSError` if the system has no more watches to give."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.has_events = threading.Event()
        self.has_cookie = threading.Event()
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._count = 0
        self.folders = list(folders)
        self._folders = {folder: folder.stat().st_ino for folder in folders}
        self._observer = Observer()
        try:
            for folder in folders:
                self._observer.schedule(self, str(folder), recursive=True, event_filter=_WRITES)
            self._observer.start()
        except OSError:
            self.stop()
            raise

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        with self._lock:
            self._count += 1
            if self._count < _FLOOD:
                self._paths.update(os.fsdecode(path) for path in (event.src_path, event.dest_path) if path)
        if is_cookie(Path(os.fsdecode(event.src_path))):
            self.has_cookie.set()
        self.has_events.set()

    def drain(self) -> list[Path] | None:
        """The paths touched since the last call, or None if there were too many to be sure."""
        self.has_events.clear()
        self.has_cookie.clear()
        with self._lock:
            paths = self._paths
            count = self._count
            self._paths = set()
            self._count = 0
        return None if count >= _FLOOD else [Path(path) for path in paths]

    def in_place(self) -> bool:
        """Whether the folders are still the ones being watched. A checkout can replace them."""
        try:
            return all(folder.stat().st_ino == inode for folder, inode in self._folders.items())
        except OSError:
            return False

    def alive(self) -> bool:
        emitters = list(self._observer.emitters)
        running = self._observer.is_alive() and len(emitters) == len(self._folders)
        return running and all(emitter.is_alive() for emitter in emitters) and self.in_place()

    def stop(self) -> None:
        self._observer.stop()
        if self._observer.is_alive():
            self._observer.join(2)


_PREFIX = ".goncho-cookie-"
_PATIENCE = 0.3


def caught_up(vault: Path, state: Path, engine: str) -> bool:
    """Whether a daemon has indexed every save made before this call."""
    cookie = vault / PROFILES / f"{_PREFIX}{engine}-{os.urandom(6).hex()}.tmp"
    try:
        if json.loads((state / "daemon.json").read_bytes())["mode"] != "events":
            return False
        cookie.touch()
    except (OSError, ValueError, LookupError):
        return False
    deadline = time.monotonic() + _PATIENCE
    while cookie.exists():
        if time.monotonic() > deadline:
            cookie.unlink(missing_ok=True)
            return False
        time.sleep(0.0005)
    return True


def is_cookie(path: Path) -> bool:
    return path.name.startswith(_PREFIX)


def answer(touched: Iterable[Path], engine: str) -> None:
    """A reader that uses another engine has another index, and is left to scan for itself."""
    for path in touched:
        if path.name.startswith(f"{_PREFIX}{engine}-"):
            path.unlink(missing_ok=True)
