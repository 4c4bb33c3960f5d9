"""`sync` and `status`."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace

from goncho_md.errors import GitError
from goncho_md.index.access import Access
from goncho_md.index.semantic.hub import ModelError
from goncho_md.index.view import UNDECIDED
from goncho_md.model import Problem, Status, SyncResult
from goncho_md.recall.models import Models
from goncho_md.sync import daemon_state, edits
from goncho_md.trust.rivals import questions
from goncho_md.vault.git import literal
from goncho_md.vault.layout import CACHE, PROJECTS, SETTINGS_FILE, WORKSPACE, shelf_of
from goncho_md.vault.settings import FORMAT


def own_places(access: Access) -> list[str]:
    return [access.shelf, WORKSPACE, PROJECTS, SETTINGS_FILE]


def sync(access: Access, models: Models) -> SyncResult:
    progress = access.shelves.progress
    outcomes: dict[str, str] = {}
    problems: list[Problem] = []
    for shelf in (access.shelf, WORKSPACE):
        index = access.shelves.index(shelf)
        first = "scanned" not in index.meta()
        found = index.update(None, progress)
        # Building an index from nothing is not news about the files, unless git has not seen them either.
        outcomes |= {} if first and access.store.mode == "auto" else found
        problems += index.problems(access.peer)
    done = (
        edits.commit_edits(access.store, own_places(access))
        if access.store.settings.format <= FORMAT
        else edits.Edits()
    )
    try:
        models.prepare()
        for shelf in (access.shelf, WORKSPACE):
            models.catch_up(access.shelves.index(shelf), progress)
    except ModelError as error:
        problems.append(Problem(".", 1, f"Search is degraded to words only. {error}"))
    access.store.maintain()
    places = {(problem.path, problem.line) for problem in problems if problem.path != "."}
    problems += [problem for problem in done.problems if (problem.path, problem.line) not in places]
    counts = Counter((outcomes | {path: what for path, what in done.outcomes.items() if shelf_of(path)}).values())
    return SyncResult(counts["added"], counts["changed"], counts["removed"], done.committed, tuple(problems))


def status(access: Access) -> Status:
    store, view = access.store, access.view(any_session=True)
    indexes = access.indexes("all")
    problems = [problem for index in indexes for problem in index.problems(access.peer)]
    problems += [
        Problem(SETTINGS_FILE, 1, f"`{key}` is not a setting. Check its spelling.") for key in store.settings.unknown
    ]
    if store.settings.format > FORMAT:
        problems.append(
            Problem(SETTINGS_FILE, 1, "The vault is of a newer format, so it is read-only. Upgrade goncho-md.")
        )
    if not (store.vault / access.shelf).is_dir():
        problems.append(Problem(access.shelf, 1, "This profile has no folder yet. Check its name, or write to it."))
    problems += [
        Problem(top, 1, "This mounted folder is gone. Run `mount --remove` on it.")
        for top in indexes[0].folder.tops[1:]
        if not os.path.isdir(top)
    ]
    clashes = (item for index in indexes for item in questions(index, view) if item.fields.get("kind") == "clash")
    problems += [
        Problem(
            item.fields.get("subject", item.path), 1, f"Two clones changed this. The other version is in {item.path}."
        )
        for item in clashes
    ]
    rows = (
        row for index in indexes for row in index.select("f.path, p.line", replace(view, with_held=True), UNDECIDED)
    )
    problems += [
        Problem(row[0], row[1], "Quarantined: it seems to try to steer an agent. See `review`.") for row in rows
    ]
    changed: dict[str, str] = {}
    pending = store.journal.read()[0]
    busy = None
    if store.repo is None:
        problems.append(
            Problem(".", 1, "The vault is not in a git repository, so it has no history. Run `goncho-md init`.")
        )
    elif access.peer is None:
        busy = store.repo.busy() or ("index.lock exists" if (store.repo.git_dir / "index.lock").exists() else None)
        try:
            changed = edits.uncommitted(store, own_places(access))
            lost = edits.recently_overwritten(store) | (edits.overwritten(store, changed) if not pending else {})
            problems += edits.overwrite_problems(
                {path: sha for path, sha in lost.items() if shelf_of(path) in (access.shelf, WORKSPACE)}
            )
            if store.repo.text("ls-files", "--", literal(store.committer.prefix + CACHE)):
                problems.append(Problem(CACHE, 1, f"Git tracks the cache. Run `git rm -r --cached {CACHE}`."))
        except GitError as error:
            problems.append(Problem(".", 1, str(error)))
    return Status(
        vault=str(store.vault),
        profile=access.profile,
        engine=store.settings.index_engine,
        commit=store.mode,
        counts=indexes[0].counts(view),
        uncommitted=tuple(sorted(changed)),
        pending=len(pending),
        git_busy=busy,
        daemon=daemon_state.read(store.state),
        problems=tuple(problems),
    )
