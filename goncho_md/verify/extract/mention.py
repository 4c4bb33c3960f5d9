"""One place in a text that may cite something."""

from __future__ import annotations

from typing import NamedTuple

from goncho_md.model import Citation
from goncho_md.verify.checker import Confidence
from goncho_md.verify.extract.sentences import Token

THIS_FILE = "."
"""Stands for the document that holds the mention."""


class Mention(NamedTuple):
    """`readings` are in order of preference. A `quiet` mention that never resolved was no citation at all.

    `place` is the token that names its file, which `--fix` rewrites. `limit` caps the confidence of a failure.
    A `tentative` reading is one that the words suggest but do not state: it counts only if it holds, or held when it
    was written. A `loose` mention is outside any sentence's citations, and is not checked unless that time is known.
    `lines` is the line numbers that go with its file, as written. They are only a pointer where the sentence also
    names what is there.
    """

    readings: tuple[Citation, ...]
    start: int
    quiet: bool = False
    place: Token | None = None
    limit: Confidence = Confidence.SURE
    tentative: frozenset[Citation] = frozenset()
    lines: str | None = None
    loose: bool = False
    is_example: bool = False
    is_pointer: bool = False

    @property
    def is_declared(self) -> bool:
        """Under `cites:`, and so nowhere in the text."""
        return self.start < 0

    @property
    def form(self) -> str | None:
        return self.place.form if self.place else None
