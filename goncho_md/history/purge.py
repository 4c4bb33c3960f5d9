"""`purge`: erasing memories from the files, the index and all of history."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from goncho_md import files
from goncho_md.errors import ConflictError, GitError, NotFoundError, PermissionDeniedError
from goncho_md.git import checkout, objects
from goncho_md.git import rewriting as git_shredding
from goncho_md.git.commits import index_lock, publish, set_entries
from goncho_md.git.rewriting import refs
from goncho_md.history import remains, rewriting
from goncho_md.history.erasure import Erasure
from goncho_md.history.lives import ON_DISK, STAGED
from goncho_md.history.rewriting import Blobs, Replacements
from goncho_md.history.survey import Survey, survey
from goncho_md.model import Purge
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import commit_edits
from goncho_md.vault import erased, spool
from goncho_md.vault import erased as shredding
from goncho_md.vault.layout import space_of
from goncho_md.vault.store import Store


def purge(
    reader: Reader, keys: Sequence[str], peer: str | None, spaces: Sequence[str], *, dry_run: bool, shown: Purge | None
) -> Purge:
    """Unless it is a dry run, the caller holds the vault's lock."""
    store = reader.store
    repo = store.committer.repo
    repo.require_version()
    if not dry_run:
        _settle(reader)
    if reason := git_shredding.obstacle(repo):
        raise PermissionDeniedError(f"Nothing was erased. {reason}")
    if store.outside_checkout([""]):
        raise PermissionDeniedError("The vault has a sparse checkout. Run `git sparse-checkout disable` there first.")
    found = survey(store, spaces)
    erasure = Erasure(found.versions, keys, peer)
    for key in set(keys) - erasure.found:
        _refuse(reader, key)
    remains.require_within_reach(repo, found, erasure)

    replacements: dict[str, dict[str, bytes | None]] = {}
    for version in found.versions:
        if (left := erasure.apply(version)) != version.content.data:
            replacements.setdefault(version.commit, {})[version.path] = left
    cut = {path for changed in replacements.values() for path, left in changed.items() if left is not None}
    last_seen = erased.last_seen(store)
    plan = Purge(
        erased=tuple(sorted(erasure.paths)),
        scrubbed=tuple(sorted(cut)),
        commits=0,
        remotes=tuple(last_seen),
        done=False,
        mentions=tuple(remains.mentions(repo, found, erasure)),
        pushes=tuple(erased.push_command(repo, remote, commit) for remote, commit in last_seen.items()),
        digest=hashlib.sha256(repr([sorted(erasure.ids), sorted(erasure.texts)]).encode()).hexdigest(),
    )
    if shown and (shown.erased, shown.scrubbed, shown.digest) != (plan.erased, plan.scrubbed, plan.digest):
        raise ConflictError("Memory has changed since the plan was shown, so nothing was erased. Look at a new plan.")
    if dry_run:
        return plan
    with files.storage_errors("erase"):
        return replace(plan, commits=_erase(reader, found, erasure, replacements), done=True)


def _settle(reader: Reader) -> None:
    """Finish an earlier purge and empty the journal. Edits by hand are not committed: they may be the target."""
    store = reader.store
    repo = store.committer.repo
    if shredding.unfinished(store):
        with files.storage_errors("erase"):
            shredding.finish(store, reader.indexes.wipe)
    store.commit_pending()
    if store.waiting_on:
        raise GitError(f"Nothing was erased, because earlier writes wait for their commit: {store.waiting_on}")
    with index_lock(repo, store.state):
        git_shredding.require_unlocked(repo)


def _refuse(reader: Reader, key: str) -> None:
    with suppress(NotFoundError):
        if space_of(path := reader.locate(key, "profile")) is None:
            raise PermissionDeniedError(f"{path} is in a mounted folder, which is read-only. Delete it there.")
    raise NotFoundError(f"No memory {key!r} is here or in history. Nothing was erased. Check the id and the scope.")


def _erase(reader: Reader, found: Survey, erasure: Erasure, replacements: Replacements) -> int:
    """The new history is made beside the old. The vault then moves to it as it would on a pull."""
    store = reader.store
    repo = store.committer.repo
    in_git = {commit: changed for commit, changed in replacements.items() if commit != ON_DISK}
    blobs = rewriting.stored(repo, in_git, len(found.head))
    switch = rewriting.rewrite(store, store.named(reader.rights.actor), found.history, erasure, blobs)
    doomed = _doomed(found, blobs)
    rewriting.require_out_of_reach(repo, switch, doomed)
    on_disk = replacements.get(ON_DISK, {})
    _require_unchanged(store, found, on_disk)

    cache, space = reader.indexes.cache, reader.rights.space
    spool.erase(store.state, cache, space, peer=erasure.peer, said=erasure.said, texts=erasure.texts)
    if not (replacements or switch.tip):
        return 0
    erased.note_purge(store, set(switch.replaced), refs(repo))
    shredding.begin(store, switch)
    for path, data in on_disk.items():
        if data is None:
            checkout.remove(store.vault, path)
        else:
            files.replace(store.vault / path, data)
    moved = checkout.move_to(store.committer.repo, store.state, switch.tip, merge=None) if switch.tip else []
    touched = {*blobs.get(STAGED, ()), *(change.path for change in moved)}
    staged = [rewriting.with_blob(change, blobs.get(STAGED, {})) for change in found.staged if change.path in touched]
    if staged:
        with index_lock(repo, store.state) as scratch:
            set_entries(repo, scratch, {path: new for path, _, new in staged}, len(found.head))
            publish(repo, scratch)
    shredding.finish(store, reader.indexes.wipe)
    remains.require_none(reader, found, erasure, {*doomed, *switch.replaced})
    if not git_shredding.is_staged_apart(repo):  # a commit of that file would drop its staged version
        commit_edits(store)
    return len(switch.replaced)


def _doomed(found: Survey, blobs: Blobs) -> set[str]:
    """The blobs that only erased versions had."""
    steps = {commit.id: commit.changes for commit in found.history} | {STAGED: tuple(found.staged)}
    before = {change.new.id for changes in steps.values() for change in changes if change.new}
    after = (
        rewriting.with_blob(one, blobs.get(commit, {})).new for commit, changes in steps.items() for one in changes
    )
    return before - {blob.id for blob in after if blob}


def _require_unchanged(store: Store, found: Survey, paths: Collection[str]) -> None:
    """An editor and a person's own git ignore our lock."""
    repo = store.committer.repo
    read = {one.path: one.content.data for one in found.versions if one.commit == ON_DISK and one.path in paths}
    is_edited = any(store.read(path) != data for path, data in read.items())
    if is_edited or repo.head() != found.head or objects.staged(repo) != found.staged:
        raise ConflictError("The vault was changed while the purge was being prepared. Nothing was erased. Try again.")
