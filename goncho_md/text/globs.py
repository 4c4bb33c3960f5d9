"""Patterns of paths, wherever they come from: a rule's header, a proof, a document or a table of ours.

`*` and `?` stay within one name, and `**` crosses folders. `{a,b}` is either, `[ab]` is one of those letters, and both
also stand for themselves, as in the folder `[id]`. A backslash makes the next sign plain.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from goncho_md.text.patterns import lazy

_MOST_CHOICES = 100
_CHOICE = lazy(r"\{([^{}]*)\}")
_PIECE = lazy(r"\\.|\*\*+/?|\[[!^]?[^\]/]+\]|.", re.DOTALL)


@lru_cache(maxsize=1024)
def matcher(glob: str) -> Callable[[str], object]:
    """It tells whether the glob names a path, or a folder above it."""
    return re.compile(rf"(?:{translate(glob)})(?:/|\Z)").match


def translate(glob: str) -> str:
    """A regular expression with no groups."""
    return f"(?s:{'|'.join(map(_translated, dict.fromkeys([glob, *spelt_out(glob)])))})"


def spelt_out(glob: str) -> list[str]:
    """`*.{ts,tsx}` as two patterns."""

    def each() -> Iterator[str]:
        waiting = [glob]
        while waiting:
            if choice := _CHOICE.search(one := waiting.pop()):
                options = reversed(choice[1].split(",")[:_MOST_CHOICES])
                waiting += [one[: choice.start()] + option.strip() + one[choice.end() :] for option in options]
            else:
                yield one

    return list(islice(each(), _MOST_CHOICES))


def _translated(glob: str) -> str:
    """Each wildcard but the last takes the first place that fits and keeps to it, so no glob can make a match slow."""
    stretches = [("", [""])]  # each starts with `**`, and its runs are parted by `*`
    for piece in _PIECE.findall(glob):
        if piece.startswith("**"):
            stretches.append(("(?:.*?/)??" if piece.endswith("/") else ".*?", [""]))
        elif piece == "*":
            stretches[-1][1].append("")
        else:
            stretches[-1][1][-1] += _one_sign(piece)
    pattern = ""
    for at, (across, (first, *runs)) in enumerate(stretches, 1):
        is_last = at == len(stretches)
        end = f"[^/]*{runs.pop()}" if is_last and runs else ""
        stretch = across + first + "".join(f"(?>[^/]*?{run})" for run in runs) + end
        pattern += stretch if is_last else f"(?>{stretch})"
    return pattern


def _one_sign(piece: str) -> str:
    if piece == "?":
        return "[^/]"
    if len(piece) < 3:
        return re.escape(piece[-1])
    is_negated = piece[1] in "!^" and len(piece) > 3
    spans = re.findall(r"(?s)(.)(?:-(.))?", piece[1 + is_negated : -1])
    letters = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in spans)
    return f"(?>{re.escape(piece)}|[{'^/' * is_negated}{letters}])"
