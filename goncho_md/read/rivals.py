"""Claims that repeat or contradict one another, by their words alone, and the conflicts that are open."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import chain, permutations, product
from typing import NamedTuple

from goncho_md.index import candidates
from goncho_md.index import visible as listing
from goncho_md.index.cache import Memo
from goncho_md.index.visible import Visible
from goncho_md.model import Record, are_read_together
from goncho_md.text.patterns import lazy
from goncho_md.text.sentences import units_of
from goncho_md.text.words import STOP_WORDS, content_terms, subject_terms, terms
from goncho_md.vault.layout import derived_id

_MAX_COMPARED = 2000
_MAX_SENTENCES = 8
_PER_CUE = 12
_MOST_PAIRED = 100
_MOST_REWORDED = 16  # articles, contractions and the like account for no more
_PIECE = lazy(r"`[^`]+`|\S+")
_STOPS = ".,;!。！"
# A full stop in any script. After a digit, "!" is a factorial.
_CLOSING = lazy(r"(?:(?<=[\w`)])\.|(?<=[\w`)])(?<!\d)!|[。｡．！।۔։።])\Z")
_IDLE = frozenset(["a", "an", "the", "please", "really"])
_UNSAID = _IDLE | {"", "our", "do", "does", "now", "always", "anymore"}
_DENIAL = lazy(r"(?i)(?<!\S)(?:no longer|not|never|no)(?!\S)")
_PRONOUNS = ("it", "they", "he", "she", "this", "that")
_COPULAS = ("is", "are", "=")
_NUMBER = lazy(r"[$€£]?\d|(?:two|three|four|five|six|seven|eight|nine|ten)$")
_IN_CODE = lazy(r"[\d`/@_.]")
_DATE = lazy(r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?")
_DESCRIBES = lazy(r"(?:ed|ing|ble|ful|less|ive|ous|al|ic|nt|y)$")
_OPPOSITES = (("enabled", "disabled"), ("true", "false"), ("on", "off"), ("allowed", "forbidden"))


def same_statement(one: str, other: str) -> bool:
    """The same words and symbols in the same order, but for articles, contractions and the closing full stop.

    A wrong yes loses a write, so inflection counts ("used" is not "use"), and so does case unless one has none.
    """
    if max(len(one), len(other)) > _MAX_COMPARED:
        return False
    if len(set(one.lower().split()) ^ set(other.lower().split())) > _MOST_REWORDED:
        return False
    caseless = one.islower() or other.islower() or one.isupper() or other.isupper()
    mine = _wording(one, caseless)
    return bool(mine) and mine == _wording(other, caseless)


@lru_cache(maxsize=2048)
def _wording(text: str, caseless: bool) -> tuple[str, ...]:
    pieces = _PIECE.findall(_CLOSING.sub("", _uncontracted(text).strip()))
    kept = []
    for at, piece in enumerate(pieces):
        after_number = at > 0 and pieces[at - 1][-1].isdigit()
        word = piece.lower() if piece.isalpha() and not after_number and (caseless or not at) else piece
        word = piece if at and piece == "A" else word
        following = pieces[at + 1] if at + 1 < len(pieces) else ""
        # "a" is a name in "plan a is cheap" and in "a > b".
        idle = word in _IDLE and (word != "a" or (following.rstrip(",").isalpha() and following not in STOP_WORDS))
        if not (idle and following):
            kept.append(word)
    return tuple(kept)


def _uncontracted(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    for short, full in (("can't", "cannot"), ("can not", "cannot"), ("won't", "will not"), ("n't", " not")):
        text = text.replace(short, full)
    return text


def contradiction(one: str, other: str) -> str | None:
    """Why the two cannot both be true, in the plain case: nearly the same sentence, with a denial or another value.

    Any other change is for the writer to see among the neighbours.
    """
    mine = _sentences(one)
    theirs = _sentences(other)
    for first, second in product(mine, theirs):
        if first not in theirs and second not in mine and (reason := _clash(first, second)):
            return reason
    return None


def _clash(one: _Sentence, other: _Sentence) -> str | None:
    if one.keys == other.keys and one.denied != other.denied and one.keys[1:]:
        return "one denies what the other says"
    return None if one.denied or other.denied else _other_value(one, other)


def may_contradict(texts: Collection[str]) -> set[str]:
    """All that contradict another, and some more."""
    sentences = {text: _sentences(text) for text in texts}
    alike = defaultdict(list)
    for one in set(chain(*sentences.values())):
        for shape in one.shapes():
            alike[shape].append(one)
    clashing = set()
    for group in alike.values():
        if len(group) > _MOST_PAIRED:
            clashing.update(group)
        else:
            clashing.update(one for pair in permutations(group, 2) if _clash(*pair) for one in pair)
    return {text for text, own in sentences.items() if not clashing.isdisjoint(own)}


def denies(text: str) -> bool:
    return any(one.denied for one in _sentences(text))


def shapes_of(text: str) -> set[Hashable]:
    """Two texts that repeat or contradict each other have one of these in common."""
    return {subject_terms(text), *(shape for one in _sentences(text) for shape in one.shapes())}


class _Sentence(NamedTuple):
    """`keys` are its `words` as they are compared."""

    keys: tuple[str, ...]
    words: tuple[str, ...]
    denied: bool

    def values(self) -> list[int]:
        """The places at which `_other_value` might find another value. Its subject is never one."""
        subject = next((at for at, key in enumerate(self.keys) if key not in STOP_WORDS), len(self.keys))
        words = self.words
        return [at for at in range(subject + 1, len(words)) if words[at - 1] in _COPULAS or _is_value(words[at])]

    def shapes(self) -> list[Hashable]:
        return [self.keys, *((self.keys[:at], self.keys[at + 1 :]) for at in self.values())]

    def cues(self) -> set[frozenset[str]]:
        """Sets of terms, one of which its rival has whole: only one value differs, so half of them are the same."""
        places = self.values()
        halves = ([word for at, word in enumerate(self.words) if at not in places[half::2]] for half in (0, 1))
        return {_terms_of(words) for words in halves}


@lru_cache(maxsize=50_000)
def _is_value(word: str) -> bool:
    return not word.islower() or word in chain(*_OPPOSITES) or bool(_NUMBER.match(word) or _IN_CODE.search(word))


def _terms_of(words: Sequence[str]) -> frozenset[str]:
    text = " ".join(words)
    return subject_terms(text) or frozenset(content_terms(text) or terms(text))


@lru_cache(maxsize=2048)
def _sentences(text: str) -> list[_Sentence]:
    found = []
    for unit in units_of(text[:_MAX_COMPARED].partition("```")[0])[:_MAX_SENTENCES]:
        said, denials = _DENIAL.subn(" ", _uncontracted(unit).replace("cannot", "can not"))
        words = [word.rstrip(_STOPS) for word in _PIECE.findall(said) if word.rstrip(_STOPS).lower() not in _UNSAID]
        if not unit.rstrip().endswith("?"):
            found.append(_Sentence(tuple(map(_key, words)), tuple(words), denials % 2 == 1))
    return found


@lru_cache(maxsize=50_000)
def _key(word: str) -> str:
    key = "".join(terms(word.lower())) if word.isalpha() else word.strip("`")
    return key[:-1] if key.endswith("s") and key[:-1] in STOP_WORDS and key[3:] else key  # "owns" is not stemmed


def _other_value(one: _Sentence, other: _Sentence) -> str | None:
    """They differ in one word, in a place that holds one value at a time."""
    places = [at for at, (a, b) in enumerate(zip(one.keys, other.keys, strict=False)) if a != b]
    if len(one.keys) != len(other.keys) or len(places) != 1 or one.keys[0] in _PRONOUNS:
        return None
    [at] = places
    values = one.words[at], other.words[at]
    before = [key for key in one.keys[:at] if key not in STOP_WORDS]
    lead = one.words[at - 1] if at else ""
    following = one.keys[at + 1 : at + 2]
    if not before:
        return None  # two subjects
    if all(map(_NUMBER.match, values)):
        # In "issue 12" and "Python 3.12" a number is a name.
        is_amount = lead in STOP_WORDS or bool(following and following[0] not in STOP_WORDS and before[1:])
        is_value = lead in _COPULAS or is_amount or (len(before) > 2 and lead.islower())
    elif lead in _COPULAS:
        is_value = not any(map(str.islower, values)) or any(map(_IN_CODE.search, values))
        is_value |= not following and bool(before[1:]) and not any(map(_DESCRIBES.search, values))
    else:
        is_place = lead in ("in", "at", "to") and not {*_COPULAS, "live"}.isdisjoint(one.keys[:at])
        is_named = all(_IN_CODE.search(value) or not value.islower() for value in values)
        is_value = (is_place and is_named) or (lead in STOP_WORDS and all(map(_DATE.fullmatch, values)))
    is_opposite = any({value.lower() for value in values} == {*pair} for pair in _OPPOSITES)
    return f"one says {values[0]}, the other {values[1]}" if is_value or is_opposite else None


def rivals(visible: Visible, text: str) -> tuple[list[Record], list[tuple[Record, str]]]:
    """Claims that say the same, and claims that contradict it, each with the reason."""
    claims = visible.only("claim")
    cues = {cue for one in _sentences(text) for cue in one.cues()} or {_terms_of([text[:_MAX_COMPARED]])}
    rows = (row for cue in sorted(map(sorted, cues)) for row in candidates.matching(claims, cue, _PER_CUE, every=True))
    others = {row["id"]: row["text"] for row in sorted(rows, key=lambda row: (row["length"], row["path"]))}
    same = [number for number, other in others.items() if same_statement(text, other)]
    reasons = {number: why for number, other in others.items() if (why := contradiction(text, other))}
    found = {number: Record(**fields) for number, fields in candidates.fields(claims, [*same, *reasons]).items()}
    opposed = [(found[number], why) for number, why in reasons.items() if number in found and number not in same]
    return [found[number] for number in same if number in found], opposed


def wording_of(new: Record, old: Record) -> str:
    """A judge's finding holds for these words only."""
    return derived_id(new.text, old.text)


