"""Taking changes back, always as a new commit."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.errors import ConflictError, PermissionDeniedError
from goncho_md.index.access import Access
from goncho_md.vault import frontmatter, objects
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import within_shelf
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.renames import renames
from goncho_md.vault.textfile import TextFile

_APPENDED_TO = ("slots/", "evidence/", "outcomes/")


def differences(access: Access, commit: str, shelves: Sequence[str]) -> list[objects.Difference]:
    """What a commit changed on these shelves. For a merge, that is what it brought in."""
    repo, prefix = access.store.committer.repo, access.store.committer.prefix
    return objects.differences(repo, repo.commit(f"{commit}^"), commit, [prefix + shelf for shelf in shelves])


def reverting(
    access: Access, commits: Sequence[str], shelves: Sequence[str], strict: bool
) -> tuple[list[Change], list[str]]:
    """The changes that undo these commits, newest first, and the files left alone as someone has changed them since."""
    store, committer = access.store, access.store.committer
    repo, places = committer.repo, [committer.prefix + shelf for shelf in shelves]
    on_disk: dict[str, bytes | None] = {}
    wanted: dict[str, bytes | None] = {}
    kept: list[str] = []
    for commit in commits:
        changes = _memories_only(access, differences(access, commit, shelves))
        gone = any(change.new and not (repo.top / change.path).exists() for change in changes)
        moved = renames(repo, commit, "HEAD", places) if gone else {}
        for inside, (before, after) in objects.versions(repo, changes).items():
            path = moved.get(inside, inside).removeprefix(committer.prefix)
            if path not in on_disk:
                on_disk[path] = wanted[path] = store.read(path)
            try:
                wanted[path] = _undone(path, before, after, wanted[path])
            except ClashError:
                if strict:
                    raise ConflictError(
                        f"{path} has changed since {commit[:10]}. Revert the later change first, or edit it."
                    ) from None
                kept.append(path)
    undoing = [Change(path, on_disk[path], data) for path, data in wanted.items() if data != on_disk[path]]
    return undoing, sorted(set(kept))


def _undone(path: str, before: bytes | None, after: bytes | None, now: bytes | None) -> bytes | None:
    if now is None and after is not None:
        return None  # removed since, which leaves nothing to undo
    if before is None and after is not None and now != after and within_shelf(path).startswith(_APPENDED_TO):
        # Others have appended to the file that this commit began. Only its own lines go.
        saved = TextFile.decode(after)
        before = saved.encode(saved.text[: frontmatter.split(saved.text).body_start])
    return merge(after, now, before)


def rolling_back(access: Access, commit: str, shelf: str, edited: Sequence[str]) -> list[Change]:
    """`edited` are the files with uncommitted edits, which a dry run has not saved."""
    store, committer = access.store, access.store.committer
    repo, top = committer.repo, committer.prefix + shelf
    then = objects.tree(repo, commit, top)
    paths = {change.path for change in objects.differences(repo, commit, "HEAD", [top])} | {
        committer.prefix + path for path in edited
    }
    changes = _memories_only(access, [objects.Difference(path, None, then.get(path)) for path in sorted(paths)])
    wanted = {path.removeprefix(committer.prefix): pair[1] for path, pair in objects.versions(repo, changes).items()}
    return [Change(path, now, data) for path, data in wanted.items() if (now := store.read(path)) != data]


def spare_decisions(changes: Sequence[Change]) -> None:
    """Taking back a person's decision, or bringing one back, is deciding."""
    for change in changes:
        records = (parse(change.path, data).record for data in (change.before, change.after) if data)
        if any(record.fields.get("resolved_by", "").startswith("person:") for record in records):
            raise PermissionDeniedError(f"{change.path} records a person's decision. Only a person can undo that.")


def _memories_only(access: Access, changes: Sequence[objects.Difference]) -> list[objects.Difference]:
    """Snapshots stay, so that a rollback can itself be undone by name."""
    prefix = access.store.committer.prefix
    return [
        change
        for change in changes
        if not within_shelf(change.path.removeprefix(prefix)).startswith("snapshots/")
        and all(blob.regular for blob in change[1:] if blob)
    ]
