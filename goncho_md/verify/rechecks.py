"""For a text with no proof: whether the code that it rests on has changed in a way that bears on what it says.

It rests on the few lines that, at its baseline, shared the most of its rare words. They have changed if a value on them
is different, if one of the text's words has left them, or if anything changed there and the text says that there is
nothing else ("only", "no way to", a full list).
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple

from goncho_md.model import WITHHELD, Recheck
from goncho_md.project.past import CommitTree
from goncho_md.project.source import is_code
from goncho_md.project.tree import Tree, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line
from goncho_md.text.words import content_terms, terms
from goncho_md.vault.textfile import text_of
from goncho_md.verify.history import Baselines, History

_SAYS_THAT_IS_ALL = lazy(
    r"(?i)\b(?:there (?:is|are) no|no way|can.t|cannot|only|just|not supported|yet|two|three|four|five|six)\b"
    r"|\w, \S+,? (?:and|or) "
)
_VALUE = lazy(r"""(?<!\w)\d[\d._]*|(?<=")[^" ][^"]*(?=")|(?<=')[^' ][^']*(?=')|\b(?:[Tt]rue|[Ff]alse)\b""")
_WORDS = lazy(r"\w+|[<>!+*-]")
_NEAR = 5  # lines
_LOST_SHARE = 0.15
_SHOWN = 3  # lines of each side
_FILES_TRIED = 20
_SHORTEST_MOVE = 20  # characters


_WINDOW = 4  # lines
_FILES_READ = 10
_LARGEST_FILE = 200_000
_MAX_TERMS = 40
_LEAST_SHARE = 0.25
_AS_GOOD = 0.93
_MAX_GROUNDS = 2
_CITED = 1.25
_ASIDE = 0.6
_IN_PATH = 0.7


class _Ground(NamedTuple):
    """Lines of a file, from `first`, counted from 0, and the weight of each of the text's terms that they have."""

    path: str
    blob: str
    first: int
    lines: Sequence[str]
    weights: Mapping[str, float]


class _Version(NamedTuple):
    """A file's lines, and its words without what a formatter changes: a line that was only wrapped is still there."""

    lines: Sequence[str]
    words: str

    @staticmethod
    @lru_cache(maxsize=64)
    def of(data: bytes | None) -> _Version:
        text = text_of(data)
        return _Version(_lines_in(text), _words(text))

    def has(self, line: str) -> bool:
        words = _words(line)
        return not words.strip() or words in self.words


def _words(text: str) -> str:
    return f" {' '.join(_WORDS.findall(text))} "


def recheck(
    history: History, baselines: Baselines, commit: str, text: str, cited: Sequence[str], *, only_cited: bool
) -> Recheck | None:
    def find() -> list[_Ground]:
        return _grounds_of(text, cited, baselines.tree(commit), only_cited=only_cited)

    work = history.work
    if only_cited and all(work.blob(path) == baselines.tree(commit).ids.get(path) for path in cited):
        return None
    key = "grounds", commit, baselines.edits, text, tuple(cited)
    for ground in (_Ground(*one) for one in work.store.kept(key, find)):
        if work.blob(ground.path) != ground.blob:
            home = _home(ground, work)
            old = _Version.of(next(work.fetched([ground.blob])))
            if found := _change(ground, text, old, _Version.of(work.read(home) if work.blob(home) else None)):
                return Recheck(home, *found, commit[:12])
    return None


def _grounds_of(text: str, cited: Sequence[str], then: CommitTree, *, only_cited: bool) -> list[_Ground]:
    """`cited` is the files that the text points to. Unless `only_cited`, all the code is searched too."""
    wanted = [term for term in dict.fromkeys(content_terms(text)) if len(term) > 2 or term.isdigit()][:_MAX_TERMS]
    paths = [path for path in cited if path in then.ids and is_code(path)]
    weights = dict.fromkeys(wanted, 1.0)
    if not only_cited and not then.is_large:
        weights, likeliest = _search(wanted, text, then)
        paths = list(dict.fromkeys([*paths, *likeliest]))
    then.prefetch(paths)
    found: list[tuple[float, _Ground]] = []
    least = _LEAST_SHARE * sum(weights.values())
    for path in paths:
        for score, ground in _windows(
            path, _CITED if path in cited else _ASIDE if is_aside(path) else 1, least, weights, then
        ):
            found.append((score, ground))
            least = max(least, _AS_GOOD * score)
    found.sort(key=lambda pair: -pair[0])
    chosen: list[_Ground] = []
    for score, ground in found:
        if score < _AS_GOOD * found[0][0] or len(chosen) == _MAX_GROUNDS:
            break
        is_apart = all(one.path != ground.path or abs(one.first - ground.first) >= _WINDOW for one in chosen)
        if is_apart and (len(ground.weights) > 1 or ground.path in cited):
            chosen.append(ground)
    return chosen


def _search(wanted: Sequence[str], text: str, then: CommitTree) -> tuple[dict[str, float], list[str]]:
    """How rare each term is, and the files that have the most of the rare ones."""
    whole_names = {found[0]: word for word in re.findall(r"\w+", text) if (found := content_terms(word))}
    weights = {}
    scores = defaultdict[str, float](float)
    for term in wanted:
        holders, searched = then.with_term(term, whole_names.get(term, term))
        # A word that the code lacks counts against it, so that a note on another subject rests on nothing.
        weights[term] = math.log(1 + searched / len(holders)) if holders else math.log(1 + searched) / 2
        for path in holders:
            scores[path] += weights[term]
    return weights, nsmallest(
        _FILES_READ, scores, lambda path: (-scores[path] * (_ASIDE if is_aside(path) else 1), path)
    )


