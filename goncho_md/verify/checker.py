"""What a checker is. A host can write its own and pass it to `Memory.open(checkers=...)`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from goncho_md.model import CheckVerdict, Citation, Reason
from goncho_md.project.tree import Tree

EVERYWHERE = ("**/*",)
"""The `paths` of a failure that any file may bear on."""


class Confidence(IntEnum):
    """How far a failure can be believed when nothing shows that the citation ever held."""

    GUESS = 0  # not at all
    PLAUSIBLE = 1  # enough to tell the writer
    LIKELY = 2  # enough for an alarm where there is no history to ask
    SURE = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """What a checker found. Only `verdict` is needed.

    On a failure, `paths` (git patterns) says which files' history may show a time when it held, and `needle` is a word
    that they held then. `timeless` is the detail to give if it never did, where `detail` speaks of a change.
    On a success, `also_in` is the files beside `file` that it rests on. If what was found may be something else of the
    same name, `stricter` is the value of `Citation.seen` under which the check would have failed.
    """

    verdict: CheckVerdict
    detail: str = ""
    confidence: Confidence = Confidence.GUESS
    file: str | None = None
    fingerprint: str = ""
    moved_to: str | None = None
    needle: str | None = None
    paths: Sequence[str] = ()
    stricter: str | None = None
    reason: Reason | None = None
    timeless: str = ""
    also_in: Sequence[str] = ()
    now: str | None = None


class Checker(Protocol):
    """Decides citations of its own kinds. Pass one to `Memory.open(checkers=...)`."""

    @property
    def kinds(self) -> Sequence[str]:
        """The kinds of citation that it decides."""

    def check(self, citation: Citation, tree: Tree) -> Finding:
        """Whether the thing is there as stated. The caller deals with `citation.absent`."""
