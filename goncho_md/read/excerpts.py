"""Parts of a passage: what is left without its stale sentences, what fits a budget, and what a search matched."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from goncho_md.model import BROKEN, Check, Report
from goncho_md.text.languages import terms_like
from goncho_md.text.patterns import lazy
from goncho_md.text.sentences import ITEM_MARK, units_of
from goncho_md.text.text import printable
from goncho_md.text.words import terms

CUT = "… [cut]"
STALE = "[stale, left out]"

_TABLE_HEADER = lazy(r"(?m)^.*\|.*\n[ \t|:]*-[-|: \t]*$")
# Such a sentence goes on about the one before it.
_LEANS_BACK = lazy(
    r"^(?:It|This|That|These|Those|They|There|Then|Otherwise|Both)\b"
    r"|(?i:\b(?:its|the (?:former|latter|script|command|file|function)|as above)\b)"
)
_SHORTEST_CUT = 80


class Parted(NamedTuple):
    sound: str
    stale: str


def without_stale(report: Report) -> Parted | None:
    """None if all of it is stale, or it is not known which part is."""
    units = units_of(report.text)
    doomed: set[int] = set()
    for check in report.checks:
        if check.verdict in BROKEN:
            if not (found := _naming(check, units, report.line)):
                return None
            doomed |= found
    for at in range(len(units)):
        if at in doomed:
            doomed.update(_depending_on(units, at))
    if not any(
        len(unit.split()) > 2 and not unit.rstrip().endswith(":") for at, unit in enumerate(units) if at not in doomed
    ):
        return None
    sound = "".join(_gap(unit) if at in doomed else unit for at, unit in enumerate(units))
    sound = re.sub(rf"(?: {re.escape(STALE)}){{2,}}", f" {STALE}", f" {sound}")[1:]
    return Parted(sound, " ".join(units[at].strip() for at in sorted(doomed)))


def _depending_on(units: Sequence[str], at: int) -> Iterator[int]:
    """What a heading or a lead-in introduces, an item's own items, and a sentence that goes on about this one."""
    unit = units[at]
    introduces = unit.rstrip().endswith(":") or unit.startswith("#")
    item = next((mark for one in reversed(units[: at + 1]) if (mark := ITEM_MARK.match(one))), None)
    for later, following in enumerate(units[at + 1 :], at + 1):
        mark = ITEM_MARK.match(following)
        is_inside = item and mark and _indent(mark[0]) > _indent(item[0])
        if not ((introduces and not item) or is_inside or (later == at + 1 and _LEANS_BACK.search(following))):
            return
        yield later


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _naming(check: Check, units: Sequence[str], first_line: int) -> set[int]:
    """The units on the check's line that name its target."""
    name = re.split(r"::|[/\s]", check.target.rstrip("/"))[-1]
    found = set()
    for at, unit in enumerate(units):
        if name and name in unit and (check.line or first_line) <= first_line + unit.rstrip().count("\n"):
            found.add(at)
        first_line += unit.count("\n")
    return found


def _gap(unit: str) -> str:
    mark = ITEM_MARK.match(unit)
    return (mark[0] if mark else "") + STALE + unit[len(unit.rstrip()) :]


def table_header(text: str) -> str:
    """That of the last table in the text."""
    return next(reversed(_TABLE_HEADER.findall(text)), "")


def cut_to_fit(text: str, wanted: Collection[str], fits: Callable[[str], bool]) -> str | None:
    """The parts that have the most of the wanted terms, then those nearest to the best, and a table's header."""
    units = units_of(text[:20_000])
    matches = [len(terms_like(unit, wanted)) for unit in units]
    best = matches.index(max(matches))
    order = sorted(range(len(units)), key=lambda at: (-matches[at], abs(at - best - 0.1)))
    before = "".join(units[: best + 1])
    if "|" in units[best] and (header := table_header(before)):
        order[:0] = [at for at, unit in enumerate(units[:best]) if unit.strip() and unit.strip() in header]

    # A list can turn on the line that introduces it, as on "Never do any of these:".
    if ITEM_MARK.match(units[best]):
        order[:0] = [at for at, unit in enumerate(units[:best]) if unit.rstrip().endswith(":")][-1:]

    def shown(count: int) -> str:
        return _joined(units, set(order[:count]), len(text) > 20_000)

    least = order.index(best) + 1
    if (count := _most(len(order), lambda count: fits(shown(count)))) >= least:
        return shown(count)
    # What must come with the best part does not fit.
    return _around_match(units[best], wanted, fits) if least == 1 else None


