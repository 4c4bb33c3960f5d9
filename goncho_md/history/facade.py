"""`mem.history`. Most calls only read the log, so the parser, the writer and the purge load on first use."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from goncho_md.errors import InputError, NotFoundError, PermissionDeniedError
from goncho_md.history import log
from goncho_md.history.log import Point
from goncho_md.model import Why
from goncho_md.read.reader import Reader

if TYPE_CHECKING:
    from goncho_md.model import Commit, Diff, Purge, Record, Snapshot, Step, Undo
    from goncho_md.write.writer import Writer


class History:
    """A point is a commit, a snapshot's name, a date or an age such as "2h"."""

    def __init__(self, reader: Reader, writer: Callable[[], Writer]) -> None:
        self._reader = reader
        self._writer = writer

    def log(
        self,
        id: str | None = None,
        *,
        actor: str | None = None,
        since: Point | None = None,
        until: Point | None = None,
        limit: int = 50,
        scope: str | None = None,
    ) -> builtins.list[Commit]:
        """The profile's commits, or one memory's across renames. Newest first."""
        if id is None:
            self._owner_only()
        return log.listed(self._reader, scope, id, actor, since=since, until=until, limit=limit)

    def diff(self, start: Point, end: Point = "HEAD", *, scope: str | None = None) -> Diff:
        """What was added, changed and retired. `start` may be `A..B`, or `A...B` for what B adds since they parted."""
        from goncho_md.history.diff import between

        self._reader.require_peer()
        return between(self._reader, start, end, scope)

    def why(self, id: str, *, scope: str | None = None) -> Why:
        """Who wrote it, when, on what evidence, and what it replaced."""
        record = self._reader.get(id, scope)
        wider = "all" if scope in ("workspace", "all") else scope

        def others(ids: Sequence[str]) -> Iterator[Record]:
            for key in ids:
                with suppress(NotFoundError):  # the id stays in the record, so the gap is visible
                    visible, path = self._reader.holding(key, wider)
                    if not visible.in_history(with_held=True).hidden_among([path]):
                        yield self._reader.get(key, wider)

        commits = self._reader.defused(tuple(log.life(self._reader, id, scope))) if self._reader.store.repo else ()
        author = record.author or (commits[-1].actor if commits else None)
        newer = next(others([record.superseded_by] if record.superseded_by else []), None)
        at = record.created or (commits[-1].at if commits else None)
        return Why(record, author, at, tuple(others(record.evidence)), tuple(others(record.supersedes)), newer, commits)

    def story(self, id: str, *, limit: int = 20, scope: str | None = None) -> builtins.list[Step]:
        """For a person: each change to one memory and each decision about it, newest first."""
        from goncho_md.history.diff import story

        self._owner_only()
        self._reader.require_person("read a memory's story, which has held text too")
        return story(self._reader, id, scope, limit)

    def revert(
        self,
        rev: str | None = None,
        *,
        id: str | None = None,
        actor: str | None = None,
        since: Point | None = None,
        dry_run: bool = False,
        scope: str | None = None,
    ) -> Undo:
        """Undo one commit, or all that an actor did since some time, and keep what came after.

        With `id`, only what was done to that memory is undone.
        """
        from goncho_md.history.undo import revert

        if (rev is None) == (actor is None):
            raise InputError("Name either a commit or an actor to revert.")
        self._owner_only()
        return revert(self._writer(), rev, scope, key=id, actor=actor, since=since, dry_run=dry_run)

    def rollback(self, point: Point, *, dry_run: bool = False, scope: str | None = None) -> Undo:
        """Return this profile, or the workspace, to how it was. Later history stays in git."""
        from goncho_md.history.undo import rollback

        self._owner_only()
        return rollback(self._writer(), point, scope, dry_run)

    def snapshot(self, name: str) -> Snapshot:
        """Name the profile's present state."""
        from goncho_md.history.undo import take_snapshot

        self._owner_only()
        return self._reader.defused(take_snapshot(self._writer(), name))

    def snapshots(self) -> builtins.list[Snapshot]:
        """The states of this profile that were given a name."""
        self._owner_only()
        return self._reader.defused(log.snapshots(self._reader))

    def purge(
        self,
        ids: Sequence[str] | str = (),
        *,
        peer: str | None = None,
        dry_run: bool = False,
        scope: str = "all",
        plan: Purge | None = None,
    ) -> Purge:
        """Erase memories, or all of a peer's, from this profile and the workspace, history included.

        With the result of a dry run as `plan`, it refuses if it would now erase anything else.
        """
        from goncho_md.history.purge import purge

        keys = [ids] if isinstance(ids, str) else list(ids)
        if not keys and not peer:
            raise InputError("Name the memories to purge, or a peer.")
        self._owner_only()
        return purge(self._writer(), keys, peer, self._reader.readable(scope), dry_run=dry_run, shown=plan)

    def _owner_only(self) -> None:
        self._reader.require_peer()
        if self._reader.peer is not None:
            raise PermissionDeniedError("A profile's history spans all its peers. Use a handle with no peer.")
