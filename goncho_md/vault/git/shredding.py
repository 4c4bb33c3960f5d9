"""The last part of a purge: dropping all that still holds the old history. A crash here can be finished later."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping

from goncho_md import files
from goncho_md.git.lock import index_lock, publish
from goncho_md.git.repo import Repo
from goncho_md.vault.git.maintenance import pack, packing_lock
from goncho_md.vault.store import Store

# What git, or a git that was killed, keeps beside the objects. A `.keep` would spare its pack from `gc`.
_LEFTOVERS = (
    "ORIG_HEAD",
    "FETCH_HEAD",
    "COMMIT_EDITMSG",
    "*_MSG",
    "REBASE_HEAD",
    "fast_import_crash_*",
    "objects/pack/*.keep",
)


def refs(repo: Repo) -> dict[str, str]:
    listed = repo.text("for-each-ref", "--format=%(refname) %(objectname)")
    return dict(line.split() for line in listed.splitlines())


def begin(store: Store, tip: str | None = None, rewritten: Mapping[str, str] | None = None) -> None:
    """Record that the branch is about to move to `tip`. Other refs then follow, or go if they were not rewritten."""
    repo = store.committer.repo
    others = {ref: old for ref, old in refs(repo).items() if tip and ref != f"refs/heads/{repo.branch()}"}
    moves = [(ref, old, (rewritten or {}).get(ref)) for ref, old in others.items()]
    files.replace(store.state / "purging", json.dumps([tip, moves]).encode())


def unfinished(store: Store) -> bool:
    return (store.state / "purging").exists()


def finish(store: Store, wipe_cache: Callable[[], None]) -> None:
    """The caller holds the vault's lock."""
    repo = store.committer.repo
    tip, moves = json.loads((store.state / "purging").read_bytes())
    now = refs(repo)
    moved = tip and repo.contains(tip)
    orders = "".join(
        f"update {ref} {new}\n" if new else f"delete {ref}\n"
        for ref, old, new in moves
        if now.get(ref) == old and (moved or ref.startswith("refs/goncho/"))
    )
    repo.run("update-ref", "--no-deref", "--stdin", stdin=orders.encode())
    with index_lock(repo, store.state) as scratch:  # it holds staged versions, and the names of past folders
        scratch.unlink(missing_ok=True)
        repo.run("read-tree", "HEAD", env={"GIT_INDEX_FILE": str(scratch)})
        publish(repo, scratch)
    _remove_leftovers(store, repo)
    with packing_lock(store):
        repo.run("gc", "--quiet", "--prune=now")
    pack(store)
    wipe_cache()
    (store.state / "purging").unlink()


def _remove_leftovers(store: Store, repo: Repo) -> None:
    for folder in (
        repo.git_dir / "objects/info/commit-graphs",
        repo.git_dir / "logs",
        *store.state.glob("purge-*"),
        *store.state.glob("journal.new"),
    ):
        files.remove_all(folder)
    for file in [file for pattern in _LEFTOVERS for file in repo.git_dir.glob(pattern)]:
        files.remove(file)
    (store.state / "refreshed").unlink(missing_ok=True)
    for file in list(store.vault.rglob(".goncho-*.tmp")):
        files.remove(file)
