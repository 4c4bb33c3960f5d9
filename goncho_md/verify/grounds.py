"""The few lines of code that a text rests on: those that, at its baseline, shared the most of its rare words."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from heapq import nsmallest
from typing import NamedTuple

from goncho_md.project.commit_tree import CommitTree
from goncho_md.project.source import is_code
from goncho_md.project.tree import is_aside
from goncho_md.text.words import content_terms, terms
from goncho_md.vault.textfile import text_of

_WINDOW = 4  # lines
_FILES_READ = 10
_LARGEST_FILE = 200_000
_MAX_TERMS = 40
_LEAST_SHARE = 0.25
_AS_GOOD = 0.93
_MAX_GROUNDS = 2
_CITED = 1.25
_MOST_SEARCHED = 5000  # files; more could not be indexed while a pack waits
_ASIDE = 0.6
_IN_PATH = 0.7


class Ground(NamedTuple):
    """Lines of a file, from `first`, counted from 0, and the weight of each of the text's terms that they have."""

    path: str
    blob: str
    first: int
    lines: Sequence[str]
    weights: Mapping[str, float]


def grounds_of(text: str, cited: Sequence[str], then: CommitTree, *, only_cited: bool) -> list[Ground]:
    """`cited` is the files that the text points to. Unless `only_cited`, all the code is searched too."""
    wanted = [term for term in dict.fromkeys(content_terms(text)) if len(term) > 2 or term.isdigit()][:_MAX_TERMS]
    paths = [path for path in cited if path in then.ids and is_code(path)]
    weights = dict.fromkeys(wanted, 1.0)
    if not only_cited and len(then.code) <= _MOST_SEARCHED:
        weights, likeliest = _search(wanted, text, then)
        paths = list(dict.fromkeys([*paths, *likeliest]))
    then.prefetch(paths)
    found = [
        window
        for path in paths
        for window in _windows(path, _CITED if path in cited else _ASIDE if is_aside(path) else 1, weights, then)
    ]
    found.sort(key=lambda pair: -pair[0])
    chosen: list[Ground] = []
    for score, ground in found:
        if score < _AS_GOOD * found[0][0] or len(chosen) == _MAX_GROUNDS:
            break
        is_apart = all(one.path != ground.path or abs(one.first - ground.first) >= _WINDOW for one in chosen)
        if is_apart and (len(ground.weights) > 1 or ground.path in cited):
            chosen.append(ground)
    return chosen


def _search(wanted: Sequence[str], text: str, then: CommitTree) -> tuple[dict[str, float], list[str]]:
    """How rare each term is, and the files that have the most of the rare ones."""
    whole_names = {content_terms(word)[0]: word for word in re.findall(r"\w+", text) if content_terms(word)}
    weights = {}
    scores = Counter[str]()
    for term in wanted:
        holders, searched = then.with_term(term, whole_names.get(term, term))
        # A word that the code lacks counts against it, so that a note on another subject rests on nothing.
        weights[term] = math.log(1 + searched / len(holders)) if holders else math.log(1 + searched) / 2
        for path in holders:
            scores[path] += weights[term]  # type: ignore[assignment]
    return weights, nsmallest(
        _FILES_READ, scores, lambda path: (-scores[path] * (_ASIDE if is_aside(path) else 1), path)
    )


def _windows(
    path: str, factor: float, weights: Mapping[str, float], then: CommitTree
) -> Iterator[tuple[float, Ground]]:
    """Those that have enough of the text to count. A set of terms is one number, with a bit for each."""
    lines, with_term = then.parsed(path, _by_term) or ([], {})
    present = sorted(with_term.keys() & weights.keys())
    in_path = terms_of(path) & weights.keys()
    least = _LEAST_SHARE * sum(weights.values())

    @cache
    def scored(bits: int) -> tuple[float, dict[str, float]]:
        has = {term: weights[term] for bit, term in enumerate(present) if bits >> bit & 1}
        by_path = _IN_PATH * sum(weights[term] for term in sorted(in_path - has.keys()))
        return (sum(has.values()) + by_path) * factor, has

    shared: dict[int, int] = {}
    for bit, term in enumerate(present):
        for at in with_term[term]:
            shared[at] = shared.get(at, 0) | 1 << bit
    for first in sorted(shared):
        bits, last = 0, first
        for at in range(first, first + _WINDOW):
            if at in shared:
                bits, last = bits | shared[at], at
        score, has = scored(bits)
        if score >= least:
            yield score, Ground(path, then.ids[path], first, lines[first : last + 1], has)


def _by_term(path: str, data: bytes) -> tuple[list[str], dict[str, list[int]]]:
    """A file's lines, and which of them have each term."""
    lines = lines_in(text_of(data)) if len(data) <= _LARGEST_FILE else []
    with_term: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        for term in terms(line):
            with_term.setdefault(term, []).append(at)
    return lines, with_term


def lines_in(text: str) -> list[str]:
    return [line.strip()[:300] for line in text.split("\n")]


def terms_of(line: str) -> set[str]:
    return set(terms(line))
