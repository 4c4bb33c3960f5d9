"""What a sentence states about a name: its value, its parameters, its version."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence
from goncho_md.verify.extract import wording
from goncho_md.verify.extract.sentences import MARK, Sentence
from goncho_md.verify.extract.wording import AND, THING

_SUBJECT = (
    rf"(?: {THING}| value| parameter| argument)?"
    rf"(?:,? \(?(?:(?:defined |set |declared |see )?(?:in|from|of|under) )?{MARK}\)?){{0,2}},?"
)
_IS = (
    r"(?: (?:which |that )?(?:is|are|equals|remains|stays|holds|has been|defaults to|points (?:to|at))"
    r"(?: currently| now| still| always)?(?: (?:set|equal|fixed|pinned|defined|capped|hard-?coded) (?:to|at|as))?"
    r"| ?==?|:| has| with| set to| of)(?: (?:the |an? )?(?:default )?(?:value|version|string)(?: of)?)?"
)
_NUMBER = r"-?(?:0x[\da-fA-F]+|\d(?:[\d_]|,(?=\d{3}))*)(?!\w)"
_LITERAL = rf"(?:(?P<token>{MARK})|(?P<plain>{_NUMBER}|(?:true|false|True|False)\b))"
_VALUE = lazy(rf"^{_SUBJECT}(?P<verb>{_IS}) ?{_LITERAL}(?P<rest>.*)")
_SET_TO = lazy(rf"^{_SUBJECT}(?P<verb>)(?: from (?:{MARK}|\S+))? (?:to|as|at) {_LITERAL}(?P<rest>.*)")
_SETS = lazy(
    r"(?i)(?:\b(?:sets|defines|declares|pins|fixes|keeps|has|\w+-codes|raised|lowered|bumped|changed|increased|reduced)"
    rf"|\b(?:we|i) (?:set|pin|keep)) (?:the )?(?:{THING} )?$"
)
_CONDITION = lazy(r"(?i)\b(?:if|when|unless|whether|while|once|until)\b")
_SCALED = lazy(r"(?i) ?(?:%|[kmg]i?b\b|ms\b|(?:milli)?sec|min|hour|day|week|percent|[kmg]\w+bytes)")
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ARGUMENT = "param(?:eter)?|arg(?:ument)?|kwarg|keyword"
_TAKES = lazy(
    r" (?:takes?|accepts?|expects?|receives?|is called with)"
    r"(?: (?:the|an?|two|three|four|five|optional|required|both|param\w*|arg\w*))*[:,]?"
    rf" (?:{MARK}{AND} (?:an? )?(?:optional )?)*$"
)
_DENIED = lazy(r"(?i)\b(?:no|not|never|without|lost|dropped|removed)\b|n't\b")
_VERSION = lazy(
    rf"(?: dependency| package| library| crate)?(?: is)?(?: pinned| locked)?(?: to| at)?"
    rf"(?: version)? \(?(?:v?(\d+)\b|{MARK})"
)


class Value(NamedTuple):
    """`token` is the token that holds it, if one does. `limit` is lower where a unit or a condition goes with it."""

    text: str
    token: int | None
    limit: Confidence


def value(sentence: Sentence, at: int) -> Value | None:
    if re.search(rf"{MARK}(?: {THING})? (?:in|of|under) $", sentence.before(at)):
        return None  # the value is that of the thing inside it
    after = sentence.after(at)
    found = _VALUE.match(after)
    if not found and (found := _SET_TO.match(after)):
        found = found if _SETS.search(sentence.before(at)) else None
    if not found:
        return None
    holder = at + after[: found.end("token")].count(MARK) if found["token"] else None
    # These verbs join two names as often as a name and its value.
    loose = (found["verb"] or "").strip() in (":", "has", "with", "of", "holds")
    if holder is not None and not _is_literal(sentence, holder) and (loose or sentence.tokens[holder].form != "code"):
        return None
    if loose and not re.match(r"[.,)]? ?$| in ", found["rest"]):
        return None
    bare = re.match(r" ?[.,()]| in | and |\s*$", found["rest"]) and "default" not in found[0] and not loose
    limit = Confidence.SURE if bare else Confidence.PLAUSIBLE
    if _SCALED.match(found["rest"]) or _CONDITION.search(sentence.before(at) + found["rest"]):
        limit = Confidence.GUESS
    return Value(found["plain"] if holder is None else sentence.tokens[holder].text, holder, limit)


def loose_values(sentence: Sentence, at: int) -> list[str]:
    """What may be its value, though no wording ties the two: "we give up after 3 tries (`MAX_RETRIES`)"."""
    found = []
    for index in sorted(range(len(sentence.tokens) + 1), key=lambda index: abs(index - at - 0.5))[:4]:
        gap = sentence.gaps[index][:300]
        found += re.findall(rf"(?<![\w#-])(?<!line )(?<!was )(?<!were ){_NUMBER}", gap)
        found += [str(_NUMBERS.index(word) + 2) for word in re.findall(r"\w+", gap.lower()) if word in _NUMBERS]
        found += [token.text for token in sentence.tokens[index : index + 1] if _is_literal(sentence, index)]
    after = sentence.after(at)
    if bare := re.fullmatch(rf"{_SUBJECT} is (?:set to )?([a-z][\w-]*|{MARK})(?: in {MARK})?\.? ?", after):
        found.insert(0, sentence.tokens[at + after[: bare.end(1)].count(MARK)].text if bare[1] == MARK else bare[1])
    return found[:3]


def _is_literal(sentence: Sentence, at: int) -> bool:
    return bool(re.fullmatch(r"""[-~^v]?\d[\w.]*|(["']).*\1|(?i:true|false)""", sentence.tokens[at].text))


def is_parameter(sentence: Sentence, at: int) -> bool:
    """As in "takes `host` and `port`" and "the `timeout` argument"."""
    token = sentence.tokens[at]
    if token.form != "code" or not re.fullmatch(r"\**[a-z_$]\w*", token.text):
        return False
    listed = re.search(rf"(?i)\b(?:{_ARGUMENT})s\b.* (?:is|are|include):? (?:{MARK}{AND} )*$", sentence.before(at))
    listed = listed or re.match(rf" as (?:an?|the|its) (?:\w+ )?(?:{_ARGUMENT})\b", sentence.after(at))
    return bool(listed or wording.called(sentence, at, _ARGUMENT) or _TAKES.search(sentence.before(at)))


def taker(sentence: Sentence, at: int, names: Collection[int]) -> int | None:
    """Which of these tokens has the parameter at `at`. None if the sentence denies it."""
    earlier = max((n for n in names if n < at), default=None)
    later = min((n for n in names if n > at), default=None)
    follows = later is not None and re.search(r"\b(?:of|to|for|on|in) (?:the )?$", sentence.gaps[later])
    found = later if follows or earlier is None else earlier
    return None if found is None or _DENIED.search(sentence.between(at, found)) else found


def version(sentence: Sentence, at: int) -> Value | None:
    found = _VERSION.match(sentence.after(at))
    if not found:
        return None
    text = found[1] or sentence.tokens[at + 1].text
    return Value(text, None if found[1] else at + 1, Confidence.SURE) if is_version(text) else None


def is_version(text: str) -> bool:
    return re.fullmatch(r"[<>=~^ ]*v?\d[\w.*, <>=-]*", text) is not None
