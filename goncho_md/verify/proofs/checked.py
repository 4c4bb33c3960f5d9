"""What a look at one proof found, and how lines of a project are shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from goncho_md.model import WITHHELD
from goncho_md.text.secrets import find_secrets, redact
from goncho_md.text.steering import steering
from goncho_md.text.text import one_line

_SHOWN = 6  # lines of each side


class Checked(NamedTuple):
    """`path` and `line` are where it is now, or where the nearest thing is. A `line` of 0 is no line.

    For a broken proof, `old` is what was stored and is gone, and `new` is what is there instead.
    """

    status: Literal["holds", "broken", "unknown"]
    path: str = ""
    line: int = 0
    detail: str = ""
    old: Sequence[str] = ()
    new: Sequence[str] = ()

    @property
    def excerpt(self) -> str:
        return excerpt(self.old, self.new)


def excerpt(old: Sequence[str], new: Sequence[str]) -> str:
    """A few lines of a diff. It ends up in a prompt, so it is screened as a memory would be."""
    lines = []
    for sign, side in (("-", old), ("+", new)):
        lines += [f"{sign} {one_line(redact(line), 160)}" for line in side[:_SHOWN]]
        lines += [f"{sign} … and {len(side) - _SHOWN} more"] if len(side) > _SHOWN else []
    return WITHHELD if steering(" ".join([*old[:_SHOWN], *new[:_SHOWN]])) else "\n".join(lines)


def screened(text: str) -> str:
    """A few words that hold a path or a name from the project."""
    return WITHHELD if steering(text) else one_line(redact(text), 400)


def masked_lines(text: str) -> list[str]:
    """The whole file is read for secrets, as a line alone may not show that it is one. Each keeps its number."""
    pieces = []
    at = 0
    for start, end, kind in find_secrets(text):
        pieces += [text[at:start], "\n".join([f"[REDACTED {kind}]"] * (text.count("\n", start, end) + 1))]
        at = end
    return ("".join(pieces) + text[at:]).split("\n")
