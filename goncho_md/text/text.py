"""Users' text on its way in and out: safe to store, safe to show, without embedded data, and counted in tokens."""

import re
import unicodedata
from collections.abc import Callable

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


TokenCounter = Callable[[str], int]

# Vocabularies hold short words whole, and cut digits, capitals and punctuation much finer.
_ASCII_PIECE = lazy(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}| (?= )|[\x00-\x1f!-/:-@\[-`{-\x7f]")
# Other scripts cost up to a token a byte. Kana are few, so vocabularies hold them whole.
_KANA = lazy("[\u3040-\u30ff]")


def count_tokens(text: str) -> int:
    """Without a tokenizer. The estimate errs high, since a pack must fit its budget."""
    pieces = len(_ASCII_PIECE.findall(text))
    if not text.isascii():
        wide_bytes = len(text.encode("utf-8", "replace")) - len(text.encode("ascii", "ignore"))
        pieces += -(-wide_bytes * 9 // 10) - len(_KANA.findall(text)) * 3 // 2
    return max(pieces, -(-len(text) // 4))


LEFT_OUT = "…"

_TERMINAL_CODE = lazy(r"\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0])")
_DATA_URI = lazy(
    r"""(data:[\w/+.-]{0,100}(?:;[\w=.-]{1,60}){0,4},)(?:(?:<|%3[Cc])svg(?:(?!data:).)*?svg(?:>|%3[Ee])|[^\s)"]{64,})"""
)
_LONG_RUN = lazy(r"[A-Za-z0-9+/]{60}")
_BASE64 = lazy(
    r"(?<![\w+/-])[A-Za-z0-9+/_-]{60,}+(?:\n[ \t>]*+[A-Za-z0-9+/]{60,}+)*+(?:(?:\n[ \t>]*+[A-Za-z0-9+/]++)?==?)?"
)
_WITH_ENTITY = lazy(r"(?<![^\W_])[^\W_]*+(?:&(?!amp|lt|gt|quot|nbsp)#?\w{2,8};[^\W_]*+)++")
_SHORTEST = 256


def without_data(text: str) -> str:
    """Without embedded files and a terminal's colour codes. Every line keeps its number."""
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if "data:" in text:
        text = _DATA_URI.sub(rf"\1{LEFT_OUT}", text)
    return _BASE64.sub(_left_out, text) if len(text) >= _SHORTEST and _LONG_RUN.search(text) else text


def searched_text(text: str) -> str:
    """`caf&eacute;` is found both as it is written and as it is shown."""
    text = without_data(text)
    if "&" not in text or not (written := _WITH_ENTITY.findall(text)):
        return text
    from html import unescape

    return " ".join([text, *map(unescape, written)])


def _left_out(found: re.Match[str]) -> str:
    """Encoded bytes have capitals, small letters and digits. A list of hashes or a row of dashes does not."""
    run = found[0]
    if len(run) < _SHORTEST or not all(re.search(kind, run) for kind in ("[A-Z]", "[a-z]", "[0-9]")):
        return run
    return LEFT_OUT + "\n" * run.count("\n")
