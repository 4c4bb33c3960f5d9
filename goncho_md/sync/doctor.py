"""The looks that cost more than `status` may: `doctor` with its repairs, and why a mount passes over a file."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.files import storage_errors
from goncho_md.git import checkout
from goncho_md.git.commits import clear_own_locks, is_locked, is_ours, needs_packing
from goncho_md.git.repo import Repo
from goncho_md.index.schema import key_of
from goncho_md.model import Mounted, Remedy, Skipped
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import commit_edits, own_places
from goncho_md.sync.status import survey
from goncho_md.sync.strays import Repair
from goncho_md.vault import dates
from goncho_md.vault.create import create_vault, missing_git_files, pack
from goncho_md.vault.folder import Folder
from goncho_md.vault.folder import survey as every_file
from goncho_md.vault.layout import WORKSPACE
from goncho_md.vault.settings import local_folder


def doctor(reader: Reader, fix: bool) -> list[Remedy]:
    """No repair changes a memory's text."""
    found = left = _findings(reader)
    if fix and found:
        for repair in filter(None, found.values()):
            with reader.store.transaction(), storage_errors("repair the vault"):
                repair()
        if reader.peer is None:
            commit_edits(reader.store, own_places(reader))
        left = _findings(reader)
    unfixable = {message for message, repair in left.items() if repair is None}
    told = [message for message in found | left if found.get(message) or message in unfixable]
    return reader.defused([Remedy(message, bool(found.get(message)), message not in left) for message in told])


def _findings(reader: Reader) -> dict[str, Repair | None]:
    """Git comes first, since other repairs need it."""
    found: dict[str, Repair | None] = {}
    try:
        found.update(_of_git(reader, reader.store.repo) if reader.store.repo else ())
    except GitError as error:
        found[str(error)] = None
    status, repairs = survey(reader)
    problems = repairs | {problem: None for problem in status.problems if problem not in repairs}
    return found | {one.message if one.path == "." else str(one): repair for one, repair in problems.items()}


def _of_git(reader: Reader, repo: Repo) -> Iterator[tuple[str, Repair | None]]:
    store = reader.store
    repo.require_version()
    if repo.flag("commit.gpgsign") and store.mode == "auto" and not store.committer.signs:
        remedy = f"To sign, set `git.sign = true` in {local_folder() / 'config.toml'}."
        yield f"`commit.gpgsign` is passed over. {remedy}", None
    if is_locked(repo):
        if is_ours(repo, store.state):
            yield "A goncho-md process left git's index locked.", lambda: clear_own_locks(repo, store.state)
        else:
            yield "Another program holds .git/index.lock. If no git is running, delete that file.", None
    if store.mode == "auto" and (reason := repo.busy()):
        yield f"Commits are waiting, because {reason}.", None
    elif store.journal.size() or checkout.is_unfinished(store.state):
        yield "Writes are waiting to be committed.", store.commit_pending
        if store.waiting_on:
            yield f"The last attempt failed: {store.waiting_on}", None
    if missing_git_files(store):
        remake = partial(create_vault, store.vault, reader.rights.profile, reader.rights.actor, store)
        yield ".gitignore or .gitattributes lacks goncho-md's lines.", remake
    if litter := [file for space in (reader.rights.space, WORKSPACE) for file in _litter(store.vault / space)]:
        yield "A crash left temporary files.", lambda: list(map(partial(Path.unlink, missing_ok=True), litter))
    index = reader.indexes.index(reader.rights.space)
    if not index.is_sound():
        yield "The index is damaged.", index.database.discard
    if repo.top == store.vault and needs_packing(repo):
        yield "The repository needs packing, and is slow until then.", lambda: pack(store)


def _litter(folder: Path) -> list[Path]:
    found = (Path(top, name) for top, _, names in os.walk(folder) for name in names if name.startswith(".goncho-"))
    return [file for file in found if file.suffix == ".tmp" and time.time() - file.lstat().st_mtime > 5]


def mounted(reader: Reader, top: Path, project: Path | None) -> Mounted:
    """How many notes are found in it, and why each other file is not."""
    visible = reader.within().surveyed().in_states("current")
    found = visible.paths_with_text(top.as_posix())
    skipped = []
    for inside, reason in every_file(top):
        path = (top / inside).as_posix()
        if path not in found:
            reason = reason or _why_not_found(visible.index.folder, path)
            skipped.append(Skipped(key_of(inside), reason))
    return reader.defused(Mounted(top.as_posix(), len(found), tuple(skipped), str(project) if project else None))


def _why_not_found(folder: Folder, path: str) -> str:
    from goncho_md.vault.document import parse

    if key_of(path) != path:
        return "its name is not valid Unicode"
    if folder.ignores(path):
        return "the setting `ignore` names it"
    document = parse(path, folder.read(path))
    record = document.record
    if record.kind == "skipped" or (document.problems and not document.parts):
        return document.problems[0].message
    if record.status != "active":
        return f"its header has `status: {record.status}`"
    if dates.has_expired(record):
        return "its header says that it has expired"
    if record.valid_from and record.valid_from > dates.now():
        return "its header says that it is not valid yet"
    if any(part.held for part in document.parts):
        return "it seems to try to steer an agent, so it waits in `review`"
    if document.parts:
        return "its header keeps it for a peer or a session"
    return "it has only comments or bookkeeping" if record.text.strip("-*+ \t\n") else "it has no text"
