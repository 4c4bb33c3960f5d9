"""What a purge must erase: every version of the memories themselves, and their words wherever those are quoted."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from goncho_md.errors import InputError
from goncho_md.vault import frontmatter
from goncho_md.vault.document import Document, turn_id
from goncho_md.vault.textfile import TextFile
from goncho_md.vault.transcript import read_turns

ERASED_TEXT = "[erased]"

# Shorter texts, such as "yes" or "vim", are in too many innocent places to count as quotes.
_SHORTEST_QUOTE = 12
_NOT_A_WORD = r"(?:[\s>]|\\n)+"


@dataclass(slots=True)
class Erasure:
    """Show it every version with `learn`, in several passes, then ask `apply` about each."""

    ids: set[str]
    peer: str | None
    paths: set[str] = field(default_factory=set)
    quotes: set[str] = field(default_factory=set)
    _pattern: re.Pattern[str] | None = None

    def learn(self, document: Document, data: bytes) -> None:
        record = document.record
        if self._takes(document):
            self.paths.add(record.path)
            # A claim's file name is made of its words, and links repeat it.
            self._quote(stem for stem in [PurePosixPath(record.path).stem] if stem.endswith(f"-{record.id}"))
            self.ids.add(record.id)
            self.ids.update(part.id for part in document.parts if part.id)
            # A peer's casual words are no reason to cut another peer's transcript.
            if record.kind != "review" and (record.kind != "transcript" or record.peer is None):
                self._quote(
                    [record.text, _body(data), *(part.text for part in document.parts if record.kind != "note")]
                )
        else:
            said = [
                part
                for part in document.parts
                if part.id and (part.id in self.ids or (self.peer and part.speaker == self.peer))
            ]
            self.ids.update(part.id for part in said if part.id)
            self._quote(part.text for part in said)

    def apply(self, path: str, data: bytes) -> bytes | None:
        """The version as it may stay, or None if it must go."""
        if path in self.paths:
            return None
        try:
            saved = TextFile.decode(data)
        except InputError:
            return data
        split = frontmatter.split(saved.text)
        body = split.body
        for turn in reversed(read_turns(body, 1)):
            if turn_id(path, turn) in self.ids:
                body = body[: turn.start] + body[turn.end :]
        text = self.scrub(saved.text[: split.body_start] + body)
        return data if text == saved.text else saved.encode(text)

    def scrub(self, text: str) -> str:
        if self._pattern is None:
            quotes = sorted(self.quotes, key=len, reverse=True)
            self._pattern = re.compile(
                "|".join(_NOT_A_WORD.join(map(re.escape, quote.split())) for quote in quotes) or r"(?!)", re.IGNORECASE
            )
        return self._pattern.sub(ERASED_TEXT, text)

    def _takes(self, document: Document) -> bool:
        record = document.record
        about = {record.fields.get("subject"), *document.related} if record.kind == "review" else set()
        named = record.id in self.ids or record.path in self.paths or not about.isdisjoint(self.ids | self.paths)
        return named or (self.peer is not None and record.peer == self.peer)

    def _quote(self, texts: Iterable[str]) -> None:
        self.quotes.update(quote for text in texts if len(quote := text.strip().rstrip(".!")[:2000]) >= _SHORTEST_QUOTE)


def _body(data: bytes) -> str:
    """As it is on disk, secrets and all."""
    try:
        return frontmatter.split(TextFile.decode(data).text).body
    except InputError:
        return ""
