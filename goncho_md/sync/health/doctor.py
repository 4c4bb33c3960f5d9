"""`doctor`: finding what is wrong around the memories, and repairing what can be repaired without touching one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.files import storage_errors
from goncho_md.git import checkout, worktree
from goncho_md.git.commits import clear_own_locks, is_locked, is_ours, needs_packing
from goncho_md.git.repo import Repo
from goncho_md.model import Remedy
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import commit_edits
from goncho_md.sync.health.status import UNFINISHED_PURGE, status
from goncho_md.sync.health.strays import strays
from goncho_md.sync.once import own_places
from goncho_md.vault import erased
from goncho_md.vault.create import create_vault, missing_git_files
from goncho_md.vault.layout import CACHE, WORKSPACE
from goncho_md.vault.maintenance import pack
from goncho_md.vault.settings import local_folder

Finding = tuple[str, Callable[[], object] | None]


def doctor(reader: Reader, fix: bool) -> list[Remedy]:
    found = list(_findings(reader))
    for repair in filter(None, (repair for _, repair in found if fix)):
        with reader.store.transaction(), storage_errors("repair the vault"):
            repair()
    if fix and found and reader.peer is None:
        commit_edits(reader.store, own_places(reader))
    left = dict(_findings(reader) if fix else found)
    remedies = [Remedy(message, repair is not None, bool(repair) and message not in left) for message, repair in found]
    remedies += [Remedy(message, False, False) for message in left.keys() - dict(found).keys() if not left[message]]
    told = {*dict(found), *(f".:1: {message}" for message in left)}
    problems = (str(problem) for problem in status(reader).problems if problem.path != CACHE)
    return reader.defused(remedies + [Remedy(problem, False, False) for problem in problems if problem not in told])


def _findings(reader: Reader) -> Iterator[Finding]:
    if reader.peer is None:
        yield from ((str(problem), repair) for problem, repair in strays(reader))
    try:
        yield from _of_git(reader, reader.store.repo) if reader.store.repo else ()
    except GitError as error:
        yield str(error), None


def _of_git(reader: Reader, repo: Repo) -> Iterator[Finding]:
    store = reader.store
    repo.require_version()
    if repo.flag("commit.gpgsign") and store.mode == "auto" and not store.committer.signs:
        yield (
            f"`commit.gpgsign` is passed over. To sign, set `git.sign = true` in {local_folder() / 'config.toml'}.",
            None,
        )
    if is_locked(repo):
        if is_ours(repo, store.state):
            yield "A goncho-md process left git's index locked.", lambda: clear_own_locks(repo, store.state)
        else:
            yield "Another program holds .git/index.lock. If no git is running, delete that file.", None
    if erased.unfinished(store):
        yield UNFINISHED_PURGE, lambda: erased.finish(store, reader.indexes.wipe)
    if store.mode == "auto" and (reason := repo.busy()):
        yield f"Commits are waiting, because {reason}.", None
    elif store.journal.size() or checkout.is_unfinished(store.state):
        yield "Writes are waiting to be committed.", store.commit_pending
        if store.waiting_on:
            yield f"The last attempt failed: {store.waiting_on}", None
    if missing_git_files(store):
        yield (
            ".gitignore or .gitattributes lacks goncho-md's lines.",
            lambda: create_vault(store.vault, reader.rights.profile, reader.rights.actor, store),
        )
    cache = store.prefix + CACHE
    if worktree.tracked(repo, [cache]):
        yield "Git tracks the cache. Its removal is staged, for you to commit.", lambda: worktree.untrack(repo, cache)
    if litter := [file for space in (reader.rights.space, WORKSPACE) for file in _litter(store.vault / space)]:
        yield "A crash left temporary files.", lambda: list(map(partial(Path.unlink, missing_ok=True), litter))
    index = reader.indexes.index(reader.rights.space)
    if not index.is_sound():
        yield "The index is damaged.", index.database.discard
    if repo.top == store.vault and needs_packing(repo):
        yield "The repository needs packing, and is slow until then.", lambda: pack(store)


def _litter(folder: Path) -> list[Path]:
    return [file for file in folder.rglob(".goncho-*.tmp") if time.time() - file.lstat().st_mtime > 5]
