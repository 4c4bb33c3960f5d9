"""The snapshot of a project as it is now. It knows what it cannot see, and tells the store what it is asked."""

from __future__ import annotations

import marshal
import os
import posixpath
import stat
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, cast

from goncho_md.files import settled
from goncho_md.git import project as git
from goncho_md.git import worktree
from goncho_md.git.repo import Repo
from goncho_md.project.store import Store, UndecidableError, digest
from goncho_md.project.tree import Names, Tree
from goncho_md.project.trees import MAX_SOURCE, NEVER_SOURCE, is_listed, relative
from goncho_md.project.words import Shelf, WordIndex, blob_id, is_among

_MAX_FILES = 200_000
_PARTS = 64
_USUALLY_BUILT = {*NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}

Stamp = tuple[int, ...]


class _Listing(NamedTuple):
    """`skipped` is what a sparse checkout leaves to git. It holds while each of `signs` has that stamp."""

    paths: list[str]
    skipped: dict[str, str]
    signs: dict[str, Sequence[int] | None]


class WorkTree(Tree):
    """Call `refresh` before each later look. Within one, each file is read once."""

    live = True

    def __init__(self, root: Path, store: Store | None = None) -> None:
        super().__init__(store or Store(root), {})
        self.root = str(root)
        self.repo = repo = Repo.around(root)
        self.prefix = f"{root.relative_to(repo.top).as_posix()}/".removeprefix("./") if repo else ""
        self.index = WordIndex()
        self._contents: dict[str, tuple[Stamp | None, bytes | None]] = {}
        self._names = Names([])
        self._shelves: dict[tuple[int, str], tuple[str, Shelf]] = {}
        self.store.questions |= {
            "kind": self._kind,
            "blob": lambda path: (data := self._read(path)) is not None and blob_id(data),
            "listed": lambda question, *args: getattr(self._listed(), question)(*args),
            "search": self._search,
            "ignored": self._ignored,
            "ref": lambda kind, name: repo and git.has_ref(repo, kind, name),
            "ids": lambda *paths: [self.unmodified().get(path) for path in paths],
            "rules": self._rules,
        }
        self.refresh()

    def refresh(self) -> None:
        self._now: dict[object, Any] = {}
        self.blobs: dict[str, bytes | None] = {}
        if len(self.index.contents) > 2 * len(self._names.paths) + 2000:  # old versions must not pile up
            self.index = WordIndex()
            self._shelves = {}
        self.index.scanned_for.clear()

    def kind(self, path: str) -> str | None:
        return cast("str | None", self.store.ask("kind", path))

    def read(self, path: str) -> bytes | None:
        return self._read(path) if self.store.ask("blob", path) else None

    def blob(self, path: str) -> str | None:
        """The id of the file's content, if it can be read."""
        with suppress(UndecidableError):
            return self.store.ask("blob", path) or None
        return None

    def listed(self, question: str, *args: str) -> Any:
        return self.store.ask("listed", question, *args)

    def search(self, text: str, endings: str) -> Sequence[str]:
        return cast(Sequence[str], self.store.ask("search", text, endings))

    def ignored(self, path: str) -> bool:
        return bool(self.store.ask("ignored", path))

    def _inside(self, path: str) -> str:
        """Its real name. Resolving each folder once, and only links after that, halves the time of a first search."""
        folder, _, name = relative(path).rpartition("/")
        if ("real", folder) not in self._now:
            self._now["real", folder] = os.path.realpath(os.path.join(self.root, folder))
        full = os.path.join(self._now["real", folder], name)
        full = os.path.realpath(full) if name == "." or os.name == "nt" or os.path.islink(full) else full
        if full != self.root and not full.startswith(self.root.rstrip(os.sep) + os.sep):
            raise UndecidableError("it leads outside the root")
        if ".git" in full[len(self.root) :].lower().split(os.sep):
            raise UndecidableError("it is inside .git")
        return full

    def _kind(self, path: str) -> str | None:
        full = self._inside(path)
        try:
            if not stat.S_ISDIR(os.stat(full).st_mode):
                return "file"
            # Git leaves a removed package's folder in place while it holds bytecode.
            return None if os.path.isdir(f"{full}/__pycache__") and len(os.listdir(full)) == 1 else "folder"
        except PermissionError as error:
            raise UndecidableError(f"{path} cannot be read") from error
        except OSError:
            path = relative(path)
            if self._off_the_disk(path):
                return "file"
            return "folder" if self._listing().skipped and path in self._listed().folders() else None

    def _off_the_disk(self, path: str) -> str | None:
        """Of a path that is not on the disk: its id, if git has it all the same."""
        if self.repo is None:
            return None
        if module := next((one for one in self._listed().named("") if path.startswith(one)), None):
            raise UndecidableError(f"it is in the submodule {module[:-1]}, which is not checked out")
        return self._listing().skipped.get(path)

    def _read(self, path: str) -> bytes | None:
        if path not in self._now:
            normal = relative(path)
            stamp = _stamp(f"{self.root}/{normal}")
            if not stamp or self._contents.get(normal, (None,))[0] != stamp:
                self._contents[normal] = self._load(normal, stamp)
            self._now[path] = self._contents[normal][1]
        return cast("bytes | None", self._now[path])

    def _load(self, path: str, stamp: Stamp) -> tuple[Stamp | None, bytes | None]:
        is_plain = stamp and stat.S_ISREG(stamp[-1])
        if not is_plain and self._kind(path) != "file":
            return None, None
        if not stamp:
            if (data := next(self.fetched([self._off_the_disk(path) or ""]))) is None:
                raise UndecidableError(f"{path} is outside the sparse checkout, and git cannot give it")
            return None, data
        full = self._inside(path)
        try:
            if not (is_plain or os.path.isfile(full)):
                return None, None
            with open(full, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > MAX_SOURCE:
                    raise UndecidableError(f"{path} is over the limit of {MAX_SOURCE >> 20} MiB")
                return _lasting(stamp) if is_plain else None, file.read()
        except FileNotFoundError:
            return None, None
        except OSError as error:
            raise UndecidableError(f"{path} cannot be read") from error

    def fetched(self, blobs: Iterable[str]) -> Iterator[bytes | None]:
        """From git, in one process. None for a content that this clone lacks, or that is too large."""
        blobs = list(blobs)
        wanted = list({blob for blob in blobs if blob not in self.blobs})
        for start in range(0, len(wanted), 2000):
            assert self.repo
            with self.store.reading():
                found = git.contents(self.repo, some := wanted[start : start + 2000], self.store.time_left())
            self.blobs |= {
                blob: data if data is None or len(data) <= MAX_SOURCE else None
                for blob, data in zip(some, found, strict=True)
            }
        return map(self.blobs.__getitem__, blobs)

    def contents(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        """For a search, which depends only on what it finds."""
        skipped = self._listing().skipped
        self.fetched(skipped[path] for path in paths if path in skipped and not path.endswith("/"))
        for path in paths:
            try:
                yield None if path.endswith("/") else self._read(path) or b""
            except UndecidableError:
                yield b"" if os.path.islink(f"{self.root}/{path}") else None

    def unmodified(self) -> dict[str, str]:
        """The id of each file that git has just as it is."""
        if ("unmodified",) not in self._now:
            with self.store.off_the_clock(), self.store.reading():
                self._now[("unmodified",)] = git.unmodified(self.repo, self.prefix) if self.repo else {}
        return cast(dict[str, str], self._now[("unmodified",)])

    def _listed(self) -> Names:
        if (paths := self._listing().paths) is not self._names.paths:
            self._names = Names(paths)
        return self._names

    def _listing(self) -> _Listing:
        if ("listing",) not in self._now:
            with self.store.off_the_clock():
                known = _Listing(*self.store["listing"] or ([], {}, {"": None}))
                if any(stamp is None or _stamp(path) != tuple(stamp) for path, stamp in known.signs.items()):
                    self.store["listing"] = known = self._relist()
            self._now[("listing",)] = known
        return cast(_Listing, self._now[("listing",)])

    def _relist(self) -> _Listing:
        began = time.time_ns()
        found, signs = self._from_git(self.repo, self.prefix, "") if self.repo else (git.Listing(set(), {}, []), [])
        folders = {"", *(folder for top in found.new_folders if is_listed(top) for folder in self._walk(top)[1])}
        paths = sorted(filter(is_listed, found.files))
        if not paths:  # git may ignore the whole root
            paths, folders = self._walk("")
        # A folder's time changes when a name comes or goes in it.
        folders |= Names(paths).folders() | {path for path in paths if path.endswith(".gitignore")}
        signs += [f"{self.root}/{path}" for path in sorted(folders)]
        return _Listing(paths, found.skipped, {path: _lasting(_stamp(path), began) for path in signs})

    def _from_git(self, repo: Repo, under: str, base: str) -> tuple[git.Listing, list[str]]:
        """With the files of each submodule that is checked out. Also gives the files of git's own that decide it."""
        own = git.listing(repo, under)
        skipped = {} if base else own.skipped
        found = git.Listing({base + path for path in own.files}, skipped, [base + top for top in own.new_folders])
        signs = git.rule_files(repo)
        for module in [path for path in found.files if path.endswith("/")]:
            inner = Repo.around(folder := Path(self.root, module))
            if inner and inner.top == folder and not folder.is_symlink():
                more, its_signs = self._from_git(inner, "", module)
                found.files.symmetric_difference_update({module, *more.files})
                found.new_folders.extend(more.new_folders)
                signs += its_signs
        return found, signs

    def _walk(self, top: str) -> tuple[list[str], set[str]]:
        files = list[str]()
        folders = set[str]()
        for folder, below, names in os.walk(os.path.join(self.root, top)):
            below[:] = filter(is_listed, below)
            base = folder[len(self.root) :].replace(os.sep, "/").strip("/")
            folders.add(base)
            files += [posixpath.join(base, name) for name in names if name not in NEVER_SOURCE]
            if len(files) > _MAX_FILES:
                raise UndecidableError(f"the root has over {_MAX_FILES:,} files")
        return sorted(files), folders

    def state(self) -> str:
        """It changes whenever a listed file does. It is empty just after an edit, as another might not show."""
        return self._parts()[2]

    def _parts(self) -> tuple[list[list[str]], list[str], str]:
        """The files, dealt into parts by their paths; a version of each part; and one of the whole."""
        if ("parts",) not in self._now:
            with self.store.off_the_clock():
                listing = self._listing()
                parts: list[list[str]] = [[] for _ in range(_PARTS)]
                for path in listing.paths:
                    parts[_part_of(path)].append(path)
                versions = [self._version(paths, listing.skipped) for paths in parts]
            self._now[("parts",)] = parts, versions, digest(versions) if all(versions) else ""
        return cast(tuple[list[list[str]], list[str], str], self._now[("parts",)])

    def _version(self, paths: list[str], skipped: dict[str, str]) -> str:
        began = time.time_ns()
        stamps = [_stamp(f"{self.root}/{path}") for path in paths]
        # A time in the far future is no sign of an edit.
        newest = max((at for stamp in stamps for at in stamp[:2] if at < began + 10**10), default=1)
        facts = paths, stamps, [skipped.get(path) for path in paths] if skipped else None
        return blake2b(marshal.dumps(facts, 2), digest_size=8).hexdigest() if _lasting((newest, newest), began) else ""

    def _search(self, text: str, endings: str) -> list[str]:
        """Only the parts are read that have changed since the last such search, or that it had no time for."""
        parts, versions, state = self._parts()
        key = "search", text, endings
        since, found = self.store[key] or ("", [])
        if state and since == state:
            return cast(list[str], found)
        before = self.store["parts", since] or [""] * _PARTS
        done = [version if version == old else "" for version, old in zip(versions, before, strict=True)]
        found = [path for path in found if done[_part_of(path)]]
        try:
            for at in [at for at in range(_PARTS) if not done[at]]:
                self.store.time_left()
                found += self._shelf(at, endings).search(text, endings) if parts[at] else []
                done[at] = versions[at]
        finally:
            found.sort()
            since = state if state and done == versions else digest(done)
            self.store["parts", since] = done
            self.store[key] = [since, found]
        return cast(list[str], found)

    def _shelf(self, at: int, endings: str) -> Shelf:
        parts, versions, _ = self._parts()
        key = at, endings
        if key not in self._now and not (versions[at] and self._shelves.get(key, ("",))[0] == versions[at]):
            paths = [path for path in parts[at] if is_among(path, endings)]
            self._now[key] = self._shelves[key] = versions[at], Shelf(paths, self.contents, self.index)
        return self._shelves[key][1]

    def _ignored(self, path: str) -> bool:
        if self.repo is None:
            return not _USUALLY_BUILT.isdisjoint(path.split("/"))
        return self.store.kept(("ignored", path), partial(self._ignored_by_git, self.repo, path))

    def _rules(self) -> list[list[int] | None]:
        signs = self._listing().signs.items()
        return [None if stamp is None else list(stamp) for path, stamp in signs if path.endswith(("ignore", "exclude"))]

    def _ignored_by_git(self, repo: Repo, path: str) -> bool:
        if None in self.store.ask("rules"):
            self.store.do_not_keep()
        name = posixpath.basename(path)
        # A pattern such as `dist/` matches only what git knows to be a folder.
        shapes = [self.prefix + path + slash for slash in ("", "/")[: 1 if "." in name[1:] else 2]]
        return path not in self.named(name) and worktree.is_ignored(repo, *shapes)


def _part_of(path: str) -> int:
    return zlib.crc32(path.encode(errors="replace")) % _PARTS


def _stamp(path: str) -> Stamp:
    try:
        info = os.lstat(path)
    except OSError:
        return ()
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino, info.st_mode


def _lasting(stamp: Stamp, at: int | None = None) -> Stamp | None:
    """None for a stamp so fresh, now or `at` an earlier look, that the look may have missed an edit."""
    return stamp if not stamp or settled(f"{stamp[0]} {stamp[1]}", at) else None
