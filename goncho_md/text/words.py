"""Text into search terms. Passages and queries go through the same function, so every engine agrees."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain

import snowballstemmer

from goncho_md.text.letters import caseless, folded
from goncho_md.text.patterns import lazy

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    do does doing done during each for from had has have having he her here hers herself him himself his how i if in
    into is it its itself just ll m me more most my myself no nor not of on once only or other our ours own re s same
    she should so some such t than that the their theirs them themselves then there these they this those through to
    too until us ve very was we were what when where which while who whom whose why will with would you your yours
    yourself""".split()  # noqa: SIM905
)

_OF_ANY_SUBJECT = """always anymore back between change come day decrease down downgrade every extend first get give go
    increase instead keep last less let like longer lower make many may might migrate move much must need never new next
    now off old one out over per please prefer put raise rather reduce rename run say see set since still switch take
    thing three today two under upgrade use via want way week within without yesterday"""

# Snowball leaves irregular forms alone, and a question's "did she buy" must find "bought".
_IRREGULAR = {
    form: base
    for group in """become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven
    eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown forget:forgot,forgotten
    freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden
    hold:held keep:kept know:knew,known lead:led learn:learnt lose:lost make:made man:men mean:meant meet:met
    mouse:mice pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent shoot:shot
    sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam
    take:took,taken teach:taught tell:told think:thought throw:threw,thrown understand:understood wear:wore,worn
    win:won woman:women write:wrote,written""".split()  # noqa: SIM905
    for base, forms in [group.split(":")]
    for form in forms.split(",")
}

# Scripts written without spaces are indexed as single characters and pairs.
_UNSPACED = lazy("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff]+)")
LETTER = r"[\w\u0900-\u0963\u0966-\u0dff]"
"""With the vowel signs of India's scripts, and without their full stops."""
_ENDING = r"(?:\+\+|(?<!\w\w)#(?!\w))?"
_WORD = lazy(f"{LETTER}+{_ENDING}")
_ASCII_WORD = lazy(rf"\w+{_ENDING}")  # far quicker to compile, which a search pays for
_PART = lazy(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NEGATION = lazy(r"(?:\b(?:ca|wo|sha)|(\w))n['’]t\b", re.IGNORECASE)
# Denials, order in time, numbers, names and code: one of these makes another fact.
_MARKED = lazy(r"\b(?i:no|not|never|cannot|without|before|after)\b|n['’]t\b|\S*[\d_`/]\S*|(?<=\w )[A-Z][a-z]\w*")
_MAX_WORD = 80


def terms(text: str) -> list[str]:
    """Folded terms in order, stemmed as English. An identifier gives itself and its parts."""
    return list(chain.from_iterable(map(_terms_of, text.split())))


def content_terms(text: str) -> list[str]:
    """The terms that carry meaning: `terms` without stop words."""
    return [term for term in terms(text) if term not in STOP_WORDS]


@lru_cache(maxsize=4096)
def subject_terms(text: str) -> frozenset[str]:
    """The terms that can tell what a text is about."""
    return frozenset(content_terms(text)) - _of_any_subject()


def is_restated(one: str, other: str) -> bool:
    """Whether they have the same subject words, in any order, but for one more plain word in one of them."""
    fewer, more = sorted(map(subject_terms, (one, other)), key=len)
    if len(fewer) < 3 or len(more) > len(fewer) + 1 or not fewer <= more:
        return False
    marked = [{term for word in _MARKED.findall(text) for term in terms(word)} for text in (one, other)]
    return marked[0] == marked[1]


@cache
def _of_any_subject() -> frozenset[str]:
    return frozenset(terms(_OF_ANY_SUBJECT))


@lru_cache(maxsize=100_000)
def _terms_of(chunk: str) -> tuple[str, ...]:
    word = chunk.rstrip(".,:;!?")
    word = word if word.isascii() else folded(word)
    # Most chunks are one plain word.
    if word.isalpha() and word[1:].islower() and (word.isascii() or not _UNSPACED.search(word)):
        return (_stem(word[:_MAX_WORD]),)
    chunk = _NEGATION.sub(r"\1 not", chunk)
    if chunk.isascii():
        return tuple(_spaced(chunk))
    found: list[str] = []
    for position, piece in enumerate(_UNSPACED.split(folded(chunk))):
        if position % 2:
            found += [piece[i : i + n] for i in range(len(piece)) for n in (1, 2) if i + n <= len(piece)]
        else:
            found += _spaced(piece)
            found += [char for char in piece if unicodedata.category(char) == "So" and ord(char) > 0xFFFF]
    return tuple(found)


def _spaced(piece: str) -> list[str]:
    found = []
    for word in (_ASCII_WORD if piece.isascii() else _WORD).findall(piece):
        word = word[:_MAX_WORD].replace("++", "plusplus").replace("#", "sharp")
        if whole := word.replace("_", ""):
            found.append(_stem(whole))
        parts = _PART.findall(word) if word.isascii() else [part for part in word.split("_") if part]
        if 1 < len(parts) <= 6:
            found += [_stem(part) for part in parts]
    return found


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    word = caseless(word)
    if word in STOP_WORDS:
        return word
    # A stemmer holds state, so threads cannot share one; making one takes a microsecond.
    stem: str = snowballstemmer.stemmer("english").stemWord(_IRREGULAR.get(word, word))
    return word if stem in STOP_WORDS else stem
