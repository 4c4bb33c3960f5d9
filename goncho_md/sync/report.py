"""`sync` and `status`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from goncho_md.errors import GitError
from goncho_md.index.access import Access
from goncho_md.index.semantic.hub import ModelError
from goncho_md.index.shelf import Index
from goncho_md.index.view import UNDECIDED
from goncho_md.model import Problem, Status, SyncResult
from goncho_md.recall.models import Models
from goncho_md.sync import daemon_state, edits
from goncho_md.trust.rivals import questions
from goncho_md.vault import shredding
from goncho_md.vault.git import literal
from goncho_md.vault.layout import CACHE, PROJECTS, SETTINGS_FILE, WORKSPACE, shelf_of
from goncho_md.vault.maintenance import maintain
from goncho_md.vault.settings import FORMAT

UNFINISHED_PURGE = "A purge was cut short, so its data may remain. Run `doctor --fix`, then the purge again."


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
    maintain(access.store)
    places = {(problem.path, problem.line) for problem in problems if problem.path != "."}
    problems += [problem for problem in done.problems if (problem.path, problem.line) not in places]
    counts = Counter((outcomes | {path: what for path, what in done.outcomes.items() if shelf_of(path)}).values())
    return SyncResult(counts["added"], counts["changed"], counts["removed"], done.committed, tuple(problems))


def status(access: Access) -> Status:
    store, indexes = access.store, access.indexes("all")
    problems = [problem for index in indexes for problem in index.problems(access.peer)]
    problems += [*_setup_problems(access), *(problem for index in indexes for problem in _undecided(access, index))]
    changed: dict[str, str] = {}
    pending, busy = store.journal.read()[0], None
    if store.repo and access.peer is None:
        busy = store.repo.busy() or ("index.lock exists" if (store.repo.git_dir / "index.lock").exists() else None)
        try:
            changed = edits.uncommitted(store, own_places(access))
            problems += _git_problems(access, {} if pending else changed)
        except GitError as error:
            problems.append(Problem(".", 1, str(error)))
    return Status(
        vault=str(store.vault),
        profile=access.profile,
        engine=store.settings.index_engine,
        commit=store.mode,
        counts=indexes[0].counts(access.view(any_session=True)),
        uncommitted=tuple(sorted(changed)),
        pending=len(pending),
        git_busy=busy,
        daemon=daemon_state.read(store.state),
        problems=tuple(problems),
    )


def _setup_problems(access: Access) -> Iterator[Problem]:
    store = access.store
    for key in store.settings.unknown:
        yield Problem(SETTINGS_FILE, 1, f"`{key}` is not a setting. Check its spelling.")
    if store.settings.format > FORMAT:
        yield Problem(SETTINGS_FILE, 1, "The vault is of a newer format, so it is read-only. Upgrade goncho-md.")
    if not (store.vault / access.shelf).is_dir():
        yield Problem(access.shelf, 1, "This profile has no folder yet. Check its name, or write to it.")
    for top in access.shelves.folder(access.shelf).tops[1:]:
        if not os.path.isdir(top):
            yield Problem(top, 1, "This mounted folder is gone. Run `mount --remove` on it.")
    if store.repo is None:
        yield Problem(".", 1, "The vault is not in a git repository, so it has no history. Run `goncho-md init`.")
    if shredding.unfinished(store):
        yield Problem(".", 1, UNFINISHED_PURGE)


def _undecided(access: Access, index: Index) -> Iterator[Problem]:
    view = access.view(any_session=True)
    for item in questions(index, view):
        if item.fields.get("kind") == "clash":
            subject = item.fields.get("subject", item.path)
            yield Problem(subject, 1, f"Two clones changed this. The other version is in {item.path}.")
    for path, line in index.select("f.path, p.line", view._replace(with_held=True), UNDECIDED):
        yield Problem(path, line, "Quarantined: it seems to try to steer an agent. See `review`.")


def _git_problems(access: Access, by_hand: dict[str, str]) -> Iterator[Problem]:
    store = access.store
    lost = edits.recently_overwritten(store) | edits.overwritten(store, by_hand)
    own = {path: sha for path, sha in lost.items() if shelf_of(path) in (access.shelf, WORKSPACE)}
    yield from edits.overwrite_problems(own)
    if store.committer.repo.text("ls-files", "--", literal(store.committer.prefix + CACHE)):
        yield Problem(CACHE, 1, f"Git tracks the cache. Run `git rm -r --cached {CACHE}`.")
