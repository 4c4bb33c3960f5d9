"""Moving the branch and its files to another commit, so that a crash at any point is finished by the next writer."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md.errors import ConflictError, GitError
from goncho_md.vault import files, objects
from goncho_md.vault.commits import Committer, blob_id
from goncho_md.vault.gitlock import index_lock, publish
from goncho_md.vault.objects import Blob, Difference

_UNSAFE = re.compile(r"(?i)(?:^|/)(?:\.{0,2}|\.git[. ]*|git~1)(?:/|$)|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def move_to(committer: Committer, state: Path, commit: str) -> list[Difference]:
    """The caller holds the vault's lock. Refuses if a file in the way has edits that git does not have."""
    repo = committer.repo
    head = repo.head()
    changes = objects.differences(repo, head, commit)
    replaced = {change.path for change in changes}
    for path, old, new in changes:
        if _UNSAFE.search(path) or (os.name == "nt" and re.search(r"[\\:]", path)):
            raise GitError(f"The commit {commit[:10]} has the unsafe path {path!r}. Remove it on the remote.")
        link = files.first_link(repo.top, path)
        if (link and link not in replaced) or _on_disk(repo.top, path, commit) not in (
            old and old.id,
            new and new.id,
            None,
        ):
            raise ConflictError(
                f"{link or path} has changes that are not committed. Mend what `status` reports, then retry."
            )
    with index_lock(repo, state) as scratch:
        files.replace(state / "checkout", f"{head or ''} {commit}".encode())
        _apply(committer, state, scratch, head, commit, changes)
    return changes


def finish(committer: Committer, state: Path) -> None:
    """Complete a move that was cut short. It must come before any commit, or its files would pass for hand edits."""
    repo = committer.repo
    old, _, new = (state / "checkout").read_text().partition(" ")
    with index_lock(repo, state) as scratch:
        if repo.head() == (old or None) and repo.commit(new):
            _apply(committer, state, scratch, old or None, new, objects.differences(repo, old or None, new))
    (state / "checkout").unlink(missing_ok=True)


def _apply(
    committer: Committer, state: Path, scratch: Path, old: str | None, new: str, changes: Sequence[Difference]
) -> None:
    repo, touched = committer.repo, set[Path]()
    data = dict(objects.contents(repo, (change.new for change in changes)))
    for path, before, after in sorted(changes, key=lambda change: change.new is not None):
        target = repo.top / path
        # A file that an editor saved in the meantime stays, as a hand edit on top of the new commit.
        if files.first_link(repo.top, path) in (None, path) and _on_disk(repo.top, path, new) in (
            before and before.id,
            None,
        ):
            _put(target, after, data, repo.top)
            touched |= {target, target.parent}
    for target in touched:
        if not target.is_symlink():
            files.flush(target)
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


def _put(target: Path, blob: Blob | None, data: dict[str, bytes], top: Path) -> None:
    if blob is None or not blob.regular or target.is_symlink():
        with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError):
            target.unlink()
    if blob is None:
        with suppress(OSError):
            for folder in target.relative_to(top).parents[:-2]:
                (top / folder).rmdir()
    elif blob.mode == "120000" and os.name != "nt":
        target.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(os.fsdecode(data[blob.id]), target)
    elif blob.id in data:
        staged = files.stage(target, data[blob.id], durable=False)
        if blob.mode == "100755":
            staged.chmod(staged.stat().st_mode | 0o111)
        os.replace(staged, target)


def _on_disk(top: Path, path: str, commit: str) -> str | None:
    file = top / path
    if file.is_symlink():
        return blob_id(os.fsencode(os.readlink(file)), len(commit))
    return blob_id(file.read_bytes(), len(commit)) if file.is_file() else None
