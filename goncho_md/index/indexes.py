"""A handle's indexes, opened on first use and made current before each use."""

from __future__ import annotations

import math
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.git import objects
from goncho_md.index import watcher
from goncho_md.index.cache import BusyError, Memo, cache_folder, outside_cache, reports_cache
from goncho_md.index.space import Index, Progress
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import CACHE, WORKSPACE
from goncho_md.vault.mounts import mounts_of
from goncho_md.vault.store import Store

if TYPE_CHECKING:
    from goncho_md.index.watcher import Watcher
    from goncho_md.model import SyncResult
    from goncho_md.vault.teams import Unmerged

# Below this many files, looking at each is as quick as asking a watcher, and is never late.
_WATCH_FROM = 200
_POLL_EVERY = 0.5
_ASK_DAEMON_FROM = 5000
_KEPT_OPEN = 16
_SAFETY_SCAN_EVERY = 60.0


class _Fresh:
    """One index, and the cheapest sound way to keep it current."""

    def __init__(self, index: Index, folder: Callable[[], Folder], *, is_brief: bool) -> None:
        self._is_brief = is_brief
        self.index = index
        self._folder = folder
        self._mounts_read = time.monotonic()
        self.watcher: Watcher | None = None
        self._scanned: float | None = None
        self._may_watch_at = self.refreshed = 0.0

    def forget(self) -> None:
        """Make the next refresh that of a new process, which trusts no earlier look and no event still on its way."""
        self._scanned = None
        self._mounts_read = -math.inf
        self.refreshed = 0.0

    def refresh(
        self, update: Callable[[list[str] | None], object], in_batch: bool, by_daemon: Callable[[Index], bool]
    ) -> None:
        if self._is_brief and self._scanned is not None:
            update([])
            return
        now = time.monotonic()
        if in_batch and now - self.refreshed < _POLL_EVERY:
            return  # a batch knows its own writes, and edits by hand can wait that long
        self.refreshed = now
        if now - self._mounts_read > _POLL_EVERY:
            self.index.folder = self._folder()
            self._mounts_read = now
        folder = self.index.folder
        if self.watcher and not (self.watcher.alive() and self.watcher.folders == folder.places()):
            self.close_watcher()
        if self.watcher and self._scanned is not None and now - self._scanned < _SAFETY_SCAN_EVERY:
            touched = self.watcher.drain()
            scanned = self._scanned
            self._scanned = None  # if the update fails, these hints are gone
            update(None if touched is None else folder.paths_of(touched))
            self._scanned = scanned
            return
        if not self.watcher and self._scanned is not None and self.index.holds_over(_WATCH_FROM):
            if now >= self._may_watch_at:
                self._start_watcher()
            elif now - self._scanned < _POLL_EVERY:
                update([])
                return
        update([] if self._scanned is None and by_daemon(self.index) else None)
        self._scanned = now

    def _start_watcher(self) -> None:
        from goncho_md.index.watcher import Watcher

        try:
            self.watcher = Watcher(self.index.folder.places())
        except OSError:
            self._may_watch_at = time.monotonic() + _SAFETY_SCAN_EVERY

    def close_watcher(self) -> None:
        if self.watcher:
            self.watcher.stop()
            self.watcher = None


