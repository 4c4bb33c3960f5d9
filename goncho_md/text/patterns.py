"""Patterns that cost little: compiled on first use, and run only where their literal start is.

A search or a hook is a whole process, and needs few of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, cast

SENTENCE_START = r"(?:\A|\n|\\n|[.!?:][ ])[\s>#*+-]{0,12}"


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._source), name)
        setattr(self, name, value)
        return value


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Use it through its methods, as `PATTERN.search(text)`."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags))


def signed(patterns: Mapping[str, str], lower: str, text: str | None = None) -> Iterator[tuple[str, re.Match[str]]]:
    """Each sign and its pattern's match in `text`, of which `lower` is the lower-case form.

    A pattern is compiled on first need, so that a short-lived process pays only for what it meets.
    """
    for sign in [sign for sign in patterns if sign in lower]:
        pattern = re.compile(patterns[sign])
        at = lower.find(sign)
        while at >= 0:
            if found := pattern.match(text or lower, at):
                yield sign, found
            at = lower.find(sign, found.end() if found else at + 1)


def follows(lead: str, text: str, at: int) -> bool:
    """Whether `lead` ends at `at`. It looks back a fixed distance, which keeps a scan linear."""
    return re.compile(rf"(?:{lead})\Z").search(text, max(at - 60, 0), at) is not None
