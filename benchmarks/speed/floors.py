"""The least that each job could cost, with the same libraries and none of the product."""

import json
import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path


def build(shelf: Path, database: Path) -> int:
    """Front matter, markdown-it and one FTS5 row for each file, on one core."""
    import frontmatter
    from markdown_it import MarkdownIt

    parser = MarkdownIt()

    def rows() -> Iterator[tuple[str, str]]:
        for entry in walk(shelf):
            with open(entry.path, encoding="utf-8") as file:
                _, body = frontmatter.parse(file.read())
            parser.parse(body)
            yield entry.path, body

    database.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE VIRTUAL TABLE notes USING fts5(path UNINDEXED, body, tokenize='porter unicode61')")
        return db.executemany("INSERT INTO notes VALUES (?, ?)", rows()).rowcount


def query(db: sqlite3.Connection, question: str) -> list[tuple[str, str]]:
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
    return db.execute("SELECT path, body FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10", (words,)).fetchall()


def walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        if entry.is_dir():
            yield from walk(entry.path)
        else:
            yield entry


if __name__ == "__main__":
    print(json.dumps(build(Path(sys.argv[1]), Path(sys.argv[2]))))
