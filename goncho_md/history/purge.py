"""`purge`: erasing memories from the files, the index and all of history."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from goncho_md import files
from goncho_md.access.reader import Reader
from goncho_md.errors import NotFoundError, PermissionDeniedError
from goncho_md.git import objects
from goncho_md.git.filters import Filters, raw_id
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.repo import Repo
from goncho_md.history import lives
from goncho_md.history.erasure import Erasure
from goncho_md.history.lives import ON_DISK, Content, Step, Version
from goncho_md.history.mentions import Mentions, is_mostly_in
from goncho_md.history.rewriting import Replacements, rewrite
from goncho_md.model import Purge
from goncho_md.text.patterns import lazy
from goncho_md.vault import spool
from goncho_md.vault.folder import Folder
from goncho_md.vault.git import checkout, erased, shredding
from goncho_md.vault.git.commits import Draft, message
from goncho_md.vault.kinds import kind_at
from goncho_md.vault.layout import ERASED, PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import text_of

_OF_THE_VAULT = (".", f"{PROFILES}/", f"{WORKSPACE}/", f"{PROJECTS}/", SETTINGS_FILE, "README", "LICENSE")
# What an editor keeps beside notes, and the files of git's own notes.
_OF_NOTES = lazy(
    r"(?i)\.(?:md|canvas|base|excalidraw|png|jpe?g|gif|webp|avif|svg|pdf|mp[34]|m4a|wav|webm)$|^[0-9a-f/]{40,}$"
)
_SHA1_DIGITS = 40


def purge(reader: Reader, keys: Sequence[str], peer: str | None, spaces: Sequence[str], dry_run: bool) -> Purge:
    """The caller holds the vault's lock, and has committed what could be."""
    store = reader.store
    repo = store.committer.repo
    repo.require_version()
    if shredding.unfinished(store) and not dry_run:
        with files.storage_errors("erase"):
            shredding.finish(store, reader.indexes.wipe)
    history = list(lives.steps(repo))
    _require_rewritable(store, history)
    versions = _versions(store, history, spaces)
    erasure = Erasure(versions, keys, peer)
    for key in set(keys) - erasure.found:
        _refuse(reader, key)

    replacements: dict[str, dict[str, bytes | None]] = {}
    for version in versions:
        if (left := erasure.apply(version)) != version.content.data:
            replacements.setdefault(version.commit, {})[version.path] = left
    cut = {path for changed in replacements.values() for path, left in changed.items() if left is not None}
    mentions = tuple(_mentions(erasure))
    pushes = tuple(erased.push_command(repo, name, _last_pulled(repo, name)) for name in repo.text("remote").split())
    replaced = 0
    if not dry_run:
        with files.storage_errors("erase"):
            spool.erase(store.state, reader.indexes.cache, reader.rights.space, peer=peer, said=erasure.said)
            replaced = _erase(reader, erasure, replacements) if replacements else 0
    return Purge(
        erased=tuple(sorted(erasure.paths)),
        scrubbed=tuple(sorted(cut)),
        commits=replaced,
        remotes=tuple(repo.text("remote").split()),
        done=not dry_run,
        mentions=mentions,
        pushes=pushes,
    )


def _require_rewritable(store: Store, history: Sequence[Step]) -> None:
    repo = store.committer.repo
    paths = {change.path for step in history for change in step.changes}
    foreign = sorted(path for path in paths if not (path.startswith(_OF_THE_VAULT) or _OF_NOTES.search(path)))
    if repo.top != store.vault or foreign:
        raise PermissionDeniedError(
            f"{repo.top} holds more than the vault{f', such as {foreign[0]}' if foreign else ''}, so its history is "
            "not ours to rewrite. Use `forget`, or run git-filter-repo yourself."
        )
    if repo.commit("refs/stash") or repo.shallow() or (repo.common_dir / "worktrees").exists():
        raise PermissionDeniedError(
            "The vault has a stash, other worktrees or a shallow history, where data would survive. Remove those first."
        )
    if len(repo.head() or "") > _SHA1_DIGITS:
        raise PermissionDeniedError(
            "This repository uses SHA-256, which git-filter-repo cannot rewrite, so nothing was erased. Move the "
            "memory that you keep to a new vault with `export` and `import`, and delete this one."
        )
    if store.outside_checkout([""]):
        raise PermissionDeniedError("The vault has a sparse checkout. Run `git sparse-checkout disable` there first.")


