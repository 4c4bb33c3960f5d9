"""Negative anchors: whether a task resembles a recorded dead end."""

from __future__ import annotations

import re
from collections.abc import Sequence

from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.text.patterns import lazy
from goncho_md.text.words import content_terms

# How an anchor says that it is one. These words tell nothing of what was tried.
_FRAMING = frozenset(
    content_terms("try tried never avoid dead end work fail failed help fix use using let plan want need get make")
)
_VERDICT = lazy(
    r"(?i)[;.](?:\s|$)|:\s| [-–—] |,? (?:because|since|instead|but|(?:did|does|do)(?: not|n't) (?:work|help|fix)"
    r"|fail(?:s|ed)?|breaks|broke|causes|caused|made|makes|gave|led to|leads to|was|is)\b"
)
_WINDOW = 20
_SHORT_PLAN = 10


def resembled(spaces: Sequence[Visible], plan: str) -> list[Record]:
    anchors = [record for visible in spaces for record in visible.unfiltered().only("anchor").records()]
    words = _own_words(plan) if anchors else []
    # In a long plan, words that are far apart are about different things.
    stretches = [set(words[at : at + _WINDOW]) for at in range(0, max(len(words) - _WINDOW // 2, 1), _WINDOW // 2)]
    return [anchor for anchor in anchors if _resembles(anchor, stretches) or _repeats_command(anchor, plan)]


def _repeats_command(anchor: Record, plan: str) -> bool:
    commands = re.findall(r"`([^`]+)`", _VERDICT.split(anchor.text, 1)[0])
    return any(" " in command and re.search(rf"(?<![\w-]){re.escape(command)}(?![\w-])", plan) for command in commands)


def _own_words(text: str) -> list[str]:
    return [term for term in content_terms(text) if term not in _FRAMING]


def _resembles(anchor: Record, stretches: Sequence[set[str]]) -> bool:
    """The plan must have most of what was tried, or be mostly about this anchor. One shared word is never enough."""
    whole = set(_own_words(anchor.text))
    tried = next((found for part in _VERDICT.split(anchor.text) if len(found := set(_own_words(part))) > 1), whole)
    advice = set(_own_words(anchor.fields.get("instead", ""))) - whole
    for plan in stretches:
        shared = len(tried & plan)
        if shared < 2 or (advice and advice <= plan and not tried <= plan):
            continue
        if shared >= (0.5 if len(plan) <= _SHORT_PLAN else 0.75) * len(tried):
            return True
        if len(whole & plan) >= max(3, 0.5 * len(plan)):
            return True
    return False