def open_conflicts(spaces: Sequence[Visible]) -> Iterator[tuple[Record, Record, Record]]:
    """Each question with its newer and older claim. One ends by itself when either claim is retired or rewritten."""
    for visible in spaces:
        for question in visible.questions():
            if question.fields.get("kind") != "conflict":
                continue
            new, old = (
                [claim for space in spaces for claim in space.unfiltered().records(id=question.fields.get(key, ""))]
                for key in ("subject", "related")
            )
            if not (new and old):
                continue
            if question.fields.get("judged") == wording_of(new[0], old[0]) or contradiction(new[0].text, old[0].text):
                yield question, new[0], old[0]


_JUST_NOW = datetime.max.replace(tzinfo=UTC)


class Unasked(NamedTuple):
    """`id` is that of the review item, should somebody decide on it."""

    id: str
    new: Record
    old: Record
    reason: str


def unasked_conflicts(
    spaces: Sequence[Visible], memo: Memo, dated: Callable[[Record], datetime | None], about: str | None = None
) -> Iterator[Unasked]:
    """`dated` gives the date of a claim that states none. One that has none at all was saved just now.

    With the id of a claim as `about`, no other is compared anew.
    """
    shelves = [visible.only("claim") for visible in spaces]
    versions = {key: hash for shelf in shelves for key, hash in listing.versions(shelf).items()}

    @cache
    def claims(key: str) -> list[Record]:
        return [claim for shelf in shelves for claim in shelf.records(id=key) or shelf.records(part=key)][-1:]

    questions = [question.fields for visible in spaces for question in visible.questions(open_only=False)]
    asked = {frozenset((fields.get("subject"), fields.get("related"))) for fields in questions}
    for identity, others in _suspects(spaces, versions, memo, about).items():
        for other in others:
            pair = frozenset((identity, other))
            if len(pair) < 2 or pair in asked or other not in versions or not (claims(identity) and claims(other)):
                continue
            asked.add(pair)
            old, new = sorted(
                (claims(key)[0] for key in pair), key=lambda one: (one.created or dated(one) or _JUST_NOW, one.path)
            )
            if are_read_together(new, old) and (
                reason := contradiction(new.text, old.text) or contradiction(old.text, new.text)
            ):
                yield Unasked(derived_id("conflict", new.id, old.id), new, old, reason)


