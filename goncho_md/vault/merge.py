"""Three-way merges of memory files, by header key, by turn and by line. There are never conflict markers.

Git merges the lines that it can. But it finds a conflict wherever two changes touch, and counts into it the rule that
was added next to the one in dispute. So then each line of the base is followed into both versions, by what it says.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Any, Literal

from goncho_md.errors import InputError
from goncho_md.git import objects
from goncho_md.git.objects import merge_lines
from goncho_md.git.repo import Repo
from goncho_md.model import RETIRED
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.frontmatter import Split
from goncho_md.vault.textfile import TextFile
from goncho_md.vault.transcript import read_turns

# Keys that only describe the last write. Two writers always differ in them, and that is no clash.
_BOOKKEEPING = ("updated", "revision", "reinforced", "author", "retired", "retired_by", "reason", "commit", "branch")
_FIRST_WINS = ("id", "created")
_RESOLUTION = ("resolved", "resolved_by", "superseded_by", "valid_until")
Side = Literal["ours", "theirs"] | None
"""Whose version of the disputed lines to take. With None, a dispute raises `ClashError`."""
Pairs = dict[int, int]
"""For lines of the base, where each is in a later version."""
# The share of three-letter runs that a rewording has in common with its line. Unrelated sentences have under 0.15.
_ALIKE = 0.2
_MOST_COMPARISONS = 250_000


def merge(
    base: bytes | None, ours: bytes | None, theirs: bytes | None, appends: bool = False, side: Side = None
) -> bytes | None:
    """None is a missing file. With `appends`, a file that both sides created is two runs of appended lines."""
    if ours == theirs or base == theirs:
        return ours
    if base == ours:
        return theirs
    if ours is None or theirs is None:
        raise ClashError
    try:
        files = [TextFile.decode(data) for data in (base or b"", ours, theirs)]
    except InputError as error:
        raise ClashError from error
    old, mine, other = (frontmatter.split(file.text) for file in files)
    text = _merged(old, mine, other, are_apart=base is None and not appends, side=side)
    for file in files[1:]:  # an old encoding of ours may not hold their letters
        with suppress(InputError):
            return file.encode(text)
    raise ClashError


def _merged(old: Split, mine: Split, other: Split, *, are_apart: bool, side: Side) -> str:
    if any(version.error or version.syntax != "yaml" for version in (old, mine, other)):
        return merge_text(old.text, mine.text, other.text, side)
    if read_turns(mine.body, 1) or read_turns(other.body, 1):
        body = _turns(old.body, mine.body, other.body, side)
    elif are_apart and mine.body != other.body:
        body = taken(side, mine.body, other.body)
    else:
        body = merge_text(old.body, mine.body, other.body, side)
    header = _header(old, mine, other, side)
    if mine.header_span:
        start, end = mine.header_span
        text = mine.text[:start] + header + mine.text[end : mine.body_start].rstrip("\n") + "\n" + body
    else:
        text = (f"---\n{header}---\n" if header else "") + body
    if frontmatter.split(text).error:
        raise ClashError
    return text


def _header(old: Split, mine: Split, other: Split, side: Side) -> str:
    versions = [_chunks(split) for split in (old, mine, other)]
    merged = []
    for name in dict.fromkeys([*versions[1], *versions[2]]):
        was, ours, theirs = (version.get(name, "") for version in versions)
        if len({was, ours, theirs}) < 3:
            merged.append(theirs if ours == was else ours)
        else:
            values = [split.keys[name].value if name in split.keys else None for split in (old, mine, other)]
            joined = _key(name, ours, theirs, values)
            merged.append(taken(side, ours, theirs) if joined is None else joined)
    return "".join(merged)


def _chunks(split: Split) -> dict[str, str]:
    """Each key's lines, with the comments after it. Those before the first key are under ""."""
    header = split.text[slice(*split.header_span)] if split.header_span else ""
    starts = [0, *(header.rfind("\n", 0, key.start) + 1 for key in split.keys.values()), len(header)]
    return {name: header[starts[at] : starts[at + 1]] for at, name in enumerate(["", *split.keys])}


def _key(name: str, ours: str, theirs: str, values: Sequence[Any]) -> str | None:
    """The lines for a key that both sides changed, or None if they disagree."""
    was, mine, other = values
    if mine == other or other == was:
        return ours
    if mine == was:
        return theirs
    if name in _BOOKKEEPING or name in _RESOLUTION:
        return ours if (len(str(mine)), str(mine)) > (len(str(other)), str(other)) or other is None else theirs
    if name in _FIRST_WINS and was is None:
        return ours if str(mine) < str(other) else theirs
    if name == "status" and mine in RETIRED and other in RETIRED:
        return ours if RETIRED.index(mine) < RETIRED.index(other) else theirs
    if all(isinstance(value, list | None) for value in (was, mine, other)):
        was = was or []
        mine = mine or []
        other = other or []
        kept = [item for item in mine if item in other or item not in was] + [
            item for item in other if item not in mine + was
        ]
        if all(isinstance(item, type(kept[0])) and item is not None for item in kept):
            return frontmatter.compose({name: kept}, "")[4:-4]
    return None


def _turns(base: str, ours: str, theirs: str, side: Side) -> str:
    """Ours in their order, then theirs. Two equal messages have different ids, and stay two."""
    old, mine, other = map(_by_turn, (base, ours, theirs))
    merged = []
    for key in dict.fromkeys([*mine, *other]):
        was = old.get(key, "")
        one = mine.get(key, "")
        two = other.get(key, "")
        removed_and_changed = was and one != was and two != was and not (one and two) and one != two
        merged.append(taken(side, one, two) if removed_and_changed else merge_text(was, one, two, side))
    return "\n".join(text or "" for at, text in enumerate(merged) if text or not at)


def _by_turn(body: str) -> dict[str, str]:
    turns = read_turns(body, 1)
    pieces = {"": body[: turns[0].start] if turns else body}
    for turn in turns:
        key = turn.marks.get("id") or body[turn.start : turn.end].strip()
        while key in pieces:
            key += "+"
        pieces[key] = body[turn.start : turn.end]
    return {key: text.rstrip("\n") + "\n" if text.strip() else "" for key, text in pieces.items()}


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
    from difflib import SequenceMatcher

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


def renames(repo: Repo, old: str, new: str, under: Sequence[str] = ()) -> dict[str, str]:
    """Old path to new, between two commits."""
    if not (removed := objects.differences(repo, old, new, under, only="D")):
        return {}
    data = objects.versions(repo, [*removed, *objects.differences(repo, old, new, under, only="A")])
    gone = {path: _id(path, before) for path, (before, _) in data.items() if before is not None}
    came = {path: _id(path, after) for path, (_, after) in data.items() if after is not None}
    alike = {path: to for path, to in objects.renames(repo, old, new, under).items() if not gone.get(path)}
    by_id = {identity: path for path, identity in came.items() if identity}
    return alike | {path: by_id[identity] for path, identity in gone.items() if identity in by_id}


def _id(path: str, data: bytes) -> str | None:
    """A transcript has no id, but its first turn has."""
    document = parse(path, data)
    return document.record.id if document.has_id else next((part.id for part in document.parts if part.id), None)
