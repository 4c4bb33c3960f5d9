"""What became of a write. This is the one place where its status is worked out."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from goncho_md.model import RETIRED, Check, Conflict, Record, Written
from goncho_md.model.core import WriteStatus
from goncho_md.vault.document import Document, masked_kinds
from goncho_md.vault.journal import Change
from goncho_md.vault.store import Transaction
from goncho_md.vault.textfile import text_of


class Saved(NamedTuple):
    """`files` are as they were stored, and `held` has the ids of each one's quarantined parts."""

    transaction: Transaction
    files: Sequence[tuple[Change, Document]]
    held: Mapping[str, set[str | None]]
    waits: bool

    @property
    def record(self) -> Record:
        return self.files[0][1].record

    def status(self) -> WriteStatus:
        """Of the first file, which is the one that the write is about."""
        if self.record.status not in RETIRED and self.held[self.record.path]:
            return "quarantined"
        if self.waits:
            return "proposed"
        unchanged = all(change.before == change.after for change, _ in self.files)
        return "duplicate" if unchanged and self.record.status not in RETIRED else self.record.status

    def written(
        self, *, done: WriteStatus = "active", checks: Sequence[Check] = (), conflicts: Sequence[Conflict] = ()
    ) -> Written:
        """Ask once the transaction has ended. `done` is the word for a write that took effect."""
        status = self.status()
        redacted = self._redacted()
        committed = self.transaction.committed
        status = done if status == "active" else status
        return Written(self.record.id, self.record.path, status, committed, (*checks,), (*conflicts,), redacted)

    def turns(self, ids: Collection[str]) -> dict[str, Written]:
        """The result for each of these messages."""
        results = {}
        wanted = set(ids)
        for change, document in self.files:
            for part in document.parts:
                if part.id and part.id in wanted:
                    status = part.status or ("quarantined" if part.id in self.held[change.path] else "active")
                    redacted = masked_kinds(
                        f"{document.record.session} {part.speaker} {part.role} {part.ref} {part.text}"
                    )
                    committed = self.transaction.committed
                    results[part.id] = Written(
                        part.id, change.path, "proposed" if self.waits else status, committed, redacted=redacted
                    )
        return results

    def _redacted(self) -> tuple[str, ...]:
        """The kinds of the masks on the lines that are new."""
        change, document = self.files[0]
        if not masked_kinds(text := f"{document.record.name}\n{text_of(change.after)}"):
            return ()
        old = set(text_of(change.before).split("\n"))
        return masked_kinds("\n".join(line for line in text.split("\n") if line not in old))
