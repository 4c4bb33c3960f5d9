"""Bytes to text and back, keeping the form that a file was saved in."""

from __future__ import annotations

import codecs
import hashlib
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.screen.patterns import lazy

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LINE_END = lazy(r"\r\n|\r|\n")
_STRAY_BYTE = lazy("[\udc80-\udcff]")
_NOT_ASCII = lazy(r"[^\x00-\x7f]")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class TextFile(NamedTuple):
    """`text` has LF line ends, whatever the file has."""

    text: str
    raw: str = ""
    encoding: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def decode(cls, data: bytes) -> TextFile:
        bom, encoding = next(((bom, name) for bom, name in _BOMS if data.startswith(bom)), (b"", "utf-8"))
        try:
            raw = data[len(bom) :].decode(encoding)
        except UnicodeDecodeError:
            raw, encoding = _decode_legacy(data[len(bom) :], encoding)
        if "\x00" in raw:
            raise InputError("The file holds NUL bytes, so it is not text. Save it as UTF-8.")
        return cls(_LINE_END.sub("\n", raw) if "\r" in raw else raw, raw, encoding, bom)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. Only text that the old encoding cannot hold turns the file into UTF-8."""
        raw = self._with_line_ends(text)
        try:
            data = self.bom + raw.encode(self.encoding)
        except UnicodeEncodeError:
            return raw.encode()
        return data if TextFile.decode(data).text == text else raw.encode()

    def _with_line_ends(self, text: str) -> str:
        if "\r" not in self.raw:
            return text
        ends = _LINE_END.findall(self.raw)
        if len(set(ends)) == 1:
            return text.replace("\n", ends[0])
        from difflib import SequenceMatcher

        lines = text.split("\n")
        new_ends = [ends[0]] * (len(lines) - 1)
        for old, new, size in SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1]).get_matching_blocks():
            new_ends[new : new + size] = ends[old : old + size]
        return "".join(line + end for line, end in zip(lines, [*new_ends, ""], strict=True))


def _decode_legacy(data: bytes, declared: str) -> tuple[str, str]:
    if declared != "utf-8":
        raise InputError(f"The file starts as {declared} but does not decode. Save it as UTF-8.")
    mixed = data.decode("utf-8", "surrogateescape")
    if 2 * len(_STRAY_BYTE.findall(mixed)) <= len(_NOT_ASCII.findall(mixed)):
        # UTF-8 with something pasted in. Reading it all as Windows-1252 would garble the rest.
        return _STRAY_BYTE.sub(lambda found: bytes([ord(found[0]) & 0xFF]).decode("cp1252", "replace"), mixed), "utf-8"
    try:
        return data.decode("cp1252"), "cp1252"
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"
