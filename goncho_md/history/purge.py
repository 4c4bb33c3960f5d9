"""`purge`: erasing memories from the files, the index and all of history.

It plans with no change to anything, makes a history without them beside the old one, and then moves the vault to that.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from goncho_md import files
from goncho_md.errors import ConflictError, GitError, NotFoundError, PermissionDeniedError
from goncho_md.git import checkout, objects, rewriting
from goncho_md.git.commits import index_lock, publish, set_entries
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.repo import Repo
from goncho_md.git.rewriting import STASH, refs
from goncho_md.git.worktree import Filters
from goncho_md.history import remains
from goncho_md.history.erasure import Erasure
from goncho_md.history.lives import ON_DISK, STAGED, Survey, survey
from goncho_md.model import Actor, Purge
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import commit_edits
from goncho_md.text.patterns import lazy
from goncho_md.vault import erased, spool
from goncho_md.vault.commits import Draft, message
from goncho_md.vault.erased import Switch
from goncho_md.vault.layout import ERASED, space_of
from goncho_md.vault.store import Store
from goncho_md.write.writer import Writer

Replacements = Mapping[str, Mapping[str, bytes | None]]
"""By commit and path, what a version becomes. None removes it."""
Blobs = Mapping[str, Mapping[str, str | None]]
"""The same, by the ids of blobs."""

_ERASED = "Change memories (message erased)"
# As in a stash's "WIP on main: 94976aa Remember: We deploy on Fridays."
_QUOTED_COMMIT = lazy(r"(?m)\b([0-9a-f]{4,}) (.+)$")


def purge(
    writer: Writer, keys: Sequence[str], peer: str | None, spaces: Sequence[str], *, dry_run: bool, shown: Purge | None
) -> Purge:
    reader = writer.reader
    if not dry_run:
        writer.require_open_policy()
        reader.require_present()
    reader.store.committer.repo.require_version()
    if dry_run:
        return _plan(reader, keys, peer, spaces, shown)[0]
    with erased.exchange_lock(reader.store), writer.open():
        _settle(reader)
        plan, found, erasure, replacements = _plan(reader, keys, peer, spaces, shown)
        with files.storage_errors("erase"):
            return replace(plan, commits=_erase(reader, found, erasure, replacements), done=True)


def _plan(
    reader: Reader, keys: Sequence[str], peer: str | None, spaces: Sequence[str], shown: Purge | None
) -> tuple[Purge, Survey, Erasure, Replacements]:
    store = reader.store
    repo = store.committer.repo
    if reason := rewriting.obstacle(repo):
        raise PermissionDeniedError(f"Nothing was erased. {reason}")
    if store.outside_checkout([""]):
        raise PermissionDeniedError("The vault has a sparse checkout. Run `git sparse-checkout disable` there first.")
    found = survey(store, spaces)
    erasure = Erasure(found.versions, keys, peer, reader.rights.space)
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
    return plan, found, erasure, replacements


def _settle(reader: Reader) -> None:
    """Finish an earlier purge and empty the journal. Edits by hand are not committed: they may be the target."""
    store = reader.store
    repo = store.committer.repo
    if erased.unfinished(store):
        with files.storage_errors("erase"):
            erased.finish(store, reader.indexes.wipe)
    store.commit_pending()
    if store.waiting_on:
        raise GitError(f"Nothing was erased, because earlier writes wait for their commit: {store.waiting_on}")
    with index_lock(repo, store.state):
        rewriting.require_unlocked(repo)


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
    blobs = _stored(repo, in_git, len(found.head))
    switch = _rewrite(store, store.named(reader.rights.actor), found.history, erasure, blobs)
    doomed = _doomed(found, blobs)
    _require_out_of_reach(repo, switch, doomed)
    on_disk = replacements.get(ON_DISK, {})
    _require_unchanged(store, found, on_disk)

    cache, space = reader.indexes.cache, reader.rights.space
    spool.erase(store.state, cache, space, peer=erasure.peer, said=erasure.said, texts=erasure.texts)
    if not (replacements or switch.tip):
        return 0
    erased.note_purge(store, set(switch.replaced), refs(repo))
    erased.begin(store, switch)
    for path, data in on_disk.items():
        if data is None:
            checkout.remove(store.vault, path)
        else:
            files.replace(store.vault / path, data)
    moved = checkout.move_to(store.committer.repo, store.state, switch.tip, merge=None) if switch.tip else []
    touched = {*blobs.get(STAGED, ()), *(change.path for change in moved)}
    staged = [_with_blob(change, blobs.get(STAGED, {})) for change in found.staged if change.path in touched]
    if staged:
        with index_lock(repo, store.state) as scratch:
            set_entries(repo, scratch, {path: new for path, _, new in staged}, len(found.head))
            publish(repo, scratch)
    erased.finish(store, reader.indexes.wipe)
    remains.require_none(reader, found, erasure, {*doomed, *switch.replaced})
    if not rewriting.is_staged_apart(repo):  # a commit of that file would drop its staged version
        commit_edits(store)
    return len(switch.replaced)


def _doomed(found: Survey, blobs: Blobs) -> set[str]:
    """The blobs that only erased versions had."""
    steps = {commit.id: commit.changes for commit in found.history} | {STAGED: tuple(found.staged)}
    before = {change.new.id for changes in steps.values() for change in changes if change.new}
    after = (_with_blob(one, blobs.get(commit, {})).new for commit, changes in steps.items() for one in changes)
    return before - {blob.id for blob in after if blob}


def _require_unchanged(store: Store, found: Survey, paths: Collection[str]) -> None:
    """An editor and a person's own git ignore our lock."""
    repo = store.committer.repo
    read = {one.path: one.content.data for one in found.versions if one.commit == ON_DISK and one.path in paths}
    is_edited = any(store.read(path) != data for path, data in read.items())
    if is_edited or repo.head() != found.head or objects.staged(repo) != found.staged:
        raise ConflictError("The vault was changed while the purge was being prepared. Nothing was erased. Try again.")


