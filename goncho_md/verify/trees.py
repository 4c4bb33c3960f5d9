"""A project's files as checkers see them: in the working folder, or at a commit."""

from __future__ import annotations

import io
import os
import posixpath
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from goncho_md.vault.files import settled
from goncho_md.vault.git import Repo, literal
from goncho_md.verify.checker import T, UndecidableError
from goncho_md.verify.edits import Edits

MAX_SOURCE = 4 * 1024 * 1024
_MAX_FILES = 200_000
_MAX_PARSES = 5000
_MAX_SEARCHES = 2000
_WORTH_WATCHING = 1000
_NEVER_SOURCE = {".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}
_USUALLY_BUILT = {*_NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}

Stamp = tuple[int, ...]


class Clock:
    """The time left for a run of checks."""

    def __init__(self) -> None:
        self.deadline: float | None = None

    def left(self) -> float | None:
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


class BaseTree(ABC):
    def __init__(self, clock: Clock, parses: dict[Any, Any]) -> None:
        self.clock, self._parses = clock, parses
        self._names: tuple[object, dict[str, list[str]]] = (None, {})

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def files(self) -> Sequence[str]: ...

    def named(self, name: str) -> Sequence[str]:
        files = self.files()
        if self._names[0] is not files:
            names: dict[str, list[str]] = {}
            for path in files:
                names.setdefault(path.rpartition("/")[2], []).append(path)
            self._names = files, names
        return self._names[1].get(name, ())

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        data = self.read(path)
        if data is None:
            return None
        # Bytes remember their hash, so a file that is still in memory is not hashed again.
        key = parse, path, data
        if key not in self._parses:
            self.clock.left()
            if len(self._parses) >= _MAX_PARSES:
                self._parses.clear()
            self._parses[key] = parse(path, data)
        return cast(T, self._parses[key])


class WorkTree(BaseTree):
    """Call `refresh` before each run of checks. Within a run, each file is looked at once."""

    def __init__(self, root: Path, repo: Repo | None, clock: Clock, parses: dict[Any, Any]) -> None:
        super().__init__(clock, parses)
        self._root, self._repo = str(root), repo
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
        full = os.path.realpath(os.path.join(self._root, _relative(path)))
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
        if (path := _relative(path)) not in self._current:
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
            if not self._listed_by or any(_stamp(path) != stamp for path, stamp in self._listed_by.items()):
                self._relist()
            self._listed = True
        return self._listing

    def _relist(self) -> None:
        listing, folders = self._from_git()
        if not listing:
            listing, folders = self._walk("")
        folders |= {"", *(parent for folder in set(map(posixpath.dirname, listing)) for parent in _upward(folder))}
        if folders != self._folders:
            self._folders, self._edits, self._swept = folders, None, set()
        # A folder's time changes when a name comes or goes in it.
        signs = [f"{self._root}/{path}" for path in (*folders, *(p for p in listing if p.endswith(".gitignore")))]
        signs += [f"{self._repo.common_dir}/info/exclude", f"{self._repo.top}/.gitignore"] if self._repo else []
        self._listed_by, self._ignored = {path: _lasting(_stamp(path)) for path in signs}, {}
        if listing != self._listing:
            self._listing, self._by_ending, self._searches, self._swept = listing, {}, {}, set()

    def _from_git(self) -> tuple[list[str], set[str]]:
        """The files, and the untracked folders, where a file may yet appear."""

        def listed(*options: str) -> list[tuple[str, str]]:
            command = "ls-files", "-z", "-t", "--exclude-standard", *options, "--", literal(self.prefix)
            status, output, _ = self._repo.call(*command) if self._repo else (1, b"", "")
            entries = [] if status else os.fsdecode(output).split("\0")[:-1]
            found = ((entry[0], entry[2:].removeprefix(self.prefix)) for entry in entries)
            return [(tag, path) for tag, path in found if _NEVER_SOURCE.isdisjoint(path.split("/"))]

        entries = listed("-cdo")
        files = {path for _, path in entries} - {path for tag, path in entries if tag in "RS"}
        untracked = [path[:-1] for _, path in listed("-o", "--directory") if path.endswith("/")]
        return sorted(files), {folder for top in untracked for folder in self._walk(top)[1]}

    def _walk(self, top: str) -> tuple[list[str], set[str]]:
        files, folders = list[str](), set[str]()
        for folder, below, names in os.walk(os.path.join(self._root, top)):
            below[:] = [name for name in below if name not in _NEVER_SOURCE]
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


class CommitTree(BaseTree):
    """`blobs` is shared between commits, which have most of their files in common."""

    def __init__(
        self, repo: Repo, top: str, clock: Clock, parses: dict[Any, Any], blobs: dict[str, bytes | None]
    ) -> None:
        super().__init__(clock, parses)
        self._repo, self._blobs, self._ids = repo, blobs, dict[str, str]()
        for entry in (repo.ask("ls-tree", "-r", "-z", top) or "").split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            if _NEVER_SOURCE.isdisjoint(path.split("/")):
                self._ids[path] = about.split()[2]
        self._listing = list(self._ids)

    def files(self) -> Sequence[str]:
        return self._listing

    def kind(self, path: str) -> str | None:
        path = _relative(path)
        if path in self._ids:
            return "file"
        return "folder" if any(file.startswith(path + "/") for file in self._listing) else None

    def read(self, path: str) -> bytes | None:
        path = _relative(path)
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


def _lasting(stamp: Stamp) -> Stamp | None:
    """None for a stamp so fresh that another edit might leave it the same."""
    return stamp if not stamp or settled(f"{stamp[0]} {stamp[1]}") else None


def _relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal
