"""Comparing two claims by their words alone: do they say the same, or can they not both be true?"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from goncho_md.text.patterns import lazy
from goncho_md.trust import lexicon
from goncho_md.trust.statements import MAX_COMPARED, Statement, Word, amount, sentences, statement

_PIECE = lazy(r"`[^`]+`|\S+")
_IDLE = frozenset(["a", "an", "the", "please", "really"])
_NEVER_AFTER_A = lexicon.AUXILIARIES | lexicon.LINKS | {"and", "or"}
_PLACES = ("in", "on", "at")
_MEANS = ("with", "over", "via")
_LONGEST_VALUE = 3
_MOST_REWORDED = 16  # articles, contractions and the like account for no more


def same_statement(one: str, other: str) -> bool:
    """The same words and symbols in the same order, but for articles, contractions and the closing full stop.

    A wrong yes loses a write, so inflection counts ("used" is not "use"), and so does case unless one has none.
    """
    if max(len(one), len(other)) > MAX_COMPARED:
        return False
    if len(set(one.lower().split()) ^ set(other.lower().split())) > _MOST_REWORDED:
        return False
    caseless = one.islower() or other.islower() or one.isupper() or other.isupper()
    mine = _wording(one, caseless)
    return bool(mine) and mine == _wording(other, caseless)


@lru_cache(maxsize=2048)
def _wording(text: str, caseless: bool) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", text).replace("’", "'").strip()
    text = re.sub(r"(?<=[\w`)])[.!]\Z", "", text) if not re.search(r"\d!\Z", text) else text
    for short, full in (("can't", "cannot"), ("can not", "cannot"), ("won't", "will not"), ("n't", " not")):
        text = text.replace(short, full)
    pieces = _PIECE.findall(text)
    kept = []
    for at, piece in enumerate(pieces):
        after_number = at > 0 and pieces[at - 1][-1].isdigit()
        word = piece.lower() if piece.isalpha() and not after_number and (caseless or not at) else piece
        word = piece if at and piece == "A" else word
        following = pieces[at + 1] if at + 1 < len(pieces) else ""
        # "a" is a name in "plan a is cheap" and in "a > b".
        idle = word in _IDLE and (word != "a" or (following.rstrip(",").isalpha() and following not in _NEVER_AFTER_A))
        if not (idle and following):
            kept.append(word)
    return tuple(kept)


def contradiction(one: str, other: str) -> str | None:
    """Why the two probably cannot both be true, or None."""
    mine = sentences(one)
    theirs = sentences(other)
    for (first, some), (second, others) in product(mine.items(), theirs.items()):
        if first in theirs or second in mine or 4 * len(some & others) < min(len(some), len(others)):
            continue
        if (a := statement(first)) and (b := statement(second)):
            shared = len(a.keys & b.keys)
            # Opposed statements differ in one value, and perhaps in the verb.
            close = shared and min(len(a.keys), len(b.keys)) - shared <= min(shared, _LONGEST_VALUE) + 1
            reason = _opposed(a, b) if close else None
            if reason and a not in map(statement, theirs) and b not in map(statement, mine):
                return reason
    return None


def _opposed(one: Statement, other: Statement) -> str | None:
    left = _only(one, other)
    right = _only(other, one)
    if one.negated != other.negated:
        denial, claim = (one, other) if one.negated else (other, one)
        return "one denies what the other says" if _denies(denial, claim) else None
    if one.negated:
        return None
    if _displaces(one, other) or _displaces(other, one):
        return "one replaces what the other says"
    if not (_swapped(one, other) or _other_holder(one, other, left, right)):
        if any(word in side.subject and word.key not in lexicon.GENERIC for side, word in _sided(one, other)):
            return None
        if not _opposites(one, other, left, right):
            left, right = ([word for word in only if word in side.rest] for side, only in ((one, left), (other, right)))
            if not (_same_relation(one, other) and _other_value(one, other, left, right)):
                return None
    said = [" ".join(word.text for word in side) for side in (left, right)]
    return f"one says {said[0]}, the other {said[1]}" if left else "they say it the other way round"


def _keys(found: Sequence[Word]) -> list[str]:
    return [word.key for word in found]


def _only(one: Statement, other: Statement) -> list[Word]:
    """The words of one that the other lacks. A number counts where it stands, as "3 of 5" is not "5 of 5"."""
    unmatched = _keys(other.words)
    only = []
    for word in one.words:
        if word.key in unmatched:
            unmatched.remove(word.key)
        else:
            only.append(word)
    return only


def _sided(one: Statement, other: Statement) -> list[tuple[Statement, Word]]:
    return [(a, word) for a, b in ((one, other), (other, one)) for word in _only(a, b)]


def _denies(denial: Statement, claim: Statement) -> bool:
    """A denial covers every narrower claim. "Not on Fridays" is only an exception to a wider one."""
    denied, said = ([word for word in side.words if word.key not in ("is", "have")] for side in (denial, claim))
    start = said[: len(denied)]
    more = said[len(denied) :]
    if len(denied) < 2 or _keys(denied) != _keys(start) or (claim.past and not denial.past):
        return False
    same_links = all(a.link == b.link for a, b in zip(denied, start, strict=True) if a.link and b.link)
    return same_links and (not more or more[0].phrase > start[-1].phrase)


def _displaces(new: Statement, old: Statement) -> bool:
    gone = {word.key for word in _only(old, new) if word is not old.verb}
    return bool(gone) and gone <= new.displaced


def _swapped(one: Statement, other: Statement) -> bool:
    """Nina reports to Carlos, and Carlos to Nina."""
    return (
        one.action == other.action
        and one.action in (lexicon.stem("report"), lexicon.stem("depend"), *lexicon.ONE_HOLDER)
        and _keys(one.subject) == _keys(other.rest) != _keys(other.subject) == _keys(one.rest)
    )


def _other_holder(one: Statement, other: Statement, left: list[Word], right: list[Word]) -> bool:
    return (
        one.action in lexicon.ONE_HOLDER
        and bool(left and right and one.rest)
        and (tuple(left), tuple(right)) == (one.subject, other.subject)
        and one.rest[0].article == "the"
    )


def _opposites(one: Statement, other: Statement, left: list[Word], right: list[Word]) -> bool:
    if len(left) != 1 or len(right) != 1 or (one.past and one.action != "is"):
        return False
    if left[0] is not one.verb and one.action in lexicon.MANY_VALUES and one.subject and not _has_purpose(one):
        return False
    a, b = (side[0].text.lower().split("-") for side in (left, right))
    differing = [pair for pair in zip(a, b, strict=False) if pair[0] != pair[1]] if len(a) == len(b) else []
    short, long = sorted(differing[0] if len(differing) == 1 else ("".join(a), "".join(b)), key=len)
    prefixed = len(short) > 3 and any(long == prefix + short for prefix in lexicon.NEGATING_PREFIXES)
    return prefixed or any({lexicon.stem(short), lexicon.stem(long)} <= group for group in lexicon.EXCLUSIVE)


def _has_purpose(statement: Statement) -> bool:
    """One can use many things, but one thing for unit tests."""
    return statement.action == "use" and any(word.link in ("for", "as") for word in statement.rest)


def _same_relation(one: Statement, other: Statement) -> bool:
    actions = {one.action, other.action}
    if any(side.past and not side.changed and side.action != "is" for side in (one, other)):
        return False  # two things that happened
    return (
        len(actions) == 1
        or any(actions <= group for group in lexicon.SAME_VERB)
        or not actions.isdisjoint(lexicon.CHANGE_VERBS)
        or ("is" in actions and not actions.isdisjoint(lexicon.ONE_VALUE))
        or any(a.action in _keys(b.subject) and b.action == "is" for a, b in ((one, other), (other, one)))
    )


def _other_value(one: Statement, other: Statement, left: list[Word], right: list[Word]) -> bool:
    """They differ in one place, and that place holds one value at a time."""
    if not all(0 < len(side) <= _LONGEST_VALUE and side[0].phrase == side[-1].phrase for side in (left, right)):
        return False
    a = left[0]
    b = right[0]
    changed = one.changed or other.changed
    if a.link != b.link and not changed and not (a.link in _PLACES and b.link in _PLACES):
        return False
    kinds = [{word.kind for word in side} for side in (left, right)]
    many = {one.action, other.action} <= lexicon.MANY_VALUES and not _has_purpose(one)
    if all("date" in kind and kind <= {"date", "number"} for kind in kinds):
        same_scale = any(word.key in lexicon.DAYS for word in left) == any(word.key in lexicon.DAYS for word in right)
        return same_scale and not many and not a.phrase
    if kinds[0] == kinds[1] == {"number"}:
        return _other_amount(one, other, a, b, many)
    one_value = one.action == "is" or _has_purpose(one) or not lexicon.ONE_VALUE.isdisjoint((one.action, other.action))
    if many or not (one_value or changed) or "number" in (a.kind, b.kind) or "date" in kinds[0] | kinds[1]:
        return False
    if not changed and (one.verb and one.verb.text.lower().removesuffix("s"), a.link) in lexicon.OPEN_ENDED:
        return False
    if any(side.verb and side.verb.text == ":" for side in (one, other)) and not _names_attribute(one):
        return False  # a topic, under which many things can be listed
    if a.kind != "word" and b.kind != "word":
        described = one.action == "is" and a.article in ("a", "an")
        return not described and (not a.phrase or a.link in _MEANS)
    if a.phrase or b.phrase or len(left) + len(right) > 3:
        return False
    if one.action == other.action == "is":
        named = _names_attribute(one) and not a.link
        return named and not any(word.text.endswith(("ed", "ing", "ble")) for word in (*left, *right))
    return (bool(a.link and one.subject) or changed or _has_purpose(one)) and (
        changed or one.action not in ("run", "work")
    )


def _names_attribute(statement: Statement) -> bool:
    return not lexicon.ATTRIBUTES.isdisjoint(_keys(statement.subject))


def _other_amount(one: Statement, other: Statement, a: Word, b: Word, many: bool) -> bool:
    mine = amount(a)
    theirs = amount(b)
    if mine and theirs and (mine[0] != theirs[0] or (mine[1] == theirs[1] and mine[0])):
        return False
    at = one.rest.index(a)
    # After a noun, as in "Python 3.11" or "ticket 412", a number names a thing and measures nothing.
    labels = at > 0 and one.rest[at - 1].phrase == a.phrase and not (mine and mine[0])
    if labels or not one.verb:
        known = one.action == "is" or one.action in lexicon.ONE_VALUE or one.changed or other.changed
        return (known and not a.phrase) or (not one.verb and at > 2 and at == len(one.rest) - 1)
    return bool(one.subject or not many)
