"""Taking the sentences that repeat a fact out of a text. Words are compared, and meaning is not."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from goncho_md.text.patterns import lazy
from goncho_md.text.sentences import sentences_of, units_of
from goncho_md.text.words import content_terms

GAP = "[...]"

# A tool's result is often JSON, in which a line ends with these two characters.
_ESCAPED_BREAK = "\\n"
_LABEL = lazy(r"(?:- )?(?:[^\s:]{1,30}(?: [^\s:]{1,30})?: )?")
_A_NAME = lazy(r"(?<=\s)[A-Z]\w*|`[^`]+`|\w*\d\w*")
_FEW_WORDS = 2

Words = frozenset[str]


class Fact(NamedTuple):
    """`sentences` has the words of each. `telling` are those that set it apart, and `added` its correction's own."""

    sentences: tuple[Words, ...]
    telling: Words
    added: Words

    @classmethod
    def of(cls, text: str, correction: str = "") -> Fact:
        """The sentences that the correction keeps still hold, and are no part of it."""
        old, new = _sentences(text), _sentences(correction)
        gone = [sentence for sentence in old if sentence not in new]
        before, after = _words(" ".join(gone)), _words(" ".join(one for one in new if one not in old))
        names = _words(" ".join(name for sentence in gone for name in _A_NAME.findall(sentence)))
        dropped = before - after if correction else frozenset()
        return cls(tuple(filter(None, map(_words, gone))), (names - after) or dropped, after - before)

    @classmethod
    def unlike(cls, correction: str) -> Fact:
        """One whose own words are not known: whatever is near to its correction, and yet does not say that."""
        words = _words(correction)
        return cls(tuple(filter(None, map(_words, _sentences(correction)))), words, words)

    def is_in(self, sentence: str, loosely: bool) -> bool:
        words = _words(sentence)
        if self.added and self.added <= words:
            return False  # it tells of the correction
        # One or two words turn up in many sentences that are about something else.
        if any(own <= words and (len(own) > _FEW_WORDS or len(words) <= 2 * len(own)) for own in self.sentences):
            return True
        if not loosely:
            return False
        words = _words(sentence[len(_label(sentence)) :])
        for own in self.sentences:
            shared = own & words
            if own & self.telling:
                is_echo = bool(shared & self.telling) and (len(shared) > 1 or len(words) <= _FEW_WORDS)
            else:
                is_echo = len(shared) > 1 and 2 * len(shared) > min(len(own), len(words)) and not sentence.endswith("?")
            if is_echo:
                return True
        return False


def without(text: str, facts: Collection[Fact], loosely: bool = False) -> str:
    """A sentence goes if it has all the words of one of a fact's, and a line goes with its last sentence.

    `loosely` is for the conversation that the fact came from, where it was also said in other words.
    """
    lines = (_line_without(line, facts, loosely) for line in text.split("\n"))
    return "\n".join(line for line in lines if line is not None) if facts else text


def _line_without(line: str, facts: Collection[Fact], loosely: bool) -> str | None:
    pieces = [unit for part in line.split(_ESCAPED_BREAK) for unit in (_ESCAPED_BREAK, *units_of(part, typed=True))][1:]
    sentences = [at for at, piece in enumerate(pieces) if piece.strip() not in ("", _ESCAPED_BREAK)]
    echoes = [at for at in sentences if any(fact.is_in(pieces[at].rstrip(), loosely) for fact in facts)]
    if echoes and echoes == sentences:
        return None
    for at in echoes:
        label = "" if at else _label(line)
        is_of_fact = any(own & _words(label) for fact in facts for own in fact.sentences)
        pieces[at] = (GAP if is_of_fact else label + GAP) + pieces[at][len(pieces[at].rstrip()) :]
    return "".join(pieces)


def _label(line: str) -> str:
    """What says whose words follow, as in a handoff's `Asked: `."""
    found = _LABEL.match(line)
    return found[0] if found else ""


def _sentences(text: str) -> list[str]:
    return sentences_of(text.replace(_ESCAPED_BREAK, "\n"))


@lru_cache(maxsize=256)
def _words(text: str) -> Words:
    return frozenset(content_terms(text))
