"""Comparing two claims by their words alone: do they say the same, or can they not both be true?"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from goncho_md.screen.words import STOP_WORDS, terms

_WORD = re.compile(r"`[^`]+`|[<>=!]=?|[-$€£]?\w(?:[\w./:@+#%-]*[\w+#%])?|[^\s.,;:!'’\"]")
_FILLER = frozenset(["a", "an", "the", "is", "are", "be", "do", "does", "that", "s", "please", "just", "really", "our"])
_NEGATIONS = frozenset(["not", "no", "never", "without", "cannot", "none", "neither", "nor"])
_CHANGE = frozenset(terms("now currently longer anymore instead actually still always ever any"))
_SINGLE_VALUED = frozenset(
    terms(
        "is are use run live work prefer listen store deploy host own manage lead start end expire default set "
        "located based name call written point report"
    )
)
_OPPOSITES = [
    set(terms(pair))
    for pair in (
        "enabled disabled",
        "on off",
        "true false",
        "allowed forbidden",
        "required optional",
        "public private",
        "likes dislikes",
        "loves hates",
        "likes hates",
        "before after",
        "sync async",
    )
]


@dataclass(frozen=True, slots=True)
class _Word:
    key: str
    is_value: bool


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[_Word, ...]:
    text = re.sub(r"(?i)\b(?:ca|wo)n['’]t\b|n['’]t\b", " not", text)
    found = []
    for at, written in enumerate(_WORD.findall(text[:2000])):
        literal = re.search(r"[^A-Za-z-]|--|[a-z][A-Z]", written) is not None
        key = written.strip("`") if literal else " ".join(terms(written)) or written.lower()
        found.append(_Word(key, literal or (at > 0 and written[0].isupper() and written != "I")))
    return tuple(found)


def same_statement(one: str, other: str) -> bool:
    """The same words in the same order, but for case, inflection, articles and punctuation."""
    mine, theirs = (
        [word.key for word in _words(text) if word.is_value or word.key not in _FILLER] for text in (one, other)
    )
    return bool(mine) and mine == theirs and max(len(one), len(other)) <= 2000


def contradiction(one: str, other: str) -> str | None:
    """Why the two probably cannot both be true, or None."""
    mine, theirs = _words(one), _words(other)
    negated = [sum(word.key in _NEGATIONS for word in side) % 2 for side in (mine, theirs)]
    left, right = (
        [
            w
            for w in side
            if w.key not in _NEGATIONS | _CHANGE
            and (w.key not in STOP_WORDS or w.key in ("on", "off", "before", "after"))
        ]
        for side in (mine, theirs)
    )
    only_left, only_right = (
        [w for w in side if w.key not in {o.key for o in rest}] for side, rest in ((left, right), (right, left))
    )
    shared = len(left) - len(only_left)
    if not shared:
        return None
    if negated[0] != negated[1]:
        return "one denies what the other says" if not only_left and not only_right else None
    if negated[0] or not only_left or not only_right or left[0] in only_left or right[0] in only_right:
        return None
    if len(only_left) == len(only_right) == 1 and {only_left[0].key, only_right[0].key} in _OPPOSITES:
        return f"one says {only_left[0].key}, the other {only_right[0].key}"
    verb = next((at for at, word in enumerate(mine) if word.key in _SINGLE_VALUED), None)
    in_subject = verb is not None and any(word in only_left for word in mine[:verb])
    numeric = all(re.search(r"\d", word.key) for word in (*only_left, *only_right))
    named = verb is not None and all(word.is_value for word in (*only_left, *only_right))
    if not in_subject and shared >= 2 and len(only_left) == len(only_right) == 1 and (numeric or named):
        return f"one says {only_left[0].key}, the other {only_right[0].key}"
    return None
