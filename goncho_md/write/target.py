"""A file that is about to be changed, and the smallest edit that changes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import Record
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import new_id
from goncho_md.vault.textfile import TextFile


class Target(NamedTuple):
    """An existing file, as it is on disk now."""

    data: bytes
    document: Document

    @property
    def record(self) -> Record:
        return self.document.record

    @property
    def body(self) -> str:
        """As it was typed. The record's text has masks, and writing that back would lose what they cover."""
        return frontmatter.split(TextFile.decode(self.data).text).body.strip("\n")

    def expect(self, content_hash: str | None) -> None:
        if content_hash is not None and content_hash != self.record.hash:
            raise ConflictError(f"{self.record.path} has changed since it was read. Read it again and retry.")

    def edit(self, keys: Mapping[str, Any], body: str | None = None) -> Change:
        try:
            saved = TextFile.decode(self.data)
            return Change(self.record.path, self.data, saved.encode(frontmatter.edit(saved.text, keys, body)))
        except InputError as error:
            raise type(error)(f"Cannot change {self.record.path}, {error}") from error

    def stamped(self) -> tuple[str, dict[str, Any]]:
        """A lasting id, and the keys that give it one. An id made from its path would not survive a rename."""
        if self.document.has_id:
            return self.record.id, {}
        lasting = new_id()
        return lasting, {"id": lasting}
