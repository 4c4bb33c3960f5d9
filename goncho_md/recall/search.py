"""From a query to ranked hits."""

from __future__ import annotations

import math
from collections.abc import Sequence

from goncho_md.index import schema
from goncho_md.index.shelf import Index
from goncho_md.index.view import View
from goncho_md.model import Candidate, Hit, Trace
from goncho_md.screen.words import content_terms, terms


def recall(indexes: Sequence[Index], view: View, query: str, limit: int) -> Trace:
    words = list(dict.fromkeys(content_terms(query) or terms(query)))[:64]
    hits = []
    for index in indexes:
        meta, counts = index.meta(), index.frequencies(words)
        weights = {
            word: math.log(1 + (meta["passages"] - count + 0.5) / (count + 0.5)) for word, count in counts.items()
        }
        for row in index.match(
            f"p.terms, p.labels, p.length, {schema.RECORD_COLUMNS}", view, words, max(200, 2 * limit)
        ):
            found = f"{row['terms']} {row['labels']}".split()
            damping = 1.2 * (0.6 + 0.4 * row["length"] * meta["passages"] / max(meta["length"], 1))
            score = sum(weight * found.count(word) / (found.count(word) + damping) for word, weight in weights.items())
            hits.append(Hit(**schema.record_fields(row), score=score))
    hits.sort(key=lambda hit: (-hit.score, hit.path, hit.line))
    candidates = tuple(
        Candidate(
            hit.id,
            hit.path,
            hit.line,
            hit.text,
            hit.score,
            {"words": hit.score},
            at < limit,
            "kept" if at < limit else "below the limit",
            hit.ref,
        )
        for at, hit in enumerate(hits)
    )
    return Trace(query, "lexical", tuple(words), tuple(hits[:limit]), candidates, abstained=not hits)
