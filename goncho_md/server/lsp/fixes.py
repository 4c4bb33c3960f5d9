"""The repairs of `verify --fix`, offered as edits. It is the editor that applies and saves them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.server.lsp.buffer import Buffer, Span
from goncho_md.server.lsp.checks import Cited
from goncho_md.text.text import one_line
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document
from goncho_md.vault.header import cite_entry
from goncho_md.verify.repairs import is_repairable
from goncho_md.write.fix import with_moves


class Fix(NamedTuple):
    """`text` is the whole buffer afterwards."""

    title: str
    text: str
    mends: Sequence[Span]


class Fixer(NamedTuple):
    """`cited` is all that is known of the buffer."""

    buffer: Buffer
    document: Document
    is_memory: bool
    cited: Sequence[Cited]

    def between(self, first: int, last: int) -> Iterator[Fix]:
        """One fix for each of these lines that can be mended, and then one for the whole file.

        A line is mended as a whole, since an edit gives it a new baseline, and its other moves would no longer show.
        """
        broken = [one for one in self.cited if is_repairable(one.outcome.check)]
        texts = set()
        for line in sorted({one.span.start.line for one in broken if first <= one.span.start.line <= last}):
            mends = [one for one in broken if one.span.start.line == line]
            if (text := self._mended(mends)) and text not in texts:
                texts.add(text)
                details = dict.fromkeys(one.outcome.check.detail.partition(" (commit ")[0] for one in mends)
                yield Fix(f"Follow the move: {one_line('; '.join(details), 160)}", text, [one.span for one in mends])
        if texts and (text := self._mended(broken)) and text not in texts:
            yield Fix("Follow every move in this file", text, [one.span for one in broken])

    def _mended(self, mends: Sequence[Cited]) -> str | None:
        """None if nothing can be changed safely."""
        neighbours = list(self._with_neighbours(mends))
        passages = {id(one.passage): one.passage for one in mends}.values()
        checked = [(passage, [one.outcome for one in neighbours if one.passage is passage]) for passage in passages]
        text, cites = with_moves(self.buffer.text, self.document.record.cites, checked, is_memory=self.is_memory)
        if cites != self.document.record.cites:
            if self.document.secrets:  # the entries may have a mask in place of a value
                return None
            try:
                text = frontmatter.edit(text, {"cites": [cite_entry(cite) for cite in cites]})
            except (InputError, LimitError):
                return None
        return text if text != self.buffer.text else None

    def _with_neighbours(self, mends: Sequence[Cited]) -> Iterator[Cited]:
        """Whatever is on the same lines, or goes with the same written path, has a say in a repair."""
        lines = {one.span.start.line for one in mends}
        paths = {(id(one.passage), one.outcome.mention.place) for one in mends if one.outcome.mention.place}
        for one in self.cited:
            if one.span.start.line in lines or (id(one.passage), one.outcome.mention.place) in paths:
                yield one
