"""What a purge leaves behind: the list of what it took, and the note from which a crash in it is finished.

The list travels with the vault, so that no pull or import brings any of it back.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git import remotes, rewriting
from goncho_md.git.commits import index_lock, publish
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo
from goncho_md.git.rewriting import Stash
from goncho_md.model import Record
from goncho_md.vault import dates
from goncho_md.vault.create import pack, packing_lock
from goncho_md.vault.layout import ERASED, derived_id
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import unicode_of

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NOTE = "# Commits that `goncho-md purge` replaced. A pull refuses any history that holds one.\n"
_UNMERGED = "unmerged "
_SOURCE = "source "


def commits(store: Store, at: str) -> Mapping[str, bool]:
    """Each replaced commit, and whether the purged branch had it, so that the rest of its work is still there.

    `at` is "HEAD" or the id of a commit.
    """
    repo = (store.repo or store.committer.repo)._replace(may_fetch=True)  # `status` need not load the committer
    return _listed(repo, (at == "HEAD" and repo.head()) or at, store.prefix + ERASED)


@lru_cache(maxsize=16)
def _listed(repo: Repo, commit: str, path: str) -> Mapping[str, bool]:
    lines = unicode_of(file_at(repo, commit, path) or b"").splitlines()
    unmerged = {line.removeprefix(_UNMERGED) for line in lines if line.startswith(_UNMERGED)}
    return {line: line not in unmerged for line in lines if line.isalnum()}


def source(space: str, *where: str | None) -> str:
    """The line for an import's item, made of its place in the source and not of its text."""
    return _SOURCE + derived_id(space, *(part or "" for part in where))


def known_by(space: str, peer: str | None, kind: str, name: str, at: datetime | None, text: str) -> str:
    """The line for a memory that has no place in its source. It has too little of the text to test a guess against."""
    marks = [name] if kind in ("slot", "card") else [dates.stamp(at) if at else None, derived_id(text.strip())[:3]]
    return source(space, peer, kind, *marks)


def exported(space: str, record: Record) -> str:
    """The line for a file of an export. A name, or an id that comes from one, may be used again at another time."""
    return source(space, "file", record.id, dates.stamp(record.created) if record.created else None)


def sources(store: Store) -> set[str]:
    return {line for line in unicode_of(store.read(ERASED) or b"").splitlines() if line.startswith(_SOURCE)}


def extended(store: Store, replaced: Collection[str], merged: Collection[str], sources: Collection[str]) -> bytes:
    lines = [*sorted(replaced), *(_UNMERGED + commit for commit in sorted(replaced) if commit not in merged)]
    lines += sorted(sources)
    return (store.read(ERASED) or _NOTE.encode()) + "".join(f"{line}\n" for line in lines).encode()


def push_command(repo: Repo, remote: str, seen: str) -> str:
    """Git refuses it unless the remote's branch is still at `seen`."""
    ref = repo.upstream(remote)
    return shlex.join(["git", "-C", str(repo.top), "push", f"--force-with-lease={ref}:{seen}", remote, f"HEAD:{ref}"])


def last_seen(store: Store) -> dict[str, str]:
    """For each remote, the newest commit of its branch that this branch has, by the id that it has there."""
    repo = store.committer.repo
    found = {}
    for remote in repo.remotes():
        # An earlier purge rewrote the tracking ref with all the others, so its note is the better witness.
        noted = still_on(store, remote).get(repo.upstream(remote), "")
        theirs = repo.commit(repo.tracking_ref(remote))
        is_behind = commits(store, "HEAD").get(noted)
        found[remote] = noted if is_behind else (theirs and repo.merge_base("HEAD", theirs)) or ""
    return found


def still_on(store: Store, remote: str) -> dict[str, str]:
    """The remote's refs that were last seen at a replaced commit. The remote is not asked."""
    repo = store.committer.repo
    if not (noted := remotes.noted_refs(repo, remote)):
        return {}
    # Only a push gives the tracking ref the list that names its own commit.
    theirs = repo.commit(repo.tracking_ref(remote))
    if theirs and noted.get(repo.upstream(remote)) in commits(store, theirs):
        del noted[repo.upstream(remote)]
    replaced = commits(store, "HEAD")
    return {ref: commit for ref, commit in noted.items() if commit in replaced}


