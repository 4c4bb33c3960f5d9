"""Bytes to text and back, keeping the form that a file was saved in. All files become text here."""

from __future__ import annotations

import hashlib
import math
import string
from contextlib import suppress
from typing import NamedTuple

from charset_normalizer import CharsetMatch, from_bytes
from charset_normalizer.utils import identify_sig_or_bom

from goncho_md.errors import InputError
from goncho_md.text.patterns import lazy

_UNICODE = ("utf_8", "utf_16", "utf_32")
_ENCODINGS = [*_UNICODE, "cp1252", "cp1251", "cp932", "latin_1"]
_GARBLED_FROM = 0.2  # the library's own limit for a plausible reading
_LINE_END = lazy(r"\r\n|\r|\n")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def text_of(data: bytes | None) -> str:
    """For a file that is only looked through. One that is missing, or is not text, says nothing."""
    with suppress(UnicodeDecodeError):  # nearly all are UTF-8, and asking what else they might be is slow
        if data and b"\0" not in data:
            text = data.decode("utf-8-sig")
            return _LINE_END.sub("\n", text) if "\r" in text else text
    try:
        return TextFile.decode(data or b"").text
    except InputError:
        return ""


class TextFile(NamedTuple):
    """`text` has LF line ends, whatever the file has. If it `is_garbled`, no supported encoding fits well."""

    text: str
    raw: str = ""
    encoding: str = "utf_8"
    data: bytes = b""
    is_garbled: bool = False

    @classmethod
    def decode(cls, data: bytes) -> TextFile:
        # With no threshold, text full of odd symbols is still a reading, and valid UTF-8 is never passed over.
        readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        reading = min(readings, key=_preference)
        raw = str(reading)
        if "\x00" in raw:
            raise InputError(
                "The file holds NUL bytes, so it is not text. Save it as UTF-8, or unlock it if it is encrypted."
            )
        encoding = _encoding_of(reading)
        is_garbled = encoding not in _UNICODE and (reading.chaos >= _GARBLED_FROM or _is_damaged_utf8(data))
        return cls(_LINE_END.sub("\n", raw) if "\r" in raw else raw, raw, encoding, data, is_garbled)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. Only new letters that the old encoding cannot hold turn the file into UTF-8."""
        raw = self._with_line_ends(text)
        if self.encoding in _UNICODE:
            bom = identify_sig_or_bom(self.data)[1]
            order = "" if self.encoding == "utf_8" else "_le" if bom.startswith(b"\xff") else "_be"
            return bom + raw.encode(self.encoding + order)
        # Shift-JIS has two codes for some letters, so a line that stays keeps its own bytes.
        kept = {line.decode(self.encoding): line for line in self.data.splitlines(keepends=True)}
        lines = raw.splitlines(keepends=True)
        with suppress(UnicodeEncodeError):
            data = b"".join(kept.get(line) or line.encode(self.encoding) for line in lines)
            if set(raw).issubset(self.raw + string.printable) or text_of(data) == text:
                return data
        if self.is_garbled:
            raise InputError("line 1: Its encoding is not known, so this text cannot be added. Save it as UTF-8.")
        return raw.encode()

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


def _is_damaged_utf8(data: bytes) -> bool:
    """With a stray byte it is no UTF-8, and what else it is read as can look plausible."""
    letters = [char for char in data.decode("utf_8", "replace") if not char.isascii()]
    return 2 * letters.count("\ufffd") <= len(letters)


def _encoding_of(reading: CharsetMatch) -> str:
    return min(reading.could_be_from_charset, key=_ENCODINGS.index)


def _preference(reading: CharsetMatch) -> tuple[bool, float, float, int]:
    """The library's own order breaks a tie by name, which reads the one accent in "José" as Cyrillic."""
    encoding = _encoding_of(reading)
    return encoding not in _UNICODE, reading.chaos, -round(reading.multi_byte_usage, 1), _ENCODINGS.index(encoding)
