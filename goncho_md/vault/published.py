"""The marked block that `publish` keeps in an instruction file. It is a copy, so it is never read as memory."""

from __future__ import annotations

import re

from goncho_md.errors import ConflictError
from goncho_md.text.patterns import lazy

MARK = "<!-- goncho-md:"
BEGIN = f"{MARK}begin (written by `goncho-md publish`; do not edit) -->"
END = f"{MARK}end -->"

_MARKER = rf"^{MARK}(?:begin\b[^\n]*|end )-->[ \t]*$"
# A marker counts only alone on its line, and not in an example of code.
_FOUND = lazy(
    rf"^(?P<fence>```+|~~~+)[^`\n]*\n.*?^(?P=fence)"
    rf"|(?P<block>^{MARK}begin\b[^\n]*-->[ \t]*\n(?P<body>(?:(?!{_MARKER})[^\n]*\n)*){END}(?=[ \t]*$))"
    rf"|(?P<stray>{_MARKER})",
    re.MULTILINE | re.DOTALL,
)


def block_in(text: str, name: str) -> re.Match[str] | None:
    """With any other markers than one of each in order, nobody can tell what is ours."""
    found = [one for one in _FOUND.finditer(text) if not one["fence"]] if MARK in text else []
    if found[1:] or (found and found[0]["stray"]):
        line = text.count("\n", 0, found[-1].start()) + 1
        raise ConflictError(f"{name}:{line} has a stray goncho-md marker. Leave one begin, and one end below it.")
    return found[0] if found else None


def without_block(text: str) -> str:
    """All other lines keep their numbers."""
    return _FOUND.sub(lambda one: "\n" * one[0].count("\n") if one["block"] else one[0], text) if MARK in text else text
