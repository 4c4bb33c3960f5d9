"""One caller's way into a vault: who it is, which shelves it may open, and what it may see there."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from goncho_md.errors import ConflictError, NotFoundError, PermissionDeniedError
from goncho_md.index.cache import Memo
from goncho_md.index.shelf import Index
from goncho_md.index.update import Progress
from goncho_md.index.view import View
from goncho_md.model import Actor, Record
from goncho_md.screen.text import one_line, printable
from goncho_md.vault.layout import WORKSPACE, shelf_of
from goncho_md.vault.projects import Projects, resolve_root
from goncho_md.vault.settings import SCOPES, choice
from goncho_md.vault.store import Store

Root = str | os.PathLike[str] | None


class Indexes(Protocol):
    progress: Progress | None

    @property
    def cache(self) -> Path: ...

    @property
    def memo(self) -> Memo: ...

    def index(self, shelf: str) -> Index: ...

    def fresh(self, shelf: str) -> Index: ...


@dataclass(frozen=True, slots=True)
class Access:
    store: Store
    shelves: Indexes
    projects: Projects
    profile: str
    shelf: str
    actor: Actor
    peer: str | None = None

    def view(self, root: Root = None, **narrow: Any) -> View:
        if self.peer is None and self.store.settings.require_peer and self.actor.kind == "agent":
            raise PermissionDeniedError("This vault sets `require_peer`. Name a peer with for_peer() or --peer.")
        projects = None if root is None else self.projects.names(resolve_root(root))
        return View(peer=self.peer, projects=projects, **narrow)

    def readable(self, scope: str | None) -> list[str]:
        chosen = choice("The scope", scope or self.store.settings.scope, SCOPES)
        return {"profile": [self.shelf], "workspace": [WORKSPACE], "all": [self.shelf, WORKSPACE]}[chosen]

    def writable(self, scope: str | None) -> str:
        chosen = choice("The scope of a write", scope or "profile", ("profile", "workspace"))
        return WORKSPACE if chosen == "workspace" else self.shelf

    def indexes(self, scope: str | None) -> list[Index]:
        return [self.shelves.fresh(shelf) for shelf in self.readable(scope)]

    def locate(self, key: str, scope: str | None = None) -> str:
        """The path of the memory with this id or path, retired or not."""
        view = self.view(any_status=True, any_session=True)
        paths = [path for index in self.indexes(scope) for path in index.paths_of(view, printable(key))]
        if not paths:
            raise NotFoundError(f"No memory {one_line(key)!r} here. Find its id with `search`, and check the scope.")
        if len(paths) > 1:
            raise ConflictError(f"The id {one_line(key)!r} is in {paths[0]} and {paths[1]}. Name one by its path.")
        return paths[0]

    def get(self, key: str, scope: str | None = None) -> Record:
        path = self.locate(key, scope)
        index = self.shelves.index(shelf_of(path) or self.shelf)
        turn = index.records(self.view(any_status=True, any_session=True), "p.uid = ?", (key,))
        return turn[0] if turn else index.folder.load(path).record
