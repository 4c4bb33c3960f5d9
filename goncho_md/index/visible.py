"""What one reader sees of one space, and the named questions that can be put to it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

from goncho_md.index.schema import RECORD_COLUMNS, digest, record_fields
from goncho_md.index.space import Index
from goncho_md.index.view import States, View
from goncho_md.model import RETIRED, Record
from goncho_md.vault import dates
from goncho_md.vault.layout import KINDS

if TYPE_CHECKING:
    from goncho_md.model.lists import PackReason, TrueState
    from goncho_md.vault.document import Document
    from goncho_md.vault.parts import Part

Order = Literal["path", "oldest", "newest", "newest in project"]
Waiting = Literal["quarantined", "proposed"]

_ORDERS: dict[Order, str] = {
    "path": "+f.path, p.seq",
    "oldest": "p.time, +f.path, p.seq",
    "newest": "p.time DESC, f.path DESC, p.seq DESC",
}
_AMONG_LATEST = """p.id IN (SELECT id FROM passages
    WHERE time >= (SELECT time FROM passages ORDER BY time DESC LIMIT 1 OFFSET ?))"""
_MATCHES = {
    "id": "f.uid = ?",
    "part": "p.uid = ?",
    "path": "f.path = ?",
    "paths": "f.path IN (SELECT value FROM json_each(?))",
    "under": "f.path > ? || '/' AND f.path < ? || '0'",
    "name": "f.name IS ?",
    "session": "f.session = ?",
    "peer": "f.peer IS ?",
    "shared_or": "(f.peer IS NULL OR f.peer = ?)",
    "pinned": "f.pinned = ?",
    "seq": "p.seq = ?",
    "own_id": "(p.uid IS NOT NULL) = ?",
}
_WAITING: dict[Waiting, str] = {
    "quarantined": "p.held IS NOT NULL AND p.status = 'active' "
    "AND p.held NOT IN (SELECT content FROM files WHERE content IS NOT NULL)",
    "proposed": "p.status != 'active' AND p.status = 'proposed'",  # the first half lets SQLite use an index
}


class Match(TypedDict, total=False):
    """`part` is a turn's id, and `own_id` tells turns from passages. `name` is a slot's, or whom a card is about."""

    id: str
    part: str
    path: str
    paths: str  # a JSON list
    under: str
    name: str | None
    session: str
    peer: str | None
    shared_or: str | None
    pinned: bool
    seq: int
    own_id: bool


class Held(NamedTuple):
    """`content` is the hash that a release names."""

    record: Record
    content: str | None
    terms: str


class Visible:
    def __init__(self, index: Index, view: View) -> None:
        self.index = index
        self.view = view

    def _with(self, **changes: Any) -> Visible:
        return Visible(self.index, self.view._replace(**changes))

    def unfiltered(self) -> Visible:
        return Visible(self.index, self.view.unfiltered())

    def only(self, *kinds: str) -> Visible:
        return Visible(self.index, self.view.narrowed(kind=kinds))

    def in_states(self, states: States) -> Visible:
        return self._with(states=states)

    def in_project(self, project: str | None) -> Visible:
        return self._with(projects=(project,) if project else ())

    def in_any_project(self) -> Visible:
        return self._with(projects=None, elsewhere=())

    def surveyed(self) -> Visible:
        """For looking after a whole profile. A person also sees what is confined to any session."""
        return self._with(with_confined=self.view.rights.is_person)

    def in_history(self, with_held: bool = False) -> Visible:
        """What history and export show: every kind, retired or not, and to a person what is confined or proposed."""
        states: States = "any" if self.view.rights.is_person else "retired"
        return self.surveyed()._with(states=states, kinds=(*KINDS,), with_held=with_held)

    def in_every_state(self) -> Visible:
        """What a list may show. What is confined, proposed or quarantined is for a person alone."""
        is_person = self.view.rights.is_person
        return self.surveyed()._with(states="any" if is_person else "retired", with_held=is_person)

    def narrowed(self, **filters: Any) -> Visible:
        return Visible(self.index, self.view.narrowed(**filters))

    def regardless(self, with_held: bool = True) -> Visible:
        """All of this peer's memory, in whatever state. It is for finding a file by name, not for listing."""
        return self._with(states="any", with_confined=True, with_held=with_held)

    def select(
        self, columns: str, condition: str = "1", values: Sequence[Any] = (), tail: str = ""
    ) -> list[sqlite3.Row]:
        """Filtered rows, for this package alone."""
        visible, bound = self.view.where()
        source = "files f JOIN passages p ON p.file = f.id"
        return self.index.sql(
            f"SELECT {columns} FROM {source} WHERE ({condition}) AND {visible} {tail}", [*values, *bound]
        )

    def where(self, condition: str, values: Sequence[Any] = (), tail: str = "") -> list[Record]:
        return _records(self.select(RECORD_COLUMNS, condition, values, tail))

    def records(self, *, order: Order = "path", limit: int = -1, **match: Unpack[Match]) -> list[Record]:
        condition = " AND ".join(_MATCHES[name] for name in match) or "1"
        values = [value for name, value in match.items() for _ in range(_MATCHES[name].count("?"))]
        if order != "newest in project":
            return self.where(condition, values, f"ORDER BY {_ORDERS[order]} LIMIT {int(limit)}")
        own = self._newest(f"f.project > '' AND {condition}", values, limit)
        return own + self._newest(f"coalesce(f.project, '') = '' AND {condition}", values, limit - len(own))

    def _newest(self, condition: str, values: Sequence[Any], limit: int) -> list[Record]:
        """They are mostly among the latest passages, and then the others need not be read."""
        tail = f"ORDER BY {_ORDERS['newest']} LIMIT {int(limit)}"
        found = self.where(f"{_AMONG_LATEST} AND {condition}", [8 * limit, *values], tail) if limit > 0 else []
        return found if len(found) == limit else self.where(condition, values, tail)

    def claims_saying(self, text: str) -> list[Record]:
        """Held, proposed and retired ones too. The caller has the text already."""
        same = "p.digest = ? AND +f.kind = 'claim'"
        wide = self._with(states="any", with_held=True)
        return wide.where(same, (digest(text),), "ORDER BY +f.path")

    def turns_with_ref(self, ref: str, session: str, text: str | None) -> list[Record]:
        same = "coalesce(p.digest = ?, 1) AND p.ref = ? AND +f.session = ? AND +f.peer IS ?"
        values = None if text is None else digest(text), ref, session, self.view.rights.peer
        return self.where(same, values)

    def failures(self, tool: str, first_line: str) -> list[str]:
        """The ids of this peer's errors from the same call."""
        values = digest(f"{tool} {first_line}"), self.view.rights.peer
        return [row[0] for row in self.select("p.uid", "p.failure = ? AND f.peer IS ?", values)]

    def waiting(self, state: Waiting) -> list[Held]:
        """What no person has decided on yet. Whoever shows it must ask whether the reader may see it."""
        wide = self._with(states="any", with_held=state == "quarantined")
        rows = wide.select(f"p.held, p.terms, {RECORD_COLUMNS}", _WAITING[state], tail="ORDER BY +f.path, p.seq")
        return [Held(record, row[0], row[1]) for record, row in zip(_records(rows), rows, strict=True)]

    def questions(self, open_only: bool = True) -> list[Record]:
        """The files in `review/`."""
        reviews = Visible(self.index, View(self.view.rights, kinds=("review",))).regardless()
        return reviews.records(name=None) if open_only else reviews.records()

    def sessions_of(self, chat: str | None, user: str | None) -> list[str]:
        same = "json_extract(f.record, '$.fields.chat') = ? OR json_extract(f.record, '$.fields.user') = ?"
        return [row[0] for row in self.only("session").select("f.session", same, (chat, user))]

    def conversations(self) -> list[tuple[str, str | None]]:
        """The session and the peer of each transcript. A peer has only its own."""
        own = "f.session IS NOT NULL AND coalesce(f.peer = ?, ? IS NULL)"
        peer = self.view.rights.peer
        rows = self.only("transcript").select("DISTINCT f.session, f.peer", own, (peer, peer), "ORDER BY 1, 2")
        return [(row[0], row[1]) for row in rows]

    def peers(self) -> list[str]:
        return [row[0] for row in self.select("DISTINCT f.peer", "f.peer IS NOT NULL", tail="ORDER BY 1")]

    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for kind, files, passages in self.select("f.kind, count(DISTINCT f.id), count(*)", tail="GROUP BY f.kind"):
            counts |= {"message": passages} if kind == "transcript" else {kind: files}
        return counts

    def paths_named(self, key: str) -> list[str]:
        """The files that an id or a path names."""
        named = "f.id IN (SELECT id FROM files WHERE uid = ? OR path = ? UNION SELECT file FROM passages WHERE uid = ?)"
        return self._paths(f"{named} AND ? IN (f.uid, f.path, p.uid)", [key] * 4)

    def paths_under(self, folder: str) -> list[str]:
        return self._paths(_MATCHES["under"], (folder, folder))

    def paths_with_text(self, folder: str) -> set[str]:
        return {row[0] for row in self.select("DISTINCT f.path", _MATCHES["under"], (folder, folder))}

    def hidden_among(self, paths: Iterable[str]) -> set[str]:
        """Those that are there, and of which this view shows nothing."""
        listed = (json.dumps(list(paths)),)
        among = "f.path IN (SELECT value FROM json_each(?))"
        there = {row[0] for row in self.index.sql(f"SELECT path FROM files f WHERE {among}", listed)}
        return there - set(self._paths(among, listed))

    def _paths(self, condition: str, values: Sequence[str]) -> list[str]:
        """Empty files count, so this does not go through the passages alone."""
        visible, bound = self.view.where()
        source = "files f LEFT JOIN passages p ON p.file = f.id AND coalesce(p.peer = ?, 1)"
        query = f"SELECT DISTINCT f.path FROM {source} WHERE {condition} AND {visible} ORDER BY f.path"
        return [row[0] for row in self.index.sql(query, [self.view.rights.peer, *values, *bound])]

    def admits(self, document: Document, part: Part) -> bool:
        """The same filter, for a version of a file that is not in the index, such as one from history."""
        record = document.record
        visible, bound = self.view.where()
        source = "(SELECT ? kind, ? peer, ? session, ? confined) f, (SELECT ? peer, ? status, ? held) p"
        values = record.kind, record.peer, record.session, document.confined, part.peer, part.status or record.status
        return bool(self.index.sql(f"SELECT 1 FROM {source} WHERE {visible}", [*values, part.held, *bound]))


