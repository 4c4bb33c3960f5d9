"""Proofs that quote a few lines of a file.

Three things are stored beside the quote, where they apply. `within` is the definition or section that it is in.
`twins` counts the other files that had it too, so that none of them passes for this one after a move. `code` marks
a quote that reads as prose but is code, and so is gone once it is commented out.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from textwrap import dedent
from typing import NamedTuple

from goncho_md.errors import InputError, LimitError
from goncho_md.model.proofs import Proof
from goncho_md.project.outline import outline
from goncho_md.project.outline.reader import Definition
from goncho_md.project.source import GRAMMAR_ABSENT, SOURCE, as_text, is_code, is_written, uncommented
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redact
from goncho_md.verify.proofs import matching, paths
from goncho_md.verify.proofs.checked import Checked, excerpt, masked_lines
from goncho_md.verify.proofs.matching import MASK, Span, tokens

MAX_LINES = 6

_PROSE = lazy(r"\A[^=;{]*?[^\W\d]+,? [^\W\d]+,? [^\W\d][^={]*(?<!;)\Z")
_LEAST_LIKENESS = 0.4
_AN_EDIT = 0.6
_WINDOWS_COMPARED = 30
_MOST_PLACES = 200
_LONGEST_WIDENED = 1000


class _Place(NamedTuple):
    path: str
    span: Span


def record(proof: Proof, tree: Tree) -> Proof:
    path = paths.existing(proof["file"], "file", tree)
    quote = _tidy(proof["quote"].replace("\r\n", "\n").split("\n"))
    if (length := len(_filled(quote.split("\n")))) > MAX_LINES:
        raise LimitError(f"The quote has {length} lines; the limit is {MAX_LINES}. Quote only those that decide.")
    if not re.search(r"\w", MASK.sub("", quote)):
        raise InputError("The quote has no word in it. Quote the lines that show the statement to be true.")
    stored = {"file": path, "quote": quote}
    if not _spans(stored, path, tree):
        stored["quote"] = quote = _widened(proof, path, tree) or quote
    if not (spans := _spans(stored, path, tree)):
        near = _nearest(stored, path, tree, 0)
        lines = f" The nearest lines, from line {near[0]}:\n{excerpt((), _quoted(path, near, tree))}" if near else ""
        why = f"the quote is not in {path}. Copy it from the file"
        if quote in (tree.parsed(path, uncommented) or ""):
            why = f"{path} has the quote only as part of a longer expression. Quote whole lines"
        elif quote in (tree.parsed(path, as_text) or ""):
            why = f"{path} has the quote only in a comment. Quote the code that does it"
        raise InputError(f"The proof does not match: {why}.{lines}")
    # Of twins in the file, the first is meant, unless the caller says which.
    spans = sorted(spans[:_MOST_PLACES], key=lambda span: not is_within(proof.get("within"), path, span, tree))
    real = _quoted(path, spans[0], tree)
    # A secret is known by its surroundings, which the quote may lack.
    stored["quote"] = redact(_tidy(real) if MASK.search("\n".join(real)) else quote)
    if not _spans(stored, path, tree):
        raise InputError("The quote is little but a secret, which cannot be stored. Quote other lines.")
    if _PROSE.match(quote) and _has_comments(path) and _in_code(quote, path, tree):
        stored["code"] = "true"
    names = [around(path, span, tree) for span in spans]
    if names[0] and (is_outlined(path) or len(set(names)) > 1):
        stored["within"] = names[0]
    if twins := len(_elsewhere(stored, path, tree)):
        stored["twins"] = str(twins)
    return {key: stored[key] for key in ("file", "quote", "within", "twins", "code") if key in stored}


def _widened(proof: Proof, path: str, tree: Tree) -> str:
    """The whole lines around a part of an expression. But to quote `x = 5` for `x = 5 * 60` is to have misread it."""
    part = _code_of(proof["quote"], path).strip()
    if part[:1].isdigit() or part[-1:].isdigit():
        return ""
    spans = matching.as_part(part, tree.parsed(path, uncommented) or "")[:_MOST_PLACES]
    spans.sort(key=lambda span: not is_within(proof.get("within"), path, span, tree))
    lines = _quoted(path, spans[0], tree) if spans else []
    return _tidy(lines) if len(lines) <= MAX_LINES and sum(map(len, lines)) <= _LONGEST_WIDENED else ""


def check(proof: Proof, tree: Tree) -> Checked:
    holds, path, span = _look(proof, tree)
    if holds and span:
        return Checked("holds", path, span[0])
    old = _filled(proof["quote"].split("\n"))
    if not span:
        detail = f"the quoted lines are gone from {path}" if tree.kind(path) == "file" else f"{path} is gone"
        return Checked("broken", path, 0, detail, old)
    new = _quoted(path, span, tree)
    if span in _spans(proof, path, tree):
        left, where = proof["file"], path
        if path == paths.shared_path(left, tree):
            left, where = proof.get("within"), around(path, span, tree) or TOP
        detail = f"the quoted lines have left {left}, and the like are in {where}"
        return Checked("broken", path, span[0], detail, old, new)
    return Checked("broken", path, span[0], f"the quoted lines of {path} have changed", old, new)


def at(path: str, span: Span, tree: Tree) -> Proof:
    path = paths.existing(path, "file", tree)
    if not (lines := _quoted(path, span, tree)):
        raise InputError(f"{path} has nothing at line {span[0]}. Name the lines that show the statement to be true.")
    return {"file": path, "quote": _tidy(lines), "within": around(path, span, tree)}


def successor(proof: Proof, tree: Tree) -> Proof:
    holds, path, span = _look(proof, tree)
    if not span:
        raise InputError(f"Nothing like the quoted lines is left in {path}. Give a new proof.")
    return {
        "file": path,
        "quote": proof["quote"] if holds else _tidy(_quoted(path, span, tree)[:MAX_LINES]),
        "within": around(path, span, tree),
    }


def _look(proof: Proof, tree: Tree) -> tuple[bool, str, Span | None]:
    """Whether it holds, and where it is, or where the lines that are most like it are."""
    path = paths.shared_path(proof["file"], tree)
    within = proof.get("within")
    exists = tree.kind(path) == "file"
    spans = _spans(proof, path, tree)[:_MOST_PLACES] if exists else []
    if span := next((span for span in spans if is_within(within, path, span, tree)), None):
        return True, path, span
    if len(spans) == 1 and hands_over(within, path, spans[0], tree):
        # It was moved into a helper, unless an edited form of it is still where it was.
        edited = _nearest(proof, path, tree, _AN_EDIT)
        if not (edited and is_within(within, path, edited, tree)):
            return True, path, spans[0]
    if not exists or has_left(within, path, tree):
        places = _elsewhere(proof, path, tree)
        if len(places) > int(proof.get("twins", 0)):
            return True, *max(places, key=lambda place: _likeness(path, place.path))
    if not exists:
        heirs = _heirs(proof, path, tree)
        if len(heirs) != 1 or not (span := _nearest(proof, heirs[0], tree)):
            return False, path, None
        return False, heirs[0], span
    return False, path, _nearest(proof, path, tree) or next(iter(spans), None)


def _heirs(proof: Proof, path: str, tree: Tree) -> Sequence[str]:
    """What a file that is gone may have become: its namesakes, or else the files that have the quote's definition."""
    within = proof.get("within", "")
    if (namesakes := tree.named(posixpath.basename(path))) or not is_outlined(path) or within == TOP:
        return namesakes
    holders = _holders(within.rpartition(".")[2], path, tree)[:_MOST_PLACES]
    return [one for one in holders if is_aside(one) == is_aside(path) and not has_left(within, one, tree)]