def _suspects(
    spaces: Sequence[Visible], versions: dict[str, str], memo: Memo, about: str | None
) -> dict[str, list[str]]:
    """The ids that each claim seems to contradict. A wording is compared once, since one that comes later finds it."""
    rights = spaces[0].view.rights
    names = [visible.index.folder.space for visible in spaces]
    key = f"rivals {rights.peer} {spaces[0].view.projects} {names}"
    known = memo.get(key) or {}
    found = {name: known[name] for one, version in versions.items() if (name := f"{one} {version}") in known}
    new = [one for one, version in versions.items() if f"{one} {version}" not in known and about in (None, one)]
    # Reading every claim once costs as much as searching for the rivals of a tenth of them.
    is_survey = about is None and 10 * len(new) > len(versions)
    texts: dict[str, str] = {}
    for visible in spaces if new else ():
        texts |= listing.texts(visible.only("claim"), None if is_survey else new)
    likely = may_contradict(set(texts.values())) if is_survey else set(texts.values())
    for one in new:
        compared = spaces if texts.get(one) in likely else ()
        found[f"{one} {versions[one]}"] = [other.id for space in compared for other, _ in rivals(space, texts[one])[1]]
    if found != known:
        memo[key] = found
    return {name.rpartition(" ")[0]: others for name, others in found.items() if others}
