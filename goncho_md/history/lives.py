"""Every version of every file, and which of them are the same memory.

A *life* is one memory's versions through edits and renames. A purge cannot be undone, so two versions are joined only
on proof: the same id, the same text, an edit in place, or a new file that is for the most part every line of a
removed one. Git's own guess at a rename is no proof, nor is a name that is used again, nor a template's headings.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.git.objects import Blob, Difference, raw_entries
from goncho_md.git.repo import Repo
from goncho_md.vault import frontmatter
from goncho_md.vault.header import Header
from goncho_md.vault.textfile import TextFile

ON_DISK = "on disk"
"""Stands for a commit, for the files as they are now."""


@dataclass(eq=False)
class Content:
    """Only the header is parsed. A long transcript has thousands of versions, and screening each would take minutes."""

    data: bytes

    @cached_property
    def file(self) -> TextFile:
        """Empty if it is not text."""
        try:
            return TextFile.decode(self.data)
        except InputError:
            return TextFile("")

    @cached_property
    def header(self) -> Header:
        return Header(frontmatter.split(self.file.text).keys)

    @property
    def id(self) -> str:
        return (self.header.text("id") or "").strip()

    @property
    def body(self) -> str:
        return frontmatter.split(self.file.text).body.strip()


class Version(NamedTuple):
    commit: str
    path: str
    content: Content
    life: int


class Step(NamedTuple):
    """What one commit changed, against its first parent."""

    commit: str
    is_merge: bool
    changes: Sequence[Difference]


def steps(repo: Repo) -> Iterator[Step]:
    """Of every commit that a ref or a reflog reaches, parents first."""
    options = ["--all", "--reflog", "--topo-order", "--reverse", "--diff-merges=first-parent", "--root", "--raw", "-z"]
    listed = repo.run("log", *options, "--no-abbrev", "--no-renames", "--format=%x00%x00%H %P")
    for entry in listed.lstrip(b"\0").split(b"\0\0\0") if listed else ():
        commits, _, changes = entry.lstrip(b"\0").partition(b"\0")
        commit, *parents = os.fsdecode(commits).split()
        yield Step(commit, len(parents) > 1, list(raw_entries(changes)))


def versions(history: Sequence[Step], contents: Mapping[str, Content]) -> list[Version]:
    """`contents` has the blobs of interest. A file with any other is passed over."""
    found = []
    numbers = count()
    life_at: dict[tuple[str, str], int] = {}
    removed: set[tuple[str, str]] = set()

    def known(blob: Blob | None) -> str | None:
        return blob.id if blob and blob.id in contents else None

    for commit, is_merge, changes in history:
        olds = {path: blob for path, old, _ in changes if (blob := known(old))}
        news = {path: blob for path, _, new in changes if (blob := known(new))}
        earlier = _earlier(
            {path: contents[blob] for path, blob in olds.items()}, {path: contents[blob] for path, blob in news.items()}
        )
        before = {path: life_at.get((path, blob)) for path, blob in olds.items()}
        for path, blob in news.items():
            # A merge brings in what the other branch made, and an undo brings back what was removed.
            comes_back = (path, blob) in (life_at if is_merge else () if path in earlier else removed)
            life = life_at[path, blob] if comes_back else before.get(earlier.get(path, ""))
            life_at[path, blob] = next(numbers) if life is None else life
            removed.discard((path, blob))
            found.append(Version(commit, path, contents[blob], life_at[path, blob]))
        removed |= {(path, blob) for path, blob in olds.items() if path not in earlier.values() and contents[blob].body}
    return found


def _earlier(olds: Mapping[str, Content], news: Mapping[str, Content]) -> dict[str, str]:
    """For the new versions in one commit, the path of the old version that each comes from. Better proof goes first."""
    earlier: dict[str, str] = {}
    left = dict(olds)

    def join(path: str, old: str | None) -> None:
        if old is not None and old in left and path not in earlier and len({left[old].id, news[path].id} - {""}) < 2:
            earlier[path] = old
            del left[old]

    # Where one file was changed and no other came or went, nothing can have been renamed.
    may_be_renamed = len({*olds, *news}) > 1
    for path in olds.keys() & news.keys():
        if not may_be_renamed or olds[path] is news[path] or olds[path].id or _is_mostly_kept(olds[path], news[path]):
            join(path, path)
    for sign in (attrgetter("id"), _own_text):
        holders = {sign(content): path for path, content in left.items() if sign(content)}
        for path in [path for path in news if path not in earlier] if holders else ():
            join(path, holders.get(sign(news[path])))
    added = [path for path in news if path not in earlier and path not in olds]
    gone = {path: _lines(content) for path, content in left.items() if _own_text(content)} if added else {}
    for path in added if gone else ():
        lines = _lines(news[path])
        grown = (old for old in gone if old in left and gone[old] <= lines and _size(lines) <= 2 * _size(gone[old]))
        join(path, next(grown, None))
    for path in news:
        join(path, path)
    return earlier


def _is_mostly_kept(old: Content, new: Content) -> bool:
    return 2 * len(_lines(old) & _lines(new)) > len(_lines(old))


def _own_text(content: Content) -> str:
    """Nothing for a file of headings alone, which any number of notes may have begun as."""
    return content.body if any(not line.startswith("#") for line in _lines(content)) else ""


def _size(lines: set[str]) -> int:
    return sum(map(len, lines))


def _lines(content: Content) -> set[str]:
    return set(map(str.strip, content.body.split("\n"))) - {""}
