"""Finding a quote in a text, whatever a formatter has done to either."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from goncho_md.text.patterns import lazy

MASK = lazy(r"\[REDACTED [\w-]+\]|REDACTED [\w-]+")

_TOKEN = lazy(rf"(?:\s*(?:{MASK.pattern}))+|(?:(?!REDACTED )\w)+|\\(?!\n|\Z)|[^\w\s;\\]")
_GAP = r"(?:[\s;]|\\\n)*+"
_CLOSERS = (")", "]", "}", ">")
_UNSPACED = lazy("[\u0e00-\u0eff\u3000-\u9fff]")  # scripts that put no space between words
# `x = 5` is only a part of `x = 5 * 60` and `x = 5.5`, as `ready()` is of `!ready()`.
_GOES_ON = lazy(r"[-+*/%|&^?.]\w|[ \t]+(?:[-+*/%|&^?]{1,2}|<<|>>|and|or|if)\s|[*+]\(|\[")
_GOES_ON_BELOW = lazy(r"\s+[+*/%]\s")
_BEGAN_BEFORE = lazy(r"(?:[!-]|\d\.|\bnot )\Z")
_COMMENT_MARKS = lazy(r"(?m)^[ \t]*(?:#+|//[/!]?|/?\*+/?|--|;+|>)")
_PARENTHESIS = lazy(r"[()]")
_WRAPPING_OPENS = lazy(r"(?<=\s)\([ \t]*\n")
_WRAPPING_CLOSES = lazy(r"\)[:;,]?[ \t]*(?:\n|\Z)")

Span = tuple[int, int]
"""The first and the last line, counted from 1."""


def tokens(text: str) -> list[str]:
    """Its words and signs, without trailing commas, semicolons and the choice of quotation marks."""
    found = _TOKEN.findall(text.replace("'", '"'))
    following = [*found[1:], ")"]
    return [token for token, after in zip(found, following, strict=False) if token != "," or after not in _CLOSERS]


def in_code(quote: str, code: str) -> list[Span]:
    """Both are without their comments."""
    for shape in (str, _unwrapped):
        text = shape(code)
        whole = [found for found in _matches(shape(quote), text) if _is_whole(found, text)]
        if whole:
            return _spans(whole, text)
    return []


def as_part(quote: str, code: str) -> list[Span]:
    """Also where the expression began before it, or goes on after it."""
    return _spans(list(_matches(quote, code)), code)


def in_prose(quote: str, text: str) -> list[Span]:
    """A comment may be wrapped anew, which moves the marks that open its lines."""
    plain = _COMMENT_MARKS.sub("", text)
    return _spans(list(_matches(_COMMENT_MARKS.sub("", quote), plain)), plain)


def from_line_start(quote: str, text: str) -> list[Span]:
    """As it is written, comments and all."""
    return _spans([found for found in _matches(quote, text) if not _before(found, text).strip()], text)


def _matches(quote: str, text: str) -> Iterator[re.Match[str]]:
    words = [token for token in tokens(quote) if not MASK.search(token)]
    if words and all(word in text for word in words if word != '"'):
        for found in _pattern(quote).finditer(text):
            if not (_splits_a_word(text, found.start()) or _splits_a_word(text, found.end())):
                yield found


@lru_cache(maxsize=256)
def _pattern(quote: str) -> re.Pattern[str]:
    """Nothing in it can backtrack, so that no quote can make a search slow."""
    runs = [""]  # between the masks
    before = ""
    for token in tokens(quote):
        if MASK.search(token):
            runs.append("")
            before = ""
            continue
        if before:
            are_words = (before[-1] + token[0]).replace("_", "a").isalnum() and not _UNSPACED.match(token)
            runs[-1] += r"(?!\w)" * are_words + _GAP + f"(?:,{_GAP})?+" * (token in _CLOSERS)
        runs[-1] += "[\"']" if token == '"' else re.escape(token)
        before = token
    first, *others = runs
    secrets = (rf"(?>\s*+.{{1,4000}}?\s*+{run})" if run else r"\s*+\S++" for run in others)
    return re.compile((first or r"(?<!\S)") + "".join(secrets))


def _splits_a_word(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.replace("_", "a").isalnum() and not _UNSPACED.search(pair)


def _before(found: re.Match[str], text: str) -> str:
    return text[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]


def _is_whole(found: re.Match[str], text: str) -> bool:
    first, last = found[0][0], found[0][-1]
    ends_a_value = last.isalnum() or last in "_)]\"'"
    goes_on = _GOES_ON.match(text, found.end()) or (last.isdigit() and _GOES_ON_BELOW.match(text, found.end()))
    return not (ends_a_value and goes_on) and not (first.isalnum() and _BEGAN_BEFORE.search(_before(found, text)))


def _spans(matches: list[re.Match[str]], text: str) -> list[Span]:
    spans = []
    line = 1
    counted = 0
    for found in matches:
        line += text.count("\n", counted, found.start())
        counted = found.start()
        spans.append((line, line + found[0].count("\n")))
    return spans


def _unwrapped(code: str) -> str:
    """Without the parentheses that a formatter adds only to spread a long line over several."""
    opened: list[int] = []
    letters = list(code) if _WRAPPING_OPENS.search(code) else []
    for found in _PARENTHESIS.finditer(code if letters else ""):
        if found[0] == "(":
            opened.append(found.start())
        elif (
            opened
            and _WRAPPING_OPENS.match(code, start := opened.pop())
            and _WRAPPING_CLOSES.match(code, found.start())
        ):
            letters[start] = letters[found.start()] = " "
    return "".join(letters) or code
