"""The definition that some lines are in. In a file with no grammar, it is their section or the key above them."""

from __future__ import annotations

import re

from goncho_md.project.outline import outline
from goncho_md.project.outline.reader import Definition
from goncho_md.project.source import GRAMMAR_ABSENT, SOURCE, as_text, uncommented
from goncho_md.project.tree import Tree
from goncho_md.text.patterns import lazy
from goncho_md.verify.proofs.matching import Span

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
