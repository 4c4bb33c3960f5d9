"""The parts of a text that list what is gone or must not be used, in the style of notes rather than sentences."""

from __future__ import annotations

from collections.abc import Iterator

from goncho_md.text.patterns import lazy

_GONE = r"(?:deleted|removed|deprecated|obsolete|dropped|retired|gone|no\slonger\s\w+|(?:do\snot|don't|never)\suse)"
_LEAD = lazy(rf"(?i)(?<!be )(?<!is )(?<!are )\b{_GONE}\b|anti-?patterns?|\bavoid\W*$")
_DIARY = lazy(r"(?i)(?:^|> )\W*(?:change ?log|release notes|version history)\W*(?:$|>)")
_CROSS = "[❌🚫⛔✗✘]"
_WHOLE_LINE = lazy(
    rf"""(?ix){_CROSS}
    | ^[\W\d]*(?:{_GONE}|avoid|bad|wrong|old|before|formerly|was)\b[\w ]{{0,12}}\W{{0,3}}:  # as its label
    | (?:\(|\s(?:[-–—→]|->)\s|\#|//|:\s|\|)\W{{0,3}}(?:now\s|since\s|was\s)?{_GONE}\b  # as a remark
      (?!\s(?:when|after|if|items|entries|files))
    """
)
_STRUCK = lazy(r"~~[^~\n]+~~")


def is_disowning(lead: str) -> bool:
    """Whether a heading, or the line that introduces a list, says this of all that follows."""
    last = lead.rpartition(" > ")[2]
    return (len(last) < 60 and _LEAD.search(last) is not None) or _DIARY.search(lead) is not None


def disowned_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for found in _STRUCK.finditer(text))
    start = 0
    for line in text.split("\n"):
        if _WHOLE_LINE.search(line[:400]):
            yield start, start + len(line)
        start += len(line) + 1