def _windows(
    path: str, factor: float, least: float, weights: Mapping[str, float], then: CommitTree
) -> Iterator[tuple[float, _Ground]]:
    """Those that score at least so much. Each must have one of the rarer terms, so only those are looked up."""
    lines, with_term, from_line = then.parsed(path, _by_term) or ([], {}, [])
    in_path = _terms_of(path) & weights.keys()
    without = by_path = _IN_PATH * math.fsum(weights[term] for term in in_path)
    adds = {term: weights[term] * (1 - _IN_PATH * (term in in_path)) for term in weights if term in with_term}
    firsts = set[int]()
    for term in sorted(adds, key=adds.__getitem__):
        if (without := without + adds[term]) * factor >= least:
            firsts.update(*(range(max(at + 1 - _WINDOW, 0), at + 1) for at in with_term[term]))
    wanted = set(adds)
    scores = {at: (by_path + math.fsum(map(adds.__getitem__, wanted & from_line[at]))) * factor for at in firsts}
    least = max(least, _AS_GOOD * max(scores.values(), default=0))
    for first in sorted(at for at, score in scores.items() if score >= least):
        bearing = [at for at, line in enumerate(lines[first : first + _WINDOW]) if wanted & _terms_of(line)]
        if bearing[0] == 0:
            shared = {term: weights[term] for term in sorted(wanted & from_line[first])}
            yield scores[first], _Ground(path, then.ids[path], first, lines[first : first + bearing[-1] + 1], shared)


def _by_term(path: str, data: bytes) -> tuple[list[str], dict[str, list[int]], list[set[str]]]:
    """A file's lines, which of them have each term, and the terms of the window that starts at each."""
    lines = _lines_in(text_of(data)) if len(data) <= _LARGEST_FILE else []
    found = list(map(_terms_of, lines))
    with_term: dict[str, list[int]] = {}
    for at, of_line in enumerate(found):
        for term in of_line:
            with_term.setdefault(term, []).append(at)
    return lines, with_term, [set[str]().union(*found[at : at + _WINDOW]) for at in range(len(lines))]


def _home(ground: _Ground, now: Tree) -> str:
    """The file that has the most of these lines now. Code that only moved has not changed."""
    lines = [line for line in ground.lines if ground.weights.keys() & _terms_of(line)]
    namesakes = now.named(ground.path.rpartition("/")[2])

    def kept_in(path: str) -> int:
        version = _Version.of(now.read(path))
        return sum(len(line) for line in lines if version.has(line))

    if ground.path in namesakes and kept_in(ground.path):
        return ground.path
    longest = sorted(set(re.findall(r"\w+", " ".join(lines))), key=lambda word: (-len(word), word))[:2]
    holders = (path for word in longest for path in now.holding(word)[:_FILES_TRIED])
    others = [*(path for path in holders if is_aside(path) == is_aside(ground.path)), *namesakes[:_FILES_TRIED]]
    best = max(others, key=kept_in, default=None)
    return best if best and kept_in(best) > _SHORTEST_MOVE else ground.path


def _change(ground: _Ground, text: str, old: _Version, new: _Version) -> tuple[int, str] | None:
    """A line of the new version, and an excerpt."""
    weights = ground.weights
    is_closed = _SAYS_THAT_IS_ALL.search(text)
    removed = [line for line in ground.lines if not new.has(line)]
    if not (removed or is_closed):
        return None
    start, end = _counterpart(ground, old.lines, new.lines)
    added = {at: new.lines[at] for at in range(start, end) if not old.has(new.lines[at])}
    became = {line: get_close_matches(line, list(added.values())[:200], 1) for line in removed}
    has_another_value = any(
        set(_VALUE.findall(line)) - set(_VALUE.findall(now[0])) for line, now in became.items() if now
    )
    still = {term for line in (*ground.lines, *added.values()) if line not in removed for term in _terms_of(line)}
    has_lost_a_word = sum(weights[term] for term in weights if term not in still) > _LOST_SHARE * sum(weights.values())
    if not (has_another_value or has_lost_a_word or (is_closed and (removed or added))):
        return None
    likeliest = sorted(
        added, key=lambda at: ([added[at]] not in became.values(), -len(weights.keys() & _terms_of(added[at])))
    )
    bearing = [at for at in likeliest if [added[at]] in became.values() or weights.keys() & _terms_of(added[at])]
    shown = sorted((bearing or likeliest)[:_SHOWN])
    return (shown[0] if shown else start) + 1, _excerpt(removed[:_SHOWN], [added[at] for at in shown])


def _counterpart(ground: _Ground, old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """The lines of the new version that are between what is unchanged above the ground and below it."""
    counts = Counter(old)
    places = {line: at for at, line in enumerate(new) if counts[line] == 1}
    above = (places[line] + 1 for line in reversed(old[: max(ground.first - _NEAR, 0)]) if line in places)
    start = next(above, 0)
    below = (places[line] for line in old[ground.first + len(ground.lines) + _NEAR :] if places.get(line, -1) >= start)
    return start, next(below, len(new))


def _excerpt(removed: Sequence[str], added: Sequence[str]) -> str:
    """It ends up in a prompt, so it is screened as a memory would be."""
    lines = [f"{sign} {one_line(redact(line), 120)}" for sign, side in (("-", removed), ("+", added)) for line in side]
    return WITHHELD if steering(" ".join([*removed, *added])) else "\n".join(lines)


def _lines_in(text: str) -> list[str]:
    return [line.strip()[:300] for line in text.split("\n")]


def _terms_of(line: str) -> set[str]:
    return set(terms(line))
