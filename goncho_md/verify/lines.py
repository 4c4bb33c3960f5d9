"""Following cited line numbers from the baseline to today."""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from goncho_md.project.source import as_text
from goncho_md.project.tree import Tree
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers.paths import moved_lines

_MAX_LINES = 20_000


def followed(path: str, written: str, then: Tree, now: Tree) -> Finding | None:
    """None while the same lines are at these numbers, or where the baseline does not have them."""
    numbers = [int(number[:9]) for number in re.findall(r"\d+", written)]
    old, new = ([line.strip() for line in (tree.parsed(path, as_text) or "").split("\n")] for tree in (then, now))
    first = numbers[0] - 1
    last = max(numbers)
    cited = old[first:last]
    if first < 0 or not any(cited) or new[first:last] == cited or max(len(old), len(new)) > _MAX_LINES:
        return None
    places = [at for at, line in enumerate(new) if line == cited[0] and new[at : at + len(cited)] == cited]
    if len(places) == 1:
        start = places[0]
        end = places[0] + len(cited)
    else:
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        kept = {was + step: at + step for was, at, size in blocks for step in range(size)}
        shifts = [kept[at] - at for at in range(first, last) if at in kept and old[at]]
        if len(set(shifts)) == 1 and 2 * len(shifts) >= sum(map(bool, cited)):  # some were edited as they moved
            kept |= {first: first + shifts[0], last - 1: last - 1 + shifts[0]}
        if first not in kept or last - 1 not in kept:
            if SequenceMatcher(None, "".join(cited)[:500], "".join(new[first:last])[:500]).ratio() > 0.6:
                return None  # edited where they are
            return Finding("unchecked", f"what was at {path}:{written} is no longer there", reason="lines-moved")
        start = kept[first]
        end = kept[last - 1] + 1
    lines = (now.read(path) or b"").splitlines()[start:end]
    return None if start == first else moved_lines(path, written, start + 1, lines)
