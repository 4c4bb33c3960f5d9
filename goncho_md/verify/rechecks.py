"""Whether the code that a text rests on has changed in a way that bears on what the text says.

It has if a value on those lines is different, if one of the text's words has left them, or if anything changed there
and the text says that there is nothing else ("only", "no way to", a full list).
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import Any

from goncho_md.model import WITHHELD, Recheck
from goncho_md.screen.patterns import lazy
from goncho_md.screen.secrets import redact
from goncho_md.screen.steering import steering
from goncho_md.screen.text import one_line
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Tree, is_aside
from goncho_md.verify.grounds import Ground, grounds_of, terms_of
from goncho_md.verify.history import History
from goncho_md.verify.source import as_text, decoded

_SAYS_THAT_IS_ALL = lazy(
    r"(?i)\b(?:there (?:is|are) no|no way|can.t|cannot|only|just|not supported|yet|two|three|four|five|six)\b"
    r"|\w, \S+,? (?:and|or) "
)
_VALUE = lazy(r"""(?<!\w)\d[\d._]*|(?<=")[^" ][^"]*(?=")|(?<=')[^' ][^']*(?=')|\b(?:[Tt]rue|[Ff]alse)\b""")
_WORDS = lazy(r"\w+|[<>!+*-]")
_NEAR = 5  # lines
_LOST_SHARE = 0.2
_SHOWN = 3  # lines of each side
_MAX_LINES = 20_000


def recheck(
    history: History, baselines: Baselines, commit: str, text: str, cited: Sequence[str], *, only_cited: bool
) -> Recheck | None:
    def find() -> list[Ground]:
        return grounds_of(text, cited, baselines.tree(commit), only_cited=only_cited)

    work = history.work
    if only_cited and not cited:
        return None
    key = "grounds", commit, text, cited
    for ground in (Ground(*one) for one in history.remembered(key, find, valid_for=baselines.valid_for)):
        if work.blob(ground.path) != ground.blob and (found := _recheck(history, ground, text)):
            return Recheck(found[0], found[1], found[2], commit[:12])
    return None


def _recheck(history: History, ground: Ground, text: str) -> Any:
    work = history.work

    def old_lines() -> list[str]:
        return _lines(decoded(history.store.get(ground.blob)))

    def compare() -> tuple[str, int, str] | None:
        found = _change(ground, text, old_lines(), _lines(work.parsed(home, as_text) or "") if blob else [])
        return found and (home, *found)

    valid_for = f"{history.head} {work.blob(ground.path)}"
    home = history.remembered(("home", ground), lambda: _home(ground, old_lines(), work), valid_for=valid_for)
    blob = work.blob(home)
    return history.remembered(("recheck", ground, text), compare, valid_for=f"{home} {blob}")


def _home(ground: Ground, old: Sequence[str], now: Tree) -> str:
    """The file that has the most of these lines now. Code that only moved has not changed."""
    lines = [line for line in old[ground.first : ground.end] if ground.weights.keys() & terms_of(line)]

    def kept_in(path: str) -> int:
        words = now.parsed(path, _words_of_file) or ""
        return sum(len(line) for line in lines if _words(line) in words)

    is_there = ground.path in now.named(ground.path.rpartition("/")[2])
    if is_there and kept_in(ground.path):
        return ground.path
    longest = sorted(set(re.findall(r"\w+", " ".join(lines))), key=lambda word: (-len(word), word))[:2]
    others = [path for word in longest for path in now.holding(word)[:20] if is_aside(path) == is_aside(ground.path)]
    others += now.named(ground.path.rpartition("/")[2])[:20]
    best = max(others, key=kept_in, default=ground.path)
    return best if others and kept_in(best) > 20 else ground.path


def _change(ground: Ground, text: str, old: Sequence[str], new: Sequence[str]) -> tuple[int, str] | None:
    """The line where it changed, and an excerpt."""
    words, weights, own = _words("\n".join(new)), ground.weights, old[ground.first : ground.end]
    removed = [line for line in own if _words(line).strip() and _words(line) not in words]
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    near = [edit for edit in edits if edit[2] >= ground.first - _NEAR and edit[1] <= ground.end + _NEAR]
    was = _words("\n".join(old))
    added = {
        at: new[at]
        for edit in near
        for at in range(edit[3], edit[4])
        if _words(new[at]).strip() and _words(new[at]) not in was
    }
    became = {line: next(iter(get_close_matches(line, list(added.values())[:200], 1)), "") for line in removed}
    still = {term for line in (*own, *added.values()) if line not in removed for term in terms_of(line)}
    lost = sum(weight for term, weight in weights.items() if term not in still)
    other_value = any(line and set(_VALUE.findall(gone)) - set(_VALUE.findall(line)) for gone, line in became.items())
    is_touched = bool(removed or added)
    if not (
        other_value
        or (removed and lost > _LOST_SHARE * sum(weights.values()))
        or (is_touched and _SAYS_THAT_IS_ALL.search(text))
    ):
        return None
    shown = sorted(added, key=lambda at: (added[at] not in became.values(), -len(weights.keys() & terms_of(added[at]))))
    shown = sorted(shown[:_SHOWN])
    line = shown[0] if shown else near[0][3] if near else 0
    return line + 1, _excerpt(removed[:_SHOWN], [added[at] for at in shown])


def _excerpt(removed: Sequence[str], added: Sequence[str]) -> str:
    """It ends up in a prompt, so it is screened as a memory would be."""
    lines = [f"{sign} {one_line(redact(line), 120)}" for sign, side in (("-", removed), ("+", added)) for line in side]
    return WITHHELD if steering(" ".join([*removed, *added])) else "\n".join(lines)


def _lines(text: str) -> list[str]:
    return [" ".join(line[:400].split()) for line in text.split("\n")[:_MAX_LINES]]


def _words(text: str) -> str:
    """Without what a formatter changes, so that a line which was only wrapped is still there."""
    return f" {' '.join(_WORDS.findall(text))} "


def _words_of_file(path: str, data: bytes) -> str:
    return _words(decoded(data))
