"""The last part of a purge: dropping all that still holds the old history. A crash here can be finished later."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git import shredding
from goncho_md.git.lock import index_lock, publish
from goncho_md.git.repo import Repo
from goncho_md.git.shredding import Stash
from goncho_md.vault.maintenance import pack, packing_lock
from goncho_md.vault.store import Store


class Switch(NamedTuple):
    """From the old history to the new. Once `branch` has `tip`, the other refs, the reflog and the stash follow."""

    tip: str | None = None
    moves: Sequence[tuple[str, str, str | None]] = ()
    branch: str | None = None
    replaced: Sequence[str] = ()
    in_reflog: Sequence[str] = ()
    stashes: Sequence[Stash] = ()


def begin(store: Store, switch: Switch) -> None:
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
        shredding.forget_past_names(repo, scratch)
        publish(repo, scratch)
    with packing_lock(store):
        shredding.drop_unreachable(repo)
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
    shredding.move_refs(repo, switch.moves)
    replaced = set(switch.replaced)
    in_reflog = dict.fromkeys(
        one for one in [*switch.in_reflog, *shredding.only_in_reflogs(repo)] if one not in replaced
    )
    stashes = {one[0]: Stash(*one) for one in [*switch.stashes, *shredding.stashes(repo)] if one[0] not in replaced}
    shredding.replace_reflogs(repo, branch, in_reflog, list(stashes.values()))
