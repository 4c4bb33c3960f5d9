"""A file that is about to be changed: the smallest edits that change it, and the marks of what its author was shown."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from goncho_md import model  # its rarer values load on first use
from goncho_md.errors import ConflictError, InputError
from goncho_md.model import Record
from goncho_md.text.sentences import ITEM_MARK, units_of
from goncho_md.text.text import storable
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, derived_id, new_id
from goncho_md.vault.prose import read_prose, split_passages
from goncho_md.vault.textfile import TextFile


class Target(NamedTuple):
    """An existing file, as it is on disk now. `turn` is the id of one message in it, if only that is meant."""

    data: bytes
    document: Document
    turn: str | None = None

    @property
    def record(self) -> Record:
        return self.document.record

    @property
    def has_parts(self) -> bool:
        """A note says many things, and a claim one."""
        return KINDS[self.record.kind].body == "passages"

    @property
    def text(self) -> str:
        """As it was typed. The record's text has masks, and writing that back would lose what they cover."""
        return TextFile.decode(self.data).text

    @property
    def head(self) -> str:
        """All that comes before the body."""
        text = self.text
        return text[: frontmatter.split(text).body_start]

    @property
    def body(self) -> str:
        return frontmatter.split(self.text).body.strip("\n")

    @property
    def own_tags(self) -> list[str]:
        """Those of its header."""
        return [tag for tag in self.record.tags if tag not in self.document.inline_tags]

    def expect(self, content_hash: str | None) -> None:
        if content_hash is not None and content_hash != self.record.hash:
            raise ConflictError(f"{self.record.path} has changed since it was read. Read it again and retry.")

    def stamped(self) -> tuple[str, dict[str, Any]]:
        """A lasting id, and the keys that give it one. An id made from its path would not survive a rename."""
        if self.document.has_id:
            return self.record.id, {}
        lasting = new_id()
        return lasting, {"id": lasting}

    def edit(self, keys: Mapping[str, Any], body: str | None = None) -> Change:
        try:
            return self.rewritten(frontmatter.edit(self.text, keys, body))
        except InputError as error:
            raise type(error)(f"Cannot change {self.record.path}, {error}") from error

    def rewritten(self, text: str) -> Change:
        """In the file's own encoding and line ends."""
        return Change(self.record.path, self.data, TextFile.decode(self.data).encode(text))

    def unchanged(self) -> Change:
        return Change(self.record.path, self.data, self.data)


# Words of a memory. A `quote` narrows a change to the part that has it, and `line` says which passage is meant.


def with_words(target: Target, words: str, quote: str | None, line: int | None) -> str:
    """The file with these words in place of the quote. Comments in the quote stay, as nobody was shown them."""
    text = target.text
    start, end = _span(target, quote, line)
    old = text[start:end]
    for comment in read_prose(old, quoted=not target.has_parts).comments:
        if quote and comment not in quote:
            before = old[: old.index(comment)]
            words += before[len(before.rstrip()) :] + comment
    return text[:start] + words + text[end:]


def without_words(target: Target, quote: str | None, line: int | None) -> tuple[str | None, range]:
    """The file without the sentences, list items or rows that have the quote, and the quote's lines.

    There is no file if nothing would be left of a note's paragraph, or of any other memory's body.
    """
    text = target.text
    start, end = _span(target, quote, line)
    first, last = _block_around(target, start, end)
    units = units_of(text[first:last])
    ends = (first + length for length in accumulate(map(len, units)))
    kept = [unit for unit, after in zip(units, ends, strict=True) if after <= start or after - len(unit) >= end]
    mark = ITEM_MARK.match(text[first:last])
    lead = mark[0] if mark and kept and not ITEM_MARK.match(kept[0]) else ""
    left = (lead + "".join(kept)).rstrip()
    lines = range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2)
    return (text[:first] + left + text[last:] if left else None), lines


def blocks_of(target: Target) -> list[tuple[int, str]]:
    """A note's paragraphs, list items and tables, each with its first line."""
    split = frontmatter.split(target.text)
    return [(one.line, one.text) for one in split_passages(split.body, split.body_line, join=False, whole_blocks=True)]


def _block_around(target: Target, start: int, end: int) -> tuple[int, int]:
    if not target.has_parts:
        return len(target.head), len(target.text)
    starts = [0, *accumulate(len(line) + 1 for line in target.text.split("\n"))]
    spans = [(starts[line - 1], starts[line - 1] + len(text)) for line, text in blocks_of(target)]
    touched = [span for span in spans if span[0] < end and start < span[1]] or [(start, end)]
    return touched[0][0], touched[-1][1]


def _span(target: Target, quote: str | None, line: int | None) -> tuple[int, int]:
    """Where the quote is in the file, however its lines are wrapped. Only what the caller can read is looked at."""
    path, text, body_start = target.record.path, target.text, len(target.head)
    if not (quote and quote.strip()):
        if target.has_parts:
            raise InputError(f"{path} can hold many things. Pass the words that you mean as `quote`.")
        return body_start, len(text)
    words = storable(quote, "quote", 10_000).split()
    # A passage is shown without its comments, so one may stand between any two of its words or signs.
    comments = sorted(set(read_prose(target.body, quoted=not target.has_parts).comments), key=len, reverse=True)
    hidden = "|".join(map(re.escape, comments)) or "(?!)"
    signs = (re.findall(r"\w+|.", word) if comments else [word] for word in words)
    pattern = re.compile(rf"(?:\s|{hidden})+".join(f"(?:{hidden})*".join(map(re.escape, one)) for one in signs))
    lines = {
        number
        for part in target.document.parts
        if pattern.search(part.text) and line in (None, part.line)
        for number in range(part.line, part.line + part.text.count("\n") + 1)
    }
    found = [one for one in pattern.finditer(text, body_start) if text.count("\n", 0, one.start()) + 1 in lines]
    if len(found) != 1:
        raise ConflictError(
            f"{path} has those words {len(found)} times. Quote more of them."
            if found
            else f"{path} does not have those words. Quote them exactly as they are now."
        )
    return found[0].span()


# A change touches only what its author was shown. Each thing that is shown has a mark, which changes when it does.
# A handle from `Memory.as_shown` holds some marks, and the writer refuses it anything else.


def mark(thing: Record | model.ReviewItem | model.Diff) -> str:
    if isinstance(thing, Record):
        return turn_mark(thing.id, thing.text) if thing.kind == "message" else thing.hash
    if isinstance(thing, model.ReviewItem):
        return derived_id(thing.id, thing.text, thing.related_text or "", thing.reason)
    return derived_id(repr(thing))


def turn_mark(key: str, text: str) -> str:
    """A message is the same while its conversation goes on."""
    return derived_id(key, text)


def fix_mark(path: str, fixed: str) -> str:
    return derived_id(path, fixed)
