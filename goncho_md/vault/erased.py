"""The list of commits that a purge replaced. It travels with the vault, so that no pull brings one back."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection

from goncho_md import files
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo
from goncho_md.vault.layout import ERASED
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import text_of

_NOTE = "# Commits that `goncho-md purge` replaced. A pull refuses any history that holds one.\n"
_UNMERGED = "unmerged "
_REMOTES = "unpurged"


def commits(store: Store, at: str) -> dict[str, bool]:
    """Each of them, and whether the branch that was purged had it, so that the rest of its work is still there."""
    lines = text_of(file_at(store.committer.repo, at, store.committer.prefix + ERASED)).split("\n")
    unmerged = {line.removeprefix(_UNMERGED) for line in lines if line.startswith(_UNMERGED)}
    return {line: line not in unmerged for line in lines if line.isalnum()}


def extended(store: Store, replaced: Collection[str], merged: Collection[str]) -> bytes:
    lines = [*sorted(replaced), *(_UNMERGED + commit for commit in sorted(replaced) if commit not in merged)]
    return (store.read(ERASED) or _NOTE.encode()) + "".join(f"{line}\n" for line in lines).encode()


def push_command(repo: Repo, remote: str, seen: str) -> str:
    """Git refuses it unless the remote's branch is still at `seen`."""
    ref = repo.upstream(remote)
    return shlex.join(["git", "-C", str(repo.top), "push", f"--force-with-lease={ref}:{seen}", remote, f"HEAD:{ref}"])


def last_seen(store: Store) -> dict[str, str]:
    """For each remote, the newest commit of its branch that this branch has, by the id that it has there."""
    repo = store.committer.repo
    noted = _noted(store)
    found = {}
    for remote in repo.remotes():
        theirs = repo.commit(repo.tracking_ref(remote))
        # An earlier purge rewrote the tracking ref with all the others. Only a push gives it that purge's list.
        is_behind = noted.get(remote, "") in commits(store, "HEAD") and (
            not theirs or noted[remote] not in commits(store, theirs)
        )
        found[remote] = noted[remote] if is_behind else (theirs and repo.merge_base("HEAD", theirs)) or ""
    return found


def remember_remotes(store: Store) -> None:
    """From now on, `status` asks each whether it still holds what is purged."""
    if remotes := last_seen(store):
        files.replace(store.state / _REMOTES, json.dumps(remotes).encode())


def _noted(store: Store) -> dict[str, str]:
    return dict(json.loads(files.read_bytes(store.state, _REMOTES) or b"{}"))