def _joined(units: Sequence[str], kept: Collection[int], goes_on: bool) -> str:
    pieces = []
    for at, unit in enumerate(units):
        if at in kept:
            pieces.append(unit)
        elif at == 0 or at - 1 in kept:
            pieces.append(CUT + ("\n" if "\n" in unit else " "))
    return ("".join(pieces) + f" {CUT}" * (goes_on and len(units) - 1 in kept)).rstrip()


def _around_match(unit: str, wanted: Collection[str], fits: Callable[[str], bool]) -> str | None:
    """Of one long sentence, from a little before its first match."""
    first = next((word.start() for word in re.finditer(r"\S+", unit) if terms_like(word[0], wanted)), 0)
    start = unit.rfind(" ", 0, max(min(first - _SHORTEST_CUT // 2, len(unit) - _SHORTEST_CUT), 0)) + 1
    lead = f"{CUT} " if start else ""
    length = _most(len(unit) - start, lambda length: fits(f"{lead}{unit[start : start + length]} {CUT}"))
    piece = unit[start : start + length]
    if start + length == len(unit):
        return lead + piece
    words = piece.rsplit(" ", 1)[0] if " " in piece[length // 2 :] else piece
    return f"{lead}{words} {CUT}" if length >= _SHORTEST_CUT else None


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda count: not fits(count))


# What lies between spaces and ASCII punctuation. `\w` would end a word at each combining mark.
_CHUNK = lazy(r"[^\s!-/:-@\[-^`{-~]+(?:\+\+|#)?")
_MOST_MATCHES = 500


class Piece(NamedTuple):
    text: str
    is_match: bool = False


class _Match(NamedTuple):
    start: int
    end: int
    term: str


def snippet(text: str, wanted: Collection[str], width: int) -> list[Piece]:
    """One printable line of about `width` characters, from where the most of the search's terms and stems are."""
    flat = printable(" ".join(text.split()))
    matches = _matches(flat, set(wanted))
    start, end = _window(flat, matches, width)
    pieces = [Piece("…" if start else "")]
    at = start
    for match in matches:
        first = max(match.start, at)
        last = min(match.end, end)
        if first < last:
            pieces += [Piece(flat[at:first]), Piece(flat[first:last], True)]
            at = last
    pieces += [Piece(flat[at:end]), Piece("…" if end < len(flat) else "")]
    # Matches that touch become one, so that no colour code parts a letter from its combining mark.
    runs = groupby((piece for piece in pieces if piece.text), key=lambda piece: piece.is_match)
    return [Piece("".join(piece.text for piece in run), is_match) for is_match, run in runs]


def _matches(text: str, wanted: set[str]) -> list[_Match]:
    """Each word goes through the index's own function, so "bought" is found for "buying"."""
    found: list[_Match] = []
    for word in _CHUNK.finditer(text):
        if shared := terms_like(word[0], wanted):
            found += _within(word, shared)
    # In a script without spaces each character is a term too. Alone, it is worth showing only if no pair matched.
    telling = [match for match in found if match.end - match.start > 1 or match.term.isascii()]
    return sorted(telling or found)[:_MOST_MATCHES]


def _within(word: re.Match[str], shared: set[str]) -> Iterator[_Match]:
    """A "word" of several terms that is not ASCII may be a whole sentence, so only the terms in it are marked."""
    is_compound = not word[0].isascii() and len(terms(word[0])) > 1
    for term in shared:
        places = list(re.finditer(re.escape(term), word[0], re.IGNORECASE)) if is_compound else []
        for place in places:
            yield _Match(word.start() + place.start(), word.start() + place.end(), term)
        if not places:
            yield _Match(word.start(), word.end(), term)


def _window(text: str, matches: Sequence[_Match], width: int) -> tuple[int, int]:
    lead = width // 4

    def covered(first: _Match) -> int:
        reach = first.start + width - lead
        return len({match.term for match in matches if match.start >= first.start and match.end <= reach})

    best = max(matches, key=covered, default=None)
    start = max(min(best.start - lead, len(text) - width), 0) if best else 0
    end = start + width
    # Cut between words, where a space is near.
    if start and (space := text.find(" ", start - 1, start + lead // 2)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - lead // 2, end + 1)) >= 0:
        end = space
    return start, min(end, len(text))
