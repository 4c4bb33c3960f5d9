"""`mem.handoffs`: where a session left off, for the next one."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo
from goncho_md.model import Record, Written
from goncho_md.read.reader import Root
from goncho_md.read.withdrawn import Withdrawn
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id, new_id
from goncho_md.vault.projects import resolve_root
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.writer import Writer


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


class Handoffs:
    """They stay in the profile, never in a workspace."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

    def save(
        self,
        session: str,
        text: str,
        *,
        root: Root = None,
        at: datetime | None = None,
        branch: str | None = None,
        slight: bool = False,
        saved: Sequence[str] = (),
    ) -> Written:
        """Saving the latest one again is a "duplicate". Going back to an earlier text is a new handoff.

        `branch` is by default the one that is checked out at `root`. A `slight` one, such as a script's, never hides
        one that is not. `saved` are the ids of the claims that the text repeats, so that it does not outlive them.
        """
        session = self._writer.label(session, "session")
        body = self._writer.body(text)
        folder = None if root is None else resolve_root(root)
        keys: dict[str, Any] = {
            "branch": branch,
            "slight": slight or None,
            "saved": self._writer.labels(saved, "id") or None,
        }
        if folder:
            here = Checkout.at(folder)
            keys |= {"checkout": here.folder, "machine": here.machine, "branch": branch or here.branch}
        with self._writer.open(batch=True):
            peer = self._reader.peer
            project = self._reader.projects.name(folder)
            identity = derived_id("handoff", session, peer or "", body, dates.stamp(at)) if at else new_id()
            for latest in [] if at else self.load(session):
                if (latest.session, latest.text, latest.peer, latest.project) == (session, body, peer, project):
                    identity = latest.id
            keys |= {"created": dates.stamp(at) if at else dates.precise(), "session": session}
            page = put_page(self._writer, "handoff", identity, name=session, keys=keys, body=body, root=folder)
        return page.written()

    def load(self, session: str | None = None, *, root: Root = None, limit: int = 1) -> list[Record]:
        """The newest first: of one session, or else of the project at `root`, or else of any.

        Of a project's, those of this checkout come before the rest, and the slight ones after the others.
        The owner gets a peer's handoff only by naming its session.
        """
        handoffs = self._reader.within(root=None if session else root).only("handoff")
        if session:
            return handoffs.records(session=session, order="newest", limit=limit)
        if root is None:
            return handoffs.records(shared_or=self._reader.peer, order="newest", limit=limit)
        found = handoffs.records(shared_or=self._reader.peer, order="newest")
        if found[1:]:
            found.sort(key=Checkout.at(resolve_root(root)).rank)
        withdrawn = Withdrawn(self._reader, self._reader.visible("all", root))
        left = (withdrawn.left_of(handoff)[0] for handoff in found)
        return list(islice((handoff for handoff in left if handoff.text.strip()), limit if limit >= 0 else None))
