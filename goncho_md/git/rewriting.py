"""Reading all of a repository's history, and writing another beside it. No ref is moved here.

git-filter-repo would make every commit anew without its signature, knows neither reflogs nor notes, and cannot read
SHA-256. Here a commit that needs no change keeps its id.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.commits import AS_US, counted, fast_import, spelled
from goncho_md.git.objects import Difference, raw_entries, tree
from goncho_md.git.repo import Repo

STASH = "refs/stash"

_SIGNATURE = rb"(?ms)^-----BEGIN (?:PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----$.*"


class Commit(NamedTuple):
    """`changes` are against the first parent. `author` and `committer` are whole lines, with their times."""

    id: str
    parents: tuple[str, ...]
    author: bytes
    committer: bytes
    encoding: bytes
    message: bytes
    changes: tuple[Difference, ...]

    @property
    def author_name(self) -> str:
        return self.author.partition(b" <")[0].decode(errors="replace")

    def by(self, name: str, address: str) -> Commit:
        who = f"{name} <{address}>".encode()
        author, committer = (who + line.rpartition(b">")[2] for line in (self.author, self.committer))
        return self._replace(author=author, committer=committer)


def refs(repo: Repo) -> dict[str, str]:
    """The object that each ref names. Those that only name another ref are left out."""
    listed = os.fsdecode(repo.output("for-each-ref", "--format=%(refname) %(objectname) %(symref)"))
    return {ref: target for ref, target, other in (line.split(" ") for line in listed.split("\n")[:-1]) if not other}


def commits(repo: Repo) -> list[Commit]:
    """Every one that a ref or a reflog reaches, parents first."""
    listed = repo.text("rev-list", "--all", "--reflog", "--topo-order", "--reverse", "--parents")
    graph = [line.split() for line in listed.splitlines()]
    options = ["--stdin", "--always", "--root", "-r", "-z", "--no-renames", "--ignore-submodules=none"]
    fields = iter(repo.output("diff-tree", *options, stdin=_lines(" ".join(ids[:2]) for ids in graph)).split(b"\0"))
    changes: list[list[Difference]] = []
    for field in fields:
        if field.startswith(b":"):
            changes[-1] += raw_entries(field + b"\0" + next(fields))
        elif field:
            changes.append([])
    found = []
    for (commit, *parents), data, own in zip(graph, _read(repo, [ids[0] for ids in graph]), changes, strict=True):
        head, _, message = data.partition(b"\n\n")
        lines = dict(line.partition(b" ")[::2] for line in head.split(b"\n"))
        people = lines[b"author"], lines[b"committer"]
        found.append(Commit(commit, tuple(parents), *people, lines.get(b"encoding", b""), message, tuple(own)))
    return found


def ancestors(repo: Repo, tips: Iterable[str]) -> set[str]:
    return set(repo.output("rev-list", "--stdin", stdin=_lines(tips)).decode().split())


def reached(repo: Repo, tips: Iterable[str]) -> set[str]:
    """Objects of every type."""
    return set(
        repo.output("rev-list", "--objects", "--no-object-names", "--stdin", stdin=_lines(tips)).decode().split()
    )


def store_blobs(repo: Repo, contents: Iterable[bytes]) -> None:
    """Each is stored as its difference from the one before, so a file's versions should come together."""
    repo.run("fast-import", "--quiet", stdin=b"".join(b"blob\n" + counted(data) for data in contents))


def rewrite(repo: Repo, history: Sequence[Commit], edited: Mapping[str, Commit]) -> dict[str, str]:
    """Store the edited commits and all that descend from them. Returns the new id of each, by the old."""
    marks: dict[str, str] = {}
    stream = []
    for commit in history:
        if commit.id in edited or not marks.keys().isdisjoint(commit.parents):
            marks[commit.id] = f":{len(marks) + 1}"
            parents = tuple(marks.get(parent, parent) for parent in commit.parents)
            stream.append(_commit(edited.get(commit.id, commit)._replace(parents=parents), marks[commit.id]))
    return {old: new for old, new in zip(marks, _import(repo, stream), strict=True) if old != new}


def tags(repo: Repo, targets: Collection[str]) -> dict[str, bytes]:
    """The annotated tags among these objects, and the tags that those name in turn. The inner ones come first."""
    kinds = repo.output("cat-file", "--batch-check=%(objecttype)", stdin=_lines(targets)).split()
    names = [target for target, kind in zip(targets, kinds, strict=True) if kind == b"tag"]
    found = dict(zip(names, _read(repo, names), strict=True))
    return tags(repo, [_tagged(data) for data in found.values()]) | found if found else {}


def follow(repo: Repo, targets: Mapping[str, str], new_ids: Mapping[str, str]) -> dict[str, str]:
    """`new_ids`, with tags that name the new commits, and with git's notes moved on to them."""
    found = dict(new_ids)
    for tag, data in tags(repo, list(targets.values())).items():
        if new := found.get(_tagged(data)):
            moved = re.sub(_SIGNATURE, b"", data.replace(_tagged(data).encode(), new.encode(), 1))
            options = ["-t", "tag", "-w", "--literally", "--stdin"]
            found[tag] = repo.run("hash-object", *options, stdin=moved).decode().strip()
    for tip in {target for ref, target in targets.items() if ref.startswith("refs/notes/")}:
        if moved_notes := _with_notes_moved(repo, found.get(tip, tip), new_ids):
            found[tip] = moved_notes
    return found


def _with_notes_moved(repo: Repo, tip: str, new_ids: Mapping[str, str]) -> str | None:
    """A note is a file that is named after its commit, with slashes anywhere in the name."""
    changes = []
    for path, note in tree(repo, tip).items():
        if new := new_ids.get(path.replace("/", "")):
            changes += [Difference(path, note, None), Difference(new, None, note)]
    who = "{} <{}> {} +0000".format(*AS_US.values(), int(time.time())).encode()
    commit = Commit("", (tip,), who, who, b"", b"Move notes to the rewritten commits\n", tuple(changes))
    return _import(repo, [_commit(commit, ":1")])[0] if changes else None


def _commit(commit: Commit, mark: str) -> bytes:
    header = b"author %s\ncommitter %s\n" % (commit.author, commit.committer)
    header += b"encoding %s\n" % commit.encoding if commit.encoding else b""
    return spelled(mark, header, commit.message, commit.parents, ((path, new) for path, _, new in commit.changes))


def _import(repo: Repo, stream: Sequence[bytes]) -> list[str]:
    """History may have names that differ only in case."""
    return fast_import(repo, stream, "-c", "core.ignoreCase=false")


def _read(repo: Repo, names: Sequence[str]) -> list[bytes]:
    found = repo.read(names)
    if None in found:
        raise GitError(f"Git cannot read the object {names[found.index(None)]} in {repo.top}. Run `git fsck` there.")
    return [data or b"" for data in found]


def _tagged(tag: bytes) -> str:
    return tag.partition(b"\n")[0].removeprefix(b"object ").decode()


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
