"""What the verifier asks of a code base. `under` is a folder with its final slash, and paths are relative to it.

A submodule's path ends with a slash, and its id is that of its commit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.files import signature
from goncho_md.git import objects
from goncho_md.git.repo import Repo, content

_SUBMODULE = "160000"


class Listing(NamedTuple):
    """`skipped` has the ids of the files that a sparse checkout keeps off the disk. `new_folders` are untracked."""

    files: set[str]
    skipped: dict[str, str]
    new_folders: list[str]


def listing(repo: Repo, under: str) -> Listing:
    """What is tracked and not deleted, and what is neither tracked nor ignored."""
    found = Listing(set(), {}, [])
    for tag, path, blob in _staged(repo, under, "-t", "--deleted"):
        if tag == "R":  # it follows the entry itself
            found.files.discard(path)
        else:
            found.files.add(path)
        if tag == "S":
            found.skipped[path] = blob
    others = "ls-files", "--others", "--exclude-standard"
    if entries := repo.fields(*others, "--directory", under=[under]):
        found.new_folders.extend(entry.removeprefix(under)[:-1] for entry in entries if entry.endswith("/"))
        # Another repository that merely lies in this one is listed as a folder, and is no part of the project.
        found.files.update(
            entry.removeprefix(under) for entry in repo.fields(*others, under=[under]) if entry[-1] != "/"
        )
    return found


def unmodified(repo: Repo, under: str) -> dict[str, str]:
    """The id of each file that is as it was staged."""
    entries = list(_staged(repo, under, "-v", "--modified"))
    changed = {path for tag, path, _ in entries if tag != "H" and (tag != "S" or (repo.top / under / path).exists())}
    return {path: blob for _, path, blob in entries if path not in changed}


def _staged(repo: Repo, under: str, *options: str) -> Iterator[tuple[str, str, str]]:
    for entry in repo.fields("ls-files", "--stage", *options, under=[under]):
        facts, _, path = entry.partition("\t")
        tag, mode, blob, _ = facts.split()
        yield tag, _named(path, under, mode), blob


def rule_files(repo: Repo) -> list[str]:
    """Beside the folders and their own `.gitignore`, these decide what is listed."""
    home = Path.home()
    personal = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    ignore = repo.top / (repo.ask("config", "--path", "core.excludesFile") or personal / "ignore")
    # Any of these can name another ignore file.
    settings = (
        repo.common_dir / "config",
        personal / "config",
        os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig",
    )
    shared = repo.common_dir / "info/exclude", repo.top / ".gitignore", repo.git_dir / "index"
    return [os.path.abspath(file) for file in (ignore, *settings, *shared)]


def files_at(repo: Repo, commit: str, under: str) -> dict[str, str]:
    return {_named(path, under, blob.mode): blob.id for path, blob in objects.tree(repo, commit, under).items()}


class Step(NamedTuple):
    """A commit, and the id that each file that it changed had before, which is None for a new one."""

    commit: str
    time: int
    parent: str
    before: dict[str, str | None]


def steps(repo: Repo, tip: str, under: str, count: int, timeout: float | None) -> list[Step]:
    """The newest commits on the way to `tip`. Only first parents count, so that it is one line."""
    options = "--first-parent", "-m", "--raw", "--root", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff"
    log = repo.output("log", *options, "--no-relative", "--format=%H %ct %P", f"-{count}", tip, "--", timeout=timeout)
    found: list[Step] = []
    fields = iter(os.fsdecode(log).split("\0")[:-1])
    for field in fields:
        facts = field.split()
        if not facts[0].startswith(":"):
            time, parent, *_ = *facts[1:], "", ""
            found.append(Step(facts[0], int(time) if time.isdigit() else 0, parent, {}))
        elif (path := next(fields)).startswith(under):
            is_new = facts[4] == "A"
            found[-1].before[_named(path, under, facts[1] if is_new else facts[0][1:])] = None if is_new else facts[2]
    return found


def renames(repo: Repo, commit: str, under: str, timeout: float | None) -> dict[str, str]:
    """Old path to new, since the commit's first parent."""
    moved = objects.renames(repo, f"{commit}^", commit, [under], timeout)
    return {old.removeprefix(under): new.removeprefix(under) for old, new in moved.items()}


def blame(repo: Repo, commit: str, path: str) -> dict[int, str]:
    """The commit that wrote each line, counted from 0. Reformatting a line, or moving it here, is not writing it."""
    options = "--incremental", "-w", "--no-textconv", "--ignore-revs-file=", commit, "--", path
    try:
        blamed = repo.text("blame", "-C", *options)
    except GitError:  # following a move needs the other files, which a clone may lack
        blamed = repo.text("blame", *options)
    return {
        int(first) - 1 + offset: writer
        for writer, first, count in re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", blamed)
        for offset in range(int(count))
    }


def contents(repo: Repo, blobs: Sequence[str], timeout: float | None) -> list[bytes | None]:
    """None for those that this clone lacks."""
    try:
        return repo.read(blobs, timeout)
    except GitError:
        if not depth(repo):
            raise
    # An older git dies at the first object that a partial clone has not fetched.
    options = "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"
    there = repo.output("rev-list", *options, stdin="\n".join(blobs).encode(), timeout=timeout).decode().split()
    found = dict(zip(there, repo.read(there, timeout), strict=True))
    return [found.get(blob) for blob in blobs]


def has_ref(repo: Repo, kind: str, name: str) -> bool:
    """`kind` is "commit", "tag" or "branch". A remote's branch counts."""
    if kind == "commit":
        return bool(repo.commit(name))
    patterns = [f"refs/heads/{name}", f"refs/remotes/*/{name}", f"refs/remotes/{name}"]
    listed = repo.text(
        "for-each-ref", "--format=%(refname)", *(patterns if kind == "branch" else [f"refs/tags/{name}"])
    )
    return any(ref.endswith(f"/{name}") for ref in listed.split("\n"))


def head_version(repo: Repo) -> str:
    """It changes whenever HEAD may have moved. No process is started."""
    said = [content(repo.git_dir / "HEAD")]
    while said[-1].startswith("ref: refs/") and len(said) < 6:
        said.append(content(repo.common_dir / said[-1].removeprefix("ref: ")))
    said += [content(folder / "reftable" / "tables.list") for folder in (repo.git_dir, repo.common_dir)]
    with suppress(OSError):
        said.append(signature((repo.common_dir / "packed-refs").stat()))
    return " ".join(said)


def depth(repo: Repo) -> str:
    """Empty for a whole clone. It changes when a shallow or partial one gets more. No process is started."""
    promised = sorted(pack.name for pack in (repo.common_dir / "objects" / "pack").glob("*.promisor"))
    return content(repo.common_dir / "shallow") + " ".join(promised)


def _named(path: str, under: str, mode: str) -> str:
    return path[len(under) :] + "/" * (mode == _SUBMODULE)
