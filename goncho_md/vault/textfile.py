"""Bytes to text and back, keeping the form that a file was saved in. All files become text here."""

from __future__ import annotations

import hashlib
import json
import string
from codecs import BOM_UTF8
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.errors import InputError
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

_LINE = lazy(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = lazy(r"\r\n|\r|\n")
_DOS_PAGES = (437, 720, 737, 775, 850, 852, *range(855, 866), 869)
# With one accent to go by, any of these can be the guess for Windows-1252, which is then taken in its place.
# Without a byte order mark, the wide ones are mostly guessed for what is no text at all.
_UNLIKELY = (
    *(f"{maker}{page}" for maker in ("cp", "ibm") for page in (*_DOS_PAGES, 500, 874, 1006, 1258)),
    *(f"iso-8859-{part}" for part in (1, 2, 7, 9, 13)),
    *(f"iso8859-{part}" for part in (3, 4, 10, 14, 15, 16)),
    *(f"windows-{page}" for page in (1250, 1254, 1257, 1258)),
    *("big5", "johab", "hp-roman8", "macroman", "maccyrillic", "macgreek", "maciceland", "maclatin2", "macturkish"),
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
)


class Composed(bytes):
    """UTF-8 that this process has just made, or that the library has read before. It need not be loaded for this."""

    @classmethod
    def of(cls, text: str) -> Composed:
        return cls(text, "utf-8")


@cache
def _decoder() -> type[UnicodeDammit]:
    import logging

    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # or it would warn on standard error
    return UnicodeDammit


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def unicode_of(data: bytes) -> str:
    """For what is Unicode by its standard, as JSON is. A byte that is not is damage, such as a cut emoji."""
    return data.decode(json.detect_encoding(data), "replace")


def text_of(data: bytes | None) -> str:
    """For a file that is only looked through. One that is missing, or is not text, says nothing."""
    try:
        return TextFile.decode(data or b"").text
    except InputError:
        return ""


class TextFile(NamedTuple):
    """`text` has LF line ends, whatever the file has. If it `is_garbled`, some of its bytes are no letter."""

    text: str
    raw: str = ""
    encoding: str = "utf-8"
    data: bytes = b""
    is_garbled: bool = False

    @classmethod
    def decode(cls, data: bytes) -> TextFile:
        if isinstance(data, Composed) or not data:
            raw, encoding, is_garbled = data.decode("utf-8").removeprefix("\ufeff"), "utf-8", False
        else:
            read = _decoder()(data, user_encodings=["utf-8"], exclude_encodings=_UNLIKELY)
            raw, encoding = read.unicode_markup or "", read.original_encoding or "utf-8"
            is_garbled = bool(raw) and read.contains_replacement_characters
        if "\x00" in raw:
            raise InputError(
                "The file holds NUL bytes, so it is not text. Save it as UTF-8, or unlock it if it is encrypted."
            )
        text = raw.replace("\r\n", "\n").replace("\r", "\n") if "\r" in raw else raw
        return cls(text, raw, encoding, data, is_garbled)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. An old encoding is only a guess, so the file is never turned into another."""
        raw = self._with_line_ends(text)
        if self.encoding.startswith("utf") and not self.is_garbled:
            mark = "\ufeff" * self.data.startswith("\ufeff".encode(self.encoding))
            return Composed.of(mark + raw) if self.encoding == "utf-8" else (mark + raw).encode(self.encoding)
        # Shift-JIS has two codes for some letters, so a line that stays keeps its own bytes.
        lines = self.data.removeprefix(BOM_UTF8).splitlines(keepends=True)
        kept = {line.decode(self.encoding, "replace"): line for line in lines}
        with suppress(UnicodeEncodeError):
            data = b"".join(kept.get(line) or line.encode(self.encoding) for line in _LINE.findall(raw))
            if set(raw).issubset(self.raw + string.printable) or text_of(data) == text:
                return BOM_UTF8 * self.data.startswith(BOM_UTF8) + data
        raise InputError(f"line 1: It seems to be in {self.encoding}, which cannot hold this text. Save it as UTF-8.")

    def _with_line_ends(self, text: str) -> str:
        if "\r" not in self.raw:
            return text
        ends = _LINE_END.findall(self.raw)
        if len(set(ends)) == 1:
            return text.replace("\n", ends[0])
        from difflib import SequenceMatcher

        lines = text.split("\n")
        new_ends = [ends[0]] * (len(lines) - 1)
        matcher = SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1])
        for _, old, old_end, new, new_end in matcher.get_opcodes():
            size = min(old_end - old, new_end - new)  # a line that is rewritten keeps its end too
            new_ends[new : new + size] = ends[old : old + size]
        return "".join(line + end for line, end in zip(lines, [*new_ends, ""], strict=True))
