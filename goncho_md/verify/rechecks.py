"""Whether the code that a text rests on has changed in a way that bears on what the text says.

It has if a value on those lines is different, if one of the text's words has left them, or if anything changed there
and the text says that there is nothing else ("only", "no way to", a full list).
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from goncho_md.model import WITHHELD, Recheck
from goncho_md.project.tree import Tree, is_aside
from goncho_md.project.work_tree import WorkTree
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redact
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line
from goncho_md.vault.textfile import text_of
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.grounds import Ground, grounds_of, lines_in, terms_of
from goncho_md.verify.history import History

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


Change = tuple[str, int, str]
"""A file, a line of it, and an excerpt."""


class _Version(NamedTuple):
    """A file's lines, and its words without what a formatter changes: a line that was only wrapped is still there."""

    lines: Sequence[str]
    words: str

    @staticmethod
    @lru_cache(maxsize=64)
    def of(data: bytes | None) -> _Version:
        text = text_of(data)
        return _Version(lines_in(text), _words(text))

    def has(self, line: str) -> bool:
        words = _words(line)
        return not words.strip() or words in self.words


def _words(text: str) -> str:
    return f" {' '.join(_WORDS.findall(text))} "


def recheck(
    history: History, baselines: Baselines, commit: str, text: str, cited: Sequence[str], *, only_cited: bool
) -> Recheck | None:
    def find() -> list[Ground]:
        return grounds_of(text, cited, baselines.tree(commit), only_cited=only_cited)

    work = history.work
    if only_cited and all(work.blob(path) == baselines.tree(commit).ids.get(path) for path in cited):
        return None
    key = "grounds", commit, baselines.edits, text, tuple(cited)
    for ground in (Ground(*one) for one in work.store.kept(key, find)):
        if work.blob(ground.path) != ground.blob and (found := _recheck(work, ground, text)):
            return Recheck(*found, commit[:12])
    return None


def _recheck(work: WorkTree, ground: Ground, text: str) -> Change | None:
    home = _home(ground, work)
    old = _Version.of(next(work.fetched([ground.blob])))
    return _change(ground, text, old, _Version.of(work.read(home) if work.blob(home) else None), home)


def _home(ground: Ground, now: Tree) -> str:
    """The file that has the most of these lines now. Code that only moved has not changed."""
    lines = [line for line in ground.lines if ground.weights.keys() & terms_of(line)]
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


def _change(ground: Ground, text: str, old: _Version, new: _Version, path: str) -> Change | None:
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
    still = {term for line in (*ground.lines, *added.values()) if line not in removed for term in terms_of(line)}
    has_lost_a_word = sum(weights[term] for term in weights if term not in still) > _LOST_SHARE * sum(weights.values())
    if not (has_another_value or has_lost_a_word or (is_closed and (removed or added))):
        return None
    likeliest = sorted(
        added, key=lambda at: ([added[at]] not in became.values(), -len(weights.keys() & terms_of(added[at])))
    )
    bearing = [at for at in likeliest if [added[at]] in became.values() or weights.keys() & terms_of(added[at])]
    shown = sorted((bearing or likeliest)[:_SHOWN])
    return path, (shown[0] if shown else start) + 1, _excerpt(removed[:_SHOWN], [added[at] for at in shown])


def _counterpart(ground: Ground, old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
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
