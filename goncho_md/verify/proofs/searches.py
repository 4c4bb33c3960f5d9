"""Proofs that are the set of lines which a pattern matches. They show "only", "no", "all" and "latest"."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.model.proofs import Proof, as_asked
from goncho_md.project.source import as_text, is_code
from goncho_md.project.tree import Tree, UndecidableError, relative
from goncho_md.text.globs import matcher
from goncho_md.text.secrets import redact
from goncho_md.text.text import printable
from goncho_md.verify.proofs.checked import Checked, masked_lines
from goncho_md.verify.proofs.matching import MASK, in_prose, tokens

_MOST_LINES = 50
_MOST_FOUND = 1000
_WIDTH = 200  # of a stored line
_SECONDS = 2.0
_MOST_REPEATS = 100_000
_EVERYTHING = ("**", "**/*", "*", ".")


class _Line(NamedTuple):
    path: str
    text: str
    number: int = 0

    def __str__(self) -> str:
        return f"{self.path}: {self.text}"


def record(proof: Proof, tree: Tree) -> Proof:
    if redact(proof["search"]) != proof["search"]:
        raise InputError("The search holds a secret, which cannot be stored. Search for its name instead.")
    search = _Search(proof)
    if not (files := search.files(tree)):
        raise InputError(f"The proof does not match: no file is in {search.glob!r:.120}. Give a glob from the root.")
    lines, unseen = search.lines(files, tree)
    if unseen:
        raise unseen
    if len(lines) > _MOST_LINES:
        raise LimitError(f"The search matches over {_MOST_LINES} lines. Narrow the pattern, or `in`.")
    return {**as_asked(proof), "lines": sorted(map(str, lines))}


def check(proof: Proof, tree: Tree) -> Checked:
    search = _Search(proof)
    if "lines" not in proof:
        raise UndecidableError("the search has no stored `lines` to compare with; confirm it to store them")
    files = search.files(tree)
    now, unseen = search.lines(files, tree)
    then = [_Line(*line.partition(": ")[::2]) for line in proof["lines"]]
    gone, come = _difference(then, now, tree)
    if unseen and not come:
        raise unseen
    if not (gone or come):
        start = re.split(r"[*?{]", search.glob)[0]
        for module in (one for one in tree.named("") if one.startswith(start) or start.startswith(one)):
            raise UndecidableError(f"it reaches into the submodule {module[:-1]}, which is not checked out")
    first = next(iter([*come, *gone, *now]), _Line("", ""))
    if not files:
        return Checked("broken", first.path, 0, f"no file is in {search.glob} any more", proof["lines"])
    if not (gone or come):
        return Checked("holds", first.path, first.number)
    detail = f"the search for {proof['search']} finds other lines"
    return Checked("broken", first.path, first.number, detail, list(map(str, gone)), list(map(str, come)))


def _difference(then: Sequence[_Line], now: Sequence[_Line], tree: Tree) -> tuple[list[_Line], list[_Line]]:
    """The lines that have gone, and those that have come. The lines of a file that was renamed are neither."""
    gone, come = [], list(now)
    words = {line: tokens(line.text) for line in (*then, *now)}
    known = {line.path for line in then}
    renamed = {path for path in known if tree.kind(path) != "file"}
    for old in then:
        there = (new for new in come if new.path == old.path or (old.path in renamed and new.path not in known))
        # The vault may have masked more of a line than was masked here.
        same = (
            new for new in there if words[new] == words[old] or (MASK.search(old.text) and in_prose(old.text, new.text))
        )
        if found := next(same, None):
            come.remove(found)
        else:
            gone.append(old)
    return gone, come


class _Search:
    """The pattern may come from anyone's file, so all its matching shares one limit of time."""

    def __init__(self, proof: Proof) -> None:
        self.glob = relative(proof.get("in", "**").strip())
        self._left = _SECONDS
        self._pattern = proof["search"]
        self._in_text = self._compiled(self._pattern)

    def files(self, tree: Tree) -> list[str]:
        """All of a project is its code: its documents may well name what the code must not."""
        if self.glob in _EVERYTHING:
            return [path for path in tree.files() if is_code(path)]
        is_anywhere = "/" not in self.glob and re.search("[*?{,]", self.glob)  # as `*.py` is
        fixed = "" if "," in self.glob else max(re.split(r"[*?{}/]|\[.*\]", self.glob), key=len)
        return list(filter(matcher("**/" * bool(is_anywhere) + f"{{{self.glob}}}"), tree.files(fixed)))

    def lines(self, files: Sequence[str], tree: Tree) -> tuple[list[_Line], UndecidableError | None]:
        """With the reason, if a file could not be read."""
        found: list[_Line] = []
        unseen = None
        tree.prefetch(files)
        for path in files:
            try:
                text = tree.parsed(path, as_text) or ""
            except UndecidableError as error:
                unseen = error if is_code(path) or len(files) == 1 else unseen
                continue
            if len(found) < _MOST_FOUND and self._in_text(text) is not None and not self._is_kept_in(text):
                found += self._lines_of(path, text)
        return found, unseen

    def _lines_of(self, path: str, text: str) -> list[_Line]:
        masked = masked_lines(text)
        found: list[_Line] = []
        for at, line in enumerate(text.removesuffix("\n").split("\n")):
            if len(found) < _MOST_FOUND and (column := self._in_text(line)) is not None:
                start = max(column - _WIDTH // 4, 0) if len(masked[at]) > _WIDTH else 0
                found.append(_Line(printable(path), " ".join(masked[at][start : start + _WIDTH].split()), at + 1))
        return found

    def _is_kept_in(self, text: str) -> bool:
        """A memory that is kept in the project must not find its own proof."""
        written = (self._pattern, json.dumps(self._pattern, ensure_ascii=False))
        return "\nproof:" in text and " search: " in text and any(f" {pattern}\n" in text for pattern in written)

    def _compiled(self, pattern: str) -> Callable[[str], int | None]:
        """It gives where the first match starts."""
        import regex

        # Compiling spells out each counted repeat, and has no limit of time.
        counts = re.findall(r"\{(\d+)", re.sub(r"\s", "", pattern))
        if "\n" in pattern or math.prod(max(int(count), 1) for count in counts) > _MOST_REPEATS:
            raise InputError("The search has a line break, or too many counted repeats. Simplify it.")
        try:
            compiled = regex.compile(pattern, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise InputError(f"The search is not a valid pattern: {error}. Mend it.") from error

        def first(text: str) -> int | None:
            began = time.thread_time()
            try:
                found = compiled.search(text, timeout=max(self._left, 0.001))
            except (TimeoutError, MemoryError):
                self._left = 0
            self._left -= time.thread_time() - began
            if self._left <= 0:
                raise UndecidableError(f"the pattern takes over {_SECONDS:g} s to match")
            return found.start() if found else None

        return first