class Indexes:
    def __init__(
        self, store: Store, progress: Progress | None = None, unmerged: Unmerged | None = None, subfolder: str = ""
    ) -> None:
        self._store = store
        self._unmerged = unmerged
        self._subfolder = subfolder
        self.progress = progress
        self.revision: str | None = None
        self.batches = 0
        self.is_exact = False
        """Whether each read must see what a new process would, even an edit saved a moment ago."""
        self.is_brief = False
        """Whether the handle serves one short command, for which one look at the files will do."""
        self._open: dict[str, _Fresh] = {}
        self._lock = threading.RLock()

    @cached_property
    def cache(self) -> Path:
        return cache_folder(self._store.vault, self._store.state)

    @cached_property
    def memo(self) -> Memo:
        return Memo(self.cache)

    @property
    def vector_cache(self) -> Path:
        return self.cache

    def unmerged(self) -> dict[str, bytes | None]:
        """The files that are indexed as they were before somebody's branch."""
        return self._unmerged.files() if self._unmerged else {}

    @contextmanager
    def batch(self) -> Iterator[None]:
        """While it lasts, files are looked at twice a second, not before every write."""
        for entry in list(self._open.values()) if not self.batches else ():
            entry.refreshed = 0.0
        self.batches += 1
        try:
            yield
        finally:
            self.batches -= 1
            for entry in list(self._open.values()):
                entry.index.catch_up()

    def index(self, space: str) -> Index:
        """The index as it stands. It may lack the latest edits by hand."""
        return self._entry(space).index

    def fresh(self, space: str, *, hurried: bool = False) -> Index:
        """The index, with every saved edit in it. If `hurried` it may lack some, and then its `lacks` says so."""
        unreadable = self._store.require_unlocked(space)
        entry = self._entry(space)
        index = entry.index
        update = partial(index.update, progress=self.progress, hurried=hurried and not self.batches)
        with index.database.lock:
            if self.is_exact:
                entry.forget()
            try:
                entry.refresh(update, self.batches > 0, self._by_daemon)
                index.lacks = unreadable
            except BusyError as error:
                entry.forget()
                index.lacks = f"The latest edits may be missing. {error}"
        return index

    def reindex(self, spaces: Sequence[str], paths: Iterable[str]) -> SyncResult:
        from goncho_md.model import SyncResult

        touched = [self._store.vault / path for path in paths]
        counts = Counter[str]()
        for index in map(self.index, spaces):
            if own := index.folder.paths_of(touched):
                counts.update(index.update(own).values())
        return SyncResult(counts["added"], counts["changed"], counts["removed"])

    def _by_daemon(self, index: Index) -> bool:
        """Events are in order only within one watched folder, so the cookie vouches for no mount or workspace."""
        store = self._store
        folder = index.folder
        if self.revision or folder.space == WORKSPACE or folder.tops[1:] or not (store.state / "daemon.json").exists():
            return False
        if self._unmerged or self._subfolder:  # a fetch changes what is read, and no file
            return False
        # A killed daemon costs a reader a wait. A resident process is a daemon whenever no other is.
        large = index.holds_over(_WATCH_FROM if self.is_exact else _ASK_DAEMON_FROM)
        return large and watcher.caught_up(store.vault, store.state, store.settings.index_engine)

    def folder(self, space: str) -> Folder:
        return Folder(
            self._store.vault,
            space,
            self._store.settings.ignore,
            mounts_of(self._store.vault, space),
            self.unmerged(),
        )

    def _entry(self, space: str) -> _Fresh:
        self._store.require_in_place()
        with self._lock:
            entry = self._open.pop(space, None) or _Fresh(
                Index(
                    self.folder(space),
                    self.cache / self._subfolder,
                    self._store.settings.index_engine,
                    self.vector_cache,
                ),
                lambda: self.folder(space),
                is_brief=self.is_brief,
            )
            self._open[space] = entry
            if self._unmerged and entry.index.folder.instead != self.unmerged():
                entry.index.folder = self.folder(space)
                entry.forget()
            return entry

    def trim(self) -> None:
        """Close the indexes used longest ago: a vault can have more profiles than a process may open files."""
        with self._lock:
            for space in list(self._open)[:-_KEPT_OPEN]:
                entry = self._open.pop(space)
                entry.close_watcher()
                entry.index.close()

    def wipe(self) -> None:
        """Delete everything derived, wherever this vault has had a cache. Deleting rows would leave their bytes."""
        self.close()
        inside = self._store.vault / CACHE
        folders = [] if files.first_link(self._store.vault, CACHE) else list(inside.glob("*"))
        for folder in [*folders, outside_cache(self._store.vault), reports_cache()]:
            for entry in list(folder.iterdir()) if folder == self.cache else [folder]:
                if entry.name != ".gitignore":
                    files.remove_all(entry)

    def close(self) -> None:
        with self._lock:
            for entry in self._open.values():
                entry.close_watcher()
                entry.index.close()
            self._open.clear()
            if "memo" in self.__dict__:
                self.memo.close()


class PastIndexes(Indexes):
    def __init__(self, store: Store, present: Indexes, commit: str) -> None:
        super().__init__(store, present.progress)
        self.revision = commit
        self._present = present
        self._laid_out: set[str] = set()

    @cached_property
    def cache(self) -> Path:
        self._present.cache.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="past-", dir=self._present.cache))

    @property
    def vector_cache(self) -> Path:
        return self._present.cache

    def folder(self, space: str) -> Folder:
        committer = self._store.committer
        top = self.cache / "files"
        if space not in self._laid_out and self.revision:
            listed = objects.tree(committer.repo, self.revision, committer.prefix + space)
            wanted = {path.removeprefix(committer.prefix): blob for path, blob in listed.items() if blob.regular}
            wanted = {
                path: blob for path, blob in wanted.items() if Folder(top, space).holds(path) and "\\" not in path
            }
            data = objects.contents(committer.repo, ((committer.prefix + path, blob) for path, blob in wanted.items()))
            with files.storage_errors("lay out an old commit"):
                for path, blob in wanted.items():
                    (top / path).parent.mkdir(parents=True, exist_ok=True)
                    (top / path).write_bytes(data[blob.id])
            self._laid_out.add(space)
        return Folder(top, space, self._store.settings.ignore)

    def close(self) -> None:
        super().close()
        shutil.rmtree(self.cache, ignore_errors=True)
