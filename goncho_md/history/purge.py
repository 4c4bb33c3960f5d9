"""`purge`: erasing memories from the files, the index and all of history."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md.errors import NotFoundError, PermissionDeniedError
from goncho_md.history.erasure import Erasure
from goncho_md.history.log import life_of
from goncho_md.history.rewriting import Edits, rewrite
from goncho_md.index.access import Access
from goncho_md.model import Purge
from goncho_md.vault import checkout, files, objects, shredding
from goncho_md.vault.commits import Draft, message
from goncho_md.vault.document import parse
from goncho_md.vault.git import Repo
from goncho_md.vault.layout import ERASED, PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, shelf_of

_OF_THE_VAULT = (".", f"{PROFILES}/", f"{WORKSPACE}/", f"{PROJECTS}/", SETTINGS_FILE, "README", "LICENSE")
_ERASED_NOTE = "# Commits that `goncho-md purge` replaced. A pull refuses any history that holds one.\n"


def purge(access: Access, keys: Sequence[str], peer: str | None, shelves: Sequence[str], dry_run: bool) -> Purge:
    """The caller holds the vault's lock, and has committed what could be."""
    store, repo = access.store, access.store.committer.repo
    if shredding.unfinished(store) and not dry_run:
        with files.storage_errors("erase"):
            shredding.finish(store, access.shelves.wipe)
    own = {(path, blob) for path, blob in _every_version(repo, store.vault) if shelf_of(path) in shelves}
    data = dict(objects.contents(repo, (blob for _, blob in own)))
    folders = [files.Folder(store.vault, shelf) for shelf in shelves]
    on_disk = {
        path: content for folder in folders for path in folder.scan() if isinstance(content := folder.read(path), bytes)
    }
    erasure = _survey(access, keys, peer, shelves, {*((path, data[blob.id]) for path, blob in own), *on_disk.items()})
    edits = {(path, blob): new for path, blob in own if (new := erasure.apply(path, data[blob.id])) != data[blob.id]}
    cut = {path: new for path, content in on_disk.items() if (new := erasure.apply(path, content)) != content}
    scrubbed = {*cut, *(path for path, _ in edits)} - erasure.paths
    replaced = 0
    if (edits or cut) and not dry_run:
        with files.storage_errors("erase"):
            replaced = _erase(access, erasure, edits, cut)
    remotes = tuple(repo.text("remote").split())
    return Purge(tuple(sorted(erasure.paths)), tuple(sorted(scrubbed)), replaced, remotes, done=not dry_run)


def _every_version(repo: Repo, vault: Path) -> set[tuple[str, objects.Blob]]:
    listed = repo.run("log", "--all", "-m", "--root", "--format=", "--raw", "-z", "--no-abbrev", "--no-renames")
    versions = {(path, new) for path, _, new in objects.raw_entries(listed) if new and new.regular}
    foreign = any(not path.startswith(_OF_THE_VAULT) and not path.lower().endswith(".md") for path, _ in versions)
    if repo.top != vault or foreign:
        raise PermissionDeniedError(
            f"{repo.top} holds more than the vault, so its history is not ours to rewrite. Use `forget`, or run "
            "git-filter-repo yourself."
        )
    if repo.commit("refs/stash") or repo.shallow() or (repo.common_dir / "worktrees").exists():
        raise PermissionDeniedError(
            "The vault has a stash, other worktrees or a shallow history, where data would survive. Remove those first."
        )
    return versions


def _survey(
    access: Access, keys: Sequence[str], peer: str | None, shelves: Sequence[str], versions: set[tuple[str, bytes]]
) -> Erasure:
    parsed = [(parse(path, data), data) for path, data in versions]
    known = {
        name
        for document, _ in parsed
        for name in (document.record.id, document.record.path, *(part.id for part in document.parts))
    }
    for key in keys:
        if key not in known:
            _refuse(access, key)
    erasure = Erasure(set(keys), peer, {key for key in keys if shelf_of(key) in shelves})
    for turn in range(3):  # one version gives a path, and that path's other versions give other ids
        for document, data in parsed:
            erasure.learn(document, data)
        if turn == 0 and keys:
            lives = [commit for path in erasure.paths for commit in life_of(access, path, shelves)]
            erasure.paths.update(old for commit in lives for old in commit.paths)
    return erasure


def _refuse(access: Access, key: str) -> None:
    with suppress(NotFoundError):
        if shelf_of(path := access.locate(key, "profile")) is None:
            raise PermissionDeniedError(f"{path} is in a mounted folder, which is read-only. Delete it there.")
    raise NotFoundError(f"No memory {key!r} is here or in history. Nothing was erased. Check the id and the scope.")


def _erase(access: Access, erasure: Erasure, edits: Edits, cut: dict[str, bytes | None]) -> int:
    """History is rewritten in a copy. The vault then moves to it as it would on a pull."""
    store, repo = access.store, access.store.committer.repo
    shredding.begin(store)
    refs, replaced = rewrite(repo, store.state, erasure, edits) if edits else ({}, [])
    tip = _record(access, refs.get(f"refs/heads/{repo.branch()}"), replaced) if edits else None
    shredding.begin(store, tip, refs)
    for path, data in cut.items():
        if data is None:
            checkout.remove(store.vault, path)
        else:
            files.replace(store.vault / path, data)
    if tip:
        checkout.move_to(store.committer, store.state, tip)
    shredding.finish(store, access.shelves.wipe)
    return len(replaced)


def _record(access: Access, tip: str | None, replaced: Sequence[str]) -> str:
    store, actor = access.store, access.store.named(access.actor)
    listed = (store.read(ERASED) or _ERASED_NOTE.encode()) + "".join(f"{sha}\n" for sha in replaced).encode()
    draft = Draft(actor, message("Purge memories from history", actor, "purge"), int(time.time()), {ERASED: listed})
    return store.committer.write_objects([draft], [tip] if tip else [])[0]
