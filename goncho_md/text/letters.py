"""Which spellings count as the same. The rules come from Unicode's own data, by way of `unicodedata`."""

import unicodedata
from collections.abc import Callable

from goncho_md.text.patterns import lazy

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
