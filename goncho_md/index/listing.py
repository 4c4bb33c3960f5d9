"""The questions that a list puts to the index."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from goncho_md.index.visible import Visible
from goncho_md.model.lists import TrueState


class Line(NamedTuple):
    """The passages of one memory that are in one state. `numbers` are theirs, in order."""

    visible: Visible
    state: TrueState
    time: float | None
    path: str
    seq: int
    numbers: Sequence[int]


def lines(visible: Visible) -> list[Line]:
    """A turn is a memory of its own. A note with a quarantined passage has two lines, one for each state."""
    state, values = visible.view.state()
    columns = f"{state} AS state, p.time, f.path, min(p.seq), json_group_array(p.id)"
    rows = visible.select(columns, values=values, tail="GROUP BY f.id, p.uid, state")
    return [Line(visible, row[0], row[1], row[2], row[3], sorted(json.loads(row[4]))) for row in rows]
