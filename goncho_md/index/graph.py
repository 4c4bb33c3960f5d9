"""The questions about links, and the names and tags that they can lead to. Files go by their number in the index."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from goncho_md import model
from goncho_md.index.schema import CITES, IS, RECORD_COLUMNS, cites_key, glob_key, marks, record_fields
from goncho_md.index.visible import Visible
from goncho_md.model import Record

_JOINED = f"""
    SELECT b.file, CASE WHEN a.type = '{IS}' THEN b.type ELSE a.type END, a.type = '{IS}'
    FROM links a CROSS JOIN links b ON b.key = a.key AND b.file != a.file
    WHERE a.file = ? AND ((a.type = '{IS}') != (b.type = '{IS}') OR a.type = '{CITES}') LIMIT 500"""


def joined(visible: Visible, file: int) -> list[tuple[int, str, bool]]:
    """Each file that this one is joined to, the type of the link, and whether it is the other that states it."""
    return [(other, kind, bool(back)) for other, kind, back in visible.index.sql(_JOINED, (file,))]


def known_as(visible: Visible, keys: Sequence[str]) -> list[int]:
    query = f"SELECT file FROM links WHERE type = '{IS}' AND key IN ({marks(keys)})"
    return [row[0] for row in visible.index.sql(query, keys)] if keys else []


def citing(visible: Visible, path: str, limit: int) -> list[model.Record]:
    """The newest memories whose header cites this file of the view's project."""
    keys = [cites_key(project, path) for project in (None, *(visible.view.projects or ()))]
    cites = f"f.id IN (SELECT file FROM links WHERE type = '{CITES}' AND key IN ({marks(keys)})) AND p.seq = 0"
    return visible.where(cites, keys, f"ORDER BY p.time DESC, +f.path LIMIT {limit}")


def globs(visible: Visible) -> list[tuple[str, str]]:
    """The path of each rule, visible or not, with each pattern of the files that it is for."""
    query = "SELECT path, substr(key, 2) FROM links CROSS JOIN files f ON f.id = file WHERE key > ? AND key < ?"
    return [(path, glob) for path, glob in visible.index.sql(query, (glob_key(""), glob_key("\U0010ffff")))]


def links_of(visible: Visible, path: str) -> list[model.Link]:
    """What a file links to, and what links to it."""
    own = visible.index.sql("SELECT id FROM files WHERE path = ?", (path,))
    links = [link for (file,) in own for link in joined(visible, file)]
    files = [link[0] for link in links]
    seen = {row[0]: row for row in visible.select("f.id, f.uid, f.path", f"f.id IN ({marks(files)})", files)}
    found = {model.Link(kind, seen[file][1], seen[file][2], back) for file, kind, back in links if file in seen}
    return sorted(found, key=lambda link: (link.backlink, link.type, link.path))


def link_counts(spaces: Sequence[Visible]) -> dict[str, int]:
    counts: dict[str, int] = {}
    query = (
        f"SELECT type, count(*) FROM links WHERE type != '{IS}' AND file IN (SELECT value FROM json_each(?)) GROUP BY 1"
    )
    for visible in spaces:
        files = json.dumps([row[0] for row in visible.select("DISTINCT f.id")])
        for kind, count in visible.index.sql(query, (files,)):
            counts[kind] = counts.get(kind, 0) + count
    return counts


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
