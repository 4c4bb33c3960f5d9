"""A project's files at a commit."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Sequence
from typing import Any

from goncho_md.vault.git import Repo
from goncho_md.verify.trees import MAX_SOURCE, NEVER_SOURCE, BaseTree, Clock, relative


class CommitTree(BaseTree):
    """`blobs` is shared between commits, which have most of their files in common."""

    def __init__(
        self, repo: Repo, top: str, clock: Clock, parses: dict[Any, Any], blobs: dict[str, bytes | None]
    ) -> None:
        super().__init__(clock, parses)
        self._repo, self._blobs, self._ids = repo, blobs, dict[str, str]()
        for entry in (repo.ask("ls-tree", "-r", "-z", top) or "").split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            if NEVER_SOURCE.isdisjoint(path.split("/")):
                self._ids[path] = about.split()[2]
        self._listing = list(self._ids)

    def files(self) -> Sequence[str]:
        return self._listing

    def kind(self, path: str) -> str | None:
        path = relative(path)
        if path in self._ids:
            return "file"
        return "folder" if any(file.startswith(path + "/") for file in self._listing) else None

    def read(self, path: str) -> bytes | None:
        path = relative(path)
        if path not in self._ids:
            return None
        if self._ids[path] not in self._blobs:
            # Its neighbours are likely to be next, and a process costs more than they do.
            folder, ending = posixpath.dirname(path), posixpath.splitext(path)[1] or path
            self._fetch([path, *[f for f in self._listing if f.endswith(ending) and f.startswith(folder)][:100]])
        return self._blobs[self._ids[path]]

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        paths, needle = [path for path in self._listing if path.endswith(suffixes)], text.encode()
        self._fetch(paths)
        return [path for path in paths if needle in (self._blobs[self._ids[path]] or b"")]

    def _fetch(self, paths: Sequence[str]) -> None:
        wanted = list({self._ids[path] for path in paths} - self._blobs.keys())
        if not wanted:
            return
        asked = "\n".join(wanted).encode() + b"\n"
        output = io.BytesIO(self._repo.call("cat-file", "--batch", stdin=asked, timeout=self.clock.left())[1])
        for blob in wanted:
            header = output.readline().split()
            data = output.read(int(header[2]) + 1)[:-1] if len(header) == 3 else None
            self._blobs[blob] = data if data is None or len(data) <= MAX_SOURCE else None

    def ignored(self, path: str) -> bool:
        return False
