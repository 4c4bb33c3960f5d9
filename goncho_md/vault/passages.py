"""A note's body cut into passages at headings and list items."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_JOIN_UP_TO = 700
_CUT_AT = 2000
_LONGEST_HEADING = 200
_COMMENT = lazy(r"\n* {0,3}<!--(?:(?!-->).)*-->\s*", re.DOTALL)


class Passage(NamedTuple):
    """`heading` is the headings above it, and for a list item the line that introduces the list."""

    line: int
    text: str
    heading: str = ""


@cache
def block_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])


def is_comment(text: str) -> bool:
    return _COMMENT.fullmatch(text) is not None


def has_content(text: str) -> bool:
    """An outliner leaves bullets with nothing after them."""
    return bool(text.strip("-*+> \t\n")) and not is_comment(text)


def split_passages(body: str, first_line: int, join: bool = True, whole_blocks: bool = False) -> list[Passage]:
    """With `join`, neighbouring short paragraphs make one passage. With `whole_blocks`, long ones are not cut."""
    if not body.strip():  # as above the turns of a transcript
        return []
    lines = body.split("\n")
    spans: list[tuple[int, int, str]] = []
    trail: list[tuple[str, str]] = []
    previous = ""
    lead = ""
    bare = None
    for kind, start, end, label in _blocks(body, len(lines)):
        text = "\n".join(lines[start:end])
        if kind.startswith("h"):
            if bare and trail[-1][0] >= kind:
                spans.append(bare)
            trail = [*(entry for entry in trail if entry[0] < kind), (kind, label[:_LONGEST_HEADING])]
            bare = (start, end, " > ".join(title for _, title in trail))
            if len(label) > _LONGEST_HEADING:
                spans.append(bare)
                bare = None
        elif not text.strip() or is_comment(text):
            kind = "gap"
            if text.strip() and len(text) <= _CUT_AT:
                spans.append((start, end, ""))
        else:
            bare = None
            heading = " > ".join([title for _, title in trail] + ([lead] if kind == "item" and lead else []))
            short = spans and sum(map(len, lines[spans[-1][0] : end])) <= _JOIN_UP_TO
            if previous == kind == "block" and join and short:
                spans[-1] = (spans[-1][0], end, heading)
            else:
                spans.append((start, end, heading))
        if kind != "item":
            last = text.rstrip().rsplit("\n", 1)[-1]
            lead = last[-200:] if kind == "block" and last.rstrip("*_").endswith(":") else ""
        previous = kind
    if bare:
        spans.append(bare)
    if whole_blocks:
        return [
            Passage(first_line + start, "\n".join(lines[start:end]).rstrip(), heading) for start, end, heading in spans
        ]
    return [
        part for start, end, heading in spans for part in cut_to_size(lines[start:end], first_line + start, heading)
    ]


def _blocks(body: str, line_count: int) -> Iterator[tuple[str, int, int, str]]:
    tokens = block_parser().parse(body)
    covered = 0
    for at, token in enumerate(tokens):
        if token.map is None or token.map[0] < covered or token.type.endswith("list_open"):
            continue
        start, covered = token.map
        if token.type == "heading_open":
            yield token.tag, start, covered, tokens[at + 1].content
        elif token.type != "hr":
            yield "item" if token.type == "list_item_open" else "block", start, covered, ""
    if covered < line_count:  # the parser stops at its nesting limit
        yield "block", covered, line_count, ""


def cut_to_size(lines: list[str], first_line: int, heading: str) -> Iterator[Passage]:
    """Keep each passage small enough for a pack, cutting between lines where there are any."""
    text = "\n".join(lines).rstrip()
    at = 0
    while at < len(text):
        end = len(text)
        if end - at > _CUT_AT:
            breaks = (text.rfind(mark, at + _CUT_AT // 4, at + _CUT_AT) for mark in ("\n", ". ", " "))
            end = next((found + 1 for found in breaks if found > 0), at + _CUT_AT)
        piece = text[at:end]
        if piece.strip():
            yield Passage(first_line + len(piece) - len(piece.lstrip("\n")), piece.strip("\n").rstrip(), heading)
        first_line += piece.count("\n")
        at = end
