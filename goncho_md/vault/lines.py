"""Merging two edits of one text, so that only a line which both have changed is in dispute.

Git merges what it can. But it finds a conflict wherever two changes touch, and counts into it the rule that was added
next to the one in dispute. So then each line of the base is followed into both versions, by what it says.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from typing import Literal

from goncho_md.git.textmerge import merge_lines

Side = Literal["ours", "theirs"] | None
"""Whose version of the disputed lines to take. With None, a dispute raises `ClashError`."""

Pairs = dict[int, int]
"""For lines of the base, where each is in a later version."""

# The share of three-letter runs that a rewording has in common with its line. Unrelated sentences have under 0.15.
_ALIKE = 0.2
_MOST_COMPARISONS = 250_000


class ClashError(Exception):
    """Both sides changed the same thing in different ways."""


def taken(side: Side, ours: str, theirs: str) -> str:
    if side is None:
        raise ClashError
    return ours if side == "ours" else theirs


def merge_text(base: str, ours: str, theirs: str, side: Side) -> str:
    """Changes to different lines merge even when they touch, and lines added at one place are all kept."""
    if len({base, ours, theirs}) < 3:
        return theirs if ours == base else ours
    old, mine, other = (re.findall(r".*\n", re.sub(r"(?<=.)\Z", "\n", text)) for text in (base, ours, theirs))
    if mine[: len(old)] == old == other[: len(old)]:  # two appends, whatever their lines resemble
        return "".join(old + _both(mine[len(old) :], other[len(old) :]))
    merged = merge_lines(old, mine, other)
    return "".join(_line_by_line(old, mine, other, side) if merged is None else merged)


def _both(ours: list[str], theirs: list[str]) -> list[str]:
    """One side may already hold the first of the other's added lines, from an earlier merge."""
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, ours, theirs)))
    return ours + theirs[shared:]


def _line_by_line(old: list[str], mine: list[str], other: list[str], side: Side) -> Iterator[str]:
    our_pairs, their_pairs = _follow(old, mine), _follow(old, other)
    our_added, ours = _fates(old, mine, our_pairs, their_pairs)
    their_added, theirs = _fates(old, other, their_pairs, our_pairs)
    for at, (was, one, two) in enumerate(zip(old, ours, theirs, strict=True)):
        short, long = sorted((one, two), key=len)
        if short and was not in (one, two) and f"\n{short}" in f"\n{long}":  # one rewording, and lines beside it
            ours[at] = theirs[at] = long
    disputed = {at for at, versions in enumerate(zip(old, ours, theirs, strict=True)) if len(set(versions)) == 3}
    for at, (was, one, two) in enumerate(zip(old, ours, theirs, strict=True)):
        yield from _both(our_added[at], their_added[at])
        # A paragraph that one side removed comes back with the blank line that set it apart.
        is_its_margin = not (was + one + two).strip() and {at - 1, at + 1} & disputed
        yield taken(side, one, two) if at in disputed or is_its_margin else two if one == was else one
    yield from _both(our_added[-1], their_added[-1])


def _fates(old: list[str], new: list[str], pairs: Pairs, rival: Pairs) -> tuple[list[list[str]], list[str]]:
    """What was added before each line of the base and after the last, and what became of each.

    Where it cannot be told which of several lines took the place of one that the `rival` still has, all count as added,
    so that no decision drops them.
    """
    added: list[list[str]] = [[] for _ in range(len(old) + 1)]
    became = [new[pairs[at]] if at in pairs else "" for at in range(len(old))]
    for gone, come in _between(pairs, old, new):
        replaced = [at for at in gone if at not in rival or len(gone) == len(come) == 1]
        if replaced:
            became[replaced[0]] = "".join(new[at] for at in come)
        else:
            added[gone.start] = [new[at] for at in come]
    return added, became


def _follow(old: list[str], new: list[str]) -> Pairs:
    """Blank lines are paired last, as any of them looks like any other."""
    pairs: Pairs = {}
    for match, with_blanks in ((_equal, False), (_alike, False), (_equal, True)):
        for gone, come in list(_between(pairs, old, new)):
            olds = [at for at in gone if with_blanks or old[at].strip()]
            news = [at for at in come if with_blanks or new[at].strip()]
            found = match([old[at] for at in olds], [new[at] for at in news])
            pairs |= {olds[one]: news[two] for one, two in found.items()}
    return pairs


def _between(pairs: Pairs, old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Each run of lines that have no pair, in the base and in the version."""
    for (start, first), (end, last) in pairwise([(-1, -1), *sorted(pairs.items()), (len(old), len(new))]):
        if end - start > 1 or last - first > 1:
            yield range(start + 1, end), range(first + 1, last)


def _equal(old: list[str], new: list[str]) -> Pairs:
    blocks = SequenceMatcher(None, old, new, autojunk=len(old) > 2000).get_matching_blocks()
    return {start + step: first + step for start, first, size in blocks for step in range(size)}


def _alike(old: list[str], new: list[str]) -> Pairs:
    """The closest pairs first, and none that would change the order of the lines."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        return {}
    olds, news = ([_runs(line) for line in lines] for lines in (old, new))
    scores = [
        (2 * len(one & two) / (len(one) + len(two)), at, to)
        for at, one in enumerate(olds)
        for to, two in enumerate(news)
    ]
    pairs: Pairs = {}
    for score, at, to in sorted(scores, key=lambda scored: -scored[0]):
        if score >= _ALIKE and all((at - one) * (to - two) > 0 for one, two in pairs.items()):
            pairs[at] = to
    return pairs


def _runs(line: str) -> set[str]:
    padded = " " + " ".join(re.findall(r"\w+", line.casefold()) or [line]) + " "
    return {padded[at : at + 3] for at in range(len(padded) - 2)}
