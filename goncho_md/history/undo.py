"""Taking changes back, always as a new commit."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from goncho_md.errors import ConflictError, PermissionDeniedError
from goncho_md.git import objects
from goncho_md.history.replacements import Ties, Versions, settled
from goncho_md.model import Commit, Record
from goncho_md.read.reader import Reader
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import kind_at, within_space
from goncho_md.vault.merge import ClashError, merge, renames
from goncho_md.vault.parts import turn_id
from goncho_md.vault.textfile import TextFile, text_of
from goncho_md.vault.transcript import read_turns

_APPENDED_TO = ("slots/", "evidence/", "outcomes/")


class Subject(NamedTuple):
    """One memory: every name that its file has had, and its own id if it is only a part of that file."""

    paths: frozenset[str]
    part: str | None


def subject_of(reader: Reader, record: Record, life: Sequence[Commit]) -> Subject:
    parts = parse(record.path, reader.store.read(record.path) or b"").parts if life else ()
    paths = frozenset({record.path, *(path for commit in life for path in commit.paths)})
    return Subject(paths, record.id if any(part.id == record.id for part in parts) else None)


def differences(reader: Reader, commit: str, spaces: Sequence[str]) -> list[objects.Difference]:
    """What a commit changed on these spaces. For a merge, that is what it brought in."""
    repo = reader.store.committer.repo
    prefix = reader.store.committer.prefix
    return objects.differences(repo, repo.commit(f"{commit}^"), commit, [prefix + space for space in spaces])


def reverting(
    reader: Reader, commits: Sequence[str], spaces: Sequence[str], strict: bool, only: Subject | None = None
) -> tuple[list[Change], list[str]]:
    """The changes that undo these commits, newest first, and the files left alone as someone has changed them since.

    If it is `strict`, such a file is an error unless other memories of its commit can be undone without it.
    """
    store = reader.store
    repo = store.committer.repo
    prefix = store.committer.prefix
    places = [prefix + space for space in spaces]
    on_disk: dict[str, bytes | None] = {}
    wanted: dict[str, bytes | None] = {}
    kept: list[str] = []
    for commit in commits:
        changes = _memories_only(reader, differences(reader, commit, spaces))
        gone = any(change.new and not (repo.top / change.path).exists() for change in changes)
        moved = renames(repo, commit, "HEAD", places) if gone else {}
        versions = {path.removeprefix(prefix): pair for path, pair in objects.versions(repo, changes).items()}
        ties = Ties(versions)
        chosen = ties.of(only.paths) if only else versions.keys()
        paths = {
            then: moved.get(prefix + then, prefix + then).removeprefix(prefix) for then in versions if then in chosen
        }
        was, clashed = {}, set()
        for then, path in paths.items():
            before, after = versions[then]
            if path not in on_disk:
                on_disk[path] = wanted[path] = store.read(path)
            if only and only.part:
                before = _with_turn_as_before(path, before, after, only.part)
            was[then] = wanted[path]
            try:
                wanted[path] = _undone(path, before, after, wanted[path])
            except ClashError:
                clashed.add(then)
        left = ties.of(clashed)
        rest = [then for then in paths if then not in left and kind_at(then).searched]
        # A file that the commit removed may be the earlier name of one that has changed.
        if strict and clashed and (not rest or any(versions[then][1] is None for then in rest)):
            raise ConflictError(
                f"{paths[min(clashed)]} has changed since {commit[:10]}. Revert the later change first, or edit it."
            )
        for then in left | (_questions_about(versions, left) & paths.keys()):
            wanted[paths[then]] = was[then]
            kept.append(paths[then])
    undoing = [Change(path, on_disk[path], data) for path, data in wanted.items() if data != on_disk[path]]
    return settled(reader, undoing), sorted(set(kept))


def _questions_about(versions: Versions, paths: Collection[str]) -> set[str]:
    """A memory that stays as it is keeps the record of what was decided about it."""
    if not paths:
        return set()
    records = {path: parse(path, after or before or b"").record for path, (before, after) in versions.items()}
    keys = {*paths, *(records[path].id for path in paths)}
    return {path for path, one in records.items() if keys & {one.fields.get("subject"), one.fields.get("related")}}


def _with_turn_as_before(path: str, before: bytes | None, after: bytes | None, key: str) -> bytes | None:
    """The transcript as it would be if the commit had left this one turn alone."""
    if after is None:
        return None
    file = TextFile.decode(after)
    old = text_of(before)
    start, end = _span_of_turn(path, file.text, key)
    return file.encode(file.text[:start] + old[slice(*_span_of_turn(path, old, key))] + file.text[end:])


def _span_of_turn(path: str, text: str, key: str) -> tuple[int, int]:
    """A turn that is not there has an empty span at the end."""
    split = frontmatter.split(text)
    for turn in read_turns(split.body, 1):
        if turn_id(path, turn) == key:
            return split.body_start + turn.start, split.body_start + turn.end
    return len(text), len(text)


def _undone(path: str, before: bytes | None, after: bytes | None, now: bytes | None) -> bytes | None:
    if now is None and after is not None:
        return None  # removed since, which leaves nothing to undo
    if before is None and after is not None and now != after and within_space(path).startswith(_APPENDED_TO):
        # Others have appended to the file that this commit began. Only its own lines go.
        saved = TextFile.decode(after)
        before = saved.encode(saved.text[: frontmatter.split(saved.text).body_start])
    return merge(after, now, before)


def rolling_back(reader: Reader, commit: str, space: str, edited: Sequence[str]) -> list[Change]:
    """`edited` are the files with uncommitted edits, which a dry run has not saved."""
    store = reader.store
    committer = reader.store.committer
    repo = committer.repo
    top = committer.prefix + space
    then = objects.tree(repo, commit, top)
    paths = {change.path for change in objects.differences(repo, commit, "HEAD", [top])} | {
        committer.prefix + path for path in edited
    }
    changes = _memories_only(reader, [objects.Difference(path, None, then.get(path)) for path in sorted(paths)])
    wanted = {path.removeprefix(committer.prefix): pair[1] for path, pair in objects.versions(repo, changes).items()}
    return [Change(path, now, data) for path, data in wanted.items() if (now := store.read(path)) != data]


def spare_decisions(changes: Sequence[Change]) -> None:
    """Taking back a person's decision, or bringing one back, is deciding."""
    for change in changes:
        records = (parse(change.path, data).record for data in (change.before, change.after) if data)
        if any(record.fields.get("resolved_by", "").startswith("person:") for record in records):
            raise PermissionDeniedError(f"{change.path} records a person's decision. Only a person can undo that.")


def _memories_only(reader: Reader, changes: Sequence[objects.Difference]) -> list[objects.Difference]:
    """Snapshots stay, so that a rollback can itself be undone by name."""
    prefix = reader.store.committer.prefix
    return [
        change
        for change in changes
        if not within_space(change.path.removeprefix(prefix)).startswith("snapshots/")
        and all(blob.regular for blob in change[1:] if blob)
    ]
