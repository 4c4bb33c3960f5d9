"""The questions that an editor asks: what a link leads to, and which names and tags there are."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from goncho_md.index.links import IS
from goncho_md.index.schema import RECORD_COLUMNS, marks, record_fields
from goncho_md.index.visible import Visible
from goncho_md.model import Record

_FIRST_PASSAGE = "min(p.seq)"  # SQLite takes a group's other columns from the row that has the minimum


def called(visible: Visible, keys: Sequence[str]) -> list[Record]:
    """The first passage of each file that is known by one of these link keys."""
    known = f"f.id IN (SELECT file FROM links WHERE type = '{IS}' AND key IN ({marks(keys)}))"
    return _files(visible, known, keys, -1)


def called_like(visible: Visible, typed: str, limit: int) -> list[Record]:
    """The same for the newest files that have this text in a name, or in the path."""
    like = f"f.id IN (SELECT file FROM links WHERE type = '{IS}' AND instr(key, ?)) OR instr(f.path, ?)"
    return _files(visible, like, [typed.casefold()] * 2, limit)


def _files(visible: Visible, condition: str, values: Sequence[str], limit: int) -> list[Record]:
    tail = f"GROUP BY f.id ORDER BY p.time DESC, +f.path LIMIT {limit}"
    rows = visible.select(f"{RECORD_COLUMNS}, {_FIRST_PASSAGE}", condition, values, tail)
    return [Record(**record_fields(row)) for row in rows]


def tag_counts(visible: Visible) -> Counter[str]:
    """How many files have each tag, spelled as they spell it."""
    listed = "json_extract(f.record, '$.tags')"
    counts = Counter[str]()
    for tags, files in visible.select(f"{listed}, count(DISTINCT f.id)", "f.tags != ''", tail="GROUP BY 1"):
        counts.update(dict.fromkeys(json.loads(tags), files))
    return counts
