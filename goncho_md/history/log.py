"""The commits that a caller may read, and the points in history that name one: commits, dates and snapshots."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from goncho_md.errors import InputError, NotFoundError
from goncho_md.git import objects
from goncho_md.git.log import Entry, entries, head_at, last_added
from goncho_md.model import WITHHELD, Commit, Snapshot
from goncho_md.read.reader import Reader
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line, storable
from goncho_md.vault import dates
from goncho_md.vault.layout import WORKSPACE, decode_name, encode_name, space_of

if TYPE_CHECKING:
    from goncho_md.model import Record


Point = str | datetime
_AGO = re.compile(r"(\d{1,5})[ .]?([a-z]+?)s?(?:[ .]ago)?")
_DAY = 86_400

_SPANS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": _DAY, "w week": 7 * _DAY}
_SPANS |= {"mo month": 30 * _DAY, "y year": 365 * _DAY}
_SECONDS = {name: seconds for names, seconds in _SPANS.items() for name in names.split()}

_HIDDEN = "Change memory that is held, proposed or confined to a session"


def listed(
    reader: Reader,
    scope: str | None,
    key: str | None,
    actor: str | None,
    *,
    since: Point | None = None,
    until: Point | None = None,
    limit: int | None = None,
) -> list[Commit]:
    """Newest first. With `key`, those of one memory."""
    spaces = reader.readable(scope)
    first, last = (moment(when, end) if when else None for when, end in ((since, False), (until, True)))
    if key is None:
        # The name only spares reading everyone else's commits. The trailer has the last word.
        name = actor and storable(actor, "actor", 200)
        author = name and (name.partition(":")[2] or name)
        found = commits(reader, spaces, author=author, since=first, until=last, limit=None if actor else limit)
        found = _without_hidden(reader, found, spaces)
    else:
        found = life(reader, key, scope)
    timely = (one for one in found if (not first or one.at >= first) and (not last or one.at <= last))
    return reader.defused([one for one in timely if actor in (None, one.actor, one.actor.partition(":")[2])][:limit])


def life(reader: Reader, key: str, scope: str | None) -> list[Commit]:
    """One memory's commits, even if it is no longer there."""
    spaces = reader.readable(scope)
    try:
        record = reader.get(key, scope)
    except NotFoundError:
        if path := reader.peer is None and _last_seen(reader, key, spaces):
            return list(_life_of(reader, path, spaces))
        raise
    found = list(_life_of(reader, record.path, spaces))
    if record.kind == "message":
        found = [commit for commit in found if key in commit.ids] or found
    return found if reader.rights.is_person and not reader.peer else [_about_only(one, record) for one in found]


def commits(reader: Reader, places: Sequence[str], **which: Any) -> list[Commit]:
    """`which` narrows them, as for `git.log.entries`."""
    committer = reader.store.committer
    found = entries(committer.repo, [committer.prefix + place for place in places], every_change=True, **which)
    return [_commit(reader, places, entry) for entry in found]


def _commit(reader: Reader, places: Sequence[str], entry: Entry) -> Commit:
    actor, operation, ids = map(entry.trailer, ("Goncho-Actor", "Goncho-Operation", "Goncho-Ids"))
    subject = entry.subject
    prefix, folders = reader.store.prefix, tuple(f"{place}/" for place in places)
    touched = [path.removeprefix(prefix) for path in entry.paths]
    if operation and set(map(space_of, touched)) - {None, reader.rights.space, WORKSPACE}:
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
        tuple(path for path in touched if f"{path}/".startswith(folders)),
    )


def _without_hidden(reader: Reader, found: Sequence[Commit], spaces: Sequence[str]) -> list[Commit]:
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


def _about_only(commit: Commit, record: Record) -> Commit:
    """A commit that changed this memory can be about another, and a batch lists all that it wrote."""
    is_own = commit.ids[:1] in ((), (record.id,)) and record.text != WITHHELD
    return replace(commit, summary=commit.summary if is_own else f"Change {record.id}", ids=(record.id,))


