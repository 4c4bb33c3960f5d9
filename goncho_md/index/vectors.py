"""Putting any model's cosines on the default model's scale, on which every threshold was chosen.

Unrelated texts score about 0 with one model, and 0.7 with another. The probes give two marks for a model: what the
nearest unrelated text scores, and what a related one does. A straight line takes those to the default model's marks.

Where all of a model's vectors point much the same way, a text's share of that direction outweighs its subject, and no
line can tell the related from the rest. For a query, the probes' mean is then taken from both sides first.
"""

from __future__ import annotations

import json
import sqlite3
import threading
from array import array
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from goncho_md.index.cache import Database, writing
from goncho_md.index.encoder import Encoder
from goncho_md.index.hub import ModelError
from goncho_md.index.schema import embedded_text
from goncho_md.index.space import Index
from goncho_md.vault.layout import derived_id

# The default model's marks. A test measures them again.
QUERY_MARKS = (0.2135, 0.3503)
PASSAGE_MARKS = (0.2433, 1.0)
# No language model has fewer dimensions, so a toy is never sent the probes.
_NARROWEST = 32
# A model that matches fewer of the probes does not understand them, and its marks would be noise.
_LEAST_MATCHED = 0.6
_CROWDED = 0.3
_PROBES_TABLE = "CREATE TABLE IF NOT EXISTS probes (key TEXT PRIMARY KEY, vectors BLOB)"

# A model's cosines are measured by these. No two rows are on one subject.
# A question, a statement that answers it, and a second statement on the same point. The question shares few words
# with its answer, so that an embedder which only counts words is not taken for a language model.
PROBES = (
    (
        "how do we ship a release?",
        "Deploys go out from the main branch once CI is green.",
        "We deploy after CI passes.",
    ),
    ("Which foods must she avoid?", "Marta is allergic to shellfish.", "Prawns and crab give Marta a rash."),
    ("what pet does he have", "Kofi adopted a grey kitten last spring.", "Kofi's cat is a year old now."),
    ("where is customer data stored", "Orders and accounts live in a Postgres database.", "The database is MySQL."),
    ("Suggest somewhere for my holiday", "I love quiet beaches and hate big resorts.", "I prefer small seaside towns."),
    ("When is the team's daily call?", "Standup is at 9:30 every morning.", "The standup has moved to ten o'clock."),
    ("What instrument do you play?", "I've been taking violin lessons since May!", "I practise the violin most days."),
    ("login keeps failing with 401", "Access tokens expire after fifteen minutes.", "A token is valid for one hour."),
    ("How does Lena get to the office?", "She cycles to work unless it snows.", "Lena commutes by bike."),
    ("what should I read next", "My favourite novels are Nordic crime stories.", "I mostly enjoy detective fiction."),
    ("fix the code formatting", "Indent with four spaces, and run the linter.", "Source files are indented with tabs."),
    ("How much is the rent?", "The flat costs 900 euros a month.", "Our landlord now charges 950 for the flat."),
    ("Why are my plants dying?", "Tomato seedlings need water and full sun.", "Water the tomatoes every evening."),
    ("Did anyone get injured?", "Omar twisted his ankle at football on Sunday.", "Omar is limping after the match."),
    ("the page loads slowly", "Images are cached by the CDN to cut latency.", "Static files are served from a CDN."),
    ("What did Yuki study?", "She has a degree in marine biology.", "Yuki graduated as a biologist."),
    ("can I get my money back", "Refunds are given within thirty days of purchase.", "We refund only with a receipt."),
    ("Is it going to rain?", "The forecast says storms and strong wind.", "Thunderstorms are expected tonight."),
    ("Does he have any siblings?", "Pavel grew up with two older sisters.", "Pavel is the youngest of three children."),
    ("the car won't start", "The mechanic replaced a dead battery in the van.", "Our van has a new battery."),
    ("I can't fall asleep", "Coffee after lunch keeps me awake at night.", "I drink no caffeine in the evening."),
    ("recover a deleted file", "Backups are taken nightly and kept for a month.", "We keep thirty days of backups."),
    ("Who won the vote?", "The mayor was re-elected by a narrow margin.", "The mayor begins a second term."),
    ("what languages does she know", "Amira speaks Arabic and some French.", "Amira is fluent in Arabic."),
)