def _records(rows: Iterable[sqlite3.Row]) -> list[Record]:
    return [Record(**record_fields(row)) for row in rows]


class Line(NamedTuple):
    """The passages of one memory that are in one state. `ids` has their numbers, as JSON.

    A turn's `author` is its speaker.
    """

    visible: Visible
    state: TrueState
    time: float | None
    path: str
    seq: int
    ids: str
    passages: int
    author: str | None
    project: str | None

    def numbers(self) -> list[int]:
        return sorted(json.loads(self.ids))


def lines(visible: Visible, with_authors: bool) -> list[Line]:
    """A turn is a memory of its own. A note with a quarantined passage has two lines, one for each state."""
    state, values = visible.view.state()
    author = "coalesce(p.speaker, json_extract(f.record, '$.author'))" if with_authors else "NULL"
    columns = f"{state} AS state, p.time, f.path, min(p.seq), json_group_array(p.id), count(*), {author}, f.project"
    rows = visible.select(columns, values=values, tail="GROUP BY f.id, p.uid, state")
    return [Line(visible, *row) for row in rows]


def versions(visible: Visible) -> dict[str, str]:
    """The start of each memory's hash, by its id."""
    return {row[0]: row[1] for row in visible.select("coalesce(p.uid, f.uid), substr(f.hash, 1, 12)")}


