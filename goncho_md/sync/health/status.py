"""`status`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence

from goncho_md.errors import GitError
from goncho_md.git import checkout, worktree
from goncho_md.git.commits import is_locked
from goncho_md.index.visible import Visible
from goncho_md.model import Problem, Status
from goncho_md.read.reader import Reader
from goncho_md.sync import daemon_state, edits
from goncho_md.sync.health.strays import strays
from goncho_md.sync.health.unshared import unpurged, unshared
from goncho_md.sync.once import own_places
from goncho_md.vault import dates, erased
from goncho_md.vault.commits import stranded
from goncho_md.vault.journal import Intent
from goncho_md.vault.layout import CACHE, FRONT_PAGE, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.settings import FORMAT

UNFINISHED_PURGE = "A purge was cut short, so its data may remain. Run `doctor --fix`, then the purge again."


def status(reader: Reader) -> Status:
    store = reader.store
    spaces = reader.visible("all")
    problems = [problem for visible in spaces for problem in visible.index.problems(reader.peer)]
    problems += [*_setup_problems(reader), *(problem for visible in spaces for problem in _undecided(visible))]
    problems += [problem for visible in spaces for problem in _switched_off(visible)]
    if reader.peer is None:
        problems += [stray.problem for stray in strays(reader)]
    changed: dict[str, str] = {}
    pending = store.journal.read()[0]
    busy = None
    if store.repo and reader.peer is None:
        try:
            busy = store.repo.busy() or ("index.lock exists" if is_locked(store.repo) else None)
            changed = edits.uncommitted(store, own_places(reader))
            problems += _git_problems(reader, {} if pending else changed)
            problems += _out_of_reach(reader, pending, changed)
            if store.repo.top == store.vault:
                problems += unpurged(store)
            if store.mode == "auto":
                problems += unshared(store, reader.readable("all"))
        except GitError as error:
            problems.append(Problem(".", 1, str(error)))
    return Status(
        vault=str(store.vault),
        profile=reader.rights.profile,
        engine=store.settings.index_engine,
        commit=store.mode,
        counts=spaces[0].regardless(with_held=False).in_states("current").counts(),
        uncommitted=reader.defused(tuple(sorted(changed))),
        pending=len(pending),
        git_busy=busy,
        daemon=daemon_state.read(store.state),
        problems=reader.defused(tuple(problems)),
    )


def _setup_problems(reader: Reader) -> Iterator[Problem]:
    store = reader.store
    for key in store.settings.unknown:
        yield Problem(SETTINGS_FILE, 1, f"`{key}` is not a setting. Check its spelling.")
    if store.settings.format > FORMAT:
        yield Problem(SETTINGS_FILE, 1, "The vault is of a newer format, so it is read-only. Upgrade goncho-md.")
    if not (store.vault / reader.rights.space).is_dir():
        yield Problem(reader.rights.space, 1, "This profile has no folder yet. Check its name, or write to it.")
    for top in reader.indexes.folder(reader.rights.space).tops[1:]:
        if not os.path.isdir(top):
            yield Problem(top, 1, "This mounted folder is gone. Run `mount --remove` on it.")
    if store.repo is None:
        yield Problem(".", 1, "The vault is not in a git repository, so it has no history. Run `goncho-md init`.")
    if erased.unfinished(store):
        yield Problem(".", 1, UNFINISHED_PURGE)


def _undecided(visible: Visible) -> Iterator[Problem]:
    for item in visible.questions():
        if item.fields.get("kind") == "clash":
            subject = item.fields.get("subject", item.path)
            yield Problem(subject, 1, f"This was changed in two ways. The other version is in {item.path}.")
    for record, _, _ in visible.regardless().waiting("quarantined"):
        yield Problem(record.path, record.line, "Quarantined: it seems to try to steer an agent. See `review`.")


def _switched_off(visible: Visible) -> Iterator[Problem]:
    path = f"{visible.index.folder.space}/{FRONT_PAGE}"
    page = visible.regardless().only("front").records(path=path, own_id=False, limit=1)
    if any(one.status != "active" or dates.has_expired(one) for one in page):
        yield Problem(
            path,
            1,
            "The front page is switched off, so no pack has it. Remove `status` and any end date from its header.",
        )


def _out_of_reach(reader: Reader, pending: Sequence[Intent], changed: Collection[str]) -> Iterator[Problem]:
    """Writes that were acknowledged, and that git has set aside, hidden or cannot take."""
    store = reader.store
    undone = checkout.undone_by_a_merge(store.committer.repo) if store.mode == "auto" and changed else []
    aside = [change.path.removeprefix(store.prefix) for change in undone]
    for path in [*aside, *(stranded(store.committer, store.read, pending) if store.away.exists() else ())]:
        if space_of(path) in (reader.rights.space, WORKSPACE):
            yield Problem(
                path,
                1,
                "Git has set aside a write to this. With git on its branch, `sync` brings it back.",
            )
    if hidden := store.outside_checkout([reader.rights.space, WORKSPACE]):
        message = "This is not read, nor is any file outside the sparse checkout. Run `git sparse-checkout disable`."
        yield Problem(hidden[0], 1, message)
    yield from edits.unfiltered(store, changed)


def _git_problems(reader: Reader, by_hand: dict[str, str]) -> Iterator[Problem]:
    store = reader.store
    if store.mode == "auto":
        yield from edits.overwritten(store, by_hand)
    if worktree.tracked(store.committer.repo, [store.prefix + CACHE]):
        yield Problem(CACHE, 1, f"Git tracks the cache. Run `git rm -r --cached {CACHE}`.")
