"""Where in the project the thing is that a mention cites."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from goncho_md.project.outline.lookup import Lookup, Name
from goncho_md.project.source import SOURCE, as_text, whole_word
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.verify.checkers.paths import line_of_heading
from goncho_md.verify.checkers.symbols import name_of, user_of
from goncho_md.verify.mentions import Outcome


class CodePlace(NamedTuple):
    """`line` counts from 1. `before` is the text of that line up to the cited name."""

    path: str
    line: int = 1
    before: str = ""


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
