"""Three-way merges of memory files, by header key, by turn and by line. There are never conflict markers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from goncho_md.errors import InputError
from goncho_md.model import RETIRED
from goncho_md.vault import frontmatter
from goncho_md.vault.frontmatter import Split
from goncho_md.vault.lines import ClashError, Side, merge_text, taken
from goncho_md.vault.textfile import TextFile
from goncho_md.vault.transcript import read_turns

# Keys that only describe the last write. Two writers always differ in them, and that is no clash.
_BOOKKEEPING = ("updated", "revision", "reinforced", "author", "retired", "retired_by", "reason", "commit", "branch")
_FIRST_WINS = ("id", "created")
_RESOLUTION = ("resolved", "resolved_by", "superseded_by", "valid_until")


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
        saved = TextFile.decode(ours)
        old, mine, other = (frontmatter.split(TextFile.decode(data).text) for data in (base or b"", ours, theirs))
    except InputError as error:
        raise ClashError from error
    if any(version.error or version.syntax != "yaml" for version in (old, mine, other)):
        return saved.encode(merge_text(old.text, mine.text, other.text, side))
    if read_turns(mine.body, 1) or read_turns(other.body, 1):
        body = _turns(old.body, mine.body, other.body, side)
    elif base is None and mine.body != other.body and not appends:
        body = taken(side, mine.body, other.body)
    else:
        body = merge_text(old.body, mine.body, other.body, side)
    header = _header(old, mine, other, side)
    if mine.header_span:
        text = (
            mine.text[: mine.header_span[0]]
            + header
            + mine.text[mine.header_span[1] : mine.body_start].rstrip("\n")
            + "\n"
            + body
        )
    else:
        text = (f"---\n{header}---\n" if header else "") + body
    if frontmatter.split(text).error:
        raise ClashError
    return saved.encode(text)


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
