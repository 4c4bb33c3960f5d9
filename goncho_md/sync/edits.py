"""`sync`: indexing every change, and committing what people edited by hand under their own name."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from goncho_md.errors import GitError, StorageError
from goncho_md.files import MAX_FILE
from goncho_md.git import worktree
from goncho_md.git.worktree import raw_id
from goncho_md.model import Problem, SyncResult
from goncho_md.read.reader import Reader
from goncho_md.vault import settings
from goncho_md.vault.create import maintain
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import PROJECTS, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.settings import FORMAT
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import text_of

if TYPE_CHECKING:
    from goncho_md.read.models import Models


@dataclass(slots=True)
class HandEdits:
    """What happened to each path ("added", "changed", "removed"), how many were committed, and why some were not."""

    outcomes: dict[str, str] = field(default_factory=dict)
    committed: int = 0
    deferred: bool = False
    problems: list[Problem] = field(default_factory=list)
    withheld: list[Problem] = field(default_factory=list)


def sync(reader: Reader, models: Models) -> SyncResult:
    from goncho_md.index.hub import ModelError

    progress = reader.indexes.progress
    outcomes: dict[str, str] = {}
    problems: list[Problem] = []
    for space in (reader.rights.space, WORKSPACE):
        index = reader.indexes.index(space)
        first = "scanned" not in index.meta()
        found = index.update(None, progress)
        # Building an index from nothing is not news about the files, unless git has not seen them either.
        if not (first and reader.store.mode == "auto"):
            outcomes |= found
        problems += index.problems(reader.peer)
    done = commit_edits(reader.store, own_places(reader)) if reader.store.settings.format <= FORMAT else HandEdits()
    try:
        models.prepare()
        for space in (reader.rights.space, WORKSPACE):
            models.catch_up(reader.indexes.index(space), progress)
    except ModelError as error:
        problems.append(Problem(".", 1, f"Search is degraded to words only. {error}"))
    maintain(reader.store)
    settings.note_place(reader.store.vault, reader.store.state)
    places = {(problem.path, problem.line) for problem in problems if problem.path != "."}
    problems += [problem for problem in done.problems if (problem.path, problem.line) not in places]
    counts = Counter((outcomes | {path: what for path, what in done.outcomes.items() if space_of(path)}).values())
    return SyncResult(
        counts["added"], counts["changed"], counts["removed"], done.committed, reader.defused(tuple(problems))
    )


def own_places(reader: Reader) -> list[str]:
    return [reader.rights.space, WORKSPACE, PROJECTS, SETTINGS_FILE]


def uncommitted(store: Store, under: Sequence[str] = ()) -> dict[str, str]:
    """The vault's own files that differ from the last commit."""
    places = [store.prefix + place for place in under or [""]]
    return own_changes(store, worktree.changed(store.repo, places)) if store.repo else {}


def own_changes(store: Store, changed: Mapping[str, bool]) -> dict[str, str]:
    """Of the files that git says have changed, those that are the vault's, each with what happened to it."""
    folders: dict[str, Folder] = {}
    found = {}
    for name, new in changed.items():
        path = name.removeprefix(store.prefix)
        space = space_of(path) or (PROJECTS if path.startswith(f"{PROJECTS}/") else None)
        if space and space not in folders:
            folders[space] = Folder(store.vault, space, store.settings.ignore)
        if path == SETTINGS_FILE or (space and folders[space].holds(path)):
            there = os.path.lexists(store.vault / path)
            if there or not new:
                found[path] = "removed" if not there else "added" if new else "changed"
    return found


def commit_edits(store: Store, under: Sequence[str] = ()) -> HandEdits:
    """Writes that await git go first, so that an agent's work is never credited to a person."""
    edits = HandEdits()
    with store.transaction():
        if store.mode == "manual":
            return edits
        try:
            if not store.commit_pending():
                raise GitError(store.waiting_on)
            if not (changed := uncommitted(store, under)):
                return edits
            committer = store.committer
            if reason := committer.repo.busy():
                raise GitError(reason)
            edits.problems += unfiltered(store, changed)
            contents = committer.differing(_committable(store, changed, edits))
            edits.outcomes = {path: changed[path] for path in contents}
            edits.problems += overwritten(store, edits.outcomes)
            drafts = []
            # One commit for each space, so that no profile's history names another's files.
            for _, paths in groupby(sorted(contents, key=lambda path: space_of(path) or ""), space_of):
                drafts.append(committer.hand_edit({path: contents[path] for path in paths}, int(time.time())))
            if drafts:
                committer.commit(drafts)
                edits.committed = len(contents)
        except (GitError, OSError) as error:
            edits.deferred = True
            edits.problems.append(Problem(".", 1, f"Edits are saved but not committed yet: {error}"))
    return edits


def _committable(store: Store, changed: dict[str, str], edits: HandEdits) -> dict[str, bytes | None]:
    contents = {}
    for path in changed:
        try:
            data = store.read(path)
            if data and len(data) > MAX_FILE:
                raise StorageError(f"It is over {MAX_FILE >> 20} MiB. Split it.")
        except StorageError as error:
            edits.withheld.append(Problem(path, 1, str(error)))  # no problem of its own, as the index reports it
            continue
        if problem := _why_not(store, path, data):
            edits.problems.append(problem)
            edits.withheld.append(problem)
        else:
            contents[path] = data
    return contents


def _why_not(store: Store, path: str, data: bytes | None) -> Problem | None:
    from goncho_md.vault.frontmatter import conflict_line

    if line := conflict_line(text_of(data)):
        return Problem(path, line, "Not committed while it has conflict markers. Keep one side.")
    if secrets := store.committer.new_secrets(path, data) if path != SETTINGS_FILE else []:
        return Problem(path, secrets[0].line, "Not committed while it holds what looks like a secret. Remove it.")
    return None


def unfiltered(store: Store, changed: Collection[str]) -> Iterator[Problem]:
    """Files that the last commit holds as they are, though a filter covers them. It raises if the filter fails."""
    committer = store.committer
    filters = committer.filters(changed)
    paths = sorted(path.removeprefix(committer.prefix) for path in filters.drivers)
    in_head = committer.blobs(committer.repo.head(), paths)
    for path in paths:
        data = store.read(path)
        cleaned = data and filters.blob_id(committer.prefix + path, data, 0)
        if data and path in in_head and in_head[path] == raw_id(data, len(in_head[path])) != cleaned:
            message = "This was committed without its filter. `sync` mends that, but history keeps the clear text."
            yield Problem(path, 1, message)


def overwritten(store: Store, outcomes: dict[str, str]) -> list[Problem]:
    from goncho_md.vault import reviews

    changed = [path for path, outcome in outcomes.items() if outcome == "changed"][: reviews.MOST_FILES]
    found = reviews.clashes(store.committer.repo, store.prefix, {path: store.read(path) for path in changed})
    message = "A saved edit took back a write, perhaps from an outdated buffer. `sync` keeps both for `review`."
    return [Problem(path, 1, message) for path in found]
