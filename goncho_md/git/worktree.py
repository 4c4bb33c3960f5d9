"""Questions about the files on disk and git's index of them. Paths are relative to the top of the repository."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo, literal

_STATUS = "status", "--porcelain", "--no-renames", "--untracked-files=all"
_FLAGS = ("set", "unset")
_COMMANDS = ("clean", "smudge", "process")


class Survey(NamedTuple):
    """`changed` misses the edits of `overlooked` files, which are marked assume-unchanged or skip-worktree.

    `repositories` are the folders that git takes for other repositories, and does not look into.
    """

    changed: dict[str, bool]
    ignored: list[str]
    overlooked: list[str]
    repositories: list[str]


def changed(repo: Repo, under: Sequence[str]) -> dict[str, bool]:
    """The files that differ from the last commit, and whether each is new. What git ignores is left out."""
    return _changes(repo.fields(*_STATUS, under=under))


def survey(repo: Repo, under: Sequence[str]) -> Survey:
    """All that keeps a file out of the next commit, from one walk of the folders."""
    entries = repo.fields(*_STATUS, "--ignored", under=under)
    found = _changes(entry for entry in entries if entry[0] != "!")
    index = "\0" + os.fsdecode(repo.output("ls-files", "-v", "--stage", "-z", "--", *map(literal, under)))
    marked = re.findall(r"\0[hsS] [^\t]*\t([^\0]*)", index)
    linked = re.findall(r"\0. 160000 [^\t]*\t([^\0]*)", index)
    return Survey(
        found,
        [entry[3:] for entry in entries if entry[0] == "!" and entry[-1] != "/"],
        [path for path in marked if (repo.top / path).is_file()],
        linked + [entry[3:-1] for entry in entries if entry[-1] == "/"],
    )


def _changes(entries: Iterable[str]) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for entry in entries:
        code, path = entry[:2], entry[3:]
        found[path] = path not in found and (code == "??" or "A" in code)
    return found


def tracked(repo: Repo, under: Sequence[str] = ()) -> list[str]:
    return repo.fields("ls-files", under=under)


def is_ignored(repo: Repo, *paths: str) -> bool:
    """Whether one of them is, or would be. A folder that may not exist ends in a slash."""
    try:
        return repo.ask("check-ignore", "--", *(f"./{path}" for path in paths)) is not None
    except GitError as error:
        if "beyond a symbolic link" in str(error) or "is in submodule" in str(error):
            return False  # this repository's rules do not reach there
        raise


def links(repo: Repo) -> list[str]:
    entries = repo.fields("ls-files", "--stage")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("120000")]


def outside_sparse_checkout(repo: Repo, under: Sequence[str]) -> list[str]:
    """The files that git has, but keeps off the disk. Most clones have no list of those, which spares a process."""
    if not (repo.git_dir / "info" / "sparse-checkout").exists():
        return []
    skipped = (entry[2:] for entry in repo.fields("ls-files", "-t", under=under) if entry.startswith("S "))
    return [path for path in skipped if not (repo.top / path).exists()]


def untrack(repo: Repo, path: str) -> None:
    """Stage its removal, and leave it on the disk."""
    repo.run("rm", "-r", "-q", "-f", "--cached", "--", literal(path))


class Filters:
    """For some paths in a repository, as its attributes stand now. `drivers` has each filtered one's filter."""

    def __init__(self, repo: Repo, paths: Collection[str]) -> None:
        self._repo = repo
        self._paths = paths
        named = self._attributes if paths and _may_filter(repo, paths) else {}
        self.drivers = {path: has["filter"] for path, has in named.items() if has.get("filter", "set") not in _FLAGS}
        self._recoded = {path for path, has in named.items() if has.keys() & {"ident", "working-tree-encoding"}}

    @cached_property
    def _attributes(self) -> dict[str, dict[str, str]]:
        asked = os.fsencode("".join(f"{path}\0" for path in self._paths))
        fields = os.fsdecode(self._repo.output("check-attr", "-z", "--stdin", "--all", stdin=asked)).split("\0")
        found: dict[str, dict[str, str]] = {}
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            found.setdefault(path, {})[name] = value
        return found

    def converts(self, path: str, data: bytes) -> bool:
        """Whether git may store this content at this path as other bytes."""
        if path in self.drivers or path in self._recoded:
            return True
        return b"\r\n" in data and self._attributes.get(path, {}).get("text") != "unset"

    def blob_id(self, path: str, data: bytes, length: int, store: bool = False) -> str:
        """The id that git would give this content at this path. With `store`, a converted blob is written too."""
        if not self.converts(path, data):
            return raw_id(data, length)
        command = ["-c", "core.safecrlf=false", "hash-object", *(["-w"] if store else []), "--stdin", f"--path={path}"]
        if path not in self.drivers:
            return self._repo.output(*command, stdin=data).decode().strip()
        try:
            # Git commits clear text if a filter that is not required is missing or fails.
            required = f"filter.{self.drivers[path]}.required=true"
            return self._repo.output("-c", required, *command, stdin=data).decode().strip()
        except GitError as error:
            raise GitError(
                f"The filter `{self.drivers[path]}` of .gitattributes failed or is not set up here, and {path} "
                "needs it. Set it up, as with `git-crypt unlock`, and try again."
            ) from error

    def is_blob(self, path: str, data: bytes | None, blob: str | None) -> bool:
        """Whether the blob holds this content, converted or from before there was a rule to convert it."""
        if data is None or blob is None:
            return data is None and blob is None
        return blob == raw_id(data, len(blob)) or blob == self.blob_id(path, data, len(blob))


def raw_id(data: bytes, length: int) -> str:
    return hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0%s" % (len(data), data)).hexdigest()


def not_set_up(repo: Repo, folder: str) -> dict[str, str]:
    """The files in a folder that were checked out as their filter stored them, since this clone lacks that filter."""
    names = re.findall(r"filter=(\S+)", _rules(_shared_files(repo, [folder])))
    lacking = {name for name in names if not any(repo.setting(f"filter.{name}.{part}") for part in _COMMANDS)}
    drivers = Filters(repo, tracked(repo, [folder])).drivers if lacking else {}
    return {path: name for path, name in drivers.items() if name in lacking}


def _may_filter(repo: Repo, paths: Collection[str]) -> bool:
    """Few vaults have a filter, and reading the files that could name one spares each write a process."""
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    personal = os.path.expanduser(repo.personal_setting("core.attributesfile") or f"{settings}/git/attributes")
    shared = _shared_files(repo, {path.rpartition("/")[0] for path in paths})
    rules = _rules([personal, f"{repo.common_dir}/info/attributes", *shared])
    return bool(re.search("filter=|ident|encoding=", rules))


def _shared_files(repo: Repo, folders: Collection[str]) -> set[str]:
    """Paths are strings here, as every write asks and a `Path` costs more than the look at the disk."""
    return {f"{above}/.gitattributes" for folder in folders for above in _down_to(str(repo.top), folder)}


def _down_to(top: str, folder: str) -> Iterable[str]:
    return accumulate(filter(None, folder.split("/")), "{}/{}".format, initial=top)


def _rules(files: Iterable[str]) -> str:
    found = []
    for file in filter(os.path.isfile, files):
        with suppress(OSError), open(file, "rb", buffering=0) as rules:
            found.append(rules.read().decode("latin-1"))
    return "\n".join(found)
