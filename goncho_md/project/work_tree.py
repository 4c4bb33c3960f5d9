"""The snapshot of a project as it is now. It knows what it cannot see, and tells the store what it is asked."""

from __future__ import annotations

import marshal
import os
import posixpath
import stat
import time
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from hashlib import blake2b
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple, cast

from goncho_md.files import settled
from goncho_md.git import project as git
from goncho_md.git import worktree
from goncho_md.git.repo import Repo
from goncho_md.index.cache import Memo, reports_cache
from goncho_md.index.code import WordIndex
from goncho_md.project.source import is_code
from goncho_md.project.store import Store, T, UndecidableError, digest
from goncho_md.project.tree import MAX_SOURCE, NEVER_SOURCE, Names, Tree, is_listed, relative
from goncho_md.project.words import Shelf, blob_id, indexed

_MAX_FILES = 200_000
_FILES_KEPT = 5000
_PART = 64  # files, on average
_USUALLY_BUILT = {*NEVER_SOURCE, "dist", "build", "target", "out", "coverage", ".env"}

Stamp = tuple[int, ...]


class _Listing(NamedTuple):
    """The files: the code in `parts`, and the `others`. `skipped` is what a sparse checkout leaves to git.

    It holds while each of `signs` has that stamp, or if it is a folder, those names: an editor that saves by renaming
    changes only the stamp. `version` is that of the signs, `of_names` of the paths, and `of_rules` of what git ignores.
    """

    parts: list[list[str]]
    others: list[str]
    skipped: dict[str, str]
    signs: Sequence[tuple[str, int, str]]
    version: str
    of_names: str
    of_rules: str


class _File(NamedTuple):
    """It is read again unless it still has this stamp. With no `data`, there is no such file."""

    stamp: Stamp | None = None
    data: bytes | None = None
    blob: str | None = None


