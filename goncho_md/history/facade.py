"""`mem.history`."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from goncho_md.errors import GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.history import log, points, undo
from goncho_md.history.points import Point
from goncho_md.history.story import story
from goncho_md.model import Commit, Diff, Purge, Record, Snapshot, Step, Undo, Why
from goncho_md.sync.edits import commit_edits, uncommitted
from goncho_md.vault.journal import Change
from goncho_md.write.writer import Writer


class History:
    """A point is a commit, a snapshot's name, a date or an age such as "2h"."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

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
        reader = self._reader
        spaces = self._reader.readable(scope)
        first, last = (points.moment(when, end) if when else None for when, end in ((since, False), (until, True)))
        if id is None:
            self._owner_only()
            most = None if actor else limit
            found = log.commits(reader, spaces, author=log.author_of(actor), since=first, until=last, limit=most)
            found = log.without_hidden(reader, found, spaces)
        else:
            found = self._life(id, scope)
        timely = (c for c in found if (not first or c.at >= first) and (not last or c.at <= last))
        return reader.defused([commit for commit in timely if log.is_by(commit, actor)][:limit])

    def _life(self, key: str, scope: str | None) -> builtins.list[Commit]:
        reader = self._reader
        spaces = self._reader.readable(scope)
        try:
            record = reader.get(key, scope)
        except NotFoundError:
            if path := reader.peer is None and log.last_seen(reader, key, spaces):
                return list(log.life_of(reader, path, spaces))
            raise
        found = list(log.life_of(reader, record.path, spaces))
        if record.kind == "message":
            found = [commit for commit in found if key in commit.ids] or found
        if reader.rights.is_person and not reader.peer:
            return found
        return [log.about_only(commit, record) for commit in found]

    def diff(self, start: Point, end: Point = "HEAD", *, scope: str | None = None) -> Diff:
        """What was added, changed and retired. `start` may be `A..B`, or `A...B` for what B adds since they parted."""
        reader = self._reader
        reader.require_peer()
        parted = isinstance(start, str) and "..." in start
        if isinstance(start, str) and ".." in start:
            start, _, end = start.partition("..." if parted else "..")
        old, new = (points.resolve(reader, point or "HEAD")[0] for point in (start, end))
        return log.diff(
            reader,
            reader.store.committer.repo.merge_base(old, new) if parted else old,
            new,
            reader.readable(scope),
        )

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

        commits = self._reader.defused(tuple(self._life(id, scope))) if self._reader.store.repo else ()
        author = record.author or (commits[-1].actor if commits else None)
        newer = next(others([record.superseded_by] if record.superseded_by else []), None)
        at = record.created or (commits[-1].at if commits else None)
        return Why(record, author, at, tuple(others(record.evidence)), tuple(others(record.supersedes)), newer, commits)

    def story(self, id: str, *, limit: int = 20, scope: str | None = None) -> builtins.list[Step]:
        """For a person: each change to one memory and each decision about it, newest first."""
        self._owner_only()
        self._reader.require_person("read a memory's story, which has held text too")
        record = self._reader.get(id, scope)
        return story(self._reader, record, self._life(id, scope), limit) if self._reader.store.repo else []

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
        reader = self._reader
        spaces = self._reader.readable(scope)
        if (rev is None) == (actor is None):
            raise InputError("Name either a commit or an actor to revert.")
        # Resolved first: saving hand edits makes a commit, and HEAD would then mean that one.
        commit = points.resolve(reader, rev)[0] if rev else None
        if commit and not undo.differences(reader, commit, spaces):
            raise NotFoundError(
                f"The commit {commit[:10]} changed nothing in this profile. Check --profile and --scope."
            )

        def plan() -> tuple[builtins.list[Change], builtins.list[str]]:
            found = self.log(actor=actor, since=since, limit=10**9, scope=scope) if actor else []
            chosen = [commit] if commit else [entry.sha for entry in found if entry.operation != "init"]
            only = None if id is None else undo.subject_of(reader, reader.get(id, scope), self._life(id, scope))
            return undo.reverting(reader, chosen, spaces, strict=commit is not None, only=only)

        return self._undo("revert", f"Revert {commit[:10]}" if commit else f"Revert what {actor} wrote", plan, dry_run)

    def rollback(self, point: Point, *, dry_run: bool = False, scope: str | None = None) -> Undo:
        """Return this profile, or the workspace, to how it was. Later history stays in git."""
        reader = self._reader
        space = self._reader.writable(scope)
        commit = points.resolve(reader, point)[0]

        def plan() -> tuple[builtins.list[Change], builtins.list[str]]:
            edited = list(uncommitted(reader.store, [space]))
            if edited and not dry_run:
                raise GitError(
                    f"{edited[0]} has edits that git does not have, and they would be lost. Commit or mend it first."
                )
            return undo.rolling_back(reader, commit, space, edited), []

        return self._undo("rollback", f"Roll {space} back to {commit[:10]}", plan, dry_run)

    def _undo(
        self,
        operation: str,
        summary: str,
        plan: Callable[[], tuple[builtins.list[Change], builtins.list[str]]],
        dry_run: bool,
    ) -> Undo:
        with self._saved(dry_run):
            changes, kept = plan()
            if not self._reader.rights.is_person:
                undo.spare_decisions(changes)
            diff = log.told(self._reader, {change.path: (change.before, change.after) for change in changes})
            if changes and not dry_run:
                ids = [delta.id for group in (diff.added, diff.changed, diff.retired, diff.removed) for delta in group]
                self._writer.save(operation, summary, changes, ids=ids, restores=True)
        store = self._reader.store
        committed = bool(changes) and not dry_run and store.mode == "auto" and not store.journal.size()
        return Undo(diff, tuple(kept), dry_run, committed, store.committer.repo.head() if committed else None)

    def snapshot(self, name: str) -> Snapshot:
        """Name the profile's present state."""
        if self._reader.store.mode == "manual":
            raise PermissionDeniedError("This vault is committed with your code. Name its state with `git tag`.")
        with self._saved(dry_run=False):
            taken = points.take_snapshot(self._writer, name)
            self._reader.store.commit_pending()  # or a batch's later writes would share its commit
        return next((snapshot for snapshot in self.snapshots() if snapshot.name == taken.name), taken)

    def snapshots(self) -> builtins.list[Snapshot]:
        """The states of this profile that were given a name."""
        self._owner_only()
        return self._reader.defused(points.snapshots(self._reader))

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
        from goncho_md.vault.erased import exchange_lock

        keys = [ids] if isinstance(ids, str) else list(ids)
        if not keys and not peer:
            raise InputError("Name the memories to purge, or a peer.")
        self._owner_only()
        with ExitStack() as locks:
            if not dry_run:
                self._writer.require_open_policy()
                self._writer.require_present()
                locks.enter_context(exchange_lock(self._reader.store))
                locks.enter_context(self._writer.open())
            return purge(self._reader, keys, peer, self._reader.readable(scope), dry_run=dry_run, shown=plan)

    @contextmanager
    def _saved(self, dry_run: bool) -> Iterator[None]:
        """Hold the vault, with hand edits committed as the person's."""
        self._owner_only()
        if dry_run:
            yield
            return
        self._writer.require_open_policy()
        with self._writer.open():
            if (edits := commit_edits(self._reader.store)).deferred:
                raise GitError(edits.problems[-1].message)
            yield

    def _owner_only(self) -> None:
        self._reader.require_peer()
        if self._reader.peer is not None:
            raise PermissionDeniedError("A profile's history spans all its peers. Use a handle with no peer.")
