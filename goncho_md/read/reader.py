"""The reader: the only way out. It holds one caller's rights, and hands out no more than they allow."""

from __future__ import annotations

import os
from dataclasses import fields, is_dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.index.indexes import Indexes
from goncho_md.index.view import Filters, Rights, View
from goncho_md.index.visible import Visible
from goncho_md.model import WITHHELD, Actor, Record
from goncho_md.text.text import one_line, printable
from goncho_md.vault.layout import WORKSPACE, decode_name, space_of
from goncho_md.vault.projects import Projects, optional_root, resolve_root
from goncho_md.vault.settings import SCOPES, choice, subjects_of
from goncho_md.vault.store import Store

if TYPE_CHECKING:
    from goncho_md.vault.document import Document

Root = str | os.PathLike[str] | None
_T = TypeVar("_T")


class Reader(NamedTuple):
    store: Store
    indexes: Indexes
    projects: Projects
    rights: Rights
    now: datetime | None = None
    team: Reader | None = None

    @property
    def peer(self) -> str | None:
        return self.rights.peer

    def acting(self, **rights: Any) -> Reader:
        return self._replace(rights=self.rights._replace(**rights))

    def as_model(self, model: object) -> Reader:
        """What a judge or an extractor decides is its own work, if it has a `name`, and has only an agent's rights."""
        name = getattr(model, "name", None)
        return self.acting(actor=Actor.parse(f"agent:{one_line(str(name), 100)}")) if name else self

    def require_peer(self) -> None:
        if self.peer is None and self.store.settings.require_peer and not self.rights.is_person:
            raise PermissionDeniedError("This vault sets `require_peer`. Name a peer with for_peer() or --peer.")

    def require_present(self) -> None:
        if self.rights.read_only:
            raise PermissionDeniedError("This handle shows the past, which cannot be changed. Use the original.")

    def require_person(self, to: str) -> None:
        if not self.rights.is_person:
            raise PermissionDeniedError(f"Only a person can {to}.")

    def on(self, scope: str | None) -> Reader:
        """Where the workspace is: in the team's vault, if there is one."""
        if self.team and scope == "workspace":
            return self.team._replace(rights=self.rights._replace(space=self.team.rights.space))
        return self

    def readable(self, scope: str | None) -> list[str]:
        chosen = choice("The scope", scope or self.store.settings.scope, SCOPES)
        return {"profile": [self.rights.space], "workspace": [WORKSPACE], "all": [self.rights.space, WORKSPACE]}[chosen]

    def writable(self, scope: str | None) -> str:
        chosen = choice("The scope of a write", scope or "profile", ("profile", "workspace"))
        return WORKSPACE if chosen == "workspace" else self.rights.space

    def visible(
        self,
        scope: str | None,
        root: Root = None,
        *,
        session: str | None = None,
        now: datetime | None = None,
        filters: Filters | None = None,
        hurried: bool = False,
    ) -> list[Visible]:
        """What may be seen of each space in the scope, the team's workspace included.

        A caller that is `hurried` waits for no other process, and must report what each index `lacks`.
        """
        view = self._view(root, session, now, filters or {})
        indexes = [self.indexes.fresh(space, hurried=hurried) for space in self.readable(scope)]
        if self.team and scope != "profile":
            indexes.append(self.team.indexes.fresh(WORKSPACE, hurried=hurried))
        return [Visible(index, view) for index in indexes]

    def within(
        self, space: str | None = None, root: Root = None, *, session: str | None = None, fresh: bool = True
    ) -> Visible:
        """One space, by default the profile's own. Without `fresh`, the latest edits by hand may be missing."""
        find = self.indexes.fresh if fresh else self.indexes.index
        view = self._view(root, session, None, {})
        return Visible(find(space or self.rights.space), view)

    def _view(self, root: Root, session: str | None, now: datetime | None, filters: Filters) -> View:
        self.require_peer()
        if unknown := filters.keys() - Filters.__annotations__.keys():
            raise InputError(f"There is no filter {min(unknown)!r}. Use: {', '.join(Filters.__annotations__)}.")
        projects = None if root is None else self.project_names(root)
        sessions = self._chat(session, filters.get("other_chats", False)) if session else None
        if asked := filters.get("sessions"):
            sessions = tuple(name for name in asked if sessions is None or name in sessions)
        view = View(
            self.rights._replace(session=session),
            projects,
            sessions,
            now=now or self.now,
            valid_at=filters.get("valid_at"),
            states="retired" if filters.get("retired") else "current",
            elsewhere=() if root is None else self.mounted_elsewhere(root),
        )
        narrowing: dict[str, Any] = {
            name: filters.get(name) for name in ("kind", "tags", "peer", "speaker", "after", "before")
        }
        return view.narrowed(**narrowing) if filters else view

    def mounted_elsewhere(self, root: Root) -> tuple[str, ...]:
        if not (mounts := subjects_of(self.store.vault, self.rights.space)):
            return ()
        from goncho_md.read.mounts import elsewhere

        return tuple(elsewhere(mounts, optional_root(root), self.projects))

    def mounted_for(self, folder: Path) -> Path | None:
        """The project around a folder that has no git. It is one if something is mounted for it."""
        if not (mounts := subjects_of(self.store.vault, self.rights.space)):
            return None
        from goncho_md.read.mounts import project_around

        return project_around(mounts, folder)

    def project_names(self, root: str | os.PathLike[str]) -> tuple[str, ...]:
        """What this vault and the team's call the project."""
        return tuple(name for own in (self, self.team) if own for name in own.projects.names(resolve_root(root)))

    def _chat(self, session: str, other_chats: bool) -> tuple[str, ...] | None:
        """The sessions of this one's chat, or of all its user's chats. None if it is in no chat."""
        own = self.within()
        for record in own.only("session").records(session=session, limit=1):
            if record.fields.keys() & {"chat", "user"}:
                user = record.fields.get("user") if other_chats else None
                return session, *own.sessions_of(record.fields.get("chat"), user)
        return None

    def locate(self, key: str, scope: str | None = None, *kinds: str) -> str:
        """The path of the memory with this id or path, in whatever state."""
        if not isinstance(key, str):
            raise InputError(f"The id is of type {type(key).__name__}. Pass a memory's id or path as a string.")
        spaces = (self.within(space).only(*kinds).regardless() for space in self.readable(scope))
        paths = [path for visible in spaces for path in visible.paths_named(printable(key))]
        if not paths:
            raise NotFoundError(f"No memory {one_line(key)!r} here. Find its id with `search`, and check the scope.")
        if len(paths) > 1:
            raise ConflictError(f"The id {one_line(key)!r} is in {paths[0]} and {paths[1]}. Name one by its path.")
        return paths[0]

    def holding(self, key: str, scope: str | None) -> tuple[Visible, str]:
        """The space that has the memory, and its path. The team's vault is asked last."""
        try:
            path = self.locate(key, scope)
        except NotFoundError:
            if self.team is None or scope == "profile":
                raise
            return self.on("workspace").holding(key, "workspace")
        return self.within(space_of(path), fresh=False), path

    def get(self, key: str, scope: str | None = None) -> Record:
        """Whoever names a memory gets it in any state, but quarantined text is shown to a person only."""
        from goncho_md.vault.document import parse

        visible, path = self.holding(key, scope)
        data = visible.index.folder.read(path)
        document = parse(path, visible.index.recognised(path, data) if isinstance(data, bytes) else data)
        turns = visible.regardless().records(path=path, part=key)
        record = turns[0] if turns else document.record
        parts = [part for part in document.parts if (part.id == key if turns else part.peer in (None, self.peer))]
        held = [part.held for part in parts if part.held]
        if visible.index.approves(held).issuperset(held):
            return record if turns else self._as_read(record)
        status = "quarantined" if record.status == "active" else record.status
        if self.rights.is_person:
            return replace(record, status=status)
        return self.defused(
            Record(id=record.id, kind=record.kind, path=path, line=record.line, text=WITHHELD, status=status)
        )

    def shown(self, document: Document) -> Document | None:
        """A version of a file as history may show it: without others' parts, and with `held` on what is still held."""
        from goncho_md.vault.parts import Part

        visible = self.within(space_of(document.record.path), fresh=False)
        wide = visible.in_history(with_held=True)
        if not wide.admits(document, Part(1, "")):
            return None
        parts = [part for part in document.parts if part.peer is None or wide.admits(document, part)]
        released = visible.index.approves([part.held for part in parts if part.held])
        return document._replace(
            record=self._as_read(document.record),
            parts=tuple(part._replace(held=None) if part.held in released else part for part in parts),
        )

    def _as_read(self, record: Record) -> Record:
        """Comments are for people."""
        from goncho_md.vault.parts import shown_text

        return record if self.rights.is_person else replace(record, text=shown_text(record))

    def shows_whole(self, document: Document) -> bool:
        shown = self.shown(document)
        return shown is not None and len(shown.parts) == len(document.parts) and not any(p.held for p in shown.parts)

    def defused(self, value: _T) -> _T:
        """For reports about memory, which repeat names and reasons: an agent gets none that could steer it."""
        return value if self.rights.is_person else _without_orders(value)


def _without_orders(value: Any) -> Any:
    from goncho_md.text.steering import steering

    if isinstance(value, str):
        return WITHHELD if steering(decode_name(value)) else value
    if isinstance(value, tuple | list):
        return type(value)(map(_without_orders, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _without_orders(getattr(value, field.name)) for field in fields(value)})
    return value