class Scale(NamedTuple):
    """The defaults change nothing."""

    gain: float = 1.0
    offset: float = 0.0
    centres: tuple[Any, Any] | None = None

    def aim(self, query: Any) -> tuple[Any, float]:
        """A passage's scaled cosine is its product with this vector, plus this number."""
        if self.centres is None:
            return query * self.gain, self.offset
        aimed = (query - self.centres[0]) * self.gain
        return aimed, self.offset - float(aimed @ self.centres[1])


class Scales(NamedTuple):
    """Two, since a model with prefixes scores a query against a passage otherwise than two passages."""

    query: Scale = Scale()
    passage: Scale = Scale()


class Calibration:
    """One model's scales. The probes are embedded once, and kept with the other vectors."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._scales: dict[int, Scales] = {}

    def scales(self, database: Database, width: int) -> Scales:
        if self._encoder.is_default or width < _NARROWEST:
            return Scales()
        if width not in self._scales:
            try:
                self._scales[width] = _fitted(*self._probes(database, width))
            except ModelError as error:
                if not isinstance(error.__cause__, LookupError):
                    raise
                self._scales[width] = Scales()  # a stand-in that knows only its own texts
        return self._scales[width]

    def _probes(self, database: Database, width: int) -> Any:
        key = derived_id(self._encoder.prefixes.query, str(width), repr(PROBES))

        def read(db: sqlite3.Connection) -> Any:
            made = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'probes'").fetchone()
            return made and db.execute("SELECT vectors FROM probes WHERE key = ?", (key,)).fetchone()

        if row := database.run(read):
            return np.frombuffer(row[0], np.float32).reshape(3, len(PROBES), width)
        vectors = embed_probes(self._encoder)
        if any(part.shape[1] != width for part in vectors):
            raise ModelError(f"The embedder {self._encoder.name} changed its size. Give it a new name.")

        def store(db: sqlite3.Connection) -> None:
            with writing(db):
                db.execute(_PROBES_TABLE)
                db.execute("REPLACE INTO probes VALUES (?, ?)", (key, np.array(vectors, np.float32).tobytes()))

        database.run(store)
        return vectors


def embed_probes(encoder: Encoder) -> list[Any]:
    questions, statements, others = zip(*PROBES, strict=True)
    return [encoder.queries(questions), *np.split(encoder.passages(statements + others), 2)]


def marks(scores: Any) -> tuple[float, float] | None:
    """The unrelated mark and the related one, from a table with the related pairs on its diagonal."""
    related = np.diag(scores)
    # The nearest of the unrelated, and not their mean, since it is the best match that decides whether to abstain.
    unrelated = np.where(np.eye(len(scores), dtype=bool), -np.inf, scores).max(axis=1)
    if (related > unrelated + 1e-4).mean() < _LEAST_MATCHED or related.mean() <= unrelated.mean():
        return None
    return float(unrelated.mean()), float(related.mean())


def _fitted(questions: Any, statements: Any, others: Any) -> Scales:
    centre = np.vstack([statements, others]).mean(axis=0)
    crowded = np.median(questions @ statements.T) > _CROWDED
    query = _line(questions, statements, (questions.mean(axis=0), centre) if crowded else None, QUERY_MARKS)
    # Between passages, the related mark is a text's cosine with itself. Near-duplicates must stay near 1.
    passage = _line(statements, statements, None, PASSAGE_MARKS)
    return Scales(query, passage) if query and passage else Scales()


def _line(asked: Any, stated: Any, centres: tuple[Any, Any] | None, wanted: tuple[float, float]) -> Scale | None:
    own = marks((asked - centres[0]) @ (stated - centres[1]).T if centres else asked @ stated.T)
    if own is None:
        return None
    gain = (wanted[1] - wanted[0]) / (own[1] - own[0])
    return Scale(gain, wanted[0] - gain * own[0], centres)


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
