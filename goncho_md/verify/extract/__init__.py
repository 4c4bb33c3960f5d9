"""Citations from ordinary text. A token can mean several things, so each mention lists its readings."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from goncho_md.model import Citation
from goncho_md.verify.extract.loose import loose_mentions
from goncho_md.verify.extract.mention import Mention
from goncho_md.verify.extract.reader import Reader
from goncho_md.verify.extract.sentences import sentences, without_ignored
from goncho_md.verify.extract.wording import disowned_spans

__all__ = ["THE_REST", "Mention", "asserted", "mentions"]

THE_REST = Citation("limit", "the rest of the passage")
_MAX_TOKENS = 1000


class _Read(NamedTuple):
    mentions: tuple[Mention, ...]
    asserted: str


def mentions(text: str) -> tuple[Mention, ...]:
    """What the sentences and diagrams cite, in order, and then each distinctive word."""
    return _read(text).mentions


def asserted(text: str) -> str:
    """The text with spaces in place of all that it ignores, denies, or calls former or forbidden."""
    return _read(text).asserted


@lru_cache(maxsize=2048)
def _read(text: str) -> _Read:
    text = without_ignored(text)
    found: list[Mention] = []
    disowned = list(disowned_spans(text))
    denied = []
    reader = None
    tokens = 0
    end = len(text)
    for sentence in sentences(text):
        if (tokens := tokens + len(sentence.tokens)) > _MAX_TOKENS:
            found.append(Mention((THE_REST,), end := sentence.start))
            break
        if sentence.tokens or re.search(r"\d", sentence.gaps[0]):  # a version needs no token
            reader = Reader(sentence, reader)
            found += reader.mentions()
            denied += [(token.start, token.start + len(token.text)) for token in reader.not_asserted()]
        else:
            reader = None
    kept = list(text[:end])
    for first, last in (*disowned, *denied):
        kept[first:last] = re.sub(r"[^\n]", " ", text[first:last])
    said = "".join(kept)[:end]
    found = [one for one in found if one.readings[0].absent or not _within(one.start, disowned)]
    found += (one for one in islice(loose_mentions(text[:end]), _MAX_TOKENS) if said[one.start] != " ")
    return _Read(tuple(sorted(found, key=lambda one: (one.loose, one.start))), said)


def _within(offset: int, spans: list[tuple[int, int]]) -> bool:
    return any(first <= offset < last for first, last in spans)
