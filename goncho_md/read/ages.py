"""How old a memory is. A file's mtime says nothing: a clone resets it."""

from __future__ import annotations

from datetime import UTC, datetime

from goncho_md.errors import GitError
from goncho_md.git import log, worktree
from goncho_md.model import Record
from goncho_md.read.reader import Reader
from goncho_md.vault import dates
from goncho_md.vault.layout import WORKSPACE, space_of

_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def written_at(reader: Reader, record: Record) -> datetime | None:
    """The date in its header, else that of its last commit."""
    stated = record.created if record.kind == "message" else record.updated or record.created
    if reader.team and (reader.team.store.vault / record.path).is_file() and space_of(record.path) == WORKSPACE:
        reader = reader.team
    repo = reader.store.repo
    if stated or repo is None:
        return stated
    if space_of(record.path) is None:
        return None
    path = reader.store.committer.prefix + record.path
    if commit := reader.indexes.revision:
        last = log.last_change(repo, path, commit)
        return last.written.astimezone(UTC) if last else None
    memo = reader.indexes.memo
    key = f"age {record.path} {record.hash}"
    known = memo.get(key)
    try:
        if known is None or (known[1] and known[1] != repo.head()):
            last = None if worktree.changed(repo, [path]) else log.last_change(repo, path)
            # An uncommitted file gets its date from a later commit, so its answer lasts only as long as HEAD does.
            memo[key] = known = [int(last.written.timestamp()), None] if last else [None, repo.head() or "unborn"]
    except GitError:
        return None  # it is shown as undated, and asked about again next time
    return datetime.fromtimestamp(known[0], UTC) if known[0] else None


def age(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return "undated"
    seconds = (dates.aware(now) - moment).total_seconds()
    if seconds < -86400:
        return f"dated {dates.day(moment)}"
    unit, count = next(((unit, int(seconds // size)) for unit, size in _UNITS if seconds >= size), ("", 0))
    return f"{count} {unit}{'s' * (count > 1)} ago" if count else "just now"
