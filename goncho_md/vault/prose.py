"""A Markdown body: what a reader sees of it, its `#tags`, its passages, and the block that `publish` keeps in it.

Comments are for whoever edits the file, and so is an outliner's bookkeeping. Inside code, all of it is plain text.
The published block is a copy, so it is never read as memory.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.errors import ConflictError
from goncho_md.text.patterns import lazy
from goncho_md.text.text import without_data

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAX_TAGS = 200
_LONGEST_INLINE = 4000
_CODE = "\x00"  # stands for each character of code while comments are looked for

_OF_INTEREST = lazy(r"<!--|%%|(?<!\S)#[^\s#]|::[ \t]|:LOGBOOK:|\{/\*|\]: ?(?:#|<>)")
_PARAGRAPH_END = lazy(r"\n[ \t>]*(?:\n|[-*+] |#{1,6} |\d{1,9}[.)] )")
_SIGN = lazy(r"\\[`<%]|`+|<!--|%%")
_LINE_LEAD = lazy(r"(?:[ \t>]|[-*+] |\d{1,9}[.)] )*")
_FOR_US = lazy(r"<!--\s*goncho(?:-md)?:\s*[\w-]+\s*-->")
_BOOKKEEPING = lazy(
    r"""(?mx) (?: ^[ \t]+ | (?<=-[ ]) ) (?: (?:id|collapsed|created-at|updated-at|heading|background-color|card-[\w-]+
        |query-[\w-]+|logseq\.[\w.-]+)::[ \t].* | :LOGBOOK:\n(?:[ \t]*(?:CLOCK:|\*[ ]State).*\n)*[ \t]*:END: ) $"""
)
# Logseq's, MDX's, and the link definition that Markdown's users write for one.
_RARER_COMMENT = lazy(
    r"""(?mxi) \#\+BEGIN_COMMENT (?s:(?!\#\+BEGIN_COMMENT).)*? \#\+END_COMMENT | \{/\* (?s:(?!\{/\*).)*? \*/\}
    | ^[ ]{0,3} \[(?://|comment)\]:[ ]?(?:\#|<>) .*"""
)
_TAG = lazy(r"(?<!\S)#(?:\[\[([^\[\]\n]{1,200})\]\]|((?:[\w/-]|[\u0900-\u0dff\u2600-\u27bf\U0001f300-\U0001faff])++))")
_NO_TAG = lazy(r"[\d/_-]+|(?=.*\d)(?:[\da-fA-F]{6}|[\da-fA-F]{8})|.{201,}")
_OUTLINE = lazy(r"\s*- ")
_JOIN_UP_TO = 700
_CUT_AT = 2000
_LONGEST_HEADING = 200
_COMMENT = lazy(r"\n* {0,3}<!--(?:(?!-->).)*-->\s*", re.DOTALL)
MARK = "<!-- goncho-md:"
BEGIN = f"{MARK}begin (written by `goncho-md publish`; do not edit) -->"
END = f"{MARK}end -->"
_MARKER = rf"^{MARK}(?:begin\b[^\n]*|end )-->[ \t]*$"
# A marker counts only alone on its line, and not in an example of code.
_FOUND = lazy(
    rf"^(?P<fence>```+|~~~+)[^`\n]*\n.*?^(?P=fence)"
    rf"|(?P<block>^{MARK}begin\b[^\n]*-->[ \t]*\n(?P<body>(?:(?!{_MARKER})[^\n]*\n)*){END}(?=[ \t]*$))"
    rf"|(?P<stray>{_MARKER})",
    re.MULTILINE | re.DOTALL,
)


class Prose(NamedTuple):
    """Each line of `text` has the number that it had. `unclosed` is the index of a line that hides all below it."""

    text: str
    tags: tuple[str, ...] = ()
    unclosed: int | None = None
    comments: tuple[str, ...] = ()


def read_prose(body: str, *, quoted: bool = False, gap: str = "") -> Prose:
    """`gap` takes the place of a comment that has its lines to itself.

    `quoted` text may be what a program stored, so only comments that start a line and are closed count in it.
    """
    text = body if quoted else without_data(body)
    if not _OF_INTEREST.search(text):
        return Prose(text)
    plain = _without_code_blocks(text)
    spans = list(_spans(plain, quoted))
    hidden = [(start, end) for start, end, kind in spans if kind != "code"]
    unclosed = next((text.count("\n", 0, start) for start, _, kind in spans if kind == "unclosed"), None)
    outside = _blanked(plain, [(start, end) for start, end, _ in spans])
    for pattern in () if quoted else (_RARER_COMMENT, _BOOKKEEPING):
        more = [found.span() for found in pattern.finditer(outside)]
        outside = _blanked(outside, more)
        hidden += more
    return Prose(
        _without(text, sorted(hidden), gap),
        _tags(outside),
        unclosed,
        tuple(text[slice(*span)] for span in sorted(hidden)),
    )


def _without_code_blocks(text: str) -> str:
    lines = text.split("\n")
    may_have_code = "```" in text or "~~~" in text or "    " in text or "\t" in text
    for token in block_parser().parse(text) if may_have_code else ():
        # Logseq indents a heading's bullets with a tab, which CommonMark takes for code.
        if token.map and (token.type == "fence" or (token.type == "code_block" and not _OUTLINE.match(token.content))):
            lines[slice(*token.map)] = [_CODE * len(line) for line in lines[slice(*token.map)]]
    return "\n".join(lines)


def _spans(text: str, quoted: bool) -> Iterator[tuple[int, int, str]]:
    """Code spans and comments. Whichever opens first makes plain text of the other's marks."""
    last = text.rfind("-->") + len("-->")  # so that many unclosed marks do not each search to the end
    at = 0
    while sign := _SIGN.search(text, at):
        start, at = sign.span()
        if sign[0][0] == "`":
            closing = re.compile(f"(?<!`){sign[0]}(?!`)").search(text, at, _paragraph_end(text, at))
            if closing:
                at = closing.end()
                yield start, at, "code"
        elif comment := _comment(text, sign, quoted, len(text) if sign[0] == "%%" else last):
            at, kind = comment
            yield start, at, kind


def _comment(text: str, sign: re.Match[str], quoted: bool, last: int) -> tuple[int, str] | None:
    """Where it ends. As in CommonMark, an HTML comment that opens inside a paragraph ends there, or else is text."""
    start, after = sign.span()
    if sign[0][0] == "\\" or _FOR_US.match(text, start):
        return None
    starts_line = bool(_LINE_LEAD.fullmatch(text[max(start - 80, 0) : start].rpartition("\n")[2]))
    if not starts_line and (quoted or (sign[0] == "%%" and text[start - 1].isdigit())):
        return None
    closer = "%%" if sign[0] == "%%" else "-->"
    may_run_on = starts_line or closer == "%%" or text[after : after + 1] == "\n"
    end = text.find(closer, start + 2, last if may_run_on else _paragraph_end(text, after))
    if end >= 0:
        return end + len(closer), "comment"
    return (len(text), "unclosed") if starts_line and not quoted else None


def _paragraph_end(text: str, at: int) -> int:
    found = _PARAGRAPH_END.search(text, at, at + _LONGEST_INLINE)
    return found.start() if found else at + _LONGEST_INLINE


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    pieces = []
    at = 0
    for start, end in spans:
        pieces += [text[at:start], _CODE * (end - start)]
        at = end
    return "".join(pieces) + text[at:]


def _without(text: str, spans: list[tuple[int, int]], gap: str) -> str:
    pieces = []
    at = 0
    for start, end in spans:
        if start < at:
            continue  # it is inside another
        is_alone = text[start - 1 : start] in ("", "\n") and not text[end : end + 80].partition("\n")[0].strip()
        ends_line = text[end : end + 1] in ("", "\n")
        before = text[at:start].rstrip(" \t") if ends_line else text[at:start]
        pieces += [before, gap if is_alone else "", "\n" * text.count("\n", start, end)]
        at = end
    return "".join(pieces) + text[at:]


def _tags(text: str) -> tuple[str, ...]:
    written = (linked or word.rstrip("/") for linked, word in _TAG.findall(text))
    tags: dict[str, str] = {}
    for tag in written:
        if tag and not _NO_TAG.fullmatch(tag):
            tags.setdefault(tag.casefold(), tag)
    return tuple(tags.values())[:_MAX_TAGS]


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


def block_in(text: str, name: str) -> re.Match[str] | None:
    """With any other markers than one of each in order, nobody can tell what is ours."""
    found = [one for one in _FOUND.finditer(text) if not one["fence"]] if MARK in text else []
    if found[1:] or (found and found[0]["stray"]):
        line = text.count("\n", 0, found[-1].start()) + 1
        raise ConflictError(f"{name}:{line} has a stray goncho-md marker. Leave one begin, and one end below it.")
    return found[0] if found else None


def without_block(text: str) -> str:
    """All other lines keep their numbers."""
    return _FOUND.sub(lambda one: "\n" * one[0].count("\n") if one["block"] else one[0], text) if MARK in text else text
