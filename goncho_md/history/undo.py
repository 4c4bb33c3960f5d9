"""Taking changes back, always as a new commit, and naming a state to come back to."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.git import objects
from goncho_md.history.diff import Subject, Versions, differences, made_by, told, versions_of
from goncho_md.history.log import Point, life, listed, manifest, moves, resolve, snapshot_path, snapshots
from goncho_md.model import Record, Snapshot, Undo
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import commit_edits, uncommitted
from goncho_md.text.text import one_line
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import kind_at, space_of, within_space
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.parts import turn_id
from goncho_md.vault.textfile import TextFile, text_of
from goncho_md.vault.transcript import read_turns
from goncho_md.write.retiring import REVIVED
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

_APPENDED_TO = ("slots/", "evidence/", "outcomes/")


def revert(
    writer: Writer,
    rev: str | None,
    scope: str | None,
    *,
    key: str | None,
    actor: str | None,
    since: Point | None,
    dry_run: bool,
) -> Undo:
    reader = writer.reader
    spaces = reader.readable(scope)
    # Resolved first: saving hand edits makes a commit, and HEAD would then mean that one.
    commit = resolve(reader, rev)[0] if rev else None
    if commit and not made_by(reader, commit, spaces):
        raise NotFoundError(f"The commit {commit[:10]} changed nothing in this profile. Check --profile and --scope.")

    def plan() -> tuple[list[Change], list[str]]:
        found = listed(reader, scope, None, actor, since=since) if actor else []
        chosen = [commit] if commit else [entry.sha for entry in found if entry.operation != "init"]
        only = None if key is None else Subject.of(reader, reader.get(key, scope), life(reader, key, scope))
        return _reverting(reader, chosen, spaces, strict=commit is not None, only=only)

    return _undo(writer, "revert", f"Revert {commit[:10]}" if commit else f"Revert what {actor} wrote", plan, dry_run)


def rollback(writer: Writer, point: Point, scope: str | None, dry_run: bool) -> Undo:
    reader, store = writer.reader, writer.store
    space = reader.writable(scope)
    commit = resolve(reader, point)[0]

    def plan() -> tuple[list[Change], list[str]]:
        edited = list(uncommitted(store, [space]))  # a dry run has not saved them
        if edited and not dry_run:
            raise GitError(
                f"{edited[0]} has edits that git does not have, and they would be lost. Commit or mend it first."
            )
        then = objects.tree(store.committer.repo, commit, store.prefix + space)
        paths = sorted({*edited, *(change.path for change in differences(reader, commit, "HEAD", [space]))})
        changes = _memories_only(objects.Difference(path, None, then.get(store.prefix + path)) for path in paths)
        wanted = versions_of(reader, changes).items()
        return [Change(path, now, data) for path, (_, data) in wanted if (now := store.read(path)) != data], []

    return _undo(writer, "rollback", f"Roll {space} back to {commit[:10]}", plan, dry_run)


def take_snapshot(writer: Writer, name: str) -> Snapshot:
    """A snapshot is the commit that adds its manifest, so it survives a rebase or a purge."""
    reader, store = writer.reader, writer.store
    if store.mode == "manual":
        raise PermissionDeniedError("This vault is committed with your code. Name its state with `git tag`.")
    with _holding(writer):
        name = writer.label(name, "snapshot name")
        path = snapshot_path(reader, name)
        if store.read(path) is not None:
            raise ConflictError(f"The snapshot {one_line(name)!r} exists already. Choose another name.")
        if store.committer.repo.commit(name):
            raise InputError(f"{one_line(name)!r} names a commit already. Choose another name.")
        count, digest = manifest(reader, "HEAD")
        text = json.dumps({"name": name, "files": count, "sha256": digest}, indent=2) + "\n"
        writer.save("snapshot", f"Take the snapshot {name}", [Change(path, None, text.encode())], ids=())
        store.commit_pending()  # or a batch's later writes would share its commit
    return next((one for one in snapshots(reader) if one.name == name), Snapshot(name, "", count, digest))


@contextmanager
def _holding(writer: Writer) -> Iterator[None]:
    """Hold the vault, with hand edits committed as the person's."""
    writer.require_open_policy()
    with writer.open():
        if (edits := commit_edits(writer.store)).deferred:
            raise GitError(edits.problems[-1].message)
        yield


def _undo(
    writer: Writer, operation: str, summary: str, plan: Callable[[], tuple[list[Change], list[str]]], dry_run: bool
) -> Undo:
    store = writer.store
    with nullcontext() if dry_run else _holding(writer):
        changes, kept = plan()
        if not writer.rights.is_person:
            _spare_decisions(changes)
        diff = told(writer.reader, {change.path: (change.before, change.after) for change in changes})
        if changes and not dry_run:
            ids = [delta.id for group in (diff.added, diff.changed, diff.retired, diff.removed) for delta in group]
            writer.save(operation, summary, changes, ids=ids, restores=True)
    committed = bool(changes) and not dry_run and store.mode == "auto" and not store.journal.size()
    return Undo(diff, tuple(kept), dry_run, committed, store.committer.repo.head() if committed else None)


def _memories_only(changes: Iterable[objects.Difference]) -> list[objects.Difference]:
    """Snapshots stay, so that a rollback can itself be undone by name."""
    memories = (change for change in changes if not within_space(change.path).startswith("snapshots/"))
    return [change for change in memories if all(blob.regular for blob in change[1:] if blob)]


