"""The journal: every write, recorded before it happens and kept until git has it.

An entry is a line of JSON, the bytes it names, and a line end. A `+` line follows once its files are in place.
It holds content, not only hashes, so each actor's version reaches history even if the file is overwritten first.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md import files


class Change(NamedTuple):
    """A file's bytes before and after. None means no file."""

    path: str
    before: bytes | None
    after: bytes | None


class Intent(NamedTuple):
    """One operation. Those of one `group` share a commit."""

    actor: str
    operation: str
    summary: str
    ids: tuple[str, ...]
    changes: tuple[Change, ...]
    group: str
    at: int
    done: bool = False


class Journal:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._last: tuple[str, bytes] | None = None

    def size(self) -> int:
        try:
            return self.file.stat().st_size
        except FileNotFoundError:
            return 0

    def append(self, intent: Intent, durable: bool) -> None:
        rows = []
        chunks = []
        for change in intent.changes:
            # A batch of appends to one transcript would otherwise store it once a turn.
            repeat = change.before is not None and self._last == (f"{intent.group}/{change.path}", change.before)
            grows = bool(change.before and change.after and change.after.startswith(change.before))
            before = b"" if repeat else change.before
            after = change.after[len(change.before or b"") :] if change.after and grows else change.after
            rows.append(
                [change.path, repeat, grows, *(None if data is None else len(data) for data in (before, after))]
            )
            chunks += [before or b"", after or b""]
            self._last = None if change.after is None else (f"{intent.group}/{change.path}", change.after)
        payload = b"".join(chunks)
        head = [intent.actor, intent.operation, intent.summary, intent.ids, intent.group, intent.at]
        self._write(
            json.dumps([*head, rows, len(payload), zlib.crc32(payload)]).encode() + b"\n" + payload + b"\n", durable
        )

    def mark_done(self) -> None:
        self._write(b"+\n", durable=False)

    def _write(self, data: bytes, durable: bool) -> None:
        with open(self.file, "ab") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())

    def truncate(self, size: int = 0) -> None:
        self._last = None
        if self.size() > size:
            os.truncate(self.file, size)

    def rewrite(self, intents: Sequence[Intent]) -> None:
        """Replace all entries at once, with ones whose files are in place."""
        new = Journal(self.file.with_suffix(".new"))
        new.file.write_bytes(b"")
        for intent in intents:
            new.append(intent, durable=False)
            new.mark_done()
        files.flush(new.file)
        files.swap(new.file, self.file)
        self._last = None

    def read(self) -> tuple[list[Intent], int]:
        """The whole entries, and where they end. A crash can leave part of one after that."""
        data = self.file.read_bytes() if self.size() else b""
        entries = list(_entries(data))
        return [intent for intent, _ in entries], entries[-1][1] if entries else 0


def _entries(data: bytes) -> Iterator[tuple[Intent, int]]:
    at = 0
    last = b""
    while (end := data.find(b"\n", at)) >= 0:
        try:
            actor, operation, summary, ids, group, when, rows, size, checksum = json.loads(data[at:end])
        except (ValueError, TypeError):
            return
        cursor = end + 1
        at = end + size + 2
        if at > len(data) or zlib.crc32(data[cursor : at - 1]) != checksum:
            return
        changes = []
        for path, repeat, grows, before_size, after_size in rows:
            middle = cursor + (before_size or 0)
            before = last if repeat else None if before_size is None else data[cursor:middle]
            cursor = middle + (after_size or 0)
            last = ((before or b"") if grows else b"") + data[middle:cursor]
            changes.append(Change(path, before, None if after_size is None else last))
        intent = Intent(actor, operation, summary, tuple(ids), tuple(changes), group, when)
        if data.startswith(b"+\n", at):
            intent = intent._replace(done=True)
            at = at + 2
        yield intent, at
