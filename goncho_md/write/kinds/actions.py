"""`mem.actions`: things to do, with what each waits for."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.model import Action, Written
from goncho_md.read.reader import Root
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.layout import new_id
from goncho_md.vault.projects import resolve_root
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.kinds.retiring import REVIVED
from goncho_md.write.writer import Writer

_SIGNAL = "- signal "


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
            _check(actions | {identity: Action(identity, title, False, needs, (), "")})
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
            actions[record.id] = Action(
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
