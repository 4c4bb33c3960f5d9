"""`watch`: index each save at once, and commit hand edits when they go quiet."""

from __future__ import annotations

import json
import logging
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from goncho_md import files
from goncho_md.errors import ConflictError, GonchoError
from goncho_md.index.cache import BusyError
from goncho_md.index.indexes import Indexes
from goncho_md.index.watcher import Watcher
from goncho_md.model import Actor, Problem, SyncResult
from goncho_md.read.models import Models
from goncho_md.sync import edits
from goncho_md.sync.remote import Remote
from goncho_md.sync.status import running_daemon
from goncho_md.vault import layout
from goncho_md.vault.create import maintain
from goncho_md.vault.settings import all_mounts, load_local
from goncho_md.vault.store import Store

_TICK = 0.25
_SETTLE = 0.03
_BUSY_PAUSE = 1.0
_RETRY_EVERY = 5.0
# Agents that never pause would otherwise keep a hand edit out of git for good.
_MOST_QUIET_SPELLS = 10


class Daemon:
    """Serves every profile of a vault. `report` hears of each round that did something."""

    def __init__(
        self,
        store: Store,
        spaces: Indexes,
        models: Models,
        *,
        quiet: float,
        poll: bool,
        report: Callable[[SyncResult], None],
    ) -> None:
        self._store = store
        self._indexes = spaces
        self._quiet = quiet
        self._report = report
        self._models = models
        self._unembedded = set[str]()
        self._watcher = Watcher(store.settings.index_engine, poll=poll)
        self._mode: tuple[str, str | None] | None = None
        self._index_at = 0.0
        self._commit_at: float | None = 0.0
        self._first_edit_at: float | None = None
        self._told: set[Problem] = set()

    def run(self, stop: threading.Event) -> None:
        self._store.require_in_place()
        with _sole_daemon(self._store.state):
            ended = threading.Event()
            every = load_local(self._store.vault).sync_auto_seconds
            exchanging = threading.Thread(target=self._exchange, args=(ended, every), daemon=True)
            try:
                self._watch()
                exchanging.start()
                self._round(announce=True)
                while not stop.is_set():
                    pause = 0 if self._unembedded else _TICK
                    if time.monotonic() < self._index_at:
                        stop.wait(_TICK)
                    elif self._watcher.has_events.wait(pause):
                        self._watcher.has_cookie.wait(_SETTLE)  # a save is often several events, unless a reader waits
                    self._round()
                self._index_at = self._commit_at = self._quiet = 0.0
                self._round()
            finally:
                ended.set()
                self._watcher.stop()
                if exchanging.is_alive():
                    exchanging.join(_RETRY_EVERY)

    def _exchange(self, stop: threading.Event, pause: float) -> None:
        """Auto-sync, on its own thread, so that a slow network never delays indexing."""
        last = ""
        while pause > 0 and not stop.is_set():
            try:
                result = Remote(self._store, Actor("person")).push()
                last = ""
                news = [
                    Problem(path, 1, "Two clones changed this. Both versions are kept: see `review`.")
                    for path in result.clashes
                ]
            except (GonchoError, OSError) as error:
                news = [Problem(".", 1, str(error))] if str(error) != last else []
                last = str(error)
            if news:
                self._report(SyncResult(problems=tuple(news)))
            stop.wait(pause * random.uniform(0.5, 1.5))  # or daemons that began together would collide each time

    def _places(self) -> list[Path]:
        names = [layout.PROFILES, layout.WORKSPACE, layout.PROJECTS, *all_mounts(self._store.vault)]
        return [folder for name in dict.fromkeys(names) if (folder := self._store.vault / name).is_dir()]

    def _watch(self) -> None:
        """Readers and `status` learn from a file whether there are events."""
        self._watcher.watch(self._places())
        reason = self._watcher.reason
        if (mode := ("polling" if reason else "events", reason)) != self._mode:
            self._mode = mode
            if reason:
                logging.getLogger(__name__).info("Polling: %s", reason)
            told = {"pid": os.getpid(), "mode": mode[0], "reason": reason}
            with suppress(OSError):
                files.replace(self._store.state / "daemon.json", json.dumps(told).encode())

    def _round(self, announce: bool = False) -> None:
        self._store.require_in_place()
        self._watch()
        outcomes: dict[str, str] = {}
        problems: list[Problem] = []
        committed = 0
        try:
            if time.monotonic() >= self._index_at:
                self._index(outcomes, problems)
            committed = self._commit(problems)
            self._embed_some()
        except GonchoError as error:
            problems.append(Problem(".", 1, str(error)))
            self._commit_at = time.monotonic() + _RETRY_EVERY
        news = tuple(problem for problem in problems if problem not in self._told)
        self._told = {problem for problem in self._told if problem.path not in outcomes and not committed} | set(
            problems
        )
        if announce or outcomes or committed or news:
            counts = Counter(outcomes.values())
            self._report(SyncResult(counts["added"], counts["changed"], counts["removed"], committed, news))

    def _index(self, outcomes: dict[str, str], problems: list[Problem]) -> None:
        has_saves = self._watcher.has_events.is_set()
        self._index_at = time.monotonic() + _RETRY_EVERY  # unless it goes well
        try:
            with self._watcher.look() as saved:
                has_saves = bool(saved) or (saved is None and has_saves)
                for space in layout.spaces(self._store.vault) if saved != [] else ():
                    outcomes |= self._index_space(space, saved, problems)
            self._index_at = 0.0
        except BusyError:
            self._index_at = time.monotonic() + _BUSY_PAUSE
        now = time.monotonic()
        # A reader may have indexed the edit before we did, so any sign of one starts the wait.
        if has_saves or outcomes:
            self._first_edit_at = self._first_edit_at or now
            self._commit_at = min(now + self._quiet, self._first_edit_at + _MOST_QUIET_SPELLS * self._quiet)
        elif saved is None and self._commit_at is None:
            self._commit_at = now + max(self._quiet, _RETRY_EVERY)

    def _index_space(self, space: str, saved: list[Path] | None, problems: list[Problem]) -> dict[str, str]:
        folder = self._indexes.folder(space)
        paths = None if saved is None else folder.paths_of(saved)
        if paths == []:
            return {}
        index = self._indexes.index(space)
        index.folder = folder
        # Waiting for another process would hold up the searches of this one, which share the connection.
        if found := index.update(paths, hurried=True):
            problems += [problem for problem in index.problems(None, clashes=False) if problem.path in found]
        self._unembedded.add(space)
        self._indexes.trim()
        return found

    def _embed_some(self) -> None:
        """A little each round, so that a first large run does not delay saves."""
        if self._unembedded:
            space = self._unembedded.pop()
            if self._models.catch_up(self._indexes.index(space), once=True):
                self._unembedded.add(space)
            self._indexes.trim()

    def _commit(self, problems: list[Problem]) -> int:
        if self._commit_at is None or time.monotonic() < self._commit_at:
            return 0
        self._first_edit_at = None
        done = edits.commit_edits(self._store)
        self._commit_at = time.monotonic() + _RETRY_EVERY if done.deferred else None
        problems += done.problems
        maintain(self._store)
        return done.committed


@contextmanager
def _sole_daemon(state: Path) -> Iterator[None]:
    state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(state / "daemon.lock")
    try:
        lock.acquire(timeout=0.5)  # `status` holds it for a moment
    except TimeoutError:
        pid = (running_daemon(state) or {}).get("pid", "unknown")
        raise ConflictError(f"A daemon already watches this vault (process {pid}). Use that one, or stop it.") from None
    try:
        yield
    finally:
        (state / "daemon.json").unlink(missing_ok=True)
        lock.release()
