"""What a text mentions whatever its wording: distinctive words anywhere in it, and the entries of a tree diagram."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate

from goncho_md.model import Citation
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence
from goncho_md.verify.extract.mention import Mention
from goncho_md.verify.extract.sentences import Token, code_blocks
from goncho_md.verify.extract.shapes import ENDINGS

_NOT_READ = lazy(
    r"""https?://(?!localhost)\S+ | \]\([^)\n]*\)
    | (?<=\.\w\w):\d[\d-]* | (?<=\.\w\w\w):\d[\d-]* | (?i:lines?\ ~?[\d-]+)  # line numbers
    | (?<!\S)\S*(?:<\w[\w-]*>|\{\w+\}|\.\.\.)\S*  # a placeholder
    """,
    re.VERBOSE,
)
_MARKED = lazy(r"`[^`\n]+`|\*\*[^*\s]+\*\*")
_COMMENT = lazy(r"(?:^|\s)(?:#|//|--)\s")
_CHAIN = lazy(r"(?<![\w*])/?\w+(?:(?:[-.]|/\.?)\w+)*(?![\w*])", re.ASCII)
_DISTINCT = lazy(r"[A-Za-z]\d*_[A-Za-z\d]|[a-z]{2}[A-Z]|[A-Z]{2}[a-z]{2}|^(?!19|20|\d000)\d{4,5}$")
_HTML_COMMENT = lazy(r"<!--(?:(?!<!--).){0,2000}?-->", re.DOTALL)
_BRANCH = lazy(r"([│|\s]*)(?:[├└][─━-]+|[|`+\\]--+) ?(\S+)")
_ENTRY = lazy(r"[\w.@\[\]()+-]+(?:/[\w.@\[\]()+-]+)*/?")
_LONGEST = 80


def loose_mentions(text: str) -> Iterator[Mention]:
    lines = _HTML_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text).split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    in_block = set[int]()
    for block in code_blocks(text):
        in_block.update(range(block.first, block.end))
        yield from _diagram(lines[block.first : block.end], starts[block.first : block.end])
    for number, line in enumerate(lines):
        if not line.lstrip().startswith(("```", "~~~")):
            yield from _words(line[:2000], starts[number], in_block=number in in_block)


def _words(line: str, start: int, *, in_block: bool) -> Iterator[Mention]:
    line = _NOT_READ.sub(lambda found: " " * len(found[0]), line)
    marked = [(*found.span(), "code" if found[0][0] == "`" else "bold") for found in _MARKED.finditer(line)]
    comment = _COMMENT.search(line)
    seen = set()
    for found in _CHAIN.finditer(line.replace("**", "  ")):
        in_sample = in_block and not (comment and comment.start() < found.start())
        unmarked = "sample" if in_sample else "word"
        form = next((form for first, end, form in marked if first <= found.start() < end and not in_block), unmarked)
        is_code = form in ("code", "sample") or (form == "bold" and found[0].islower())
        for citation in _distinctive(found[0], is_code=is_code, in_block=in_block):
            if citation not in seen and len(citation.target) <= _LONGEST:
                seen.add(citation)
                yield _loose(citation, form, start + found.start() + found[0].find(citation.target))


def _loose(citation: Citation, form: str, start: int) -> Mention:
    place = Token(citation.target, form, start)
    return Mention((citation,), start, True, place, tentative=frozenset([citation]), loose=True)


def _distinctive(chain: str, *, is_code: bool, in_block: bool) -> Iterator[Citation]:
    """In prose, hyphens join ordinary words, so there they make no name."""
    *folders, last = chain.split("/")
    if "." in last and last.rpartition(".")[2] in ENDINGS:
        if in_block and folders and folders[0]:
            yield Citation("file", chain)
        yield from [Citation("word", last)] if is_code or last[0].islower() else ()
        return
    if folders == [""] and is_code and last.isalpha():  # a route
        yield Citation("word", last)
    for part in re.split(r"[./]", chain):
        words = [part] if "-" in part and is_code else filter(_DISTINCT.search, part.split("-"))
        yield from (Citation("word", word) for word in words if len(word) > 3)


def _diagram(lines: list[str], starts: list[int]) -> Iterator[Mention]:
    above: list[tuple[int, str]] = []
    if not any(map(_BRANCH.match, lines)):
        return
    for line, start in zip(lines, starts, strict=True):
        branch = _BRANCH.match(line)
        top = re.match(r"(\s*)(\S+/)(?!\S)", line)
        if not (found := branch or top):
            continue
        depth = found.end(1) + bool(branch)
        name = found[2]
        above = [*(entry for entry in above if entry[0] < depth), (depth, name.rstrip("/"))]
        names = [part for _, part in above if part != "."]
        is_path = name.endswith("/") or name.rpartition(".")[2] in ENDINGS
        if branch and is_path and all(_ENTRY.fullmatch(part) and ".." not in part for part in names):
            # The first line may be the name of the project's own folder.
            ways = [names, names[1:]] if above[0][0] <= above[-1][0] and names[1:] else [names]
            kind = "folder" if name.endswith("/") else "file"
            readings = tuple(Citation(kind, "/".join(way) + "/" * name.endswith("/")) for way in ways)
            yield Mention(
                readings, start + found.start(2), True, limit=Confidence.PLAUSIBLE, tentative=frozenset(readings[:-1])
            )
