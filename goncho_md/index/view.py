"""The visibility filter. Every read of the index goes through `View.where`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from goncho_md.errors import InputError
from goncho_md.index.schema import UNSEARCHED
from goncho_md.vault import dates

UNDECIDED = (
    "p.held IS NOT NULL AND p.status = 'active' AND p.held NOT IN (SELECT content FROM files WHERE content IS NOT NULL)"
)
"""Quarantined passages that no person has released or turned down."""


class View(NamedTuple):
    """What a reader may see, then what it asks to see. `peer=None` is the owner, who sees every peer."""

    peer: str | None = None
    projects: tuple[str, ...] | None = None
    session: str | None = None
    chat: tuple[str, ...] | None = None  # the only sessions that may be seen
    any_session: bool = False
    any_status: bool = False
    with_held: bool = False
    with_retired: bool = False
    former: bool = False
    valid_at: datetime | None = None
    now: datetime | None = None
    kinds: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    about_peer: str | None = None
    speaker: str | None = None
    after: datetime | None = None
    before: datetime | None = None

    def unfiltered(self) -> View:
        return self._replace(
            kinds=(),
            tags=(),
            about_peer=None,
            speaker=None,
            after=None,
            before=None,
            former=False,
            with_retired=False,
        )

    def where(self) -> tuple[str, list[Any]]:
        """A condition on files `f` joined to passages `p`, and its parameters."""
        rules: list[tuple[Any, ...]] = [("f.kind != 'skipped'",)]
        if self.peer is not None:
            rules.append(("coalesce(f.peer = ?, 1) AND coalesce(p.peer = ?, 1)", self.peer, self.peer))
        if self.projects is not None:
            names = [name.casefold() for name in self.projects]
            rules.append((f"(f.project IS NULL OR f.project IN ({marks(names)}))", *names))
        if self.chat is not None:
            rules.append(
                ("(f.session IS NULL OR f.session IN (SELECT value FROM json_each(?)))", json.dumps(self.chat))
            )
        if not self.with_held:
            rules.append(("(p.held IS NULL OR p.held IN (SELECT approves FROM files WHERE approves IS NOT NULL))",))
        if not self.any_session:
            rules.append(("(NOT f.confined OR f.session = ?)", self.session))
        if self.with_retired:
            rules.append(("p.status != 'proposed'",))
        elif not self.any_status:
            moment = dates.aware(self.valid_at or self.now or dates.now()).timestamp()
            # A superseded claim says until when it held. A forgotten or rejected one is out at any time.
            then = self.former or self.valid_at is not None
            rules.append(("(p.status = 'active' OR (? AND p.status = 'superseded' AND f.valid_until))", then))
            rules.append(
                (
                    "coalesce(f.valid_from <= ?, 1) AND (? OR coalesce(f.valid_until > ?, 1))",
                    moment,
                    self.former,
                    moment,
                )
            )
            if self.valid_at:
                rules.append(("coalesce(f.valid_from, p.time, 0) <= ?", moment))
        if self.kinds:
            kinds = ["transcript" if kind == "message" else kind for kind in self.kinds]
            rules.append((f"f.kind IN ({marks(kinds)})", *kinds))
        else:
            rules.append((f"f.kind NOT IN {UNSEARCHED}",))
        rules += [("instr(f.tags, ?)", f"\n{tag.lstrip('#').casefold()}/") for tag in self.tags]
        if self.about_peer is not None:
            rules.append(("f.peer = ?", self.about_peer))
        if self.speaker is not None:
            rules.append(("p.speaker = ?", self.speaker))
        if self.after:
            rules.append(("p.time >= ?", dates.aware(self.after).timestamp()))
        if self.before:
            rules.append(("p.time < ?", dates.aware(self.before).timestamp()))
        return " AND ".join(rule[0] for rule in rules), [value for rule in rules for value in rule[1:]]


class Filters(TypedDict, total=False):
    """What a caller can ask of a search. `valid_at` gives the beliefs of that time; `retired` adds all former ones."""

    tags: Sequence[str] | str
    kind: Sequence[str] | str | None
    peer: str | None
    after: datetime | None
    before: datetime | None
    valid_at: datetime | None
    retired: bool
    other_chats: bool
    sessions: Sequence[str]
    speaker: str | None


def narrowing(filters: Filters) -> dict[str, Any]:
    """Filters as fields of a view."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise InputError(f"There is no filter {min(unknown)!r}. Use: {', '.join(Filters.__annotations__)}.")
    names = {"kind": "kinds", "peer": "about_peer", "retired": "with_retired"}
    found: dict[str, Any] = {names.get(name, name): value for name, value in filters.items() if value}
    return found | {
        name: (found[name],) if isinstance(found[name], str) else tuple(found[name])
        for name in found.keys() & {"tags", "kinds"}
    }


def marks(values: Any) -> str:
    return ",".join("?" * len(values))
