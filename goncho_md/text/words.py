"""Text into search terms. Passages and queries go through the same function, so every engine agrees.

Which spellings count as the same comes from Unicode's own data, by way of `unicodedata`.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain

import snowballstemmer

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

# Writers mostly leave out these: Hebrew and Arabic vowel marks, the stroke that stretches an Arabic word, the marks of
# intonation inside an Armenian word, and variation selectors.
_OPTIONAL = lazy(
    "[\u055b\u055c\u055e\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f"
    "\u0670\u06d6-\u06dc\u06df-\u06ed\ufe00-\ufe0f]"
)
_STRETCH = "\u0640"  # the only one of them that counts as a letter
# A space of no width, and the non-joiner that Persian puts between a word and its affixes.
_BREAKS = lazy("\u200b|(?<=[\u0600-\u06ff])\u200c")
# Accents, the hamza and madda on an Arabic letter, and the dot under a Devanagari one.
_ACCENT = lazy("[\u0300-\u036f\u0653-\u0655\u093c]")
_LATIN = lazy(r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})(?: WITH .*)?")
# Unicode names no plainer letter for these, but keyboards do.
_ALSO_TYPED = dict(zip("ðÐþىیکةװױײ", "d D th ي ي ك ه וו וי יי".split(), strict=True))  # noqa: SIM905


def terms(text: str) -> list[str]:
    """Folded terms in order, stemmed as English. An identifier gives itself and its parts."""
    return list(chain.from_iterable(map(_terms_of, text.split())))


def content_terms(text: str) -> list[str]:
    """The terms that carry meaning: `terms` without stop words."""
    return [term for term in terms(text) if term not in STOP_WORDS]


@lru_cache(maxsize=4096)
def subject_terms(text: str) -> frozenset[str]:
    """The terms that can tell what a text is about."""
    return frozenset(terms(text)) - empty_terms()


def is_restated(one: str, other: str) -> bool:
    """Whether they have the same subject words, in any order, but for one more plain word in one of them."""
    mine, theirs = subject_terms(one), subject_terms(other)
    if abs(len(mine) - len(theirs)) > 1 or len(mine ^ theirs) > 1 or len(mine & theirs) < 3:
        return False
    marked = [{term for word in _MARKED.findall(text) for term in terms(word)} for text in (one, other)]
    return marked[0] == marked[1]


@cache
def empty_terms() -> frozenset[str]:
    """Those that tell nothing of a subject."""
    return STOP_WORDS.union(terms(_OF_ANY_SUBJECT))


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


class _Table(dict[int, str]):
    """For `str.translate`. Each character is worked out when it is first met."""

    def __init__(self, replacement: Callable[[str], str]) -> None:
        self._replacement = replacement

    def __missing__(self, code: int) -> str:
        self[code] = self._replacement(chr(code))
        return self[code]


def _shown(char: str) -> str:
    """Format characters are the soft hyphen, joiners and marks of direction."""
    return "" if unicodedata.category(char) == "Cf" or _OPTIONAL.match(char) else char


def _bare(char: str) -> str:
    return unicodedata.normalize("NFC", "".join(map(_base, unicodedata.normalize("NFD", char))))


def _base(char: str) -> str:
    if _ACCENT.match(char):
        return ""
    if char.isdecimal():
        return str(unicodedata.decimal(char))
    if char in _ALSO_TYPED:
        return _ALSO_TYPED[char]
    latin = _LATIN.fullmatch(unicodedata.name(char, ""))
    if latin and latin[1] == "SMALL":
        return latin[2].lower()
    # Two capitals for one, as in "OEuvre", would read as an identifier. They are left to `caseless`.
    return latin[2] if latin and len(latin[2]) == 1 else char


_SHOWN = _Table(_shown)
_BASES = _Table(_bare)


def spelled(text: str) -> str:
    """As a stemmer wants it: with its accents, and without what is invisible or optional."""
    if text.isascii() or (text.isalpha() and _STRETCH not in text and unicodedata.is_normalized("NFKC", text)):
        return text
    return unicodedata.normalize("NFKC", _BREAKS.sub(" ", unicodedata.normalize("NFKC", text)).translate(_SHOWN))


def folded(text: str) -> str:
    """As it is compared: without accents and strokes too. Case is kept, as it divides an identifier."""
    return spelled(text).translate(_BASES)


def caseless(word: str) -> str:
    """A word that is `spelled` or `folded`, folded in case too."""
    return word.lower() if word.isascii() else word.casefold().translate(_BASES)
