"""The repairs of `verify --fix`, offered as edits. It is the editor that applies and saves them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.lsp.buffer import Buffer, Span, difference
from goncho_md.lsp.cited import Cited
from goncho_md.model import Record
from goncho_md.text.text import one_line
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document
from goncho_md.vault.header import cite_entry
from goncho_md.verify.repairs import is_repairable, repaired, repaired_in_file


class Fix(NamedTuple):
    """`text` is the whole buffer afterwards."""

    title: str
    text: str
    mends: Sequence[Cited]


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
                yield Fix(f"Follow the move: {one_line('; '.join(details), 160)}", text, mends)
        if texts and (text := self._mended(broken)) and text not in texts:
            yield Fix("Follow every move in this file", text, broken)

    def _mended(self, mends: Sequence[Cited]) -> str | None:
        """None if nothing can be changed safely."""
        edits: list[tuple[Span, str]] = []
        cites = self.document.record.cites
        neighbours = list(self._with_neighbours(mends))
        for passage in {id(one.passage): one.passage for one in mends}.values():
            record = passage.record
            outcomes = [one.outcome for one in neighbours if one.passage is passage]
            if self.is_memory:
                text, new_cites = repaired(record.text, cites, outcomes, records_lines=True)
            else:
                text, new_cites = repaired_in_file(passage, outcomes)
            if (found := self._placed(record, text)) is not None:
                edits += found
                cites = new_cites if record.cites else cites
        lines = list(self.buffer.lines)
        for (start, end), new in sorted(set(edits), reverse=True):
            lines[start.line] = lines[start.line][: start.column] + new + lines[start.line][end.column :]
        text = "\n".join(lines)
        if cites != self.document.record.cites:
            if self.document.secrets:  # the entries may have a mask in place of a value
                return None
            try:
                text = frontmatter.edit(text, {"cites": [cite_entry(cite) for cite in cites]})
            except (InputError, LimitError):
                return None
        return text if text != self.buffer.text else None

    def _placed(self, record: Record, text: str) -> list[tuple[Span, str]] | None:
        """The edits that give a passage this text. None if one would touch what was masked or left out of it."""
        edits = []
        offset = 0
        for old, new in zip(record.text.split("\n"), text.split("\n"), strict=True):
            if old != new:
                start, end, words = difference(old, new)
                span = self.buffer.span_in(record.text, record.line - 1, offset + start, offset + end)
                if self.buffer.lines[span.start.line][span.start.column : span.end.column] != old[start:end]:
                    return None
                edits.append((span, words))
            offset += len(old) + 1
        return edits

    def _with_neighbours(self, mends: Sequence[Cited]) -> Iterator[Cited]:
        """Whatever is on the same lines, or goes with the same written path, has a say in a repair."""
        lines = {one.span.start.line for one in mends}
        paths = {(id(one.passage), one.outcome.mention.place) for one in mends if one.outcome.mention.place}
        for one in self.cited:
            if one.span.start.line in lines or (id(one.passage), one.outcome.mention.place) in paths:
                yield one
