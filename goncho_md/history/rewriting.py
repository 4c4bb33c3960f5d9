"""Making a history without the erased memories, beside the one that has them."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence

from goncho_md.errors import PermissionDeniedError
from goncho_md.git import rewriting
from goncho_md.git import rewriting as shredding
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.repo import Repo
from goncho_md.git.rewriting import STASH, Commit
from goncho_md.git.worktree import Filters
from goncho_md.history.erasure import Erasure
from goncho_md.model import Actor
from goncho_md.text.patterns import lazy
from goncho_md.vault import erased
from goncho_md.vault.commits import Draft, message
from goncho_md.vault.erased import Switch
from goncho_md.vault.layout import ERASED
from goncho_md.vault.store import Store

Replacements = Mapping[str, Mapping[str, bytes | None]]
"""By commit and path, what a version becomes. None removes it."""
Blobs = Mapping[str, Mapping[str, str | None]]
"""The same, by the ids of blobs."""

_ERASED = "Change memories (message erased)"
# As in a stash's "WIP on main: 94976aa Remember: We deploy on Fridays."
_QUOTED_COMMIT = lazy(r"(?m)\b([0-9a-f]{4,}) (.+)$")


def stored(repo: Repo, replacements: Replacements, id_length: int) -> Blobs:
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


def with_blob(change: Difference, blobs: Mapping[str, str | None]) -> Difference:
    if not change.new or change.path not in blobs:
        return change
    blob = blobs[change.path]
    return change._replace(new=Blob(change.new.mode, blob) if blob else None)


def rewrite(store: Store, actor: Actor, history: Sequence[Commit], erasure: Erasure, blobs: Blobs) -> Switch:
    """Store the new history. Nothing leads to it yet."""
    repo = store.committer.repo
    messages = _Messages(history, erasure)
    edited = {}
    for commit in history:
        changes = tuple(with_blob(change, blobs.get(commit.id, {})) for change in commit.changes)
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
        in_reflog=[new_ids.get(commit, commit) for commit in shredding.only_in_reflogs(repo)],
        stashes=[
            shredding.Stash(new_ids.get(commit, commit), at, messages.of_stash(commit, text))
            for commit, at, text in shredding.stashes(repo)
        ],
    )


def require_out_of_reach(repo: Repo, switch: Switch, doomed: set[str]) -> None:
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

    def __init__(self, history: Sequence[Commit], erasure: Erasure) -> None:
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

    def of(self, commit: Commit) -> str:
        return self._blanks.get(commit.id) or self._without_quotes(os.fsdecode(commit.message))

    def of_stash(self, commit: str, text: str) -> str:
        return _ERASED if commit in self._blanks else self._without_quotes(text)

    def _without_quotes(self, text: str) -> str:
        for start, subject in _QUOTED_COMMIT.findall(text):
            if any(commit.startswith(start) for commit in self._by_subject.get(subject, ())):
                text = text.replace(subject, _ERASED)
        return text


def _is_by(commit: Commit, peer: str | None) -> bool:
    return peer in (commit.author_name, commit.author_name.removeprefix("agent:"))


def _blank(trailers: Mapping[str, str], erasure: Erasure) -> str:
    kept = {key: trailers.get(key, "") for key in ("Goncho-Actor", "Goncho-Operation")}
    kept["Goncho-Ids"] = " ".join(key for key in trailers.get("Goncho-Ids", "").split() if key not in erasure.ids)
    return f"{_ERASED}\n\n" + "".join(f"{key}: {value}\n" for key, value in kept.items() if value)
