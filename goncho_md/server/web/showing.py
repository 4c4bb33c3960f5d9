"""Text as the page shows it. Memory text is escaped, never rendered as Markdown."""

from __future__ import annotations

import difflib
import re

from markupsafe import Markup, escape

from goncho_md.text.text import printable

Pieces = list[tuple[str, str]]
"""Runs of text tagged "del", "ins" or ""."""

_CODE = r"`([^`\n]+)`"
_WORD = re.compile(r"`[^`\n]+`|\w+|\s+|.")
_MOST_WORDS = 3000
_CONTEXT = 120


def prose(text: str) -> Markup:
    """Code spans are the only formatting. They are found after escaping, so they can hold no markup."""
    return Markup(re.sub(_CODE, r"<code>\1</code>", str(escape(printable(text)))))


def marked(before: str, after: str) -> Pieces:
    """Past a limit, the rest of each text counts as one word."""
    old, new = ([*words[:_MOST_WORDS], "".join(words[_MOST_WORDS:])] for words in map(_WORD.findall, (before, after)))
    pieces = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            pieces.append(("", "".join(new[first:last])))
        else:
            pieces += [("del", "".join(old[start:end])), ("ins", "".join(new[first:last]))]
    return [piece for piece in pieces if piece[1]]


def changes(before: str, after: str) -> Pieces:
    """Only the lines that differ, however long the texts are, with the words that differ marked."""
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    pieces = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            pieces += marked("".join(old[start:end]), "".join(new[first:last]))
        else:
            pieces.append(("", "".join(new[first:last])))
    return [(tag, _shortened(text, 1000 if tag else _CONTEXT)) for tag, text in pieces]


def _shortened(text: str, each_end: int) -> str:
    return f"{text[:each_end]} … {text[-each_end:]}" if len(text) > 2.5 * each_end else text


def side_of(excerpt: str, own: str, other: str) -> Pieces:
    """The lines of a diff that are not of the `other` sign. One that both sides have is not marked."""
    lines = excerpt.split("\n")
    kept = (" " + line[1:] if line[:1] == own and other + line[1:] in lines else line for line in lines)
    return [({"-": "del", "+": "ins"}.get(line[:1], ""), line) for line in kept if line[:1] != other]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
