"""Every version of the vault's files, wherever it is: in any commit, in git's index and on disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import PermissionDeniedError, StorageError
from goncho_md.git import objects, rewriting
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.rewriting import STASH, Commit
from goncho_md.git.worktree import Filters, raw_id
from goncho_md.history import lives
from goncho_md.history.lives import ON_DISK, STAGED, Content, Place, Step, Version
from goncho_md.text.patterns import lazy
from goncho_md.vault.layout import PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.store import Store

_OF_THE_VAULT = (".", f"{PROFILES}/", f"{WORKSPACE}/", f"{PROJECTS}/", SETTINGS_FILE, "README", "LICENSE")
_NO_MEMORY = (".git", ".goncho/", f"{PROJECTS}/", SETTINGS_FILE)
# What an editor keeps beside notes, and the files of git's own notes.
_OF_NOTES = lazy(
    r"(?i)\.(?:md|canvas|base|excalidraw|png|jpe?g|gif|webp|avif|svg|pdf|mp[34]|m4a|wav|webm)$|^[0-9a-f/]{40,}$"
)
_UNDO = lazy(r"(?m)^(?:Goncho-Operation: (?:revert|rollback)$|This reverts commit )")


class Survey(NamedTuple):
    head: str
    history: Sequence[Commit]
    staged: Sequence[Difference]
    versions: Sequence[Version]


def survey(store: Store, spaces: Sequence[str]) -> Survey:
    """Files outside any space count too: a note may have begun at the top, or have ended in an editor's trash."""
    repo = store.committer.repo

    def is_searched(path: str) -> bool:
        return space_of(path) in (*spaces, None) and not path.startswith(_NO_MEMORY)

    if repo.top != store.vault:
        raise _not_ours(repo.top, "")
    history = rewriting.commits(repo)
    paths = {change.path for commit in history for change in commit.changes}
    if foreign := [path for path in paths if not (path.startswith(_OF_THE_VAULT) or _OF_NOTES.search(path))]:
        raise _not_ours(repo.top, f", such as {min(foreign)}")
    if not (head := repo.head()):
        raise PermissionDeniedError("This branch has no commit yet. Run `goncho-md sync` first.")

    places = dict.fromkeys(
        rewriting.ancestors(repo, (tip for ref, tip in rewriting.refs(repo).items() if ref != STASH)), Place.OTHER_REF
    ) | dict.fromkeys(rewriting.ancestors(repo, [head]), Place.HERE)
    staged = objects.staged(repo)
    steps = [
        Step(
            one.id,
            one.parents,
            one.changes,
            places.get(one.id, Place.ASIDE),
            bool(_UNDO.search(os.fsdecode(one.message))),
        )
        for one in history
    ]
    steps.append(Step(STAGED, [head], staged))
    steps = [step._replace(changes=[one for one in step.changes if is_searched(one.path)]) for step in steps]
    blobs = ((path, new) for step in steps for path, _, new in step.changes if new and new.regular)
    contents = {blob: Content(data) for blob, data in objects.contents(repo, blobs).items()}

    in_git = objects.tree(repo, head) | {path: new for path, _, new in staged if new}
    in_git = {path: blob for path, blob in in_git.items() if is_searched(path)}
    filters = Filters(repo, in_git)
    # With a filter that is not set up, as in a locked git-crypt vault, nothing could be read. This raises then.
    for path in {driver: path for path, driver in filters.drivers.items()}.values():
        filters.blob_id(path, b"\n", len(head))
    on_disk = {}
    for path, data in files_in(store, is_searched):
        if path in in_git or path.lower().endswith(".md") or b"\0" not in data:
            on_disk[path] = Blob("100644", raw_id(data, len(head)))
            contents.setdefault(on_disk[path].id, Content(data))
    now = [Difference(path, in_git.get(path), on_disk.get(path)) for path in sorted({*in_git, *on_disk})]
    return Survey(head, history, staged, lives.versions([*steps, Step(ON_DISK, [STAGED], now)], contents))


def files_in(store: Store, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Those that a scan passes over too, such as an editor's backup. No link is followed."""
    for folder, below, names in os.walk(store.vault):
        below[:] = [name for name in below if name not in (".git", ".goncho")]
        for name in names:
            path = Path(folder, name).relative_to(store.vault).as_posix()
            with suppress(StorageError):
                if is_wanted(path) and not name.startswith(".goncho-") and (data := store.read(path)) is not None:
                    yield path, data


def _not_ours(top: Path, example: str) -> PermissionDeniedError:
    return PermissionDeniedError(
        f"{top} holds more than the vault{example}, so its history is not ours to rewrite. Use `forget`, or rewrite "
        "it with a tool such as git-filter-repo."
    )
