"""Citations from ordinary sentences. A token can mean several things, so each mention lists its readings."""

from __future__ import annotations

from functools import lru_cache

from goncho_md.verify.extract.mention import Mention
from goncho_md.verify.extract.reader import Reader
from goncho_md.verify.extract.sentences import sentences

__all__ = ["Mention", "mentions"]


@lru_cache(maxsize=2048)
def mentions(text: str) -> tuple[Mention, ...]:
    found: list[Mention] = []
    reader = None
    for sentence in sentences(text):
        reader = Reader(sentence, reader)
        found += reader.mentions()
    return tuple(sorted(found, key=lambda mention: mention.start))
