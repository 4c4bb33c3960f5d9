"""An index that was kept up, beside one built from nothing. The stress run uses this too."""

import tempfile
from contextlib import closing
from pathlib import Path

from goncho_md import Memory
from goncho_md.index.space import Index


def both_indexes(memory: Memory) -> tuple[object, object]:
    """The content of the index that the handle has kept up, and of one built from nothing."""
    kept = memory._reader.within().index
    with tempfile.TemporaryDirectory() as aside, closing(Index(kept.folder, Path(aside), "fts5", Path(aside))) as new:
        new.update()
        return _content(kept), _content(new)


def _content(index: Index) -> object:
    def columns(table: str, *left_out: str) -> str:
        names = (row["name"] for row in index.sql(f"PRAGMA table_info({table})"))
        return ", ".join(f"{table[0]}.{name}" for name in names if name not in left_out)

    files, passages = columns("files", "id", "stamp"), columns("passages", "id", "file")
    queries = (
        f"SELECT {files} FROM files f ORDER BY path",
        f"SELECT f.path, {passages} FROM passages p LEFT JOIN files f ON f.id = p.file ORDER BY f.path, p.seq",
        "SELECT f.path, l.type, l.key FROM links l LEFT JOIN files f ON f.id = l.file ORDER BY 1, 2, 3",
        "SELECT key, value FROM meta WHERE key IN ('passages', 'length') ORDER BY key",
    )
    terms = {term for row in index.sql("SELECT terms FROM passages") for term in row[0].split()}
    return [[tuple(row) for row in index.sql(query)] for query in queries], index.frequencies(terms)
