"""Where a mention is in its text, and where in the project the thing is that it cites."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from goncho_md.project.languages import SOURCE
from goncho_md.project.outline.lookup import Lookup, Name
from goncho_md.project.source import as_text, whole_word
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.text.patterns import lazy
from goncho_md.verify.checkers.paths import line_of_heading
from goncho_md.verify.checkers.symbols import name_of, user_of
from goncho_md.verify.extract.sentences import sentences, without_ignored
from goncho_md.verify.outcomes import Outcome

_WORD = lazy(r"\w+", re.ASCII)
_VALUE = lazy(r"""v?\d+(?:[.,]\d+)*|(["'`]).*?\1""")
_ENTRY = lazy(r"\S+")


class CodePlace(NamedTuple):
    """`line` counts from 1. `before` is the text of that line up to the cited name."""

    path: str
    line: int = 1
    before: str = ""


def spans_of(text: str, outcomes: Sequence[Outcome]) -> list[tuple[int, int] | None]:
    """The offsets at which each mention starts and ends. One that is declared under `cites:` has none."""
    tokens = (token for sentence in sentences(without_ignored(text)) for token in sentence.tokens) if outcomes else ()
    ends = {token.start: token.end or token.start + len(token.text) for token in tokens}
    return [None if outcome.mention.is_declared else _span(text, outcome, ends) for outcome in outcomes]


def _span(text: str, outcome: Outcome, ends: dict[int, int]) -> tuple[int, int]:
    mention = outcome.mention
    citation = outcome.citation
    start = mention.start
    if citation.kind == "value":
        return _matched(_VALUE, text, start)
    if mention.loose:
        is_as_written = text.startswith(citation.target, start)
        return (start, start + len(citation.target)) if is_as_written else _matched(_WORD, text, start)
    if citation.kind == "dependency" and citation.value and mention.quiet:
        # In "we use React 18" the mention starts at the sentence, or at the version.
        named = re.compile(rf"{re.escape(citation.target)}\b.{{0,30}}?{re.escape(citation.value.rstrip('+'))}[\w.]*\b")
        with suppress(StopIteration):
            return next(found.span() for found in named.finditer(text, max(start - 80, 0)) if found.end() > start)
    if start not in ends:  # an entry of a tree diagram
        return _matched(_ENTRY, text, start)
    written = text[start : ends[start]]
    # Each word of a command line can be a mention of its own.
    is_part = mention.place and mention.place.text == citation.target and " " in written
    if is_part and (found := whole_word(citation.target).search(written)):
        return start + found.start(), start + found.end()
    return start + len(written) - len(written.lstrip()), start + len(written.rstrip())


def _matched(pattern: re.Pattern[str], text: str, start: int) -> tuple[int, int]:
    found = pattern.search(text, start)
    return found.span() if found else (start, start)


def code_place(outcome: Outcome, tree: Tree) -> CodePlace | None:
    """Where the cited thing is now, also if it has moved. None if it is in no file of the project."""
    citation = outcome.citation
    check = outcome.check
    try:
        if not (path := _home(outcome, tree)):
            return None
        text = tree.parsed(path, as_text) or ""
        if citation.kind in ("file", "glob"):
            lines = check.now if check.reason == "lines-moved" else outcome.mention.lines or citation.value
            number = re.match(r"\d{1,9}", lines or "")
            return CodePlace(path, min(max(int(number[0]), 1), text.count("\n") + 1) if number else 1)
        if citation.kind == "heading":
            return CodePlace(path, line_of_heading(text, citation.target) or 1)
        target = check.now if check.reason == "renamed" and check.now else citation.target
        if citation.kind in ("symbol", "name") and (name := name_of(target)):
            return _definition(path, name, tree) or _definition(path, name[-1:], tree) or _use(path, text, name[-1:])
        if citation.kind == "value":
            return _use(path, text, [(check.now or target).strip("`")])
        # No checker of the other kinds knows a line, so take the likeliest spelling of the last word.
        needle = outcome.finding.needle if outcome.finding else None
        word = target.split()[-1] if citation.kind != "snippet" and target.strip() else target
        plain = word.lstrip("-").replace("-", "_")
        spellings = [f'"{word}"', f"'{word}'", needle or word, word, word.lower(), plain]
        return _definition(path, (plain,), tree) or _use(path, text, spellings)
    except UndecidableError:
        return None


def _home(outcome: Outcome, tree: Tree) -> str | None:
    citation = outcome.citation
    finding = outcome.finding
    if finding is None and outcome.check.reason == "mentioned" and (name := name_of(citation.target)):
        return user_of(name, tree)
    # Where the text has a short form of a path, a failure's `paths` has the whole.
    known = [outcome.check.moved_to, finding.file, citation.file, *finding.paths[:1]] if finding else [citation.file]
    return next((path for path in known if path and tree.kind(path) == "file"), None)


def _definition(path: str, name: Name, tree: Tree) -> CodePlace | None:
    if not (path.endswith(SOURCE) and (places := Lookup(tree).in_file(path, name))):
        return None
    home, definition = min(places, key=lambda place: place[1].local)
    return _use(home, tree.parsed(home, as_text) or "", [definition.name], definition.line)


def _use(path: str, text: str, words: Sequence[str], from_line: int = 1) -> CodePlace:
    """The first of the words that the file has, at or below a line."""
    start = sum(len(line) + 1 for line in text.split("\n")[: from_line - 1])
    for word in words:
        if found := whole_word(word).search(text, start):
            above = text[: found.start()]
            return CodePlace(path, above.count("\n") + 1, above.rpartition("\n")[2])
    return CodePlace(path, from_line)
