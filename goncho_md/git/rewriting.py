"""Reading all of a repository's history, writing another beside it, and making git let go of the old one alone.

git-filter-repo would make every commit anew without its signature, knows neither reflogs nor notes, and cannot read
SHA-256. Here a commit that needs no change keeps its id.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git.commits import AS_US, counted, fast_import, spelled
from goncho_md.git.objects import Difference, raw_entries, tree
from goncho_md.git.repo import Repo

STASH = "refs/stash"

_SIGNATURE = rb"(?ms)^-----BEGIN (?:PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----$.*"
# What git, or a git that was killed, keeps beside the objects, and has no command to remove.
# A `.keep` would spare its pack.
_LEFTOVERS = (
    "FETCH_HEAD",
    "*_EDITMSG",
    "*_MSG",
    "fast_import_crash_*",
    "sharedindex.*",
    "objects/pack/*.keep",
    "objects/pack/.tmp-*",
    "objects/info/commit-graph*",
)
# What a purge rewrites or clears, beside those.
_REWRITTEN = ("logs", "refs", "packed-refs", "reftable", "index", "goncho")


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


class Stash(NamedTuple):
    commit: str
    at: str
    message: str


def obstacle(repo: Repo) -> str | None:
    """Why old objects would survive here, or other work would be lost, and what to do about it."""
    settings = repo.settings()
    anew = "Push, make a whole clone with `goncho-md init --from`, purge there, and delete this one."
    if reason := repo.busy():
        return f"Git is busy, as {reason}. Finish that first."
    if repo.text("ls-files", "--unmerged"):
        return "Some files are still unmerged in git. Resolve and `git add` them first."
    if repo.shallow():
        return "This clone is shallow, so it lacks some history. Run `git fetch --unshallow` first."
    if "extensions.partialclone" in settings or any(name.endswith(".promisor") for name in settings):
        return f"This is a partial clone, from which git never drops an object. {anew}"
    if "\nalternate: " in repo.text("count-objects", "--verbose"):
        return f"This clone borrows objects from another repository (alternates), where they would stay. {anew}"
    if repo.flag("extensions.preciousobjects"):
        return "`extensions.preciousObjects` forbids git to drop an object. Unset it first."
    if others := repo.text("worktree", "list", "--porcelain").split("\n\n")[1:]:
        place = others[0].partition("\n")[0].removeprefix("worktree ")
        return f"Another worktree would keep the text: {place}. Commit its work, and run `git worktree remove`."
    if repo.text("for-each-ref", "refs/replace") or (repo.common_dir / "info" / "grafts").exists():
        return "Replacement refs or grafts hide part of this history. Remove them first, with `git replace -d`."
    return None


def require_unlocked(repo: Repo) -> None:
    """Raises if another git holds a ref, or left its lock behind."""
    checks = [f"verify {ref} {target}" for ref, target in refs(repo).items()]
    _update_refs(repo, ["start", *checks, "prepare", "abort"])


def is_staged_apart(repo: Repo) -> bool:
    """Whether the index holds a version that neither the last commit nor the file does."""
    entries = repo.output("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no").split(b"\0")
    return any(entry[:1] in (b"A", b"M") and entry[1:2] != b" " for entry in entries)


def forget_past_names(repo: Repo, index: Path) -> None:
    """Beside its entries, an index remembers settled conflicts, untracked files and the folders that once were."""
    plain = ["-c", "core.splitIndex=false", "-c", "core.untrackedCache=false"]
    options = ["--clear-resolve-undo", "--no-split-index", "--no-untracked-cache", "--force-write-index"]
    repo.run(*plain, "update-index", *options, env={"GIT_INDEX_FILE": str(index)})
    repo.run(*plain, "write-tree", env={"GIT_INDEX_FILE": str(index)})


def stashes(repo: Repo) -> list[Stash]:
    """Oldest first."""
    if not repo.commit(STASH):
        return []
    listed = os.fsdecode(repo.output("log", "--walk-reflogs", "--format=%H %ct %gs", STASH, "--"))
    return [Stash(*line.split(" ", 2)) for line in reversed(listed.split("\n")[:-1])]


def only_in_reflogs(repo: Repo) -> list[str]:
    """The newest commit of each line of work that no ref and no stash has, as after a reset or an amend."""
    held = "".join(f"^{stash.commit}\n" for stash in stashes(repo)).encode()
    listed = repo.output("rev-list", "--parents", "--reflog", "--stdin", "--not", "--all", stdin=held)
    graph = [line.split() for line in listed.decode().splitlines()]
    parents = {parent for _, *own in graph for parent in own}
    return [commit for commit, *_ in reversed(graph) if commit not in parents]


def move_refs(repo: Repo, moves: Iterable[tuple[str, str, str | None]]) -> None:
    """Each goes from its old object to its new, unless it has been moved since."""
    now = refs(repo)
    due = [(ref, old, new) for ref, old, new in moves if now.get(ref) == old]
    _update_refs(repo, [f"update {ref} {new or '0' * len(old)} {old}" for ref, old, new in due])


def replace_reflogs(repo: Repo, branch: str, kept: Collection[str], stack: Sequence[Stash]) -> None:
    """Drop each entry that no ref's history has. Then put `kept` in HEAD's reflog, and `stack` in the stash."""
    _update_refs(repo, [f"delete {STASH}"])
    repo.run("reflog", "expire", "--all", "--expire=never", "--expire-unreachable=all")
    for commit, at, message in stack:
        dated = AS_US | {"GIT_COMMITTER_DATE": f"@{at} +0000"}
        repo.run("update-ref", "--create-reflog", "-m", message or "stash", STASH, commit, env=dated)
    if kept:
        # Git writes to a reflog only as it moves the ref. So HEAD visits each, and the branch and files stay put.
        to_branch = "symbolic-ref", "-m", "goncho-md purge", "HEAD", f"refs/heads/{branch}"
        repo.run(*to_branch, env=AS_US)  # a crash may have left it on the way
        _update_refs(repo, [order for one in kept for order in ("start", f"update HEAD {one}", "commit")], log=True)
        repo.run(*to_branch, env=AS_US)


def drop_unreachable(repo: Repo) -> None:
    """`git gc` would also expire old reflogs, and forget recorded resolutions."""
    _update_refs(repo, [f"delete {name}" for name in ("ORIG_HEAD", "REBASE_HEAD", "AUTO_MERGE")])
    for pattern in _LEFTOVERS:
        for leftover in list(repo.git_dir.glob(pattern)):
            files.remove_all(leftover)
    repo.run("pack-refs", "--all")  # a reftable keeps what was deleted until it is compacted
    repo.run("repack", "-a", "-d", "-q")
    repo.run("prune", "--expire=now")


def stored(repo: Repo) -> set[str]:
    """Every object, whether anything reaches it or not."""
    return set(repo.text("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)").split())


def reflogs(repo: Repo) -> bytes:
    return repo.output("log", "--walk-reflogs", "--all", "--format=%gs")


def working_files(repo: Repo) -> Iterator[Path]:
    """Those in the git directory that may hold a file's text: all but the objects and what the user set up."""
    for entry in repo.git_dir.iterdir():
        if entry.name not in ("objects", "config", "hooks", "info", "description"):
            yield from entry.rglob("*") if entry.is_dir() else [entry]


def untouched_files(repo: Repo) -> Iterator[Path]:
    """The working files that a purge leaves as they are, such as recorded resolutions and what `git fsck` found."""
    for file in working_files(repo):
        top = Path(file.relative_to(repo.git_dir).parts[0])
        if not any(map(top.match, (*_REWRITTEN, *_LEFTOVERS))):
            yield file


def _update_refs(repo: Repo, orders: Sequence[str], log: bool = False) -> None:
    options = ["--no-deref", "-m", "goncho-md purge", *(["--create-reflog"] if log else []), "--stdin"]
    repo.run("update-ref", *options, stdin=os.fsencode("".join(f"{order}\n" for order in orders)), env=AS_US)