def _spans(proof: Proof, path: str, tree: Tree) -> list[Span]:
    quote = proof["quote"]
    if spans := _in_code(quote, path, tree):
        return spans
    text = tree.parsed(path, as_text) or ""
    if not _code_of(quote, path) or (_PROSE.match(quote) and "code" not in proof):
        return matching.in_prose(quote, text)
    # It may begin or end inside a docstring, where comments cannot be told from the quote alone.
    code = (tree.parsed(path, uncommented) or "").split("\n")
    whole = matching.from_line_start(quote, text) if "\n" in quote else []
    return [(first, last) for first, last in whole if 0 < len(_filled(code[first - 1 : last])) <= last - first]


def _in_code(quote: str, path: str, tree: Tree) -> list[Span]:
    return matching.in_code(_code_of(quote, path), tree.parsed(path, uncommented) or "")


def _code_of(quote: str, path: str) -> str:
    """Nothing, if all its words are in a comment: the `}` of `} // done` would be found anywhere."""
    code = uncommented(path, quote.encode())
    return code if re.search(r"\w", code) else ""


def _has_comments(path: str) -> bool:
    marks = "# a\n// a\n-- a\n; a"
    return uncommented(path, marks.encode()) != marks


def _elsewhere(proof: Proof, path: str, tree: Tree) -> list[_Place]:
    """The other files of its type that have the quote, in a definition of the same name."""
    words = re.findall(r"\w+", MASK.sub(" ", _code_of(proof["quote"], path) or proof["quote"]))
    longest = sorted(set(words), key=lambda word: (-len(word), word))[:3]
    holders = [set(_holders(word, path, tree)) for word in longest]
    places = []
    for other in sorted(set.intersection(*holders or [set()]) - {path}):
        if is_aside(other) == is_aside(path):
            spans = _spans(proof, other, tree)
            kept = (span for span in spans if is_within(proof.get("within"), other, span, tree))
            places += [_Place(other, span) for span in kept][:1]
    return places