def _life_of(reader: Reader, path: str, spaces: Sequence[str]) -> Iterator[Commit]:
    """One file's commits, newest first, across renames. Git's `--follow` would also follow look-alikes anywhere."""
    if space_of(path) is None:  # a mounted note
        return
    tip = "HEAD"
    while found := commits(reader, [path], tips=[tip]):
        yield from found
        tip = f"{found[-1].sha}^"
        if not reader.store.committer.repo.commit(tip):
            return
        came_from = {new: old for old, new in moves(reader, tip, found[-1].sha, spaces).items()}
        if not (path := came_from.get(path, "")):
            return


def _last_seen(reader: Reader, key: str, spaces: Sequence[str]) -> str | None:
    """Where a memory that no longer exists was."""
    if space_of(key) in spaces and key.isprintable() and ".." not in re.split(r"[/\\]", key):
        return key
    found = commits(reader, spaces, limit=1, touching=f"id(: |=){key}") if key.isalnum() else []
    return found[0].paths[0] if found and found[0].paths else None


def moves(reader: Reader, old: str, new: str, spaces: Sequence[str]) -> dict[str, str]:
    """The new path of each file that was renamed between two commits."""
    from goncho_md.vault.merge import renames

    repo, prefix = reader.store.committer.repo, reader.store.prefix
    found = renames(repo, old, new, [prefix + space for space in spaces])
    return {was.removeprefix(prefix): now.removeprefix(prefix) for was, now in found.items()}


# Points


def moment(when: Point, end_of_day: bool = False) -> datetime:
    """A date, "today", "yesterday", or an age such as "2h" or "3 days ago"."""
    if isinstance(when, datetime):
        return dates.aware(when)
    text = when.strip().lower()
    now = dates.now()
    if (found := _AGO.fullmatch(text)) and found[2] in _SECONDS:
        return now - timedelta(seconds=min(int(found[1]) * _SECONDS[found[2]], now.timestamp()))
    if text in ("today", "yesterday"):
        day = now.astimezone().replace(hour=0, minute=0, second=0) - timedelta(days=text == "yesterday")
    else:
        day = dates.parse_date(when) if ":" in text else dates.local(dates.parse_date(when))
    return day + timedelta(days=1, seconds=-1) if end_of_day and ":" not in text else day


def resolve(reader: Reader, point: Point) -> tuple[str, datetime | None]:
    """The commit, and the time if the point was one. A day means its end."""
    reader.store.require_unlocked(reader.rights.space)
    repo = reader.store.committer.repo
    if isinstance(point, str):
        named = len(point) <= 40 and point.strip() and _snapshot_commit(reader, snapshot_path(reader, point))
        if commit := named or repo.commit(one_line(point, 200)):
            return commit, None
    try:
        when = moment(point, end_of_day=True)
    except InputError:
        raise NotFoundError(
            f"{one_line(str(point))!r} is no commit, snapshot or date. `log` lists the commits."
        ) from None
    commit = head_at(repo, when)
    if not commit:
        raise NotFoundError(
            f"The vault has no commit as old as {dates.local(when):%Y-%m-%d %H:%M}. `log` lists the commits."
        )
    return commit, when


def snapshots(reader: Reader) -> list[Snapshot]:
    found = []
    for file in sorted((reader.store.vault / reader.rights.space / "snapshots").glob("*.json")):
        if commit := _snapshot_commit(reader, f"{reader.rights.space}/snapshots/{file.name}"):
            found.append(Snapshot(decode_name(file.stem), commit, *manifest(reader, commit)))
    return found


def snapshot_path(reader: Reader, name: str) -> str:
    return f"{reader.rights.space}/snapshots/{encode_name(name, 'snapshot name')}.json"


def _snapshot_commit(reader: Reader, path: str) -> str | None:
    committer = reader.store.committer
    there = (reader.store.vault / path).is_file()
    return last_added(committer.repo, committer.prefix + path) if there else None


def manifest(reader: Reader, commit: str) -> tuple[int, str]:
    """The same files give the same digest, in any clone and at any time."""
    top = reader.store.committer.prefix + reader.rights.space
    listed = sorted(objects.tree(reader.store.committer.repo, commit, top).items())
    lines = [f"{blob.id} {path[len(top) + 1 :]}\n" for path, blob in listed if not path.startswith(f"{top}/snapshots/")]
    return len(lines), hashlib.sha256("".join(lines).encode("utf-8", "surrogateescape")).hexdigest()
