"""One space's vectors: cached on disk by content and model, and scanned in memory."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from goncho_md.index.database import Database, writing
from goncho_md.index.schema import embedded_text
from goncho_md.index.semantic.encoder import Encoder
from goncho_md.index.semantic.hub import ModelError
from goncho_md.index.semantic.matrix import Likeness, Matrix
from goncho_md.index.semantic.scale import Scale
from goncho_md.index.space import Index
from goncho_md.vault.layout import derived_id

__all__ = ["Likeness", "Vectors"]

_LOADED_AT_ONCE = 1000
_TABLES = ("CREATE TABLE vectors (key INTEGER PRIMARY KEY, vector BLOB)",)
# Made on first use, since a new version of the database would throw away vectors that may have been paid for.
_REFUSALS = "CREATE TABLE IF NOT EXISTS refusals (key INTEGER PRIMARY KEY, reason TEXT)"


class Vectors:
    def __init__(self, index: Index, encoder: Encoder) -> None:
        self._index = index
        self._encoder = encoder
        name = f"{derived_id(index.folder.space)}-vectors-{derived_id(encoder.cache_name)}.db"
        self.database = Database(index.vector_cache / name, _TABLES, 1)
        self._lock = threading.RLock()
        self._reset(None)

    def _reset(self, instance: object) -> None:
        self._instance = instance
        self._newest = 0
        self._version = -1
        self._matrix = Matrix()
        self._missing: dict[int, int] = {}
        self._refused: dict[int, int] = {}

    def missing(self) -> int:
        """Load what is new, and say how many passages wait for a vector. Those that were refused do not."""
        with self._lock:
            meta = self._index.meta()
            if (
                self.database.reopen_if_replaced()
                or meta["instance"] != self._instance
                or len(self._matrix) > 2 * meta["passages"] + 1000
            ):
                self._reset(meta["instance"])
            version = self.database.run(lambda db: db.execute("PRAGMA data_version").fetchone()[0])
            if version != self._version:  # another process may have embedded some, or asked again
                self._missing |= self._refused
                self._refused = {}
                self._load(list(self._missing))
            query = f"SELECT id, vector FROM passages WHERE id > ? ORDER BY id LIMIT {_LOADED_AT_ONCE}"
            while new := {row[0]: row[1] for row in self._index.sql(query, (self._newest,))}:
                self._newest = max(new)
                self._missing |= new
                self._load(list(new))
            self._version = version
            return len(self._missing)

    def fill(self, limit: int) -> int:
        """Embed up to `limit` passages, the newest first. No lock is held while the model works."""
        with self._lock:
            chosen = list(islice(reversed(self._missing), limit))[::-1]
        query = "SELECT p.vector, p.lead, p.text FROM json_each(?) j CROSS JOIN passages p ON p.id = j.value"
        texts = {row[0]: embedded_text(row[1], row[2]) for row in self._index.sql(query, (json.dumps(chosen),))}
        vectors, reasons = self._encoder.accepted(texts) if texts else ({}, {})
        rows = [(key, vector.astype(np.float16).tobytes()) for key, vector in vectors.items()]

        def store(db: sqlite3.Connection) -> None:
            with writing(db):
                db.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
                if reasons:
                    db.execute(_REFUSALS)
                    db.executemany("REPLACE INTO refusals VALUES (?, ?)", reasons.items())

        self.database.run(store)
        with self._lock:
            self._load([number for number in chosen if number in self._missing])
            for number in chosen:
                self._missing.pop(number, None)  # removed from the index in the meantime
            return len(self._missing)

    def refusals(self) -> list[str]:
        """The model's reason for each passage that it refused, and that is still there."""
        with self._lock:
            if not self._refused:
                return []
            query = "SELECT p.vector FROM json_each(?) j CROSS JOIN passages p ON p.id = j.value"
            live = self._index.sql(query, (json.dumps(list(self._refused)),))
            reasons = self._reasons()
            return [reasons[row[0]] for row in live if row[0] in reasons]

    def forget_refusals(self) -> None:
        """Let the refused passages wait again, as the server's limits may have been raised."""
        with self._lock:
            if self._reasons():
                self.database.run(lambda db: db.execute("DELETE FROM refusals"))
            self._missing |= self._refused
            self._refused = {}

    def _reasons(self) -> dict[int, str]:
        def read(db: sqlite3.Connection) -> dict[int, str]:
            made = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'refusals'").fetchone()
            return dict(db.execute("SELECT key, reason FROM refusals").fetchall()) if made else {}

        return self.database.run(read)

    def prune(self) -> None:
        """Drop the vectors of text that is gone, once they are many. A checkout may bring a few back."""
        stored = self.database.run(lambda db: db.execute("SELECT count(*) FROM vectors").fetchone()[0])
        if stored > 2 * self._index.meta()["passages"] + 1000:
            live = json.dumps([row[0] for row in self._index.sql("SELECT vector FROM passages")])
            self.database.run(
                lambda db: db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT value FROM json_each(?))", (live,))
            )

    def _load(self, numbers: Sequence[int]) -> None:
        """A few at a time, or the rows would take more memory than the matrix."""
        for start in range(0, len(numbers), _LOADED_AT_ONCE):
            self._load_some(numbers[start : start + _LOADED_AT_ONCE])
        left = [number for number in numbers if number in self._missing]
        reasons = self._reasons() if left else {}
        for number in left:
            if self._missing[number] in reasons:
                self._refused[number] = self._missing.pop(number)

    def _load_some(self, numbers: Sequence[int]) -> None:
        keys = json.dumps([self._missing[number] for number in numbers])

        def read(db: sqlite3.Connection) -> list[sqlite3.Row]:
            db.execute("PRAGMA cache_size = -2000")  # each vector is read once
            query = "SELECT j.key, v.vector FROM json_each(?) j CROSS JOIN vectors v ON v.key = j.value"
            return db.execute(query, (keys,)).fetchall()

        found = self.database.run(read)
        if not found:
            return
        self._require_width({len(row[1]) // 2 for row in found})
        vectors = np.frombuffer(b"".join(row[1] for row in found), np.float16).reshape(len(found), -1)
        loaded = [numbers[row[0]] for row in found]
        self._matrix.add(loaded, vectors.astype(np.float32))
        for number in loaded:
            del self._missing[number]

    def _require_width(self, widths: set[int]) -> None:
        if len(widths | {self.width or min(widths)}) > 1:
            raise ModelError(f"The embedder {self._encoder.name} changed its size. Give it a new name.")

    @property
    def width(self) -> int:
        """Zero until a passage has a vector."""
        return self._matrix.width

    def of(self, passage: int) -> Any:
        """None if it has no vector yet."""
        with self._lock:
            return self._matrix.vector(passage)

    def compare(self, query: Any, scale: Scale) -> Likeness:
        with self._lock:
            self._require_width({len(query)})
            return Likeness(self._matrix, query, scale)
