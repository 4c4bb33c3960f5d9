"""Making git let go of a history that was rewritten, and of nothing else."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md import files
from goncho_md.git.commits import AS_US
from goncho_md.git.repo import Repo
from goncho_md.git.rewriting import STASH, refs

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