class WorkTree(Tree):
    """Call `refresh` between two looks. Within one, each file is read once.

    A *version* of some files changes whenever one of them does. It is empty just after an edit, as another might not
    show, and then nothing is kept under it.
    """

    live = True

    def __init__(self, root: Path, store: Store | None = None) -> None:
        super().__init__(store or Store(root), {})
        self.root = str(root)
        self.repo = repo = Repo.around(root)
        self.prefix = f"{root.relative_to(repo.top).as_posix()}/".removeprefix("./") if repo else ""
        self.index = WordIndex(repo.common_dir if repo else root)
        self._files: dict[str, _File] = {}
        self._names = "", Names(())
        self.store.questions |= {
            "kind": self._kind,
            "blob": lambda path: self._file(path).blob,
            "listed": self._listed,
            "search": self._search,
            "ignored": self._ignored,
            "ref": lambda kind, name: repo and git.has_ref(repo, kind, name),
            "ids": self._unmodified,
        }
        self.refresh()

    def refresh(self) -> None:
        self._now: dict[Hashable, Any] = {}
        self._real: dict[tuple[str, str], str] = {}
        self._blobs: dict[str, bytes | None] = {}
        self.index.close()
        if len(self._files) > _FILES_KEPT:
            self._files = {}

    def kind(self, path: str) -> str | None:
        return cast("str | None", self.store.ask("kind", path))

    def read(self, path: str) -> bytes | None:
        return self._file(path).data if self.store.ask("blob", path) else None

    def blob(self, path: str) -> str | None:
        """The id of the file's content, if it can be read."""
        with suppress(UndecidableError):
            return cast("str | None", self.store.ask("blob", path))
        return None

    def listed(self, question: str, *args: str) -> Any:
        return self.store.ask("listed", question, *args)

    def search(self, text: str) -> Sequence[str]:
        return cast(Sequence[str], self.store.ask("search", text))

    def ignored(self, path: str) -> bool:
        return bool(self.store.ask("ignored", path))

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        """In this look. These are steps that every look needs and none can resume, so they are off the clock."""
        if key not in self._now:
            with self.store.off_the_clock():
                self._now[key] = work()
        return cast(T, self._now[key])

    def _while(self, version: str, key: Hashable, work: Callable[[], T]) -> T:
        """In any look and any process, for as long as the version stays the same."""
        since, found = self.store[key] or ("", None)
        if not version or since != version:
            self.store[key] = [version, found := work()]
        return cast(T, found)

    # One file

    def _inside(self, path: str) -> str:
        """Its real name. Each folder on the way is looked at once."""
        full = self.root
        for name in relative(path).split("/"):
            if (full, name) not in self._real:
                below = os.path.join(full, name)
                is_plain = name != "." and os.name != "nt" and not os.path.islink(below)
                self._real[full, name] = below if is_plain else os.path.realpath(below)
            full = self._real[full, name]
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
            return "folder" if self._listing().skipped and path in self._listed("folders") else None

    def _off_the_disk(self, path: str) -> str | None:
        """Of a path that is not on the disk: its id, if git has it all the same."""
        if self.repo is None:
            return None
        if module := next((one for one in self._listed("named", "") if path.startswith(one)), None):
            raise UndecidableError(f"it is in the submodule {module[:-1]}, which is not checked out")
        return self._listing().skipped.get(path)

    def _file(self, path: str) -> _File:
        if ("file", path) not in self._now:
            stamp = _stamp(f"{self.root}/{relative(path)}")
            if not stamp or self._files.get(path, _File()).stamp != stamp:
                is_lasting = stamp and settled(f"{stamp[0]} {stamp[1]}")
                data = self._load(path)
                self._files[path] = _File(stamp if is_lasting else None, data, None if data is None else blob_id(data))
            self._now["file", path] = self._files[path]
        return cast(_File, self._now["file", path])

    def _load(self, path: str) -> bytes | None:
        full = self._inside(path)
        try:
            info = os.stat(full)
            if not stat.S_ISREG(info.st_mode):
                return None
            if info.st_size > MAX_SOURCE:
                raise UndecidableError(f"{path} is over the limit of {MAX_SOURCE >> 20} MiB")
            with open(full, "rb", buffering=0) as file:
                return file.read()
        except PermissionError as error:
            raise UndecidableError(f"{path} cannot be read") from error
        except OSError as error:
            if os.path.isfile(full):
                raise UndecidableError(f"{path} cannot be read") from error
        if not (blob := self._off_the_disk(relative(path))):
            return None
        if (data := next(self.fetched([blob]))) is None:
            raise UndecidableError(f"{path} is outside the sparse checkout, and git cannot give it")
        return data

    def fetched(self, blobs: Iterable[str]) -> Iterator[bytes | None]:
        """From git, in one process. None for a content that this clone lacks, or that is too large."""
        blobs = list(blobs)
        wanted = list({blob for blob in blobs if blob not in self._blobs})
        for start in range(0, len(wanted), 2000):
            assert self.repo
            with self.store.reading():
                found = git.contents(self.repo, some := wanted[start : start + 2000], self.store.time_left())
            self._blobs |= {
                blob: data if data is None or len(data) <= MAX_SOURCE else None
                for blob, data in zip(some, found, strict=True)
            }
        return map(self._blobs.__getitem__, blobs)

    def versions(self, blobs: Sequence[tuple[str, str]]) -> Iterator[bytes | None]:
        """The content of each file that has this id. Git is asked only for those that have another now."""
        for path, blob in blobs:
            if blob not in self._blobs and path not in self._listing().skipped:
                with suppress(UndecidableError):
                    if (file := self._file(path)).blob == blob:
                        self._blobs[blob] = file.data
        return self.fetched(blob for _, blob in blobs)

    def _ignored(self, path: str) -> bool:
        if self.repo is None:
            return not _USUALLY_BUILT.isdisjoint(path.split("/"))
        name = posixpath.basename(path)
        # A pattern such as `dist/` matches only what git knows to be a folder.
        shapes = [self.prefix + path + slash for slash in ("", "/")[: 1 if "." in name[1:] else 2]]
        by_git = partial(worktree.is_ignored, self.repo, *shapes)
        return path not in self._listed("named", name) and self._while(
            self._listing().of_rules, ("ignored", path), by_git
        )

    def _unmodified(self, *paths: str) -> list[str | None]:
        """The id of each of these files that git has just as it is."""

        def by_git() -> list[str | None]:
            ids = self._once("unmodified", lambda: git.unmodified(self.repo, self.prefix) if self.repo else {})
            return [ids.get(path) for path in paths]

        return self._while(_joined(self._listing().version, self.code_state()), ("ids", paths), by_git)

    # The list of files

    def _listed(self, question: str, *args: str) -> Any:
        """In a large project, to load the answer is quicker than to go through all the paths."""
        listing = self._listing()
        if self._names[0] != listing.of_names:
            self._names = listing.of_names, Names(chain(*listing.parts, listing.others))
        answer = partial(getattr(self._names[1], question), *args)
        is_all = not args or (question, *args) == ("files", "")
        return answer() if is_all else self._while(listing.of_names, ("listed", question, *args), answer)

    def _listing(self) -> _Listing:
        def current() -> _Listing:
            stored = self.store["listing"] and _Listing(*self.store["listing"])
            if not (stored and stored.version and all(starmap(self._is_as_listed, stored.signs))):
                self.store["listing"] = stored = self._relist()
            return stored

        return self._once("listing", current)

    def _is_as_listed(self, sign: str, stamp: int, names: str) -> bool:
        return hash(_stamp(sign := self._full(sign))) == stamp or (bool(names) and _names_in(sign) == names)

    def _full(self, path: str) -> str:
        """Only git's own files are given by their absolute paths."""
        return path if path[:1] == "/" or (os.name == "nt" and path[1:2] == ":") else f"{self.root}/{path}"

    def _relist(self) -> _Listing:
        began = time.time_ns()
        found, signs = self._from_git(self.repo, self.prefix, "") if self.repo else (git.Listing(set(), {}, []), [])
        folders = {"", *(folder for top in found.new_folders if is_listed(top) for folder in self._walk(top)[1])}
        names = Names(filter(is_listed, found.files))
        if not names.paths:  # git may ignore the whole root
            paths, folders = self._walk("")
            names = Names(paths)
        folders |= names.folders()
        ignores = (f"{folder}/.gitignore".removeprefix("/") for folder in sorted(folders))
        signs += [path for path in ignores if os.path.lexists(self._full(path))]  # one may ignore itself
        rules = [path for path in signs if not path.endswith("index")]
        signs += sorted(folders)  # a folder's time changes when a name comes or goes in it
        parts, others = list[list[str]](), []
        for path in names.paths:
            if not is_code(path):
                others.append(path)
            elif not parts or zlib.crc32(path.encode(errors="replace")) % _PART == 0:
                parts.append([path])  # the paths alone decide where one begins, so a new file changes only its own
            else:
                parts[-1].append(path)
        seen = [(sign, hash(_stamp(full := self._full(sign))), _names_in(full)) for sign in signs]
        versions = self._version(signs, began), _hash(names.paths), self._version(rules, began)
        return _Listing(parts, others, found.skipped, seen, *versions)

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
        return files, folders

    def _version(self, paths: Sequence[str], began: int | None = None, more: object = None) -> str:
        """`began` is when the look began that it is to stand for."""
        began = began or time.time_ns()
        stamps = list(map(_stamp, map(self._full, paths)))
        # A time in the far future is no sign of an edit.
        limit = began + 10**10
        newest = max([at for stamp in stamps for at in stamp[:2] if at < limit], default=1)
        return _hash((self.root, paths, stamps, more)) if settled(f"{newest} {newest}", began) else ""

    # All of the code

    def _versions(self) -> tuple[list[str], str]:
        """That of each part, and that of them all."""

        def stamped() -> tuple[list[str], str]:
            parts, _, skipped, *_ = self._listing()
            versions = [self._version(part, more=skipped and list(map(skipped.get, part))) for part in parts]
            return versions, _joined(*versions)

        return self._once("versions", stamped)

    def code_state(self) -> str:
        """The version of the files of code and settings."""
        return self._versions()[1]

    def state(self) -> str:
        """The version of all listed files."""
        return self._once("state", lambda: _joined(self.code_state(), self._version(self._listing().others)))

    def _search(self, text: str) -> list[str]:
        def search() -> list[str]:
            return self.index.ask("now", self._shelf, lambda shelf: shelf.search(text))

        return self._while(self.code_state(), ("search", text), search)

    def _shelf(self) -> Shelf:
        """Only the parts are read that have changed since the last search, or that it had no time for."""
        parts = self._listing().parts
        blobs: list[str] = []
        for paths, version in zip(parts, self._versions()[0], strict=True):
            # What this clone lacks may be fetched later, with no change on the disk.
            is_sparse = not self._listing().skipped.keys().isdisjoint(paths)
            lacking = self._once("depth", partial(git.depth, self.repo)) if is_sparse and self.repo else ""
            if not (part := version and self.index.part(version + lacking)):
                part = [indexed(self.index, *file) for file in zip(paths, self._contents(paths), strict=True)]
                if version:
                    self.index.keep_part(version + lacking, part)
            blobs += part
        return Shelf(zip(chain(*parts), blobs, strict=True), self._contents, self.index)

    def _contents(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        """For a search, which depends only on what it finds. They are too many to keep."""
        self.store.time_left()
        skipped = self._listing().skipped
        self.fetched(skipped[path] for path in paths if path in skipped and not path.endswith("/"))
        for path in paths:
            try:
                yield None if path.endswith("/") else self._load(path) or b""
            except UndecidableError:
                yield b"" if os.path.islink(f"{self.root}/{path}") else None


@contextmanager
def snapshot(root: Path) -> Iterator[WorkTree]:
    """One look, for those who need no history. The list of files is kept in the user's cache for the next."""
    with closing(Memo(reports_cache())) as memo:
        tree = WorkTree(root, Store(root, memo))
        with closing(tree.index):
            yield tree
        tree.store.finish()


def _stamp(path: str) -> Stamp:
    """A link has that of its target."""
    try:
        info = os.stat(path)
    except OSError:
        return ()
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino, info.st_mode


def _names_in(folder: str) -> str:
    """A short form of them. It is empty for what is no folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        return _hash(sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries))
    return ""


def _hash(facts: Any) -> str:
    return blake2b(marshal.dumps(facts, 2), digest_size=10).hexdigest()


def _joined(*versions: str) -> str:
    return digest(versions) if all(versions) else ""
