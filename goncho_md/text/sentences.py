"""Cutting a text into its sentences, or into the statements that a Markdown file makes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from goncho_md.text.patterns import lazy
from goncho_md.text.text import same_text_key

ITEM_MARK = lazy(r"[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]")

_NEW_BLOCK = r"^(?=[ \t]*+(?:(?:[-*+]|\d{1,3}[.)]|#{1,6})[ \t]|\|))|(?<=\n\n)"
_STOP = r"(?<=[。！？])\s*|(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.)(?<!\b\w\.\w\.)(?<!\bvs\.)\s+"
# A code span is matched too, so that a full stop inside one is passed over.
_CODE = r"(?P<code>`[^`\n]{1,400}`)"
_WRITTEN = lazy(rf"(?m){_NEW_BLOCK}|{_STOP}(?=[A-Z`])|{_CODE}")
_TYPED = lazy(rf"(?m)\n+|{_STOP}|{_CODE}")

_FENCED = lazy(r"(?ms)^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)")
_BREAK = lazy(r"(?m)\n[ \t]*\n|\n(?=(?:[-*+]|\d+[.)]|#+)[ \t])|(?<=[.。])\n(?=\S)|^(#+[ \t].*)\n")
_LIST_MARK = lazy(r"(?:[-*+]|\d+[.)])[ \t]+")
_BOLD = lazy(r"(?<![\w*`])\*\*(\w[^*`]*)\*\*(?![\w*`])")
# What stands under such a heading may mean its opposite. A false match costs only a repeat.
_REVERSING = lazy(r"(?i)\b(?:never|not?|avoid|don['’]?ts?|forbidden|bad|wrong|anti|deprecated|old)\b")


def spans_of(text: str, *, typed: bool = False) -> list[tuple[int, int]]:
    """Where each sentence, list item and table row starts and ends. Together they are the text.

    Written prose is wrapped, and starts a sentence with a capital. What is `typed` into a chat does neither.
    """
    breaks = (found.end() for found in (_TYPED if typed else _WRITTEN).finditer(text) if not found["code"])
    return list(pairwise(sorted({0, *breaks, len(text)})))


def units_of(text: str, *, typed: bool = False) -> list[str]:
    """The smallest parts that can be left out, each with the space after it."""
    return [text[start:end] for start, end in spans_of(text, typed=typed)]


def sentences_of(text: str) -> list[str]:
    """Of what was typed, without the space between them."""
    return list(filter(None, map(str.strip, units_of(text, typed=True))))


def plain(text: str) -> str:
    """Without what only lays it out: a list mark, bold type, line breaks and the last full stop."""
    text = text.strip()
    mark = _LIST_MARK.match(text)
    flat = same_text_key(_BOLD.sub(r"\1", text[mark.end() if mark else 0 :]))
    return flat if flat.endswith((" .", "..")) else flat.removesuffix(".").removesuffix("。")


def blocks(text: str) -> list[str]:
    """Paragraphs, headings and list items. An item has those below it."""
    return [block for block in _BREAK.split(text) if block and block.strip()]


def statements(markdown: str) -> Iterator[str]:
    """The blocks that stand alone. One that follows "Never:" or is an example does not say what its words say."""
    headings: dict[int, str] = {}
    follows_colon = in_its_list = False
    for block in blocks(_FENCED.sub("\n\n", markdown)):
        block = block.strip("\n")
        if block.startswith("#"):
            level = len(block) - len(block.lstrip("#"))
            headings = {above: text for above, text in headings.items() if above < level} | {level: block}
            follows_colon = in_its_list = False
            continue
        is_item = bool(_LIST_MARK.match(block))
        depends = follows_colon or (in_its_list and is_item)
        if not (depends or block[0].isspace() or any(map(_REVERSING.search, headings.values()))):
            yield plain(block)
        follows_colon = block.rstrip("*_ ").endswith((":", "："))
        in_its_list = depends and is_item