def texts(visible: Visible, ids: Sequence[str] | None) -> dict[str, str]:
    """Of these memories, or of all, by their ids."""
    among = "f.id IN (SELECT id FROM files WHERE uid IN {0} UNION SELECT file FROM passages WHERE uid IN {0})"
    wanted = () if ids is None else (among.format("(SELECT value FROM json_each(?))"), [json.dumps(ids)] * 2)
    return {row[0]: row[1] for row in visible.select("coalesce(p.uid, f.uid), p.text", *wanted)}


def hidden_from(view: View, wide: Visible, paths: Collection[str]) -> dict[tuple[str, str, int], PackReason]:
    """Why the view hides each passage of these files that `wide` shows, by the passage's id, path and line."""
    reason, values = view.hides()
    among = "f.path IN (SELECT value FROM json_each(?))"
    rows = wide.select(f"coalesce(p.uid, f.uid), f.path, p.line, {reason}", among, [*values, json.dumps(list(paths))])
    return {(row[0], row[1], row[2]): row[3] for row in rows if row[3]}


_ENDED = f"""f.id IN (
    SELECT id FROM files WHERE valid_until IS NOT NULL UNION SELECT file FROM passages WHERE status != 'active')
    AND (f.valid_until <= ? OR (p.status IN {RETIRED} AND (p.status != 'superseded' OR f.valid_until IS NULL)))
    AND +f.kind = 'claim'"""
_DRAWN_FROM = "f.id IN (SELECT file FROM links WHERE key = ? AND type = 'evidence')"


def ended(visible: Visible) -> list[Record]:
    """Retired or expired at the view's time, the newest first."""
    moment = dates.aware(visible.view.valid_at or visible.view.now or dates.now()).timestamp()
    claims = visible.unfiltered().in_states("retired")
    return claims.where(_ENDED, (moment,), "ORDER BY +p.time DESC, +f.path")


def drawn_from(visible: Visible, turn: str) -> list[Record]:
    """The claims in force that have this turn as evidence."""
    return visible.unfiltered().where(f"{_DRAWN_FROM} AND +f.kind = 'claim'", (turn.casefold(),))


def sessions_of(visible: Visible, turns: Iterable[str]) -> dict[str, str]:
    among = "p.uid IN (SELECT value FROM json_each(?)) AND f.session IS NOT NULL"
    rows = visible.unfiltered().in_states("retired").select("p.uid, f.session", among, (json.dumps(list(turns)),))
    return {row[0]: row[1] for row in rows}


class Brief(NamedTuple):
    """Enough of a record to find its stored report, at a fifth of the cost."""

    id: str
    kind: str
    path: str
    line: int
    text: str
    hash: str
    commit: str | None
    branch: str | None
    folder: str | None


def briefs(visible: Visible) -> list[Brief]:
    """In no order."""
    id, line, commit, branch, folder = (
        f"json_extract(f.record, '$.{key}')" for key in ("id", "line", "commit", "branch", "folder")
    )
    columns = (
        f"coalesce(p.uid, {id}), iif(p.uid IS NULL, f.kind, 'claim'), f.path, coalesce(p.line, {line}), "
        f"coalesce(p.text, ''), f.hash, {commit}, {branch}, {folder}"
    )
    return list(map(Brief._make, visible.select(columns)))