def _versions(store: Store, history: Sequence[Step], spaces: Sequence[str]) -> list[Version]:
    """Those in the spaces, the files on disk last."""
    repo = store.committer.repo

    def is_searched(path: str) -> bool:
        """A note may have begun outside any profile, where Obsidian puts new ones."""
        return space_of(path) in spaces or (path.lower().endswith(".md") and not path.startswith(_OF_THE_VAULT))

    own = [step._replace(changes=[one for one in step.changes if is_searched(one.path)]) for step in history]
    blobs = ((path, new) for step in own for path, _, new in step.changes if new and new.regular)
    contents = {blob: Content(data) for blob, data in objects.contents(repo, blobs).items()}
    committed = {path: blob for space in spaces for path, blob in objects.tree(repo, "HEAD", space).items()}
    filters = Filters(repo, committed)
    # With a filter that is not set up, as in a locked git-crypt vault, nothing could be read. This raises then.
    for path in {driver: path for path, driver in filters.drivers.items()}.values():
        filters.blob_id(path, b"\n", _SHA1_DIGITS)
    on_disk = {}
    for folder in (Folder(store.vault, space) for space in spaces):
        # Git may have files that a scan passes over, such as an editor's backup.
        for path in {*folder.scan(), *(path for path in committed if space_of(path) == folder.space)}:
            if isinstance(data := folder.read(path), bytes) and (store.vault / path).is_file():
                blob = Blob("100644", raw_id(data, _SHA1_DIGITS))
                contents.setdefault(blob.id, Content(data))
                on_disk[path] = blob
    now = [Difference(path, committed.get(path), on_disk.get(path)) for path in sorted({*committed, *on_disk})]
    return lives.versions([*own, Step(ON_DISK, False, now)], contents)


def _refuse(reader: Reader, key: str) -> None:
    with suppress(NotFoundError):
        if space_of(path := reader.locate(key, "profile")) is None:
            raise PermissionDeniedError(f"{path} is in a mounted folder, which is read-only. Delete it there.")
    raise NotFoundError(f"No memory {key!r} is here or in history. Nothing was erased. Check the id and the scope.")


def _mentions(erasure: Erasure) -> Iterator[str]:
    """In the last version of each memory that stays: the same words, erased evidence, or a note much like it."""
    mentions = Mentions(erasure.texts, erasure.peer)
    notes = [version.content.body for version in erasure.firsts if kind_at(version.path).body == "passages"]
    for version in sorted(erasure.last.values(), key=lambda version: version.path):
        text = text_of(erasure.apply(version))
        lines = list(mentions.lines_in(text))
        is_gone = version.commit != ON_DISK
        rests_on_it = not erasure.ids.isdisjoint(version.content.header.items("evidence"))
        if text and not lines and (rests_on_it or (is_gone and is_mostly_in(version.content.body, notes))):
            lines = [1]
        yield from (f"{version.path}:{line}" + " (in history)" * is_gone for line in lines)


def _last_pulled(repo: Repo, remote: str) -> str:
    """The newest commit of the remote's branch that this branch has."""
    tracking = f"refs/remotes/{remote}/{repo.upstream(remote).removeprefix('refs/heads/')}"
    return repo.ask("merge-base", "HEAD", tracking) or ""


def _erase(reader: Reader, erasure: Erasure, replacements: Replacements) -> int:
    """History is rewritten in a copy. The vault then moves to it as it would on a pull."""
    store = reader.store
    repo = store.committer.repo
    in_history = {commit: changed for commit, changed in replacements.items() if commit != ON_DISK}
    shredding.begin(store)
    tip = None
    refs: dict[str, str] = {}
    replaced = set(in_history)  # a commit that only a reflog reaches is dropped, and not rewritten
    if in_history:
        refs, rewritten = rewrite(repo, store.state, erasure, in_history)
        replaced.update(rewritten)
        actor = store.named(reader.rights.actor)
        listed = erased.extended(store, replaced, merged=set(repo.text("rev-list", "HEAD").split()))
        draft = Draft(actor, message("Purge memories from history", actor, "purge"), int(time.time()), {ERASED: listed})
        tip = store.committer.write_objects([draft], [refs[f"refs/heads/{repo.branch()}"]])[0]
    shredding.begin(store, tip, refs)
    for path, data in replacements.get(ON_DISK, {}).items():
        if data is None:
            checkout.remove(store.vault, path)
        else:
            files.replace(store.vault / path, data)
    if tip:
        checkout.move_to(store.committer, store.state, tip, keep_edits=True)
    shredding.finish(store, reader.indexes.wipe)
    return len(replaced)
