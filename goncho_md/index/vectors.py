"""One space's vectors: cached on disk by content and model, and scanned in memory."""

from __future__ import annotations

import json
import threading
from array import array
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from goncho_md.index.cache import Database
from goncho_md.index.encoder import Encoder
from goncho_md.index.hub import ModelError
from goncho_md.index.scale import Scale
from goncho_md.index.schema import embedded_text
from goncho_md.index.space import Index
from goncho_md.vault.layout import derived_id

_TABLES = (
    "CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, vector BLOB)",
    "CREATE TABLE IF NOT EXISTS refusals (key INTEGER PRIMARY KEY, reason TEXT)",
    "CREATE TABLE IF NOT EXISTS probes (key TEXT PRIMARY KEY, vectors BLOB)",
)
_NUMBERED = "json_each(?) j CROSS JOIN passages p ON p.id = j.value"
_LOADED_AT_ONCE = 1000  # or the rows would take more memory than the matrix
# Small enough that a block, widened to floats for the scan, stays in the processor's cache.
_BLOCK = 256
_NO_ROW = 2**31 - 1


class Matrix:
    """Rows are only added, and never move. Each has its own step, so no score depends on any other passage."""

    def __init__(self) -> None:
        self.width = 0
        self._blocks: list[Any] = []
        self._steps = array("f")
        self._passages = array("q")
        self._rows = array("i")  # by passage number, which takes a thirtieth of a dict's memory

    def __len__(self) -> int:
        return len(self._passages)

    def add(self, passages: Sequence[int], vectors: Any) -> None:
        self.width = vectors.shape[1]
        steps = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / np.float32(127)
        levels = np.rint(vectors / steps[:, None]).astype(np.int8)
        self._rows.extend(array("i", [_NO_ROW]) * (max(passages) + 1 - len(self._rows)))
        self._steps.extend(steps.tolist())
        for passage, level in zip(passages, levels, strict=True):
            row = len(self._passages)
            if row % _BLOCK == 0:
                self._blocks.append(np.zeros((_BLOCK, self.width), np.int8))
            self._blocks[-1][row % _BLOCK] = level
            self._rows[passage] = row
            self._passages.append(passage)

    def row_of(self, passage: int) -> int:
        """Past the end, if it has no vector."""
        return self._rows[passage] if passage < len(self._rows) else _NO_ROW

    def passage_at(self, row: int) -> int:
        return self._passages[row]

    def vector(self, passage: int) -> Any:
        row = self.row_of(passage)
        if row >= len(self):
            return None
        return self._blocks[row // _BLOCK][row % _BLOCK] * np.float32(self._steps[row])

    def products(self, query: Any) -> Any:
        sums = np.empty((len(self._blocks), _BLOCK), np.float32)
        widened = np.empty((_BLOCK, self.width), np.float32)
        for block, out in zip(self._blocks, sums, strict=True):
            widened[:] = block
            np.dot(widened, query, out=out)
        return sums.reshape(-1)[: len(self)] * np.array(self._steps, np.float32)


class Likeness:
    """One query's cosine with every passage."""

    def __init__(self, matrix: Matrix, query: Any, scale: Scale) -> None:
        self._matrix = matrix
        aimed, offset = scale.aim(query)
        self._scores = matrix.products(aimed) + offset

    def best(self, limit: int) -> list[int]:
        top = (
            np.argpartition(-self._scores, limit)[:limit] if limit < len(self._scores) else np.arange(len(self._scores))
        )
        return [self._matrix.passage_at(row) for row in top[np.argsort(-self._scores[top], kind="stable")].tolist()]

    def of(self, passage: int) -> float | None:
        """On the default model's scale, whatever the model."""
        row = self._matrix.row_of(passage)
        # Rounded, as the last bits depend on where a row sits in the matrix.
        return round(min(float(self._scores[row]), 1.0), 4) if row < len(self._scores) else None


__all__ = ["Likeness", "Vectors"]


class Vectors:
    def __init__(self, index: Index, encoder: Encoder) -> None:
        self._index = index
        self._encoder = encoder
        name = f"{derived_id(index.folder.space)}-vectors-{derived_id(encoder.cache_name)}.db"
        # It has no version, since a new one would throw away vectors that may have been paid for.
        self.database = Database(index.vector_cache / name, _TABLES, None)
        self._lock = threading.RLock()
        self._reset(None)

    def _reset(self, instance: object) -> None:
        self._instance = instance
        self._newest = 0
        self._version = -1
        self._matrix = Matrix()
        # Each has the keys of vectors, by the passages' numbers.
        self._missing: dict[int, int] = {}
        self._refused: dict[int, int] = {}

    def missing(self) -> int:
        """Load what is new, and say how many passages wait for a vector. Those that were refused do not."""
        with self._lock:
            meta = self._index.meta()
            is_mostly_gone = len(self._matrix) > 2 * meta["passages"] + 1000
            if self.database.reopen_if_replaced() or meta["instance"] != self._instance or is_mostly_gone:
                self._reset(meta["instance"])
            version = self.database.sql("PRAGMA data_version")[0][0]
            if version != self._version:  # another process may have embedded some, or asked again
                self.database.sql("PRAGMA cache_size = -2000")  # each vector is read once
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

    def _load(self, numbers: Sequence[int]) -> None:
        query = """SELECT j.key, v.vector FROM json_each(?) j LEFT JOIN vectors v ON v.key = j.value
            WHERE v.key IS NOT NULL OR j.value IN (SELECT key FROM refusals)"""
        for start in range(0, len(numbers), _LOADED_AT_ONCE):
            some = numbers[start : start + _LOADED_AT_ONCE]
            rows = self.database.sql(query, (json.dumps([self._missing[number] for number in some]),))
            if found := {some[place]: vector for place, vector in rows if vector}:
                self._require_width({len(vector) // 2 for vector in found.values()})
                vectors = np.frombuffer(b"".join(found.values()), np.float16).reshape(len(found), -1)
                self._matrix.add(list(found), vectors.astype(np.float32))
            keys = {some[place]: self._missing.pop(some[place]) for place, _ in rows}
            self._refused |= {number: key for number, key in keys.items() if number not in found}

    def fill(self, limit: int) -> int:
        """Embed up to `limit` passages, the newest first. No lock is held while the model works."""
        with self._lock:
            chosen = list(islice(reversed(self._missing), limit))[::-1]
        texts = self._texts(chosen)
        vectors, reasons = self._encoder.accepted(texts) if texts else ({}, {})
        rows = [(key, vector.astype(np.float16).tobytes()) for key, vector in vectors.items()]
        self.database.write(
            ("REPLACE INTO vectors VALUES (?, ?)", rows), ("REPLACE INTO refusals VALUES (?, ?)", list(reasons.items()))
        )
        with self._lock:
            self._load([number for number in chosen if number in self._missing])
            for number in chosen:
                self._missing.pop(number, None)  # removed from the index in the meantime
            return len(self._missing)

    def _texts(self, numbers: Sequence[int]) -> dict[int, str]:
        """What the model reads of those that are still there, by the keys of their vectors."""
        rows = self._index.sql(f"SELECT p.vector, p.lead, p.text FROM {_NUMBERED}", (json.dumps(numbers),))
        return {row[0]: embedded_text(row[1], row[2]) for row in rows}

    def refusals(self) -> list[str]:
        """The model's reason for each passage that it refused, and that is still there."""
        with self._lock:
            if not self._refused:
                return []
            live = self._index.sql(f"SELECT p.vector FROM {_NUMBERED}", (json.dumps(list(self._refused)),))
            reasons = {row[0]: row[1] for row in self.database.sql("SELECT key, reason FROM refusals")}
            return [reasons[row[0]] for row in live if row[0] in reasons]

    def forget_refusals(self) -> None:
        """Let the refused passages wait again, as the server's limits may have been raised."""
        with self._lock:
            if self.database.sql("SELECT 1 FROM refusals LIMIT 1"):
                self.database.sql("DELETE FROM refusals")
            self._missing |= self._refused
            self._refused = {}

    def prune(self) -> None:
        """Drop the vectors of text that is gone, once they are many. A checkout may bring a few back."""
        if self.database.sql("SELECT count(*) FROM vectors")[0][0] > 2 * self._index.meta()["passages"] + 1000:
            live = json.dumps([row[0] for row in self._index.sql("SELECT vector FROM passages")])
            self.database.sql("DELETE FROM vectors WHERE key NOT IN (SELECT value FROM json_each(?))", (live,))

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
