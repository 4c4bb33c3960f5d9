"""Which handoff a session continues. Every session's start asks, so this needs no writer."""

from __future__ import annotations

import platform
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo
from goncho_md.model import Record
from goncho_md.read.reader import Reader, Root
from goncho_md.read.withdrawn import Withdrawn
from goncho_md.vault.layout import derived_id
from goncho_md.vault.projects import resolve_root


class Checkout(NamedTuple):
    """Where work is done. The folder and the machine are hashed, since a vault can be shared."""

    folder: str
    machine: str
    branch: str | None

    @classmethod
    def at(cls, root: Path) -> Checkout:
        repo = Repo.around(root)
        branch = None
        with suppress(GitError):  # the folder alone still tells
            branch = repo.branch() if repo else None
        return cls(derived_id(str(repo.top if repo else root)), derived_id(platform.node()), branch)

    def has(self, handoff: Record) -> bool:
        """One that names no checkout is for all."""
        return handoff.fields.get("checkout", self.folder) == self.folder

    def continues(self, handoff: Record) -> bool:
        """The same branch elsewhere is the same work: on another machine, or before the folder was moved."""
        return self.has(handoff) or (self.branch is not None and handoff.branch == self.branch)

    def rank(self, handoff: Record) -> tuple[bool, ...]:
        is_next_door = not self.has(handoff) and handoff.fields.get("machine") == self.machine
        return not self.continues(handoff), handoff.project is None, "slight" in handoff.fields, is_next_door


def latest_handoffs(reader: Reader, session: str | None, root: Root, limit: int = 1) -> list[Record]:
    handoffs = reader.within(root=None if session else root).only("handoff")
    if session:
        return handoffs.records(session=session, order="newest", limit=limit)
    if root is None:
        return handoffs.records(shared_or=reader.peer, order="newest", limit=limit)
    found = handoffs.records(shared_or=reader.peer, order="newest")
    if found[1:]:
        found.sort(key=Checkout.at(resolve_root(root)).rank)
    withdrawn = Withdrawn(reader, reader.visible("all", root))
    left = (withdrawn.left_of(handoff)[0] for handoff in found)
    return list(islice((handoff for handoff in left if handoff.text.strip()), limit if limit >= 0 else None))
