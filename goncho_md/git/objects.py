"""Reading trees and blobs in bulk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.filters import Filters
from goncho_md.git.repo import Repo, literal

_AT_ONCE = 2000


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def regular(self) -> bool:
        return self.mode.startswith("100")


class Difference(NamedTuple):
    """`path` is relative to the repository. A side that lacks the file is None."""

    path: str
    old: Blob | None
    new: Blob | None


def tree(repo: Repo, commit: str, under: str = "") -> dict[str, Blob]:
    listed = os.fsdecode(repo.run("ls-tree", "-r", "-z", commit, "--", literal(under)))
    entries = (entry.partition("\t") for entry in listed.split("\0")[:-1])
    return {path: Blob(*facts.split()[::2]) for facts, _, path in entries}


def empty_tree(repo: Repo) -> str:
    return repo.run("hash-object", "-t", "tree", "--stdin", stdin=b"").decode().strip()


def differences(repo: Repo, old: str | None, new: str, under: Sequence[str] = ()) -> list[Difference]:
    places = map(literal, under)
    return list(
        raw_entries(repo.run("diff-tree", "-r", "-z", "--no-renames", old or empty_tree(repo), new, "--", *places))
    )


def raw_entries(listed: bytes) -> Iterator[Difference]:
    fields = os.fsdecode(listed).split("\0")
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = facts.strip().lstrip(":").split()
        yield Difference(
            path, Blob(old_mode, old) if int(old_mode) else None, Blob(new_mode, new) if int(new_mode) else None
        )


def contents(repo: Repo, versions: Iterable[tuple[str, Blob | None]]) -> dict[str, bytes]:
    """By id, the bytes that each blob has in a file at its path."""
    paths = {blob.id: path for path, blob in versions if blob and blob.mode != "160000"}
    filters = Filters(repo, set(paths.values()))
    found = {blob: filters.smudged(path, blob) for blob, path in paths.items() if path in filters.drivers}
    plain = [blob for blob in paths if blob not in found]
    for start in range(0, len(plain), _AT_ONCE):
        chunk = plain[start : start + _AT_ONCE]
        for blob, data in zip(chunk, repo.read(chunk), strict=True):
            if data is None:
                raise GitError(f"Git cannot read the object {blob} in {repo.top}. Run `git fsck` there.")
            found[blob] = data
    return found


def file_at(repo: Repo, commit: str, path: str) -> bytes | None:
    data = repo.read([f"{commit}:{path}"])[0]
    filters = Filters(repo, [] if data is None else [path])
    return filters.smudged(path, f"{commit}:{path}") if filters.drivers else data


def versions(repo: Repo, changes: Sequence[Difference]) -> dict[str, tuple[bytes | None, bytes | None]]:
    """The bytes before and after, by path."""
    data = contents(repo, ((path, blob) for path, old, new in changes for blob in (old, new)))
    return {path: (data.get(old.id) if old else None, data.get(new.id) if new else None) for path, old, new in changes}
