"""Citations from ordinary sentences. A token can mean several things, so each mention lists its readings."""

from __future__ import annotations

import re
from functools import lru_cache

from goncho_md.model import Citation
from goncho_md.verify.extract.mention import Mention
from goncho_md.verify.extract.reader import Reader
from goncho_md.verify.extract.sentences import sentences

__all__ = ["THE_REST", "Mention", "mentions"]

THE_REST = Citation("limit", "the rest of the passage")
_MAX_TOKENS = 1000


@lru_cache(maxsize=2048)
def mentions(text: str) -> tuple[Mention, ...]:
    found: list[Mention] = []
    reader, tokens = None, 0
    for sentence in sentences(text):
        if (tokens := tokens + len(sentence.tokens)) > _MAX_TOKENS:
            found.append(Mention((THE_REST,), sentence.start))
            break
        if sentence.tokens or re.search(r"\d", sentence.gaps[0]):  # a version needs no token
            reader = Reader(sentence, reader)
            found += reader.mentions()
        else:
            reader = None
    return tuple(sorted(found, key=lambda mention: mention.start))
