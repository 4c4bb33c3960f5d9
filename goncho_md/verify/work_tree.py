"""A project's files in its working folder, read again only when they change."""

from __future__ import annotations

import os
import posixpath
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from goncho_md.vault.files import settled
from goncho_md.vault.git import Repo, literal
from goncho_md.verify.checker import Memo, UndecidableError
from goncho_md.verify.edits import Edits
from goncho_md.verify.trees import MAX_SOURCE, NEVER_SOURCE, BaseTree, Clock, relative

_MAX_FILES = 200_000
_MAX_KEPT = 20_000
_MAX_SEARCHES = 2000
_WORTH_WATCHING = 1000
_USUALLY_BUILT = {*NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}

Stamp = tuple[int, ...]


class WorkTree(BaseTree):
    """Call `refresh` before each run of checks. Within a run, each file is looked at once."""

    def __init__(self, root: Path, repo: Repo | None, clock: Clock, parses: dict[Any, Any], memo: Memo) -> None:
        super().__init__(clock, parses)
        self._root, self._repo, self._memo = str(root), repo, memo
        self.prefix = f"{root.relative_to(repo.top).as_posix()}/".removeprefix("./") if repo else ""
        self._contents: dict[str, bytes | None] = {}
        self._stamps: dict[str, Stamp | None] = {}
        self._listing: list[str] = []
        self._listed_by: dict[str, Stamp | None] = {}
        self._ignored: dict[str, bool] = {}
        self._by_ending: dict[str, list[str]] = {}
        self._searches: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._current: set[str] = set()
        self._safe: set[str] = set()
        self._swept: set[str] = set()
        self._listed = False
        self._folders: set[str] = set()
        self._edits: Edits | None = None

    def refresh(self) -> None:
        self._current, self._safe, self._listed = set(), set(), False
        edited = self._edits.take() if self._edits else None
        if edited is not None:
            for path in edited & self._contents.keys():
                self._reload(path)
            return
        self._edits = None
        # A handle that has searched a large project once is likely to do it again.
        if self._swept and len(self._listing) >= _WORTH_WATCHING:
            with suppress(OSError):
                self._edits = Edits(self._root, self._folders)
        self._swept = set()

    def _inside(self, path: str) -> str:
        full = os.path.realpath(os.path.join(self._root, relative(path)))
        if full != self._root and not full.startswith(self._root.rstrip(os.sep) + os.sep):
            raise UndecidableError("it leads outside the root")
        if ".git" in full[len(self._root) :].lower().split(os.sep):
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
            if self._stamps.get(path) != _stamp(f"{self._root}/{path}"):
                self._load(path)
            self._current.add(path)
        return self._contents[path]

    def _load(self, path: str) -> None:
        full, data = f"{self._root}/{path}", None
        stamp, self._stamps[path] = _stamp(full), None
        try:
            # Resolving each folder once, and only links after that, halves the time of a first search.
            linked, folder = not stamp or not stat.S_ISREG(stamp[-1]), posixpath.dirname(path)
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
        """One edit mends the searches made so far, so that they need not be made again."""
        if data != self._contents.setdefault(path, data):
            self._contents[path] = data
            for (text, suffixes), found in self._searches.items():
                if path.endswith(suffixes) and (path in found) != (text.encode() in (data or b"")):
                    self._searches[text, suffixes] = sorted(set(found) ^ {path}.intersection(self._listing))

    def files(self) -> Sequence[str]:
        if not self._listed:
            if not self._listed_by and (kept := self._memo.get(f"listing {self._root}")):
                self._listing, self._folders = kept[0], set(kept[1])
                self._listed_by = {path: tuple(stamp) for path, stamp in kept[2].items()}
            if not self._listed_by or any(_stamp(path) != stamp for path, stamp in self._listed_by.items()):
                self._relist()
            self._listed = True
        return self._listing

    def _relist(self) -> None:
        began = time.time_ns()
        listing, folders = self._from_git()
        if not listing:
            listing, folders = self._walk("")
        folders |= {"", *(parent for folder in set(map(posixpath.dirname, listing)) for parent in _upward(folder))}
        if folders != self._folders:
            self._folders, self._edits, self._swept = folders, None, set()
        # A folder's time changes when a name comes or goes in it.
        signs = [f"{self._root}/{path}" for path in (*folders, *(p for p in listing if p.endswith(".gitignore")))]
        if repo := self._repo:
            signs += [f"{repo.common_dir}/info/exclude", f"{repo.top}/.gitignore", f"{repo.git_dir}/index"]
        self._listed_by, self._ignored = {path: _lasting(_stamp(path), began) for path in signs}, {}
        if listing != self._listing:
            self._listing, self._by_ending, self._searches, self._swept = listing, {}, {}, set()
        # Starting git would be a third of a hook's time.
        if len(listing) <= _MAX_KEPT and None not in self._listed_by.values():
            self._memo[f"listing {self._root}"] = listing, list(folders), self._listed_by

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
        files, folders = list[str](), set[str]()
        for folder, below, names in os.walk(os.path.join(self._root, top)):
            below[:] = [name for name in below if name not in NEVER_SOURCE]
            base = folder[len(self._root) :].replace(os.sep, "/").strip("/")
            folders.add(base)
            files += [posixpath.join(base, name) for name in names]
            if len(files) > _MAX_FILES:
                raise UndecidableError(f"the root has over {_MAX_FILES:,} files")
        return sorted(files), folders

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        self.files()
        for ending in suffixes:
            if ending not in self._swept:
                self._sweep(ending)
        if (text, suffixes) not in self._searches:
            self.clock.left()
            if len(self._searches) >= _MAX_SEARCHES:
                self._searches.clear()
            needle, contents = text.encode(), self._contents
            paths = (path for ending in suffixes for path in self._by_ending[ending])
            self._searches[text, suffixes] = sorted({path for path in paths if needle in (contents[path] or b"")})
        return self._searches[text, suffixes]

    def _sweep(self, ending: str) -> None:
        """Bring every file with this ending up to date."""
        if ending not in self._by_ending:
            self._by_ending[ending] = [path for path in self._listing if path.endswith(ending)]
        stamps, root = self._stamps, f"{self._root}/"
        for path in self._by_ending[ending]:
            if stamps.get(path) != _stamp(root + path):
                self.clock.left()
                self._reload(path)
        self._swept.add(ending)

    def ignored(self, path: str) -> bool:
        if self._repo is None:
            return not _USUALLY_BUILT.isdisjoint(path.split("/"))
        self.files()
        if path not in self._ignored:
            # A pattern such as `dist/` matches only what git knows to be a folder.
            inside = f"./{self.prefix}{path}"
            shapes = [inside] if "." in path.rpartition("/")[2][1:] else [inside, inside + "/"]
            self._ignored[path] = self._repo.ask("check-ignore", "--", *shapes) is not None
        return self._ignored[path]


def _upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)


def _stamp(path: str) -> Stamp:
    try:
        info = os.lstat(path)
    except OSError:
        return ()
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino, info.st_mode


def _lasting(stamp: Stamp, at: int | None = None) -> Stamp | None:
    """None for a stamp so fresh, now or `at` an earlier look, that the look may have missed an edit."""
    return stamp if not stamp or settled(f"{stamp[0]} {stamp[1]}", at) else None
