"""Finding credentials, by their shape or by the name that they are given to, and masking them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from goncho_md.text.credentials import named_secrets
from goncho_md.text.patterns import lazy
from goncho_md.text.shapes import Span, shaped_secrets

_COLOUR = lazy(r"((?:\x1b|\\(?:x1[bB]|u001[bB]|033|e)|\^\[)\[[\d;]{0,20}[mK])")
_MASK = lazy(r"\[?REDACTED (?:[a-z]{3,7}-(?:key|token)|jwt|token|password|secret|private)]?")
_PRIVATE = lazy(r"(?i)<private>")
_PASSES = 6


def find_secrets(text: str) -> list[Span]:
    """The start, end and kind of each, in order and not overlapping."""
    pieces = _COLOUR.split(text) if "[" in text else [text]
    plain = "".join(pieces[::2])
    if "REDACTED" in plain:
        # A mask's own words would pass for a name or a value.
        plain = _MASK.sub(lambda mask: "█" * len(mask[0]), plain)
    lower = plain.replace("İ", "I").lower()  # the one letter whose lower case is longer
    candidates = [*shaped_secrets(plain, lower), *named_secrets(plain, lower)]
    found: list[Span] = []
    # A shape is listed first, so that it names the kind when a name is given the same text.
    for start, end, kind in sorted(candidates, key=lambda span: span[0]):
        if not found or start >= found[-1][1]:
            found.append((start, end, kind))
        elif end > found[-1][1]:
            found[-1] = found[-1][0], end, found[-1][2]
    return _with_colours(found, pieces) if len(pieces) > 1 else found


def _with_colours(spans: list[Span], pieces: list[str]) -> list[Span]:
    """Offsets in the given text, of which `pieces` are the plain parts and colour codes by turns."""
    ends = list(accumulate(map(len, pieces[::2])))
    skipped = [0, *accumulate(map(len, pieces[1::2]))]
    return [
        (start + skipped[bisect_right(ends, start)], end + skipped[bisect_right(ends, end - 1)], kind)
        for start, end, kind in spans
    ]


def redact(text: str, is_harmless: Callable[[str], bool] = lambda _: False) -> str:
    # A mask can lay bare the start of a secret that was run together with the one before it.
    for _ in range(_PASSES):
        pieces = []
        at = 0
        for start, end, kind in find_secrets(text):
            if not is_harmless(text[start:end]):
                pieces += [text[at:start], f"[REDACTED {kind}]"]
                at = end
        if not pieces:
            break
        text = "".join(pieces) + text[at:]
    return text


def redacted_start(text: str, length: int) -> str:
    """Masked first and then cut, or the cut could leave a part that no pattern knows. Only a private span is long."""
    return redact(text if _PRIVATE.search(text, 0, 8 * length) else text[: 8 * length])[:length]
