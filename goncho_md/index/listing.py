"""The questions about what state memories are in, for a list and for the explanation of a pack."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.index.view import View
from goncho_md.index.visible import Visible

if TYPE_CHECKING:
    from goncho_md.model.explanations import PackReason
    from goncho_md.model.lists import TrueState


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


def texts(visible: Visible) -> set[str]:
    return {row[0] for row in visible.select("p.text")}


def hidden_from(view: View, wide: Visible, paths: Collection[str]) -> dict[tuple[str, str, int], PackReason]:
    """Why the view hides each passage of these files that `wide` shows, by the passage's id, path and line."""
    reason, values = view.hides()
    among = "f.path IN (SELECT value FROM json_each(?))"
    rows = wide.select(f"coalesce(p.uid, f.uid), f.path, p.line, {reason}", among, [*values, json.dumps(list(paths))])
    return {(row[0], row[1], row[2]): row[3] for row in rows if row[3]}
