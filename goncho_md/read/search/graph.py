"""One hop from the best hits, along links, typed relations, shared citations and shared names."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.index import candidates, graph
from goncho_md.index.schema import keys_in
from goncho_md.read.search.pool import Entry, Pool
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms

_SEEDS = 3
_FAN_OUT = 5
_RARE = 6
_NAME = lazy(r"(?<=[a-z,] )[A-Z][\w-]{2,}|^[A-Z][\w-]{2,}(?= (?:is|was|has|owns|leads|runs)\b)|(?<=`)[\w./-]{3,}(?=`)")


def expand(pool: Pool, ranked: Sequence[Entry]) -> dict[Entry, float]:
    """What a question about two things needs, and its words do not reach."""
    reached: dict[Entry, float] = {}
    hops: list[str] = []
    for rank, seed in enumerate(ranked[:_SEEDS]):
        if seed.turn:
            continue
        visible = pool.spaces[seed.space]
        # A long note's links count only where the matching passage has them.
        keys = keys_in(seed.text, seed.path)
        files = graph.known_as(visible, keys)
        if seed.seq == 0:
            files += [file for file, kind, back in graph.joined(visible, seed.file[1]) if back or kind != "link"]
        found = _entries_of(pool, seed.space, files if len(files) <= 4 * _FAN_OUT else files[: len(keys)])
        names = [
            name
            for name in dict.fromkeys(content_terms(" ".join(_NAME.findall(seed.text[:1000]))))
            if name not in pool.weights
        ]
        rare = [name for name, count in pool.count(names[:8]).items() if 1 < count <= _RARE]
        found += [entry for entry in pool.matching(seed.space, rare, 2 * _FAN_OUT) if entry.file != seed.file]
        for entry in found:
            reached[entry] = max(reached.get(entry, 0.0), 1 / (1 + rank))
        hops += [f"{seed.path} → {entry.path}" for entry in found]
    if hops:
        pool.expansions["graph"] = tuple(sorted(set(hops)))
    return reached


def _entries_of(pool: Pool, space: int, files: Sequence[int]) -> list[Entry]:
    """Each file's best passage so far, or its first."""
    best: dict[int, Entry] = {}
    for entry in sorted(pool.entries.values(), key=lambda entry: (entry.score, -entry.seq)) if files else ():
        if entry.space == space and entry.file[1] in files:
            best[entry.file[1]] = entry
    rest = [file for file in files if file not in best]
    return [*best.values(), *pool.add(space, candidates.openings(pool.spaces[space], rest, _FAN_OUT))]
