"""`log` and `diff`, confined to the spaces that the caller may read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from goncho_md.git import objects
from goncho_md.git.log import Entry, entries
from goncho_md.history.changes import header_changes
from goncho_md.model import RETIRED, WITHHELD, Commit, Delta, Diff, Record
from goncho_md.read.reader import Reader
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.text.text import storable
from goncho_md.vault.document import Document, parse
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.vault.merge import renames

_HIDDEN = "Change memory that is held, proposed or confined to a session"


def commits(reader: Reader, places: Sequence[str], **which: Any) -> list[Commit]:
    """`which` narrows them, as for `git.log.entries`."""
    committer = reader.store.committer
    found = entries(committer.repo, [committer.prefix + place for place in places], every_change=True, **which)
    return [_commit(reader, places, entry) for entry in found]


def _commit(reader: Reader, places: Sequence[str], entry: Entry) -> Commit:
    actor, operation, ids = map(entry.trailer, ("Goncho-Actor", "Goncho-Operation", "Goncho-Ids"))
    subject = entry.subject
    touched = [path.removeprefix(reader.store.committer.prefix) for path in entry.paths]
    if operation and any(space_of(path) not in (None, reader.rights.space, WORKSPACE) for path in touched):
        subject = "Change shared memory from another profile"  # its own subject is about that profile's
        ids = ""
    return Commit(
        entry.id,
        entry.author,
        entry.written,
        WITHHELD if steering(subject) else redact(subject),
        actor or f"person:{entry.author}",
        operation or "edit",
        tuple(ids.split()),
        tuple(path for path in touched if any(f"{path}/".startswith(f"{place}/") for place in places)),
    )


def without_hidden(reader: Reader, found: Sequence[Commit], spaces: Sequence[str]) -> list[Commit]:
    """A subject and a file's name repeat a memory's words, so they go for what the reader may not see."""
    if reader.rights.is_person:
        return list(found)
    touched = {path for commit in found for path in commit.paths}
    hidden = {path for space in spaces for path in reader.within(space).in_history().hidden_among(touched)}
    return [
        commit
        if hidden.isdisjoint(commit.paths)
        else replace(commit, summary=_HIDDEN, paths=tuple(path for path in commit.paths if path not in hidden))
        for commit in found
    ]


def about_only(commit: Commit, record: Record) -> Commit:
    """A commit that changed this memory can be about another, and a batch lists all that it wrote."""
    is_own = commit.ids[:1] in ((), (record.id,)) and record.text != WITHHELD
    return replace(commit, summary=commit.summary if is_own else f"Change {record.id}", ids=(record.id,))


def author_of(actor: str | None) -> str | None:
    """A name that spares reading everyone else's commits. `is_by` has the last word."""
    name = actor and storable(actor, "actor", 200)
    return name and (name.partition(":")[2] or name)


def is_by(commit: Commit, actor: str | None) -> bool:
    return actor is None or actor in (commit.actor, commit.actor.partition(":")[2])


def life_of(reader: Reader, path: str, spaces: Sequence[str]) -> Iterator[Commit]:
    """One file's commits, newest first, across renames. Git's `--follow` would also follow look-alikes anywhere."""
    if space_of(path) is None:  # a mounted note
        return
    committer = reader.store.committer
    tip = "HEAD"
    places = [committer.prefix + space for space in spaces]
    while found := commits(reader, [path], tips=[tip]):
        yield from found
        tip = f"{found[-1].sha}^"
        if not committer.repo.commit(tip):
            return
        came_from = {new: old for old, new in renames(committer.repo, tip, found[-1].sha, places).items()}
        if committer.prefix + path not in came_from:
            return
        path = came_from[committer.prefix + path].removeprefix(committer.prefix)


def last_seen(reader: Reader, key: str, spaces: Sequence[str]) -> str | None:
    """Where a memory that no longer exists was."""
    if space_of(key) in spaces and key.isprintable() and ".." not in re.split(r"[/\\]", key):
        return key
    found = commits(reader, spaces, limit=1, touching=f"id(: |=){key}") if key.isalnum() else []
    return found[0].paths[0] if found and found[0].paths else None


def diff(reader: Reader, old: str | None, new: str, spaces: Sequence[str]) -> Diff:
    committer = reader.store.committer
    changes = objects.differences(committer.repo, old, new, [committer.prefix + space for space in spaces])
    data = objects.versions(committer.repo, changes)
    return told(reader, {path.removeprefix(committer.prefix): pair for path, pair in data.items()})


class _Version(NamedTuple):
    """`state` is what must differ for the memory to count as changed. A turn or a held file shows no `header`."""

    delta: Delta
    state: str
    header: Record | None = None


def told(reader: Reader, data: dict[str, tuple[bytes | None, bytes | None]]) -> Diff:
    """Files before and after, told in memories. A renamed one keeps its id, and so is no change."""
    before: dict[str, _Version] = {}
    after: dict[str, _Version] = {}
    for path, pair in sorted(data.items()):
        for side, content in zip((before, after), pair, strict=True):
            if content is not None and reader.indexes.folder(space_of(path) or "").holds(path):
                document = reader.shown(parse(path, content))
                side.update(_memories(reader, document) if document else ())
    by_path = {old.delta.path: key for key, old in before.items() if key not in after and old.delta.kind != "message"}
    added = []
    changed = []
    retired = []
    for key, new in after.items():
        old = before.pop(key if key in before else by_path.get(new.delta.path, ""), None)
        if new.delta.status in RETIRED:
            if old and old.delta.status not in RETIRED:
                retired.append(new.delta)
        elif old is None or old.delta.status in RETIRED:
            added.append(new.delta)
        elif new.state != old.state:
            header = header_changes(old.header, new.header) if old.header and new.header else ()
            changed.append(replace(new.delta, before=old.delta.text, header=header))
    removed = [old.delta for old in before.values() if old.delta.status not in RETIRED]
    return Diff(tuple(added), tuple(changed), tuple(retired), tuple(removed))


def _memories(reader: Reader, document: Document) -> Iterator[tuple[str, _Version]]:
    """Each memory in a file, by its id."""
    record = document.record
    is_held = any(part.held for part in document.parts)
    path = reader.defused(record.path) if is_held else record.path
    if record.kind != "transcript":
        key = reader.defused(record.id) if is_held else record.id
        delta = Delta(key, record.kind, path, WITHHELD if is_held else record.text, record.status, line=record.line)
        yield record.id, _Version(delta, record.hash, None if is_held else record)
    for part in document.parts:
        if part.id:
            text = WITHHELD if part.held else f"{part.speaker}: {part.text}"
            delta = Delta(part.id, "message", path, text, part.status or record.status, line=part.line)
            yield part.id, _Version(delta, part.text)
