"""Points in history: commits, dates and named snapshots."""

from __future__ import annotations

import hashlib
import json
import re
from datetime import datetime, timedelta

from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.git import log, objects
from goncho_md.model import Snapshot
from goncho_md.read.reader import Reader
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import decode_name, encode_name
from goncho_md.write.writer import Writer

Point = str | datetime

_AGO = re.compile(r"(\d{1,5})[ .]?([a-z]+?)s?(?:[ .]ago)?")
_DAY = 86_400
_SPANS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": _DAY, "w week": 7 * _DAY}
_SPANS |= {"mo month": 30 * _DAY, "y year": 365 * _DAY}
_SECONDS = {name: seconds for names, seconds in _SPANS.items() for name in names.split()}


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
        named = len(point) <= 40 and point.strip() and _snapshot_commit(reader, _path(reader, point))
        if commit := named or repo.commit(one_line(point, 200)):
            return commit, None
    try:
        when = moment(point, end_of_day=True)
    except InputError:
        raise NotFoundError(
            f"{one_line(str(point))!r} is no commit, snapshot or date. `log` lists the commits."
        ) from None
    commit = log.head_at(repo, when)
    if not commit:
        raise NotFoundError(
            f"The vault has no commit as old as {dates.local(when):%Y-%m-%d %H:%M}. `log` lists the commits."
        )
    return commit, when


def take_snapshot(writer: Writer, name: str) -> Snapshot:
    """A snapshot is the commit that adds its manifest, so it survives a rebase or a purge."""
    reader = writer.reader
    name = writer.label(name, "snapshot name")
    path = _path(reader, name)
    store = reader.store
    if store.read(path) is not None:
        raise ConflictError(f"The snapshot {one_line(name)!r} exists already. Choose another name.")
    if store.committer.repo.commit(name):
        raise InputError(f"{one_line(name)!r} names a commit already. Choose another name.")
    count, digest = _manifest(reader, "HEAD")
    manifest = json.dumps({"name": name, "files": count, "sha256": digest}, indent=2) + "\n"
    writer.save("snapshot", f"Take the snapshot {name}", [Change(path, None, manifest.encode())], ids=())
    return Snapshot(name, "", count, digest)


def snapshots(reader: Reader) -> list[Snapshot]:
    found = []
    for file in sorted((reader.store.vault / reader.rights.space / "snapshots").glob("*.json")):
        if commit := _snapshot_commit(reader, f"{reader.rights.space}/snapshots/{file.name}"):
            found.append(Snapshot(decode_name(file.stem), commit, *_manifest(reader, commit)))
    return found


def _path(reader: Reader, name: str) -> str:
    return f"{reader.rights.space}/snapshots/{encode_name(name, 'snapshot name')}.json"


def _snapshot_commit(reader: Reader, path: str) -> str | None:
    committer = reader.store.committer
    there = (reader.store.vault / path).is_file()
    return log.last_added(committer.repo, committer.prefix + path) if there else None


def _manifest(reader: Reader, commit: str) -> tuple[int, str]:
    """The same files give the same digest, in any clone and at any time."""
    top = reader.store.committer.prefix + reader.rights.space
    listed = sorted(objects.tree(reader.store.committer.repo, commit, top).items())
    lines = [f"{blob.id} {path[len(top) + 1 :]}\n" for path, blob in listed if not path.startswith(f"{top}/snapshots/")]
    return len(lines), hashlib.sha256("".join(lines).encode("utf-8", "surrogateescape")).hexdigest()
