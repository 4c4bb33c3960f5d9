"""The blocks of a `GONCHO_MEMORY.md` that Go Goncho wrote."""

from __future__ import annotations

import re
from typing import NamedTuple

from goncho_md.text.patterns import lazy
from goncho_md.vault import frontmatter
from goncho_md.vault.header import Header

_OPENING = lazy(r"^<!-- goncho-memory[ \t]*\n", re.MULTILINE)
_HEADER_END = lazy(r"\n[ \t]*-->[ \t]*\n")
_CLOSING = "<!-- /goncho-memory -->"


class Block(NamedTuple):
    header: Header
    text: str
    line: int
    start: int
    end: int

    @property
    def active(self) -> bool:
        return self.header.text("state") == "active" and not self.header.text("tombstoned_at")


def read_blocks(body: str, first_line: int) -> tuple[list[Block], str]:
    """The blocks, and the body with blank lines in their place."""
    openings = list(_OPENING.finditer(body)) if "<!-- goncho-memory" in body else []
    blocks = []
    rest = []
    at = 0
    line = first_line
    for opening, limit in zip(openings, [*(other.start() for other in openings[1:]), len(body)], strict=False):
        # Go does not escape the text, so the last closing mark before the next block is the real one.
        closing = body.rfind(_CLOSING, opening.end(), limit)
        end = limit if closing < 0 else closing + len(_CLOSING)
        keys, *below = _HEADER_END.split(body[opening.end() : end].removesuffix(_CLOSING), 1)
        text = "".join(below)
        line += body.count("\n", at, opening.start())
        header = Header(frontmatter.split(f"---\n{keys}\n---\n").keys)
        blocks.append(Block(header, text.strip("\n"), line + keys.count("\n") + 3, opening.start(), end))
        height = body.count("\n", opening.start(), end)
        rest += [body[at : opening.start()], "\n" * height]
        at = end
        line = line + height
    return blocks, "".join(rest) + body[at:]
