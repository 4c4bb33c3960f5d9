"""The one filter. `Rights` say who reads, `Filters` can only narrow, and `View.where` turns both into SQL."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypedDict

from goncho_md.index.schema import marks
from goncho_md.model import RETIRED, Actor
from goncho_md.text.text import storable
from goncho_md.vault import dates
from goncho_md.vault.layout import EXCEPT_IN, KINDS, kind_named

States = Literal["current", "former", "retired", "any"]
"""Each adds to the one before: what is in force, what once was, what was retired, and what is proposed."""

_Rule = tuple[Any, ...]
"""A condition, then its parameters."""

_SEARCHED = f"f.kind NOT IN {tuple(kind.name for kind in KINDS.values() if not kind.searched)}"
_RELEASED = "(p.held IS NULL OR p.held IN (SELECT approves FROM files WHERE approves IS NOT NULL))"
# What belongs to no peer is for all of them, unless it comes from a session that was registered with other members.
_NOT_SHUT_OUT = """(f.peer IS NOT NULL OR f.session IS NULL OR NOT EXISTS (
    SELECT 1 FROM files s INDEXED BY files_members WHERE s.session = f.session AND s.members IS NOT NULL
    AND s.peer IS NULL AND ? NOT IN (SELECT value FROM json_each(s.members))))"""
_STATE = f"""CASE WHEN p.status IN {RETIRED} THEN p.status
    WHEN NOT {_RELEASED} THEN
        CASE WHEN p.held IN (SELECT content FROM files WHERE content IS NOT NULL) THEN 'rejected' ELSE 'quarantined' END
    WHEN p.status != 'active' THEN p.status
    WHEN f.valid_until <= ? THEN 'expired'
    WHEN f.valid_from > ? THEN 'future'
    ELSE 'active' END"""
_NOT_EXCEPTED = f"""(f.project IS NOT NULL OR f.kind != 'claim' OR NOT instr(f.record, '"{EXCEPT_IN}"') OR NOT instr(
    lower(',' || coalesce(json_extract(f.record, '$.fields.{EXCEPT_IN}'), '') || ','), ',' || lower(?) || ','))"""


class Shown:
    """The marks of what someone was shown. It grows by what they write themselves."""

    def __init__(self, marks: Iterable[str]) -> None:
        self.marks = set(marks)


class Rights(NamedTuple):
    """Who reads or writes. With no `peer` it is the profile's owner, who sees every peer.

    With `shown`, only what has one of its marks may be changed.
    """

    profile: str
    space: str
    actor: Actor
    peer: str | None = None
    session: str | None = None
    read_only: bool = False
    shown: Shown | None = None

    @property
    def is_person(self) -> bool:
        return self.actor.kind == "person"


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


class View(NamedTuple):
    """The reader makes it. `sessions` are the only ones that may be seen, and `kinds=None` is all searched kinds."""

    rights: Rights
    projects: tuple[str, ...] | None = None
    sessions: tuple[str, ...] | None = None
    now: datetime | None = None
    valid_at: datetime | None = None
    states: States = "current"
    with_held: bool = False
    with_confined: bool = False
    kinds: tuple[str, ...] | None = None
    narrowing: tuple[_Rule, ...] = ()
    elsewhere: tuple[str, ...] = ()
    """The mounted folders that are about other projects."""

    @property
    def is_narrowed(self) -> bool:
        return self.kinds is not None or bool(self.narrowing)

    def narrowed(
        self,
        *,
        kind: Iterable[str] | str | None = None,
        tags: Iterable[str] | str | None = None,
        peer: str | None = None,
        speaker: str | None = None,
        path: str | None = None,
        after: datetime | None = None,
        before: datetime | None = None,
    ) -> View:
        """Each is one more condition, so none can undo an earlier one."""
        rules: list[_Rule] = [("instr(f.tags, ?)", f"\n{tag.lstrip('#').casefold()}/") for tag in _listed(tags)]
        given = {
            "f.peer = ?": peer,
            "p.speaker = ?": speaker,
            "instr(f.path || '/', ?) = 1": path and path.rstrip("/") + "/",
            f"{_time_beside(after)} >= ?": after and dates.aware(after).timestamp(),
            f"{_time_beside(before)} < ?": before and dates.aware(before).timestamp(),
        }
        rules += [rule for rule in given.items() if rule[1] not in (None, "")]
        for _, value in rules:
            if isinstance(value, str):
                storable(value, "filter")
        asked = [kind_named(name).name for name in _listed(kind)]
        kinds = tuple(name for name in asked if self.kinds is None or name in self.kinds) if asked else self.kinds
        return self._replace(kinds=kinds, narrowing=(*self.narrowing, *rules))

    def unfiltered(self) -> View:
        return self._replace(kinds=None, narrowing=(), states="current")

    def with_former(self) -> View:
        return self._replace(states="former") if self.states == "current" else self

    def where(self) -> tuple[str, list[Any]]:
        """A condition on files `f` joined to passages `p`, and its parameters."""
        kinds = (_SEARCHED,) if self.kinds is None else (f"f.kind IN ({marks(self.kinds)})", *self.kinds)
        rules = [("f.kind != 'skipped'",), *self._of_rights(), *self._of_state(), kinds, *self.narrowing]
        return " AND ".join(rule[0] for rule in rules), [value for rule in rules for value in rule[1:]]

    def state(self) -> tuple[str, list[Any]]:
        """An expression for the state of a passage at this view's time, and its parameters."""
        return _STATE, [self._moment()] * 2

    def hides(self) -> tuple[str, list[Any]]:
        """An expression for why this view hides a passage of its reader's, or NULL if it does not."""
        state, moments = self.state()
        in_any_state = self._replace(states="any")
        # Each view lifts one more rule. The first that shows the passage has lifted the one that hid it.
        steps = [
            (self, "NULL", []),
            # One that is active, and yet hidden, was written after `valid_at`.
            (in_any_state, f"replace({state}, 'active', 'future')", moments),
            (in_any_state._replace(projects=None, elsewhere=()), "'other-project'", []),
            (in_any_state._replace(projects=None, elsewhere=(), with_confined=True), "'other-session'", []),
        ]
        cases = []
        values = []
        for view, reason, parameters in steps:
            condition, bound = view.where()
            cases.append(f"WHEN {condition} THEN {reason}")
            values += [*bound, *parameters]
        return f"CASE {' '.join(cases)} ELSE {state} END", [*values, *moments]

    def _moment(self) -> float:
        return dates.aware(self.valid_at or self.now or dates.now()).timestamp()

    def _of_rights(self) -> Iterable[_Rule]:
        if (peer := self.rights.peer) is not None:
            yield f"coalesce(f.peer = ?, 1) AND coalesce(p.peer = ?, 1) AND {_NOT_SHUT_OUT}", peer, peer, peer
        if self.projects is not None:
            yield f"(f.project IS NULL OR f.project IN ({marks(self.projects)}))", *map(str.casefold, self.projects)
            yield from ((_NOT_EXCEPTED, project) for project in self.projects)
        if self.elsewhere:
            yield (
                "NOT EXISTS (SELECT 1 FROM json_each(?) WHERE instr(f.path, value || '/') = 1)",
                json.dumps(self.elsewhere),
            )
        if self.sessions is not None:
            yield "(f.session IS NULL OR f.session IN (SELECT value FROM json_each(?)))", json.dumps(self.sessions)
        if not self.with_held:
            yield (_RELEASED,)
        if not self.with_confined:
            yield "(NOT f.confined OR f.session = ?)", self.rights.session

    def _of_state(self) -> Iterable[_Rule]:
        if self.states == "retired":
            yield ("p.status IS NOT 'proposed'",)
        elif self.states != "any":
            moment = self._moment()
            former = self.states == "former"
            # A superseded claim says until when it held. A forgotten or rejected one is out at any time.
            yield (
                "(p.status = 'active' OR (? AND p.status = 'superseded' AND f.valid_until))",
                former or bool(self.valid_at),
            )
            yield "coalesce(f.valid_from <= ?, 1) AND (? OR coalesce(f.valid_until > ?, 1))", moment, former, moment
            if self.valid_at:
                yield "coalesce(f.valid_from, p.time, 0) <= ?", moment


def _time_beside(bound: datetime | None) -> str:
    """A date that was written with no time is that day in the bound's own zone."""
    offset = bound and dates.aware(bound).utcoffset()
    return f"p.time - (p.time % 86400 = 0) * ({offset.total_seconds():.0f})" if offset else "p.time"


def _listed(names: Iterable[str] | str | None) -> Iterable[str]:
    return [names] if names and isinstance(names, str) else names or ()
