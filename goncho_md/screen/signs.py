"""Running a pattern only where its literal start is. Most text has none, and a substring test is far quicker."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence


class Signs:
    """Patterns by the lower-case text that they start with. One test of a `shared` piece stands for all that have it.

    A pattern is compiled on first need, so that a short-lived process pays only for what it meets.
    """

    def __init__(self, patterns: Mapping[str, str], shared: Sequence[str] = ()) -> None:
        self._patterns = patterns
        self._groups: dict[str, list[str]] = {}
        for sign in patterns:
            self._groups.setdefault(next((piece for piece in shared if piece in sign), sign), []).append(sign)

    def matches(self, lower: str, text: str | None = None) -> Iterator[tuple[str, re.Match[str]]]:
        """Each sign and match in `text`, of which `lower` is the lower-case form."""
        for sign in [sign for piece in self._groups if piece in lower for sign in self._groups[piece] if sign in lower]:
            pattern, at = re.compile(self._patterns[sign]), lower.find(sign)
            while at >= 0:
                if found := pattern.match(text or lower, at):
                    yield sign, found
                at = lower.find(sign, found.end() if found else at + 1)
