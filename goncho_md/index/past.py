"""The spaces as they were at a commit, laid out in the cache. The working tree is not touched."""

from __future__ import annotations

import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from goncho_md import files
from goncho_md.git import objects
from goncho_md.index.indexes import Indexes
from goncho_md.vault.folder import Folder
from goncho_md.vault.store import Store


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
