"""A project's files as checkers see them: in the working folder, or at a commit."""

from __future__ import annotations

import hashlib
import os
import posixpath
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from goncho_md.vault.files import settled, signature
from goncho_md.vault.git import Repo, literal
from goncho_md.verify.checker import T, UndecidableError

MAX_SOURCE = 4 * 1024 * 1024
_MAX_FILES = 200_000
_MAX_PARSES = 5000
_RELIST_AFTER = 5.0
_NEVER_SOURCE = {".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}
_USUALLY_BUILT = {*_NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}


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
        key = parse, path, data if len(data) < 100_000 else hashlib.blake2b(data).digest()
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
        self._contents: dict[str, tuple[object, bytes | None]] = {}
        self._listing: list[str] = []
        self._listed_at = float("-inf")
        self._folders: dict[str, str] = {}
        self._ignored: dict[str, bool] = {}
        self._by_suffix: dict[tuple[str, ...], list[str]] = {}
        self._searches: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._current: set[object] = set()

    def refresh(self) -> None:
        self._current = set()

    def _inside(self, path: str) -> str:
        full = os.path.realpath(os.path.join(self._root, path))
        if full != self._root and not full.startswith(self._root.rstrip(os.sep) + os.sep):
            raise UndecidableError("it leads outside the root")
        return full

    def kind(self, path: str) -> str | None:
        full = self._inside(_relative(path))
        return "folder" if os.path.isdir(full) else "file" if os.path.exists(full) else None

    def read(self, path: str) -> bytes | None:
        if path not in self._current:
            self._reread(_relative(path), path)
            self._current.add(path)
        return self._contents[path][1]

    def _reread(self, relative: str, path: str) -> None:
        known = self._contents.get(path, ("unknown", None))
        try:
            info = os.lstat(f"{self._root}/{relative}")
            if known[0] == (info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino):
                return
            stamp: object = None
            if stat.S_ISREG(info.st_mode) and settled(signature(info)):
                stamp = info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino
            full = self._inside(relative)
            info = os.stat(full)
            if info.st_size > MAX_SOURCE:
                raise UndecidableError(f"{path} is over the limit of {MAX_SOURCE >> 20} MiB")
            self._contents[path] = stamp, Path(full).read_bytes() if stat.S_ISREG(info.st_mode) else None
        except PermissionError as error:
            raise UndecidableError(f"{path} cannot be read") from error
        except OSError:
            self._contents[path] = None, None
        if self._contents[path][1] != known[1]:
            self._searches = {key: found for key, found in self._searches.items() if not path.endswith(key[1])}

    def files(self) -> Sequence[str]:
        if () not in self._current:
            old = time.monotonic() - self._listed_at > _RELIST_AFTER
            if old or any(self._stamp(folder) != stamp for folder, stamp in self._folders.items()):
                self._relist()
            self._current.add(())
        return self._listing

    def _relist(self) -> None:
        listing = self._from_git() or self._from_disk()
        parents = {""} | {
            path[:at]
            for path in {p.rpartition("/")[0] + "/" for p in listing}
            for at, char in enumerate(path)
            if char == "/"
        }
        # A folder's time changes when a name comes or goes in it.
        self._folders = {
            folder: stamp * settled(stamp) for folder in [*parents, ".gitignore"] if (stamp := self._stamp(folder))
        }
        self._listed_at, self._ignored = time.monotonic(), {}
        if listing != self._listing:
            self._listing, self._by_suffix, self._searches = listing, {}, {}

    def _stamp(self, path: str) -> str:
        try:
            return signature(os.stat(f"{self._root}/{path}"))
        except OSError:
            return ""

    def _from_git(self) -> list[str]:
        if self._repo is None:
            return []
        status, listed, _ = self._repo.call(
            "ls-files", "-z", "-t", "-cdo", "--exclude-standard", "--", literal(self.prefix)
        )
        entries = [] if status else os.fsdecode(listed).split("\0")[:-1]
        paths = {entry[2:] for entry in entries} - {entry[2:] for entry in entries if entry[0] in "RS"}
        return sorted(
            path.removeprefix(self.prefix)
            for path in paths
            if _NEVER_SOURCE.isdisjoint(path[len(self.prefix) :].split("/"))
        )

    def _from_disk(self) -> list[str]:
        found: list[str] = []
        for folder, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if name not in _NEVER_SOURCE]
            base = folder[len(self._root) :].replace(os.sep, "/").lstrip("/")
            found += [posixpath.join(base, name) for name in names]
            if len(found) > _MAX_FILES:
                raise UndecidableError(f"the root has over {_MAX_FILES:,} files")
        return sorted(found)

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        files = self.files()
        if suffixes not in self._by_suffix:
            self._by_suffix[suffixes] = [path for path in files if path.endswith(suffixes)]
        paths = self._by_suffix[suffixes]
        if suffixes not in self._current:
            for count, path in enumerate(paths):
                if count % 200 == 0:
                    self.clock.left()
                try:
                    self._reread(path, path)
                except UndecidableError:
                    self._contents[path] = None, None
            self._current.add(suffixes)
        if (text, suffixes) not in self._searches:
            self.clock.left()
            needle = text.encode()
            self._searches[text, suffixes] = [path for path in paths if needle in (self._contents[path][1] or b"")]
        return self._searches[text, suffixes]

    def ignored(self, path: str) -> bool:
        if self._repo is None:
            return not _USUALLY_BUILT.isdisjoint(path.split("/"))
        self.files()
        if path not in self._ignored:
            inside = f"./{self.prefix}{path}"
            self._ignored[path] = self._repo.ask("check-ignore", "--", inside) is not None or (
                "." not in path.rpartition("/")[2][1:]
                and self._repo.ask("check-ignore", "--", inside + "/") is not None
            )
        return self._ignored[path]


class CommitTree(BaseTree):
    def __init__(self, repo: Repo, commit: str, prefix: str, clock: Clock, parses: dict[Any, Any]) -> None:
        super().__init__(clock, parses)
        self._repo, self._top = repo, f"{commit}:{prefix}"
        self._contents: dict[str, bytes | None] = {}

    @cached_property
    def _listing(self) -> list[str]:
        return (self._repo.ask("ls-tree", "-r", "-z", "--name-only", self._top) or "").split("\0")[:-1]

    def files(self) -> Sequence[str]:
        return self._listing

    def kind(self, path: str) -> str | None:
        path = _relative(path)
        if path in self.named(path.rpartition("/")[2]):
            return "file"
        return "folder" if any(file.startswith(path + "/") for file in self._listing) else None

    def read(self, path: str) -> bytes | None:
        path = _relative(path)
        if path not in self._contents and path in self.named(path.rpartition("/")[2]):
            status, data, _ = self._repo.call("cat-file", "blob", self._top + path)
            self._contents[path] = None if status or len(data) > MAX_SOURCE else data
        return self._contents.get(path)

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        found = self._repo.ask("grep", "-l", "-z", "-F", "-e", text, self._top, "--", timeout=self.clock.left()) or ""
        paths = (entry[len(self._top) :].lstrip(":/") for entry in found.split("\0"))
        return [path for path in paths if path.endswith(suffixes) and _NEVER_SOURCE.isdisjoint(path.split("/"))]

    def ignored(self, path: str) -> bool:
        return False


def _relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal
