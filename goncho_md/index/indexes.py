"""A handle's indexes, opened on first use and made current before each use."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.index.cache import BusyError, Memo, cache_folder, outside_cache, reports_cache
from goncho_md.index.space import Index, Progress
from goncho_md.index.watcher import caught_up
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import CACHE, WORKSPACE
from goncho_md.vault.settings import mounts_of
from goncho_md.vault.store import Store

if TYPE_CHECKING:
    from goncho_md.model import SyncResult
    from goncho_md.vault.teams import Unmerged

# Below this many files, looking at each is as quick as asking a watcher, and is never late.
_WATCH_FROM = 200
_ASK_DAEMON_FROM = 5000
_A_MOMENT = 0.5  # seconds
_KEPT_OPEN = 16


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
        self.asked_at = 0.0
        """Set for each request that must see what a new process would, even an edit saved a moment before."""
        self.is_brief = False
        """Whether the handle serves one short command, for which one look at the files will do."""
        self._open: dict[str, Index] = {}
        self._lock = threading.RLock()

    @cached_property
    def cache(self) -> Path:
        return cache_folder(self._store.vault, self._store.state)

    @cached_property
    def vector_cache(self) -> Path:
        return self.cache

    @cached_property
    def memo(self) -> Memo:
        return Memo(self.cache)

    def unmerged(self) -> dict[str, bytes | None]:
        """The files that are indexed as they were before somebody's branch."""
        return self._unmerged.files() if self._unmerged else {}

    def folder(self, space: str) -> Folder:
        vault = self._store.vault
        return Folder(vault, space, self._store.settings.ignore, mounts_of(vault, space), self.unmerged())

    def index(self, space: str) -> Index:
        """The index as it stands. It may lack the latest edits by hand."""
        self._store.require_in_place()
        with self._lock:
            known = self._open.pop(space, None)
            index = self._open[space] = known or Index(
                self.folder(space), self.cache / self._subfolder, self._store.settings.index_engine, self.vector_cache
            )
            if self._unmerged and index.folder.instead != self.unmerged():
                index.folder = self.folder(space)
                index.looked = None
            return index

    def fresh(self, space: str, *, hurried: bool = False) -> Index:
        """The index, with every saved edit in it. If `hurried` it may lack some, and then its `lacks` says so."""
        index = self.index(space)
        with index.database.lock:
            now = time.monotonic()
            # A batch knows its own writes, and edits by hand can wait a moment.
            in_batch = self.batches and now - (index.looked or 0) < _A_MOMENT
            try:
                if index.looked is None or index.looked < self.asked_at or not (self.is_brief or in_batch):
                    unreadable = self._store.require_unlocked(space)
                    self._look(index, hurried and not self.batches)
                    index.looked, index.lacks = now, unreadable
            except BusyError as error:
                index.lacks = f"The latest edits may be missing. {error}"
        return index

    def _look(self, index: Index, hurried: bool) -> None:
        """A handle that is used again watches for itself. Its first look trusts no event that is still on its way."""
        is_first = bool(self.asked_at) or index.looked is None
        if self.asked_at or time.monotonic() - index.folder_read > _A_MOMENT:  # mounts come and go
            index.folder = self.folder(index.folder.space)
            index.folder_read = time.monotonic()
        if is_first:
            index.watcher.stop()
        elif index.watcher.folders or index.holds_over(_WATCH_FROM):
            index.watcher.watch(index.folder.places())
        with index.watcher.look() as touched:
            if is_first and self._by_daemon(index):
                touched = []
            index.update(None if touched is None else index.folder.paths_of(touched), self.progress, hurried=hurried)

    def _by_daemon(self, index: Index) -> bool:
        """Events are in order only within one watched folder, so the cookie vouches for no mount or workspace."""
        store = self._store
        folder = index.folder
        if self.revision or folder.space == WORKSPACE or folder.tops[1:] or not (store.state / "daemon.json").exists():
            return False
        if self._unmerged or self._subfolder:  # a fetch changes what is read, and no file
            return False
        # A killed daemon costs a reader a wait. A resident process is a daemon whenever no other is.
        large = index.holds_over(_WATCH_FROM if self.asked_at else _ASK_DAEMON_FROM)
        return large and caught_up(store.vault, store.state, store.settings.index_engine)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """While it lasts, files are looked at twice a second, not before every write."""
        for index in list(self._open.values()) if not self.batches else ():
            index.looked = index.looked and 0.0
        self.batches += 1
        try:
            yield
        finally:
            self.batches -= 1
            for index in list(self._open.values()):
                index.catch_up()

    def reindex(self, spaces: Sequence[str], paths: Iterable[str]) -> SyncResult:
        from goncho_md.model import SyncResult

        touched = [self._store.vault / path for path in paths]
        counts = Counter[str]()
        for index in map(self.index, spaces):
            if own := index.folder.paths_of(touched):
                counts.update(index.update(own).values())
        return SyncResult(counts["added"], counts["changed"], counts["removed"])

    def trim(self, keep: int = _KEPT_OPEN) -> None:
        """Close the indexes used longest ago: a vault can have more profiles than a process may open files."""
        with self._lock:
            while len(self._open) > keep:
                self._open.pop(next(iter(self._open))).close()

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
        self.trim(0)
        if "memo" in self.__dict__:
            self.memo.close()


class PastIndexes(Indexes):
    """The spaces as they were at a commit, laid out in the cache. The working tree is not touched."""

    def __init__(self, store: Store, present: Indexes, commit: str) -> None:
        import tempfile

        super().__init__(store, present.progress)
        self.revision = commit
        self.is_brief = True  # the past does not change
        self.vector_cache = present.cache
        with files.storage_errors("lay out an old commit"):
            present.cache.mkdir(parents=True, exist_ok=True)
            self.cache = Path(tempfile.mkdtemp(prefix="past-", dir=present.cache))

    def folder(self, space: str) -> Folder:
        from goncho_md.git import objects

        repo, prefix = self._store.committer.repo, self._store.committer.prefix
        top = self.cache / "files"
        if self.revision and not (top / space).exists():
            listed = objects.tree(repo, self.revision, prefix + space)
            wanted = {path.removeprefix(prefix): blob for path, blob in listed.items() if blob.regular}
            holds = Folder(top, space).holds
            wanted = {path: blob for path, blob in wanted.items() if holds(path) and "\\" not in path}
            data = objects.contents(repo, ((prefix + path, blob) for path, blob in wanted.items()))
            with files.storage_errors("lay out an old commit"):
                for path, blob in wanted.items():
                    (top / path).parent.mkdir(parents=True, exist_ok=True)
                    (top / path).write_bytes(data[blob.id])
        return Folder(top, space, self._store.settings.ignore)

    def close(self) -> None:
        super().close()
        files.remove_all(self.cache)
