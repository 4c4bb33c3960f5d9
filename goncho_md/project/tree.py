"""What a checker may ask of a project's files, and which paths are a project's at all."""

from __future__ import annotations

import hashlib
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property, lru_cache
from typing import Any, cast

from goncho_md.project.source import NamePatterns
from goncho_md.project.store import Store, T
from goncho_md.project.store import UndecidableError as UndecidableError
from goncho_md.text.patterns import lazy

_MAX_PARSES = 5000
_ASIDE_FILE = lazy(r"test_|.*[._](?:test|spec|min)\.\w+$")
_ASIDE_FOLDER = lazy(
    r"/(?:tests?|__tests__|spec|testdata|fixtures?|vendor|third_party)/|^/(?:examples?|samples?)/"
    r"|Tests?/|/\w*(?:test-\w+|_tests|[aA]ndroidTest)/"
)


MAX_SOURCE = 4 * 1024 * 1024
LOCK_FILE = "goncho.lock"  # it repeats what documents say, so it must not count as evidence for them
NEVER_SOURCE = {LOCK_FILE, ".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}


def is_listed(path: str) -> bool:
    return NEVER_SOURCE.isdisjoint(path.split("/"))


def upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal


class Names:
    """One list of paths, and the ways to look something up in it."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._given = paths
        self._chosen: dict[str, list[str]] = {}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self._given)

    def files(self, part: str) -> list[str]:
        if not part:
            return self.paths
        found = []
        joined = self._joined
        end = 0
        while "\0" not in part and (at := joined.find(part, end)) >= 0:  # many times quicker than to try each path
            end = joined.index("\0", at)
            found.append(joined[joined.rfind("\0", 0, at) + 1 : end])
        return found

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def chosen(self, patterns: str) -> list[str]:
        if patterns not in self._chosen:
            fixed = {max(pattern.split("*"), key=len) for pattern in patterns.split()}
            paths = filter(_table_of(patterns).lookup, {path for part in fixed for path in self.files(part)})
            self._chosen[patterns] = sorted(paths, key=lambda path: (path.count("/"), path))
        return self._chosen[patterns]

    def folders(self) -> set[str]:
        return self._folders

    @cached_property
    def _joined(self) -> str:
        return "\0".join(self.paths) + "\0"

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for parent in {path.rpartition("/")[0] for path in self.paths} for folder in upward(parent)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in self.paths:
            names.setdefault(path.rpartition("/")[2], []).append(path)
        return names


@lru_cache(maxsize=64)
def _table_of(patterns: str) -> NamePatterns[bool]:
    return NamePatterns({patterns: True})


class Tree(ABC):
    """A project's files, now or at a commit. Paths are relative to the root and cannot leave it.

    A question about something that cannot be seen raises `UndecidableError`. A search passes over such things, and
    `unseen` lists them.
    """

    live = False
    """False for a commit, of which it matters only whether a citation holds, and not why."""

    def __init__(self, store: Store, parses: dict[Any, Any]) -> None:
        self.store = store
        self.parses = parses

    @abstractmethod
    def kind(self, path: str) -> str | None:
        """Either "file" or "folder", or None."""

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def listed(self, question: str, *args: str) -> Any:
        """What that method of its `Names` says."""

    @abstractmethod
    def search(self, text: str) -> Sequence[str]:
        """See `words.Shelf.search`."""

    def files(self, part: str = "") -> Sequence[str]:
        """Every file that git does not ignore, or those with this in their path. An unseen submodule ends with "/"."""
        return cast(Sequence[str], self.listed("files", part))

    def named(self, name: str) -> Sequence[str]:
        """The files with this base name."""
        return cast(Sequence[str], self.listed("named", name))

    def chosen(self, names: NamePatterns[Any]) -> Sequence[str]:
        """The files that a table of names has a record for, those nearest to the root first."""
        self.prefetch(paths := self.listed("chosen", names.patterns))
        return cast(Sequence[str], paths)

    def folders(self) -> AbstractSet[str]:
        """Every folder that holds one of `files`."""
        return cast(AbstractSet[str], self.listed("folders"))

    def entries(self, folder: str) -> list[str]:
        """What is directly in a folder, or in the root for "". A folder's name ends with a slash."""
        prefix = f"{folder}/" if folder else ""
        inside = (path.removeprefix(prefix).partition("/") for path in self.files(prefix) if path.startswith(prefix))
        return sorted({name + slash for name, slash, _ in inside})

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        """The files with one of these endings that hold this text."""
        self.prefetch(paths := [path for path in self.files() if path.endswith(suffixes)])
        return [path for path in paths if text.encode() in (self.read(path) or b"")]

    def holding(self, word: str) -> Sequence[str]:
        """The files of code and settings that may hold this word. None that does is left out."""
        return self.search(word) if word else ()

    def unseen(self) -> Sequence[str]:
        """The source files that cannot be read, and the submodules that are not checked out."""
        return self.search("")

    def ignored(self, path: str) -> bool:
        return False

    def prefetch(self, paths: Iterable[str]) -> None:  # noqa: B027
        """A hint that these files are about to be read."""

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        """`parse(path, content)`, cached by content, or None if there is no such file."""
        if (data := self.read(path)) is None:
            return None
        # Bytes remember their hash, so a file that is still in memory is not hashed again.
        key = parse, path, data
        if key not in self.parses:
            self.store.time_left()
            if len(self.parses) >= _MAX_PARSES:
                self.parses.clear()
            self.parses[key] = parse(path, data)
        return cast(T, self.parses[key])


class Within(Tree):
    """A tree whose listings and searches give only one package of a monorepo, or only what is outside it."""

    def __init__(self, whole: Tree, package: str, *, inside: bool = True) -> None:
        super().__init__(whole.store, whole.parses)
        self._whole = whole
        self._has = lambda path: path.startswith(f"{package}/") == inside

    def kind(self, path: str) -> str | None:
        return self._whole.kind(path)

    def read(self, path: str) -> bytes | None:
        return self._whole.read(path)

    def listed(self, question: str, *args: str) -> Any:
        found = self._whole.listed(question, *args)
        return type(found)(filter(self._has, found))

    def search(self, text: str) -> Sequence[str]:
        return list(filter(self._has, self._whole.search(text)))


@lru_cache(maxsize=1 << 17)
def is_aside(path: str) -> bool:
    """Tests, samples and others' code: a namesake there does not vouch for the project's own."""
    folder, _, name = path.rpartition("/")
    return _is_aside_folder(folder) or _ASIDE_FILE.match(name) is not None


@lru_cache(maxsize=1 << 14)
def _is_aside_folder(folder: str) -> bool:
    return _ASIDE_FOLDER.search(f"/{folder}/") is not None


def fingerprint(code: bytes) -> str:
    """Changes with the code, but not with its spacing."""
    return hashlib.blake2b(b"".join(code.split()), digest_size=3).hexdigest()
