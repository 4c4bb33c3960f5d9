"""Bytes to text and back, keeping the form that a file was saved in. All files become text here."""

from __future__ import annotations

import codecs
import hashlib
import math
import string
from contextlib import suppress
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.text.patterns import lazy

_UNICODE = ("utf_8", "utf_16", "utf_32")
_OTHERS = ["utf_16", "utf_32", "cp1252", "cp1251", "cp932", "latin_1"]
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_GARBLED_FROM = 0.2  # the library's own limit for a plausible reading
_LINE_END = lazy(r"\r\n|\r|\n")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def text_of(data: bytes | None) -> str:
    """For a file that is only looked through. One that is missing, or is not text, says nothing."""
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
        try:
            raw, encoding, is_garbled = data.decode("utf_8").removeprefix("\ufeff"), "utf_8", False
        except UnicodeDecodeError:
            raw, encoding, is_garbled = _not_utf8(data)
        if "\x00" in raw:
            raise InputError(
                "The file holds NUL bytes, so it is not text. Save it as UTF-8, or unlock it if it is encrypted."
            )
        text = raw.replace("\r\n", "\n").replace("\r", "\n") if "\r" in raw else raw
        return cls(text, raw, encoding, data, is_garbled)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. Only new letters that the old encoding cannot hold turn the file into UTF-8."""
        raw = self._with_line_ends(text)
        if self.encoding in _UNICODE:
            bom = next(filter(self.data.startswith, _BOMS), b"")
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


def _not_utf8(data: bytes) -> tuple[str, str, bool]:
    """The text, its encoding, and whether it is garbled."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_OTHERS, threshold=math.inf, preemptive_behaviour=False)
    # The library's own order breaks a tie by name, which reads the one accent in "José" as Cyrillic.
    *_, place, reading = min(
        (not one.bom, one.chaos, -round(one.multi_byte_usage, 1), _OTHERS.index(name), one)
        for one in readings
        for name in one.could_be_from_charset
    )
    # UTF-8 with a stray byte can look plausible as something else.
    letters = [char for char in data.decode("utf_8", "replace") if not char.isascii()]
    is_garbled = reading.chaos >= _GARBLED_FROM or 2 * letters.count("\ufffd") <= len(letters)
    return str(reading), _OTHERS[place], is_garbled and not reading.bom