def _holders(word: str, path: str, tree: Tree) -> list[str]:
    """The files of the same type as this one that have the word. The index knows only code, and words with spaces."""
    ending = posixpath.splitext(path)[1] or posixpath.basename(path)
    if is_code(path) and word.isascii():
        return [other for other in tree.holding(word) if other.endswith(ending)]
    tree.prefetch(others := [other for other in tree.files(ending) if other.endswith(ending) and is_written(other)])
    found = []
    for other in others:
        with suppress(UndecidableError):
            found += [other] if word and word in (tree.parsed(other, as_text) or "") else []
    return found


def _likeness(path: str, other: str) -> tuple[bool, float]:
    return posixpath.basename(path) == posixpath.basename(other), SequenceMatcher(None, path, other).ratio()


def _nearest(proof: Proof, path: str, tree: Tree, least: float = _LEAST_LIKENESS) -> Span | None:
    """The lines that are most like the quote: in its own definition, if any there are like it at all."""
    wanted = tokens(proof["quote"])
    words = set(re.findall(r"\w+", proof["quote"]))
    lines = (tree.parsed(path, as_text) or "").split("\n")
    shared = [words.intersection(re.findall(r"\w+", line[:500])) for line in lines]
    spread = Counter(word for found in shared for word in found)
    height = len(proof["quote"].split("\n"))

    def rarity(first: int) -> float:
        return sum(1 / spread[word] for word in sorted(set[str]().union(*shared[first - 1 : first - 1 + height])))

    def likeness(span: Span) -> float:
        there = tokens("\n".join(line[:500] for line in lines[span[0] - 1 : span[1]]))
        return SequenceMatcher(None, wanted, there, autojunk=False).ratio()

    starts = sorted((at for at, found in enumerate(shared, 1) if found), key=rarity, reverse=True)[:_MOST_PLACES]
    starts.sort(key=lambda at: not is_within(proof.get("within"), path, (at, at), tree))
    spans = [
        (at, at + more) for at in starts[:_WINDOWS_COMPARED] for more in range(MAX_LINES) if at + more <= len(lines)
    ]
    alike = {span: score for span in spans if (score := likeness(span)) >= least}
    at_home = [span for span in alike if is_within(proof.get("within"), path, span, tree)]
    return max(at_home or alike, key=alike.__getitem__, default=None)


def _quoted(path: str, span: Span, tree: Tree) -> list[str]:
    return _filled(masked_lines(tree.parsed(path, as_text) or "")[span[0] - 1 : span[1]])