def _spare_decisions(changes: Sequence[Change]) -> None:
    """Taking back a person's decision, or bringing one back, is deciding."""
    for change in changes:
        records = (parse(change.path, data).record for data in (change.before, change.after) if data)
        if any(record.fields.get("resolved_by", "").startswith("person:") for record in records):
            raise PermissionDeniedError(f"{change.path} records a person's decision. Only a person can undo that.")


def _reverting(
    reader: Reader, commits: Sequence[str], spaces: Sequence[str], strict: bool, only: Subject | None = None
) -> tuple[list[Change], list[str]]:
    """The changes that undo these commits, newest first, and the files left alone as someone has changed them since.

    If it is `strict`, such a file is an error unless other memories of its commit can be undone without it.
    """
    store = reader.store
    on_disk: dict[str, bytes | None] = {}
    wanted: dict[str, bytes | None] = {}
    kept: list[str] = []
    for commit in commits:
        changes = _memories_only(made_by(reader, commit, spaces))
        gone = any(change.new and not (store.vault / change.path).exists() for change in changes)
        moved = moves(reader, commit, "HEAD", spaces) if gone else {}
        versions = versions_of(reader, changes)
        ties = _Ties(versions)
        chosen = ties.of(only.paths) if only else versions.keys()
        paths = {then: moved.get(then, then) for then in versions if then in chosen}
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
    return _settled(reader, undoing), sorted(set(kept))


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


# A replacement changes two files, or more. They are undone together, so that one of its claims stays in force.


class _Ties:
    """Which files of a commit cannot be undone without which others."""

    def __init__(self, versions: Versions) -> None:
        self._needs: dict[str, set[str]] = {}
        if not any("supersede" in text_of(data) for pair in versions.values() for data in pair):
            return
        records = {path: [parse(path, data).record for data in pair if data] for path, pair in versions.items()}
        paths = {record.id: path for path, both in records.items() for record in both}
        decisions = {
            record.fields.get("subject"): path
            for path, both in records.items()
            for record in both
            if record.kind == "review" and record.fields.get("resolution")
        }
        links = {(one.id, old) for both in records.values() for one in both for old in one.supersedes}
        links |= {(one.superseded_by, one.id) for both in records.values() for one in both if one.superseded_by}
        for new, old in links:
            if old not in paths:
                continue
            causes = {path for path in (paths.get(new), decisions.get(new)) if path}
            before, after = records[paths[old]][0], records[paths[old]][-1]
            if (before.status, before.valid_until) != (after.status, after.valid_until):
                for cause in causes:
                    self._needs.setdefault(cause, set()).add(paths[old])
            elif before is not after or not after.supersedes:
                continue  # it was replaced some other time, or it came in this batch and can go alone
            self._needs.setdefault(paths[old], set()).update(causes)

    def of(self, paths: Collection[str]) -> set[str]:
        """These, and all that must be undone with them."""
        found = set(paths)
        while more := {other for path in found for other in self._needs.get(path, ())} - found:
            found |= more
        return found


def _settled(reader: Reader, changes: list[Change]) -> list[Change]:
    """The changes of an undo, with what follows for the replacements that its commits do not hold whole."""
    planned = {change.path: change for change in changes}
    for change in changes:
        if "supersede" in text_of(change.before):
            now = parse(change.path, change.before or b"").record
            then = parse(change.path, change.after or b"").record
            for old in _replaced(reader, now, set(now.supersedes) - set(then.supersedes)):
                planned.setdefault(old.record.path, _revived(old, now))
    for path, before, after in list(planned.values()):
        if before and after and (heir := _other_heir(reader, parse(path, before).record, after, planned)):
            planned[path] = Target(before, parse(path, before)).edit({"superseded_by": heir})
    return list(planned.values())


def _replaced(reader: Reader, new: Record, ids: Collection[str]) -> Iterator[Target]:
    """Those that are out of force because of `new`, or will be."""
    for key in sorted(ids):
        with suppress(NotFoundError):
            old = reader.get(key, "all")
            is_due = old.status == "active" and new.valid_from and old.valid_until == new.valid_from
            if (old.status, old.superseded_by) == ("superseded", new.id) or is_due:
                if (data := reader.store.read(old.path)) is None:
                    raise ConflictError(
                        f"{new.id} replaced {old.id}, which is in the team's vault. Bring that back first, with git."
                    )
                yield Target(data, parse(old.path, data))


def _revived(old: Target, new: Record) -> Change:
    ends, replaced = old.record.valid_until, new.valid_from or new.created
    had_ended = ends and replaced and ends < replaced
    return old.edit(REVIVED | {"superseded_by": None} | ({} if had_ended else {"valid_until": None}))


def _other_heir(reader: Reader, old: Record, wanted: bytes, planned: Collection[str]) -> str | None:
    """If this would come back into force, a second claim that has replaced it too."""
    if old.status != "superseded" or parse(old.path, wanted).record.status != "active":
        return None
    claims = reader.within(space_of(old.path)).only("claim").records()
    heirs = (one for one in claims if old.id in one.supersedes and one.id != old.superseded_by)
    return next((one.id for one in heirs if one.path not in planned), None)
