"""Moving the branch and its files to another commit, so that a crash at any point is finished by the next writer."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import ConflictError, GitError
from goncho_md.git import objects
from goncho_md.git.filters import Filters
from goncho_md.git.lock import index_lock, publish
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.repo import Repo
from goncho_md.vault.git.commits import Committer

_UNSAFE = re.compile(r"(?i)(?:^|/)(?:\.{0,2}|\.git[. ]*|git~1)(?:/|$)|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def move_to(committer: Committer, state: Path, commit: str, keep_edits: bool = False) -> list[Difference]:
    """The caller holds the vault's lock. Refuses if a file in the way has edits that git does not have.

    With `keep_edits` it goes on, and such a file stays as it is.
    """
    repo = committer.repo
    head = repo.head()
    changes = objects.differences(repo, head, commit)
    replaced = {change.path for change in changes}
    filters = Filters(repo, replaced)
    for change in changes:
        if _UNSAFE.search(change.path) or (os.name == "nt" and re.search(r"[\\:]", change.path)):
            raise GitError(f"The commit {commit[:10]} has the unsafe path {change.path!r}. Remove it on the remote.")
        if not keep_edits and (path := _in_the_way(repo.top, change, filters, replaced)):
            raise ConflictError(f"{path} has changes that are not committed. Commit, mend or move it, then retry.")
    with index_lock(repo, state) as scratch:
        files.replace(state / "checkout", f"{head or ''} {commit}".encode())
        _apply(committer, state, scratch, old=head, new=commit, changes=changes)
    return changes


def _in_the_way(top: Path, change: Difference, filters: Filters, replaced: set[str]) -> str | None:
    """A file that git does not have, and that this change would overwrite or write through."""
    path, old, new = change
    if link := files.first_link(top, path):
        if link not in replaced:
            return link
    elif new and not old and new.mode != "160000":
        around = [
            *(top / folder for folder in Path(path).parents),
            *((top / path).rglob("*") if (top / path).is_dir() else ()),
        ]
        names = (file.relative_to(top).as_posix() for file in around if file.is_symlink() or file.is_file())
        if other := next((name for name in names if name not in replaced), None):
            return other
    return None if _is_spare(top, path, filters, old, new) else path


def remove(top: Path, path: str) -> None:
    """Delete a file, and the folders that this empties. One at the top stays, since it may be watched."""
    if (top / path).is_symlink() or (top / path).is_file():
        files.remove(top / path)
    with suppress(OSError):
        for folder in Path(path).parents[:-2]:
            (top / folder).rmdir()


def finish(committer: Committer, state: Path) -> None:
    """Complete a move that was cut short. It must come before any commit, or its files would pass for hand edits."""
    repo = committer.repo
    old, _, new = (state / "checkout").read_text().partition(" ")
    with index_lock(repo, state) as scratch:
        if repo.head() == (old or None) and repo.commit(new):
            changes = objects.differences(repo, old or None, new)
            _apply(committer, state, scratch, old=old or None, new=new, changes=changes)
    (state / "checkout").unlink(missing_ok=True)


def _apply(
    committer: Committer, state: Path, scratch: Path, *, old: str | None, new: str, changes: Sequence[Difference]
) -> None:
    repo = committer.repo
    # The attributes go first, as they say how the other files are to be written.
    _write_out(repo, [change for change in changes if change.path.endswith(".gitattributes")])
    _write_out(repo, [change for change in changes if not change.path.endswith(".gitattributes")])
    entries = "".join(
        f"{blob.mode} {blob.id}\t{path}\0" if blob else f"0 {'0' * len(new)}\t{path}\0" for path, _, blob in changes
    )
    if entries:
        repo.run(
            "update-index",
            "--add",
            "--replace",
            "-z",
            "--index-info",
            stdin=os.fsencode(entries),
            env={"GIT_INDEX_FILE": str(scratch)},
        )
        publish(repo, scratch)
    committer.move_head(new, old)
    (state / "checkout").unlink()


def _write_out(repo: Repo, changes: Sequence[Difference]) -> None:
    filters = Filters(repo, [change.path for change in changes])
    data = objects.contents(repo, ((change.path, change.new) for change in changes))
    touched = set[Path]()
    for path, before, after in sorted(changes, key=lambda change: change.new is not None):
        # A file that an editor saved in the meantime stays, as a hand edit on top of the new commit.
        if files.first_link(repo.top, path) in (None, path) and _is_spare(repo.top, path, filters, before):
            _put(repo.top, path, after, data)
            touched |= {repo.top / path, (repo.top / path).parent}
    for target in touched:
        if not target.is_symlink() and target.exists():
            files.flush(target)


def _put(top: Path, path: str, blob: Blob | None, data: dict[str, bytes]) -> None:
    target = top / path
    if blob is None or not blob.regular or target.is_symlink():
        remove(top, path)
    if blob is None or blob.id not in data:
        return
    for folder, _, _ in os.walk(target, topdown=False):  # empty folders, where the file goes
        os.rmdir(folder)
    if blob.mode == "120000" and os.name != "nt":
        target.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(os.fsdecode(data[blob.id]), target)
    else:
        staged = files.stage(target, data[blob.id], unflushed=set())  # git has it
        if blob.mode == "100755":
            staged.chmod(staged.stat().st_mode | 0o111)
        files.swap(staged, target)


def _is_spare(top: Path, path: str, filters: Filters, *blobs: Blob | None) -> bool:
    """Whether nothing is at this path, or only what one of the blobs holds."""
    file = top / path
    data = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes() if file.is_file() else None
    return data is None or any(filters.is_blob(path, data, blob.id) for blob in blobs if blob)
