"""What the product is measured beside. Each ranks the same text, with the speaker's name in front."""

import heapq
import math
import random
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from benchmarks.recall.model import DEPTH, Unit, words
from goncho_md.text.text import count_tokens

# A query to the positions of the best units.
Ranker = Callable[[str], list[int]]
K1, B = 1.5, 0.75


@contextmanager
def baselines(units: Sequence[Unit]) -> Iterator[dict[str, Ranker]]:
    texts = _texts(units)
    positions = range(len(units))
    with closing(sqlite3.connect(":memory:")) as database:
        yield {
            "bm25": _bm25(texts),
            "fts5": _fts5(texts, database),
            "recency": lambda _: list(positions[::-1][:DEPTH]),
            "random": lambda query: random.Random(query).sample(positions, min(DEPTH, len(units))),
        }


@contextmanager
def plain_packs(units: Sequence[Unit], tokens: int) -> Iterator[Callable[[str], str]]:
    """For a query, as many of FTS5's best turns as fit, with their dates and in the order that they were said."""
    lines = [f"[{unit.at:%Y-%m-%d}] {unit.speaker}: {unit.text}\n" for unit in units]
    with closing(sqlite3.connect(":memory:")) as database:
        rank = _fts5(_texts(units), database, len(units))

        def pack(query: str) -> str:
            chosen, left = [], tokens
            for position in rank(query):
                if (cost := count_tokens(lines[position])) <= left:
                    chosen.append(position)
                    left -= cost
            return "".join(lines[position] for position in sorted(chosen))

        yield pack


def _texts(units: Sequence[Unit]) -> list[str]:
    return [f"{unit.speaker} {unit.text}" for unit in units]


def _bm25(texts: Sequence[str]) -> Ranker:
    """Okapi BM25 with Lucene's IDF, over lower-cased words: no stemming and no stop list."""
    counts = [Counter(words(text)) for text in texts]
    average = sum(count.total() for count in counts) / len(counts)
    postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for position, count in enumerate(counts):
        damping = K1 * (1 - B + B * count.total() / average)
        for word, times in count.items():
            postings[word].append((position, times * (K1 + 1) / (times + damping)))

    def rank(query: str) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for word in words(query):
            found = postings.get(word, [])
            rarity = math.log(1 + (len(texts) - len(found) + 0.5) / (len(found) + 0.5))
            for position, weight in found:
                scores[position] += rarity * weight
        return heapq.nsmallest(DEPTH, scores, key=lambda position: (-scores[position], position))

    return rank


def _fts5(texts: Sequence[str], database: sqlite3.Connection, depth: int = DEPTH) -> Ranker:
    """SQLite's own ranking of any of the query's words, with Porter stemming."""
    database.execute("CREATE VIRTUAL TABLE units USING fts5(text, tokenize='porter unicode61')")
    database.executemany("INSERT INTO units(rowid, text) VALUES (?, ?)", enumerate(texts))

    def rank(query: str) -> list[int]:
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(words(query))) or '""'
        rows = database.execute("SELECT rowid FROM units(?) ORDER BY rank, rowid LIMIT ?", (match, depth))
        return [position for (position,) in rows]

    return rank