def _stored(repo: Repo, replacements: Replacements, id_length: int) -> Blobs:
    """Write the new versions as blobs, and give their ids."""
    filters = Filters(repo, {path for files in replacements.values() for path in files})
    new = {(path, data): "" for files in replacements.values() for path, data in files.items() if data is not None}
    by_file = sorted(new, key=lambda version: version[0])
    rewriting.store_blobs(repo, (data for path, data in by_file if path not in filters.drivers))
    ids = {(path, data): filters.blob_id(path, data, id_length, store=True) for path, data in new}
    return {
        commit: {path: None if data is None else ids[path, data] for path, data in files.items()}
        for commit, files in replacements.items()
    }


def _with_blob(change: Difference, blobs: Mapping[str, str | None]) -> Difference:
    if not change.new or change.path not in blobs:
        return change
    blob = blobs[change.path]
    return change._replace(new=Blob(change.new.mode, blob) if blob else None)


def _rewrite(store: Store, actor: Actor, history: Sequence[rewriting.Commit], erasure: Erasure, blobs: Blobs) -> Switch:
    """Store the new history. Nothing leads to it yet."""
    repo = store.committer.repo
    messages = _Messages(history, erasure)
    edited = {}
    for commit in history:
        changes = tuple(_with_blob(change, blobs.get(commit.id, {})) for change in commit.changes)
        new = commit._replace(changes=changes, message=os.fsencode(messages.of(commit)))
        new = new.by("erased", "erased@goncho.invalid") if _is_by(commit, erasure.peer) else new
        if new != commit:
            edited[commit.id] = new
    if not edited:
        return Switch()
    replaced = rewriting.rewrite(repo, history, edited)
    refs = rewriting.refs(repo)
    new_ids = rewriting.follow(repo, refs, replaced)
    branch = repo.branch()
    head = refs.pop(f"refs/heads/{branch}")
    listed = erased.extended(store, replaced, rewriting.ancestors(repo, [head]), erasure.sources)
    draft = Draft(actor, message("Purge memories from history", actor, "purge"), int(time.time()), {ERASED: listed})
    return Switch(
        tip=store.committer.write_objects([draft], [new_ids.get(head, head)])[0],
        moves=[(ref, old, new_ids[old]) for ref, old in refs.items() if old in new_ids and ref != STASH],
        branch=branch,
        replaced=list(replaced),
        in_reflog=[new_ids.get(commit, commit) for commit in rewriting.only_in_reflogs(repo)],
        stashes=[
            rewriting.Stash(new_ids.get(commit, commit), at, messages.of_stash(commit, text))
            for commit, at, text in rewriting.stashes(repo)
        ],
    )


def _require_out_of_reach(repo: Repo, switch: Switch, doomed: set[str]) -> None:
    """A tag may name a file or a folder directly, and no rewriting of commits changes that."""
    moved = {ref for ref, _, _ in switch.moves} | {STASH, f"refs/heads/{switch.branch}"}
    others = {ref: target for ref, target in rewriting.refs(repo).items() if ref not in moved}
    if doomed.intersection(rewriting.reached(repo, others.values())):
        ref = next(ref for ref, target in others.items() if doomed.intersection(rewriting.reached(repo, [target])))
        raise PermissionDeniedError(
            f"{ref} names a file or folder with the text, so nothing was erased. Delete it with `git update-ref -d`."
        )


class _Messages:
    """A subject repeats a memory's words or its file's name, so a commit that touched one keeps only trailers."""

    def __init__(self, history: Sequence[rewriting.Commit], erasure: Erasure) -> None:
        self._blanks: dict[str, str] = {}
        self._by_subject: dict[str, list[str]] = {}
        for commit in history:
            lines = os.fsdecode(commit.message).split("\n")
            trailers = dict(line.split(": ", 1) for line in lines if line.startswith("Goncho-") and ": " in line)
            named = trailers.get("Goncho-Ids", "").split()
            if is_peers := _is_by(commit, erasure.peer):
                trailers.pop("Goncho-Actor", None)
            if is_peers or commit.id in erasure.commits or not erasure.ids.isdisjoint(named):
                self._blanks[commit.id] = _blank(trailers, erasure)
                self._by_subject.setdefault(lines[0], []).append(commit.id)

    def of(self, commit: rewriting.Commit) -> str:
        return self._blanks.get(commit.id) or self._without_quotes(os.fsdecode(commit.message))

    def of_stash(self, commit: str, text: str) -> str:
        return _ERASED if commit in self._blanks else self._without_quotes(text)

    def _without_quotes(self, text: str) -> str:
        for start, subject in _QUOTED_COMMIT.findall(text):
            if any(commit.startswith(start) for commit in self._by_subject.get(subject, ())):
                text = text.replace(subject, _ERASED)
        return text


def _is_by(commit: rewriting.Commit, peer: str | None) -> bool:
    return peer in (commit.author_name, commit.author_name.removeprefix("agent:"))


def _blank(trailers: Mapping[str, str], erasure: Erasure) -> str:
    kept = {key: trailers.get(key, "") for key in ("Goncho-Actor", "Goncho-Operation")}
    kept["Goncho-Ids"] = " ".join(key for key in trailers.get("Goncho-Ids", "").split() if key not in erasure.ids)
    return f"{_ERASED}\n\n" + "".join(f"{key}: {value}\n" for key, value in kept.items() if value)
