"""`status`: one survey of a vault's files, its settings and its repository. `doctor` makes the repairs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import GitError
from goncho_md.git import log, rewriting, worktree
from goncho_md.git.commits import is_locked
from goncho_md.git.repo import Repo
from goncho_md.index.visible import Visible
from goncho_md.model import Problem, Status
from goncho_md.read.reader import Reader
from goncho_md.sync import edits
from goncho_md.sync.strays import Finding, Repair, copies, outside_profiles, passed_over
from goncho_md.vault import dates, erased, settings
from goncho_md.vault.journal import Intent
from goncho_md.vault.layout import CACHE, FRONT_PAGE, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.settings import FORMAT
from goncho_md.vault.store import Store

_SPARSE = "This is not read, nor is any file outside the sparse checkout. Run `git sparse-checkout disable`."
_TRACKED_CACHE = Problem(CACHE, 1, "Git tracks the cache. `doctor --fix` stages its removal, for you to commit.")


def status(reader: Reader) -> Status:
    return survey(reader)[0]


def survey(reader: Reader) -> tuple[Status, dict[Problem, Repair | None]]:
    """The status, and the repair of each problem that has one."""
    store = reader.store
    spaces = reader.visible("all")
    problems = [problem for visible in spaces for problem in visible.index.problems(reader.peer)]
    problems += [*_of_setup(reader), *(problem for visible in spaces for problem in _undecided(visible))]
    repairs = dict(_repairable(reader))
    problems += repairs
    changed: dict[str, str] = {}
    pending = store.journal.read()[0]
    busy = None
    if (repo := store.repo) and reader.peer is None:
        try:
            busy = repo.busy() or ("index.lock exists" if is_locked(repo) else None)
            seen = worktree.survey(repo, [store.prefix + place for place in edits.own_places(reader)])
            changed = edits.own_changes(store, seen.changed)
            if worktree.tracked(repo, [store.prefix + CACHE]):
                problems.append(_TRACKED_CACHE)
                repairs[_TRACKED_CACHE] = partial(worktree.untrack, repo, store.prefix + CACHE)
            problems += _set_aside(reader, pending, changed) if changed or store.away.exists() else ()
            if hidden := store.outside_checkout([reader.rights.space, WORKSPACE]):
                problems.append(Problem(hidden[0], 1, _SPARSE))
            problems += passed_over(store, seen, reader.readable("all"))
            if repo.top == store.vault:
                problems += [*_unpurged(store, repo), *_on_other_branches(reader, repo)]
        except GitError as error:
            problems.append(Problem(".", 1, str(error)))
    found = Status(
        vault=str(store.vault),
        profile=reader.rights.profile,
        engine=store.settings.index_engine,
        commit=store.mode,
        counts=spaces[0].regardless(with_held=False).in_states("current").counts(),
        uncommitted=reader.defused(tuple(sorted(changed))),
        pending=len(pending),
        git_busy=busy,
        daemon=running_daemon(store.state),
        problems=reader.defused(tuple(problems)),
    )
    return found, {reader.defused(problem): repair for problem, repair in repairs.items()}


def _of_setup(reader: Reader) -> Iterator[Problem]:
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


def _repairable(reader: Reader) -> Iterator[Finding]:
    store = reader.store
    if erased.unfinished(store):
        message = "A purge was cut short, so its data may remain. Run `doctor --fix`, then the purge again."
        yield Problem(".", 1, message), partial(erased.finish, store, reader.indexes.wipe)
    if reader.peer is None:
        yield from outside_profiles(reader)
        if former := settings.former_place(store.vault, store.state):
            message = f"The vault was at {former}, and its mounted folders were left behind. Run `doctor --fix`."
            yield Problem(".", 1, message), partial(settings.carry_over, former, store.vault, store.state)
        for space in reader.readable("all"):
            yield from copies(reader, space)


def _undecided(visible: Visible) -> Iterator[Problem]:
    for item in visible.questions():
        if item.fields.get("kind") == "clash":
            subject = item.fields.get("subject", item.path)
            yield Problem(subject, 1, f"This was changed in two ways. The other version is in {item.path}.")
    for record, _, _ in visible.regardless().waiting("quarantined"):
        yield Problem(record.path, record.line, "Quarantined: it seems to try to steer an agent. See `review`.")
    path = f"{visible.index.folder.space}/{FRONT_PAGE}"
    page = visible.regardless().only("front").records(path=path, own_id=False, limit=1)
    if any(one.status != "active" or dates.has_expired(one) for one in page):
        remedy = "Remove `status` and any end date from its header."
        yield Problem(path, 1, f"The front page is switched off, so no pack has it. {remedy}")


def _set_aside(reader: Reader, pending: Sequence[Intent], changed: dict[str, str]) -> Iterator[Problem]:
    """Writes that were acknowledged, and that git has set aside or cannot take, or that an editor undid."""
    from goncho_md.git.checkout import undone_by_a_merge
    from goncho_md.vault.commits import stranded

    store = reader.store
    undone = undone_by_a_merge(store.committer.repo) if store.mode == "auto" and changed else []
    aside = [change.path.removeprefix(store.prefix) for change in undone]
    for path in [*aside, *(stranded(store.committer, store.read, pending) if store.away.exists() else ())]:
        if space_of(path) in (reader.rights.space, WORKSPACE):
            yield Problem(path, 1, "Git has set aside a write to this. With git on its branch, `sync` brings it back.")
    yield from edits.unfiltered(store, changed)
    yield from edits.overwritten(store, changed) if store.mode == "auto" and not pending else ()


def _on_other_branches(reader: Reader, repo: Repo) -> Iterator[Problem]:
    if reader.store.mode == "auto" and repo.branch() and repo.head():
        for branch in log.branches_with_more(repo, reader.readable("all"), "Goncho-Operation"):
            yield Problem(".", 1, f"Some writes are only on the branch {branch}. Merge it, or delete it.")


def _unpurged(store: Store, repo: Repo) -> Iterator[Problem]:
    """Where the history that a purge replaced is known to be still."""
    replaced = erased.commits(store, "HEAD")
    if replaced and not replaced.keys().isdisjoint(rewriting.ancestors(repo, rewriting.refs(repo).values())):
        yield Problem(".", 1, "Git has brought purged history back into this clone. Run that purge again.")
    for remote in repo.remotes():
        for ref, commit in erased.still_on(store, remote).items() if replaced else ():
            if ref != repo.upstream(remote):
                remedy = "Delete or replace it there, and `pull` to look again."
            elif replaced[commit]:
                remedy = f"Replace it: {erased.push_command(repo, remote, commit)}"
            else:
                remedy = "`pull` says what to do."
            yield Problem(".", 1, f"The remote {remote} still holds what was purged, in {ref}. {remedy}")
        theirs = repo.commit(repo.tracking_ref(remote))
        purged = erased.commits(store, theirs).keys() - replaced.keys() if theirs else set()
        if purged and not purged.isdisjoint(log.ids(repo)):
            yield Problem(".", 1, f"This clone holds what was purged from {remote}. `pull` says what to do.")


def running_daemon(state: Path) -> dict[str, Any] | None:
    """It holds a lock, which the system releases however it ends."""
    try:
        found: dict[str, Any] = json.loads((state / "daemon.json").read_bytes())
    except (OSError, ValueError):
        return None
    from filelock import FileLock

    try:
        with FileLock(state / "daemon.lock", timeout=0):
            return None
    except TimeoutError:
        return found
