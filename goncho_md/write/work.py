"""Work that outlasts a session: `mem.handoffs` for where one left off, and `mem.actions` for what is still to do."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from goncho_md import model  # its rarer values load on first use
from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.model import Record, Written
from goncho_md.read.handoffs import Checkout, latest_handoffs
from goncho_md.read.reader import Root
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id, new_id
from goncho_md.vault.projects import resolve_root
from goncho_md.write.pages import put_page
from goncho_md.write.retiring import REVIVED
from goncho_md.write.writer import Writer

if TYPE_CHECKING:
    from goncho_md.model import Action


_SIGNAL = "- signal "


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
        return latest_handoffs(self._reader, session, root, limit)


class Actions:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

    def add(self, title: str, *, depends_on: Sequence[str] = (), id: str | None = None, root: Root = None) -> Written:
        """With the `id` of an existing action, change its title and dependencies."""
        writer = self._writer
        identity = writer.label(id, "id") if id else new_id()
        if not identity.replace("-", "").replace("_", "").isalnum() or not identity.isascii() or len(identity) > 60:
            raise InputError(f"The id {one_line(identity)!r} cannot be used. Take up to 60 letters, digits and dashes.")
        title = " ".join(writer.body(title).split())
        needs = tuple(writer.labels(depends_on, "dependency"))
        with writer.open():
            actions = self._all(None)
            old = actions.get(identity)
            _check(actions | {identity: model.Action(identity, title, False, needs, (), "")})
            rest = self._text(old).split("\n")[1:] if old else []
            body = "\n".join([title, *rest])
            # A forgotten action's id may be used again.
            fresh = {"created": dates.precise(), "state": None, **REVIVED}
            keys = {"depends_on": needs, **({} if old else fresh)}
            folder = None if root is None else resolve_root(root)
            saved = put_page(writer, "action", identity, name=title, keys=keys, body=body, root=folder)
        return saved.written()

    def list(self, *, root: Root = None) -> builtins.list[Action]:
        """The oldest first. A cycle or an unknown dependency, such as a hand edit can make, is an error."""
        _check(self._all(None))
        return list(self._all(root).values())

    def frontier(self, *, root: Root = None) -> builtins.list[Action]:
        """The open actions that wait for nothing."""
        done = {action.id for action in self._all(None).values() if action.done}
        return [action for action in self.list(root=root) if not action.done and done.issuperset(action.depends_on)]

    def next(self, *, root: Root = None) -> Action | None:
        """The first action that is ready to be worked on, if any."""
        return next(iter(self.frontier(root=root)), None)

    def complete(self, id: str) -> Written:
        """Mark an action as done. Raises `ConflictError` while one that it depends on is not."""
        with self._writer.open():
            action = self._get(id)
            actions = self._all(None)
            if waiting := [other for other in action.depends_on if other in actions and not actions[other].done]:
                raise ConflictError(f"The action {id} waits for {', '.join(waiting)}. Complete that first.")
            saved = put_page(
                self._writer, "action", id, name=action.title, keys={"state": "done"}, body=self._text(action)
            )
        return saved.written()

    def signal(self, id: str, name: str, message: str = "") -> Written:
        """Note something for whoever works on it next, such as "blocked"."""
        with self._writer.open():
            action = self._get(id)
            by = f"{self._writer.author()}, {dates.stamp(dates.now())}"
            line = " ".join(f"{self._writer.label(name, 'signal')}: {message} ({by})".split())
            body = f"{self._text(action)}\n{_SIGNAL}{line}"
            saved = put_page(self._writer, "action", id, name=action.title, keys={}, body=body)
        return saved.written()

    def _text(self, action: Action) -> str:
        return self._writer.find(action.path, "profile").record.text

    def _get(self, key: str) -> Action:
        if action := self._all(None).get(key):
            return action
        raise NotFoundError(f"No action {one_line(key)!r} here. `action list` shows the ids.")

    def _all(self, root: Root) -> dict[str, Action]:
        actions = {}
        for record in self._reader.within(root=root).only("action").records(order="oldest"):
            title, *lines = record.text.split("\n")
            signals = tuple(line.removeprefix(_SIGNAL) for line in lines if line.startswith(_SIGNAL))
            needs = tuple(filter(None, map(str.strip, record.fields.get("depends_on", "").split(","))))
            actions[record.id] = model.Action(
                record.id, title, record.fields.get("state") == "done", needs, signals, record.path
            )
        return actions


def _check(actions: dict[str, Action]) -> None:
    for action in actions.values():
        if unknown := [other for other in action.depends_on if other not in actions and not action.done]:
            raise NotFoundError(
                f"The action {action.id} depends on {one_line(unknown[0])!r}, which is no action. Add it, or drop "
                "the dependency."
            )
    try:
        TopologicalSorter({key: action.depends_on for key, action in actions.items()}).prepare()
    except CycleError as error:
        raise ConflictError(
            f"These actions wait for each other: {' → '.join(error.args[1])}. Drop one dependency."
        ) from None
