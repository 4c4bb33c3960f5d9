"""Moving the branch and its files to another commit, so that a crash at any point is finished by the next writer."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import ConflictError, GitError
from goncho_md.git import commits, objects
from goncho_md.git.commits import index_changed, index_lock, note_index, publish, set_entries
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.repo import Repo
from goncho_md.git.worktree import Filters

_UNSAFE = re.compile(r"(?i)(?:^|/)(?:\.{0,2}|\.git[. ]*|git~1)(?:/|$)|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


Merger = Callable[[Difference], None]
"""Brings a change into a file that somebody has edited meanwhile."""


def move_to(repo: Repo, state: Path, commit: str, merge: Merger | None) -> list[Difference]:
    """The caller holds the vault's lock. Refuses if a file in the way has edits that git does not have.

    With no `merge` it goes on, and such a file stays as it is.
    """
    head = repo.head()
    changes = objects.differences(repo, head, commit)
    replaced = {change.path for change in changes}
    filters = Filters(repo, replaced)
    for change in changes:
        if _UNSAFE.search(change.path) or (os.name == "nt" and re.search(r"[\\:]", change.path)):
            raise GitError(f"The commit {commit[:10]} has the unsafe path {change.path!r}. Remove it on the remote.")
        if merge and (path := _in_the_way(repo.top, change, filters, replaced)):
            raise ConflictError(f"{path} has changes that are not committed. Commit, mend or move it, then retry.")
    with index_lock(repo, state) as scratch:
        _move(repo, scratch, changes, old=head, new=commit, merge=merge)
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


def is_unfinished(state: Path) -> bool:
    return (state / "checkout").exists()


def finish(repo: Repo, state: Path, merge: Merger) -> None:
    """Put right what a move of ours or a merge of the user's left half done.

    It must come before any commit, or those files would pass for hand edits.
    """
    if is_unfinished(state):
        old, _, new = (state / "checkout").read_text().partition(" ")
        with index_lock(repo, state) as scratch:
            if repo.head() == (old or None) and repo.commit(new):
                changes = objects.differences(repo, old or None, new)
                _move(repo, scratch, changes, old=old or None, new=new, merge=merge)
        (state / "checkout").unlink(missing_ok=True)
    if index_changed(repo, state) and not repo.under_way():
        if changes := undone_by_a_merge(repo):
            with index_lock(repo, state) as scratch:
                _write_out(repo, changes, _new_contents(repo, changes), merge)
                _record(repo, scratch, changes)
                repo.run("update-ref", "-d", "ORIG_HEAD")  # if a person undoes them again, they mean it
        note_index(repo, state)


def undone_by_a_merge(repo: Repo) -> list[Difference]:
    """The changes that we committed while a `git pull` was merging, and that it took out of the files as it failed.

    Git notes its starting point in ORIG_HEAD, and resets the index and the files to that, wherever HEAD is by then.
    A person's `git rm` can look the same, but leaves nothing that is still to be merged.
    """
    start = repo.commit("ORIG_HEAD")
    staged = start and repo.head() and objects.staged(repo)
    first = start and staged and _own_commit_after(repo, start)
    if not (start and staged and first and _has_unmerged(repo)):
        return []
    back = {change.path: change.new for change in staged}
    undone = [change for change in objects.differences(repo, start, "HEAD") if back.get(change.path, ...) == change.old]
    in_first = {change.path for change in objects.differences(repo, start, first)}
    return undone if in_first <= {change.path for change in undone} else []


def _own_commit_after(repo: Repo, start: str) -> str | None:
    """The commit that followed, if nothing but our commits has moved HEAD since."""
    later = None
    for line in repo.text("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--").split("\n"):
        commit, _, why = line.partition(" ")
        if commit == start:
            return later
        if why != commits.OWN_COMMIT:
            break
        later = commit
    return None


def _has_unmerged(repo: Repo) -> bool:
    fetched = repo.commit("FETCH_HEAD")
    branches = repo.text("for-each-ref", "--count=1", "--no-merged=HEAD", "refs/heads", "refs/remotes")
    return bool(branches or (fetched and not repo.contains(fetched)))


def _move(
    repo: Repo, scratch: Path, changes: Sequence[Difference], *, old: str | None, new: str, merge: Merger | None
) -> None:
    mark = scratch.parent / "checkout"
    # The attributes go first, as they say how the other files are to be written.
    rules = [change for change in changes if change.path.endswith(".gitattributes")]
    others = [change for change in changes if not change.path.endswith(".gitattributes")]
    data = _new_contents(repo, rules or others)  # so a filter that fails has changed nothing
    files.replace(mark, f"{old or ''} {new}".encode())
    if rules:
        _write_out(repo, rules, data, merge)
        data = _new_contents(repo, others)
    _write_out(repo, others, data, merge)
    _record(repo, scratch, changes)
    commits.move_head(repo, new, old, "goncho-md: move")
    mark.unlink()


def _new_contents(repo: Repo, changes: Sequence[Difference]) -> dict[str, bytes]:
    return objects.contents(repo, ((change.path, change.new) for change in changes))


def _record(repo: Repo, scratch: Path, changes: Sequence[Difference]) -> None:
    if blobs := [blob for _, old, new in changes for blob in (old, new) if blob]:
        set_entries(repo, scratch, {change.path: change.new for change in changes}, len(blobs[0].id))
        publish(repo, scratch)


def _write_out(repo: Repo, changes: Sequence[Difference], data: dict[str, bytes], merge: Merger | None) -> None:
    filters = Filters(repo, [change.path for change in changes])
    touched = set[Path]()
    for change in sorted(changes, key=lambda change: change.new is not None):
        path, before, after = change
        link = files.first_link(repo.top, path)
        if link in (None, path) and _is_spare(repo.top, path, filters, before):
            _put(repo.top, path, after, data)
            touched |= {repo.top / path, (repo.top / path).parent}
        elif merge and not link and after and after.regular and not _is_spare(repo.top, path, filters, after):
            merge(change)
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