def _filled(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def _tidy(lines: Sequence[str]) -> str:
    return dedent("\n".join(line.rstrip() for line in lines)).strip("\n")


TOP = "the top level"

_DECORATOR = lazy(r"\s*(?:@|#\[)")
_HEADER = lazy(r"\[+([^\]]+)\]+\s*$")
_NAME = lazy(r"\w[\w./:-]*(?<!:)")


def is_outlined(path: str) -> bool:
    return path.endswith(SOURCE)


def around(path: str, span: Span, tree: Tree) -> str:
    """Its full name, such as `Client.send`. It is empty where only a grammar that is not installed could tell."""
    if path.endswith(GRAMMAR_ABSENT):
        return ""
    if not is_outlined(path):
        return _section((tree.parsed(path, uncommented) or "").split("\n")[: span[0]])
    first, last = span
    definitions = _definitions(path, tree)
    lines = (tree.parsed(path, as_text) or "").split("\n")
    while last < len(lines) and _DECORATOR.match(lines[last - 1]):
        last += 1
    holding = [one for one in definitions if one.line <= first <= one.end]
    begun = [one for one in definitions if first < one.line <= last] if _DECORATOR.match(lines[first - 1]) else []
    # A function comes first: what it assigns is a definition too, and may be assigned in others as well.
    inner = min(holding, key=lambda one: (one.params is None, one.end - one.line, -len(one.owner)), default=None)
    chosen = min(begun, key=lambda one: one.line, default=inner)
    return ".".join((*chosen.owner, chosen.name)) if chosen else TOP


def is_within(name: str | None, path: str, span: Span, tree: Tree) -> bool:
    """A name that was written by hand may be that of a class, or leave the class out."""
    if name and path.endswith(GRAMMAR_ABSENT):  # it was found on a machine that has the grammar
        text = tree.parsed(path, uncommented) or ""
        return name == TOP or set(re.findall(r"\w+", name.rpartition(".")[2])) <= set(re.findall(r"\w+", text))
    if name is None or (found := around(path, span, tree)) == name:
        return True
    if not is_outlined(path):
        return False
    return found.startswith(f"{name}.") if name in _names(path, tree) else f".{name}." in f".{found}."


def hands_over(name: str | None, path: str, span: Span, tree: Tree) -> bool:
    """Whether these lines are in a function that it calls, or in the same function taken out of its class."""
    if not name or name == TOP or not is_outlined(path):
        return False
    new = around(path, span, tree).rpartition(".")[2]
    definitions = _definitions(path, tree)
    own = [one for one in definitions if ".".join((*one.owner, one.name)) == name]
    if not own:
        return new == name.rpartition(".")[2] and "." not in around(path, span, tree)
    code = (tree.parsed(path, uncommented) or "").split("\n")
    call = re.compile(rf"(?<![\w.]){re.escape(new)}\(|\b(?:self|this)\.{re.escape(new)}\(")
    return any(call.search(line) for one in own for line in code[one.line : one.end])


def has_left(name: str | None, path: str, tree: Tree) -> bool:
    """Whether the file no longer defines it at all, or may not."""
    if name in (None, TOP):
        return False
    if not is_outlined(path):
        return path.endswith(GRAMMAR_ABSENT)
    return not any(f".{name}." in f".{one}." for one in _names(path, tree))


def _names(path: str, tree: Tree) -> set[str]:
    return {".".join((*one.owner, one.name)) for one in _definitions(path, tree)}


def _definitions(path: str, tree: Tree) -> list[Definition]:
    shape = tree.parsed(path, outline)
    return [one for named in shape.definitions.values() for one in named if not one.local] if shape else []


def _section(lines: list[str]) -> str:
    """Of the last of these lines."""
    names = []
    depth = _indent(lines[-1])
    for line in reversed(lines[:-1]):
        if section := _HEADER.match(line):
            names.append(section[1])
            break
        if line.strip() and _indent(line) < depth:
            depth = _indent(line)
            names += _NAME.findall(line)[:1]
    return ".".join(reversed(names)) or TOP


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
