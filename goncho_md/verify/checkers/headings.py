"""The part of a Markdown link after `#`."""

from __future__ import annotations

import re
from itertools import pairwise

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checker import Confidence, Finding


class HeadingChecker:
    kinds = ("heading",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        path = citation.file or ""
        anchors = tree.parsed(path, _anchors) if tree.kind(path) == "file" else None
        if anchors is None or re.fullmatch(r"L\d+(?:-L\d+)?|top|readme", citation.target):
            raise UndecidableError("it names no heading of a file")
        if not anchors.isdisjoint(map(_letters, (citation.target, re.sub(r"-\d+$", "", citation.target)))):
            return Finding("ok", file=path)
        return Finding("missing", f"{path} has no heading #{citation.target}", Confidence.PLAUSIBLE, paths=(path,))


def line_of_heading(text: str, anchor: str) -> int | None:
    """Counted from 1. Each line is read with the next, which may be its underline."""
    pairs = enumerate(pairwise([*text.split("\n"), ""]), 1)
    wanted = _letters(anchor)
    return next((at for at, (line, below) in pairs if wanted in _named(f"{line}\n{below}") - _named(below)), None)


def _anchors(path: str, data: bytes) -> set[str]:
    return _named(text_of(data))


def _named(text: str) -> set[str]:
    text = re.sub(r"\]\([^)]*\)", "", text)
    headings = re.findall(r"(?m)^ *#+ (.*)|^(.+)\n[=-]{3,}$|<h\d[^>]*>(.*)", text)
    named = re.findall(r"""\b(?:id|name)=["']([^"']+)|\{ *#([\w-]+)|^\(([\w-]+)\)=""", text, re.MULTILINE)
    return {_letters(re.sub(r"<[^>]*>", "", "".join(groups))) for groups in (*headings, *named)}


def _letters(text: str) -> str:
    """Each site has its own way with spaces and punctuation, so only letters and digits are compared."""
    return "".join(filter(str.isalnum, text.lower()))
