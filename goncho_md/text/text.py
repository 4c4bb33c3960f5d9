"""Making users' text safe to store and to show."""

import re
import unicodedata

from goncho_md.errors import InputError, LimitError
from goncho_md.text.patterns import lazy

MAX_TEXT = 1_000_000

UNSTORABLE = lazy("[\x00\ud800-\udfff]")
_CONTROL = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def storable(text: object, what: str, limit: int = MAX_TEXT) -> str:
    """The text with LF line ends, or an error if no text file could hold it."""
    if not isinstance(text, str):
        raise InputError(f"The {what} is of type {type(text).__name__}. Pass a string.")
    if len(text) > limit:
        raise LimitError(f"The {what} has {len(text):,} characters; the limit is {limit:,}. Split or shorten it.")
    if found := UNSTORABLE.search(text):
        raise InputError(
            f"The {what} holds U+{ord(found[0]):04X}, which is not text. Remove it, or decode it as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """The text with nothing that could drive a terminal or hide a line break."""
    return _CONTROL.sub("\ufffd", text)


def revealed(text: str) -> str:
    """A person cannot judge what they cannot see. Tag characters spell out ASCII, so they are given as that."""
    text = re.sub(
        "[\U000e0020-\U000e007e]+",
        lambda found: f"<hidden: {''.join(chr(ord(char) - 0xE0000) for char in found[0])}>",
        text,
    )
    return "".join(f"<U+{ord(char):04X}>" if _is_unseen(char) else char for char in text)


def _is_unseen(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f" or char >= "\U000e0000"


def one_line(text: str, width: int = 72) -> str:
    flat = printable(" ".join(text[: width * 8].split()))
    return flat if len(flat) <= width else flat[: width - 1].rstrip() + "…"


def same_text_key(text: str) -> str:
    """Equal for texts that differ only in spacing or Unicode form. Case counts: `PATH` is not `path`."""
    return " ".join(unicodedata.normalize("NFC", text).split())