def note_purge(store: Store, replaced: Collection[str], refs: Mapping[str, str]) -> None:
    """Call it while `refs`, which are this clone's, still have the old history."""
    repo = store.committer.repo
    for remote, seen in last_seen(store).items():
        own = f"refs/remotes/{remote}/"
        tips = {f"refs/heads/{ref.removeprefix(own)}": tip for ref, tip in refs.items() if ref.startswith(own)}
        tips |= {repo.upstream(remote): seen} if seen in replaced else {}
        holding = {ref: tip for ref, tip in tips.items() if tip in replaced}
        remotes.note_refs(repo, remote, holding | still_on(store, remote))


def note_listing(store: Store, remote: str, listed: Mapping[str, str]) -> None:
    """`listed` are the remote's refs now. One that has moved on to an unknown commit may have only grown."""
    repo = store.committer.repo
    replaced = commits(store, "HEAD")
    tips = {ref.removesuffix("^{}"): tip for ref, tip in listed.items() if ref != "HEAD"}
    grown = {ref: old for ref, old in still_on(store, remote).items() if ref in tips}
    grown = {ref: old for ref, old in grown.items() if not repo.commit(tips[ref]) or repo.contains(old, tips[ref])}
    remotes.note_refs(repo, remote, grown | {ref: tip for ref, tip in tips.items() if tip in replaced})


def exchange_lock(store: Store) -> BaseFileLock:
    """It keeps a purge apart from a pull or a push, which would carry old commits past it.

    It is taken before the vault's lock, so that writers never wait for the network.
    """
    from filelock import FileLock

    return FileLock(store.state / "exchange.lock")


class Switch(NamedTuple):
    """From the old history to the new. Once `branch` has `tip`, the other refs, the reflog and the stash follow."""

    tip: str | None = None
    moves: Sequence[tuple[str, str, str | None]] = ()
    branch: str | None = None
    replaced: Sequence[str] = ()
    in_reflog: Sequence[str] = ()
    stashes: Sequence[Stash] = ()


def begin(store: Store, switch: Switch) -> None:
    """From here on, whoever comes next finishes the purge."""
    files.replace(store.state / "purging", json.dumps(switch).encode())


def unfinished(store: Store) -> bool:
    return (store.state / "purging").exists()


def finish(store: Store, wipe_cache: Callable[[], None]) -> None:
    """The caller holds the vault's lock."""
    repo = store.committer.repo
    switch = Switch(*json.loads((store.state / "purging").read_bytes()))
    with index_lock(repo, store.state) as scratch:
        if switch.tip and repo.contains(switch.tip, f"refs/heads/{switch.branch or repo.branch()}"):
            _follow(repo, switch)
        rewriting.forget_past_names(repo, scratch)
        publish(repo, scratch)
    with packing_lock(store):
        rewriting.drop_unreachable(repo)
    pack(store)
    ours = [
        file for pattern in ("purge-*", "journal.new", "scratch-*", "refreshed") for file in store.state.glob(pattern)
    ]
    for leftover in [*ours, *store.vault.rglob(".goncho-*.tmp")]:
        files.remove_all(leftover)
    wipe_cache()
    (store.state / "purging").unlink()


def _follow(repo: Repo, switch: Switch) -> None:
    """What has been stashed or set aside since a crash is kept too."""
    branch = repo.branch() or (switch.branch if repo.head() in switch.in_reflog else None)
    if not branch:
        raise GitError("HEAD is not on a branch, so the purge cannot be finished. Run `git switch` first.")
    rewriting.move_refs(repo, switch.moves)
    replaced = set(switch.replaced)
    in_reflog = dict.fromkeys(
        one for one in [*switch.in_reflog, *rewriting.only_in_reflogs(repo)] if one not in replaced
    )
    stashes = {one[0]: Stash(*one) for one in [*switch.stashes, *rewriting.stashes(repo)] if one[0] not in replaced}
    rewriting.replace_reflogs(repo, branch, in_reflog, list(stashes.values()))
