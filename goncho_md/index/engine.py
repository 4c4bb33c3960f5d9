"""Full-text engines. They hold ready-made terms and only nominate candidates; ranking is done in `recall`."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import Protocol

Entry = tuple[int, str, str]
"""A passage's id, terms and labels."""


class Engine(Protocol):
    def apply(self, db: sqlite3.Connection, added: Sequence[Entry], removed: Sequence[Entry]) -> None:
        """Take in a change, inside the write transaction that makes it."""

    def match(self, db: sqlite3.Connection, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        """Ids of passages with any of the terms, or `every` one, best first."""

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        """How many passages have each term."""

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        """The ids of those that have the term, in any order."""


class Fts5Engine:
    TABLES = (
        "CREATE VIRTUAL TABLE fts USING fts5(terms, labels, content='', tokenize='ascii')",
        "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(fts, row)",
    )

    def apply(self, db: sqlite3.Connection, added: Sequence[Entry], removed: Sequence[Entry]) -> None:
        db.executemany("INSERT INTO fts (fts, rowid, terms, labels) VALUES ('delete', ?, ?, ?)", removed)
        db.executemany("INSERT INTO fts (rowid, terms, labels) VALUES (?, ?, ?)", added)

    def match(self, db: sqlite3.Connection, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        query = (" AND " if every else " OR ").join(map(_quoted, terms))
        found = db.execute("SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY bm25(fts) LIMIT ?", (query, limit))
        return [row[0] for row in found]

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        rows = (db.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,)).fetchone() for term in terms)
        return [int(row[0]) if row else 0 for row in rows]

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        return [row[0] for row in db.execute("SELECT rowid FROM fts WHERE fts MATCH ?", (_quoted(term),))]


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
