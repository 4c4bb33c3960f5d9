"""Where to look for edits: at what file events name, and everywhere when there are none to trust.

A short-lived reader can borrow a daemon's events. It drops a *cookie* file in the watched folder. Events arrive in
order, so when the daemon has seen the cookie it has seen every earlier save. It indexes those, then removes the cookie.
"""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from goncho_md.index.cache import inode
from goncho_md.vault.layout import PROFILES

# The kernel drops events without a word when its queue fills, so a flood means "look everywhere".
_FLOOD = 4000
# The least pause between two full scans. With events, they only guard against one that was lost.
_SAFETY_SCAN_EVERY = 60.0
_POLL_EVERY = 0.5
_COOKIE = ".goncho-cookie-"
_PATIENCE = 0.3


class Watcher:
    """Until it is told to `watch`, every look is a full scan. A daemon's answers the cookies for its `engine`."""

    def __init__(self, engine: str | None = None, *, poll: bool = False) -> None:
        self.reason = "asked for" if poll else None
        """Why it polls, where it should have events."""
        self.has_events = threading.Event()
        self.has_cookie = threading.Event()
        self.folders: dict[Path, int] | None = None
        self._engine = engine
        self._observer: Any = None
        self._retry_at = math.inf if poll else 0.0
        self._scan_at = self._scan_took = 0.0
        self._lock = threading.Lock()
        self._events: list[str] = []

    def watch(self, folders: Sequence[Path]) -> None:
        """Call it before each look, since a checkout can replace a folder and the system can end a watch."""
        inodes = {folder: inode(folder) for folder in folders}
        if self._observer and inodes == self.folders:
            threads = [self._observer, *self._observer.emitters]
            if len(threads) <= len(inodes) or not all(thread.is_alive() for thread in threads):
                self._poll("the watching thread died")
        elif time.monotonic() >= self._retry_at:
            self.stop()
            try:
                self._start(folders)
            except OSError as error:
                self._poll(f"the system refused to watch: {error.strerror or error}")
        self.folders = inodes

    def _start(self, folders: Sequence[Path]) -> None:
        from watchdog import events, observers

        # Opening and reading a file fire events too; those must not wake us.
        writes = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent]
        writes += [events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent]
        self._observer = observers.Observer()
        for folder in folders:
            self._observer.schedule(self, str(folder), recursive=True, event_filter=writes)
        self._observer.start()
        self.reason = None

    def _poll(self, reason: str) -> None:
        self.stop()
        self.reason = reason
        self._retry_at = time.monotonic() + _SAFETY_SCAN_EVERY

    def dispatch(self, event: Any) -> None:
        """Watchdog calls this, on its own thread."""
        with self._lock:
            if len(self._events) < _FLOOD:
                self._events += filter(None, (event.src_path, event.dest_path))
        if _COOKIE in event.src_path:
            self.has_cookie.set()
        self.has_events.set()

    @contextmanager
    def look(self) -> Iterator[list[Path] | None]:
        """Gives the places to index, or None for all. If that fails, the next look gives them again."""
        self.has_events.clear()
        self.has_cookie.clear()
        with self._lock:
            events, self._events = self._events, []
        started = time.monotonic()
        everywhere = len(events) >= _FLOOD or started >= self._scan_at
        touched = list(map(Path, set(events)))
        try:
            yield None if everywhere else [path for path in touched if not path.name.startswith(_COOKIE)]
        except BaseException:
            with self._lock:
                self._events += set(events) if len(events) < _FLOOD else events[:_FLOOD]
            raise
        for path in touched:
            # A reader that uses another engine has another index, and is left to scan for itself.
            if path.name.startswith(f"{_COOKIE}{self._engine}-"):
                path.unlink(missing_ok=True)
        if everywhere:
            self._plan_scan(time.monotonic() - started)

    def _plan_scan(self, took: float) -> None:
        """The larger the vault, the longer the pause. Of the last two scans, one may have had much to index."""
        usual, self._scan_took = min(took, self._scan_took or _POLL_EVERY / 5), took
        if self._observer:
            self._scan_at = time.monotonic() + max(_SAFETY_SCAN_EVERY, 200 * usual)
        elif self.reason:
            self._scan_at = time.monotonic() + max(_POLL_EVERY, 5 * usual)

    def stop(self) -> None:
        """The next look is a full scan."""
        if self._observer:
            self._observer.stop()
            if self._observer.is_alive():
                self._observer.join(2)
        self._observer = self.folders = None
        self._scan_at = 0.0


def caught_up(vault: Path, state: Path, engine: str) -> bool:
    """Whether a daemon has indexed every save made before this call."""
    cookie = vault / PROFILES / f"{_COOKIE}{engine}-{os.urandom(6).hex()}.tmp"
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
