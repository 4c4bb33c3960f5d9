"""A project's files in its working folder, read again only when they change."""

from __future__ import annotations

import hashlib
import marshal
import os
import posixpath
import stat
import time
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from contextlib import suppress
from functools import partial
from pathlib import Path

from goncho_md.files import settled
from goncho_md.git import worktree
from goncho_md.git.repo import Repo, literal
from goncho_md.project.memo import recall
from goncho_md.project.tree import Memo, UndecidableError
from goncho_md.project.trees import (
    MAX_SOURCE,
    NEVER_SOURCE,
    BaseTree,
    Common,
    Holders,
    by_blob,
    relative,
    upward,
    with_endings,
)
from goncho_md.project.words import blob_id

_MAX_FILES = 200_000
_MAX_KEPT = 20_000
_USUALLY_BUILT = {*NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}

Stamp = tuple[int, ...]


class WorkTree(BaseTree):
    """Call `refresh` before each run of checks. Within a run, each file is looked at once."""

    live = True

    def __init__(self, root: Path, repo: Repo | None, common: Common, memo: Memo) -> None:
        super().__init__(common)
        self.root = str(root)
        self._repo = repo
        self._memo = memo
        self.prefix = f"{root.relative_to(repo.top).as_posix()}/".removeprefix("./") if repo else ""
        self._contents: dict[str, bytes | None] = {}
        self._stamps: dict[str, Stamp | None] = {}
        self._listing: list[str] = []
        self._listed_by: dict[str, Stamp | None] = {}
        self._ignored: dict[str, bool] = {}
        self._ids: dict[str, str | None] = {}
        self._by_id: dict[str, bytes] = {}
        self._holders: dict[tuple[str, ...] | None, Holders] = {}
        self._state: str | None = None
        self._current: set[str] = set()
        self._safe: set[str] = set()
        self._swept: set[tuple[str, ...] | None] = set()
        self._listed = False

    def refresh(self) -> None:
        self._current = set()
        self._safe = set()
        self._listed = False
        self._swept = set()
        self._state = None

    def _inside(self, path: str) -> str:
        full = os.path.realpath(os.path.join(self.root, relative(path)))
        if full != self.root and not full.startswith(self.root.rstrip(os.sep) + os.sep):
            raise UndecidableError("it leads outside the root")
        if ".git" in full[len(self.root) :].lower().split(os.sep):
            raise UndecidableError("it is inside .git")
        return full

    def kind(self, path: str) -> str | None:
        full = self._inside(path)
        if not os.path.isdir(full):
            return "file" if os.path.exists(full) else None
        # Git leaves a removed package's folder in place while it holds bytecode.
        return None if os.path.isdir(f"{full}/__pycache__") and len(os.listdir(full)) == 1 else "folder"

    def read(self, path: str) -> bytes | None:
        if (path := relative(path)) not in self._current:
            if self._stamps.get(path) != _stamp(f"{self.root}/{path}"):
                self._load(path)
            self._current.add(path)
        return self._contents[path]

    def _load(self, path: str) -> None:
        full = f"{self.root}/{path}"
        data = None
        stamp = _stamp(full)
        self._stamps[path] = None
        try:
            # Resolving each folder once, and only links after that, halves the time of a first search.
            linked = not stamp or not stat.S_ISREG(stamp[-1])
            folder = posixpath.dirname(path)
            if folder not in self._safe:
                self._inside(folder)
                self._safe.add(folder)
            if not linked or os.path.isfile(full := self._inside(path)):
                with open(full, "rb", buffering=0) as file:
                    if os.fstat(file.fileno()).st_size > MAX_SOURCE:
                        raise UndecidableError(f"{path} is over the limit of {MAX_SOURCE >> 20} MiB")
                    data = file.read()
            self._stamps[path] = None if linked else _lasting(stamp)
        except PermissionError as error:
            raise UndecidableError(f"{path} cannot be read") from error
        except OSError:
            pass
        finally:
            self._keep(path, data)

    def _reload(self, path: str) -> None:
        with suppress(UndecidableError):  # a search passes over it
            self._load(path)

    def _keep(self, path: str, data: bytes | None) -> None:
        if path in self._contents and data == self._contents[path]:
            return
        if path in self._contents:
            self._holders = {}
        self._by_id.pop(self._ids.get(path) or "", None)
        self._contents[path] = data
        self._ids[path] = None
        if data is not None:
            self._ids[path] = blob = blob_id(data)
            self._by_id[blob] = data

    def blob(self, path: str) -> str | None:
        """The id of the file's content, if it can be read."""
        with suppress(UndecidableError):
            self.read(path)
        return self._ids.get(path)

    def content(self, blob: str) -> bytes | None:
        """Of a file that has been read."""
        return self._by_id.get(blob)

    @property
    def has_state(self) -> bool:
        return self._state is not None

    def state(self) -> str:
        """It changes whenever a listed file does. It is empty just after an edit, as another might not show."""
        if self._state is None:
            root = f"{self.root}/"
            files = self.files()
            began = time.time_ns()
            stamps = [_stamp(root + path) for path in files]
            newest = max(filter(None, stamps), key=lambda stamp: max(stamp[:2]), default=())
            rules = (
                [_stamp(f"{self._repo.common_dir}/info/exclude"), _stamp(f"{self._repo.top}/.gitignore")]
                if self._repo
                else []
            )
            digest = hashlib.blake2b(marshal.dumps((list(files), stamps, rules), 2), digest_size=12).hexdigest()
            self._state = "" if _lasting(newest, began) is None else digest
        return self._state

    def files(self) -> Sequence[str]:
        if not self._listed:
            if not self._listed_by and (kept := self._memo.get(f"files of {self.root}")):
                self._listing = kept[0]
                self._listed_by = {path: tuple(stamp) for path, stamp in kept[1].items()}
            if not self._listed_by or any(_stamp(path) != stamp for path, stamp in self._listed_by.items()):
                self._relist()
            self._listed = True
        return self._listing

    def _relist(self) -> None:
        began = time.time_ns()
        listing, folders = self._from_git()
        if not listing:
            listing, folders = self._walk("")
        folders |= {"", *(parent for folder in set(map(posixpath.dirname, listing)) for parent in upward(folder))}
        # A folder's time changes when a name comes or goes in it.
        signs = [f"{self.root}/{path}" for path in (*folders, *(p for p in listing if p.endswith(".gitignore")))]
        if repo := self._repo:
            signs += [f"{repo.common_dir}/info/exclude", f"{repo.top}/.gitignore", f"{repo.git_dir}/index"]
        self._listed_by = {path: _lasting(_stamp(path), began) for path in signs}
        self._ignored = {}
        if listing != self._listing:
            self._listing = listing
            self._holders = {}
            self._swept = set()
            self._state = None
        # Starting git would be a third of a hook's time.
        if len(listing) <= _MAX_KEPT and None not in self._listed_by.values():
            self._memo[f"files of {self.root}"] = listing, self._listed_by

    def _from_git(self) -> tuple[list[str], set[str]]:
        """The files, and the untracked folders, where a file may yet appear."""

        def listed(*options: str) -> list[tuple[str, str]]:
            command = "ls-files", "-z", "-t", "--exclude-standard", *options, "--", literal(self.prefix)
            status, output, _ = self._repo.call(*command) if self._repo else (1, b"", "")
            entries = [] if status else os.fsdecode(output).split("\0")[:-1]
            found = ((entry[0], entry[2:].removeprefix(self.prefix)) for entry in entries)
            return [(tag, path) for tag, path in found if NEVER_SOURCE.isdisjoint(path.split("/"))]

        entries = listed("-cdo")
        files = {path for _, path in entries} - {path for tag, path in entries if tag in "RS"}
        untracked = [path[:-1] for _, path in listed("-o", "--directory") if path.endswith("/")]
        return sorted(files), {folder for top in untracked for folder in self._walk(top)[1]}

    def _walk(self, top: str) -> tuple[list[str], set[str]]:
        files = list[str]()
        folders = set[str]()
        for folder, below, names in os.walk(os.path.join(self.root, top)):
            below[:] = [name for name in below if name not in NEVER_SOURCE]
            base = folder[len(self.root) :].replace(os.sep, "/").strip("/")
            folders.add(base)
            files += [posixpath.join(base, name) for name in names]
            if len(files) > _MAX_FILES:
                raise UndecidableError(f"the root has over {_MAX_FILES:,} files")
        return sorted(files), folders

    def blobs(self, suffixes: tuple[str, ...] | None = None) -> Holders:
        self.files()
        if suffixes not in self._swept:
            for path in with_endings(self._listing, suffixes):
                if path not in self._current and self._stamps.get(path) != _stamp(f"{self.root}/{path}"):
                    self.clock.left()
                    self._reload(path)
                if self._ids.get(path):
                    self._current.add(path)
            self._swept.add(suffixes)
        if suffixes not in self._holders:
            self._holders[suffixes] = by_blob(
                (path, self._ids.get(path)) for path in with_endings(self._listing, suffixes)
            )
        return self._holders[suffixes]

    def _contents_of(self, holders: Holders, blobs: AbstractSet[str]) -> Iterable[tuple[str, bytes]]:
        return ((blob, self._contents[holders[blob][0]] or b"") for blob in blobs)

    def ignored(self, path: str) -> bool:
        if self._repo is None:
            return not _USUALLY_BUILT.isdisjoint(path.split("/"))
        self.files()
        if path not in self._ignored:
            # A pattern such as `dist/` matches only what git knows to be a folder.
            inside = self.prefix + path
            shapes = [inside] if "." in path.rpartition("/")[2][1:] else [inside, inside + "/"]
            ask = partial(worktree.is_ignored, self._repo, *shapes)
            valid_for = self.state() if self.has_state else ""
            answer = recall(self._memo, ("is ignored", self.root, path), valid_for, ask) if valid_for else ask()
            self._ignored[path] = answer
        return self._ignored[path]


def _stamp(path: str) -> Stamp:
    try:
        info = os.lstat(path)
    except OSError:
        return ()
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino, info.st_mode


def _lasting(stamp: Stamp, at: int | None = None) -> Stamp | None:
    """None for a stamp so fresh, now or `at` an earlier look, that the look may have missed an edit."""
    return stamp if not stamp or settled(f"{stamp[0]} {stamp[1]}", at) else None
