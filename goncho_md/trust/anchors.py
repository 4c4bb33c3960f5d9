"""Negative anchors: whether a task resembles a recorded dead end."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from goncho_md.index.shelf import Index
from goncho_md.index.view import View
from goncho_md.model import Record
from goncho_md.screen.words import content_terms

# How an anchor says that it is one. These words tell nothing of what was tried.
_FRAMING = frozenset(
    content_terms("try tried never avoid dead end work fail failed help fix use using let plan want need get make")
)
_VERDICT = re.compile(
    r"(?i)[;.](?:\s|$)|:\s| [-–—] |,? (?:because|since|instead|but|(?:did|does|do)(?: not|n't) (?:work|help|fix)"
    r"|fail(?:s|ed)|breaks|broke|causes|caused)\b"
)


def resembled(indexes: Sequence[Index], view: View, plan: str) -> list[Record]:
    anchors = [record for index in indexes for record in index.records(replace(view.unfiltered(), kinds=("anchor",)))]
    words = set(content_terms(plan)) - _FRAMING if anchors else set()
    return [anchor for anchor in anchors if _resembles(anchor.text, words)]


def _resembles(anchor: str, plan: set[str]) -> bool:
    """The plan must have most of what was tried, or be mostly about this anchor. One shared word is never enough."""
    tried = set(content_terms(_VERDICT.split(anchor, 1)[0])) - _FRAMING
    whole = set(content_terms(anchor)) - _FRAMING
    shared = len(tried & plan)
    if shared >= 2 and shared >= (0.5 if len(plan) < 40 else 0.8) * len(tried):
        return True
    return shared >= 2 and len(whole & plan) >= max(3, 0.5 * len(plan))
