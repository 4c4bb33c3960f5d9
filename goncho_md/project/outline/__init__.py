"""A source file's definitions and calls, read through tree-sitter, so that a comment or a string passes for neither."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.project.outline.reader import Captures, Definition, Outline, Reader, inner, part, text
from goncho_md.project.source import SOURCE, Language, as_text, language_of
from goncho_md.project.tree import UndecidableError
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

_DEEPEST = 150  # nothing that a text cites is nested further, and a chain of any length would take quadratic time
_NOT_DECLARATIONS = ("pair", "shorthand_property_identifier", "assignment_expression", "property_signature")


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    import tree_sitter

    return tree_sitter.Language(getattr(import_module(language.package), language.grammar.partition(".")[2])())


@cache
def _query(language: Language) -> tree_sitter.Query:
    from tree_sitter import Query

    sections = Path(__file__).with_name("queries.scm").read_text("utf-8").split("\n;; ")[1:]
    by_name = dict(section.split("\n", 1) for section in sections)
    return Query(_grammar(language), "".join(by_name[name] for name in language.queries.split()))


def _language(path: str) -> Language:
    language = language_of(path)
    if language is None or not path.endswith(SOURCE):
        raise UndecidableError(f"there is no grammar for {path}")
    return language


def syntax(path: str, data: bytes) -> tree_sitter.Node:
    from tree_sitter import Parser

    return Parser(_grammar(_language(path))).parse(as_text(path, data).encode()).root_node


def _matches(path: str, root: tree_sitter.Node) -> list[tuple[int, Captures]]:
    from tree_sitter import QueryCursor

    cursor = QueryCursor(_query(_language(path)))
    cursor.set_max_start_depth(_DEEPEST)
    return cursor.matches(root)


def declared(path: str, data: bytes) -> list[Definition]:
    """Every constant and variable, as if it were local. An outline leaves out those inside functions."""
    return [
        entry._replace(local=True)
        for at, captures in _matches(path, syntax(path, data))
        if "value" in captures and captures["value"][0].type not in _NOT_DECLARATIONS
        for entries in Reader([(at, captures)]).read().definitions.values()
        for entry in entries
    ]


def outline(path: str, data: bytes) -> Outline:
    root = syntax(path, data)
    try:
        found = Reader(_matches(path, root)).read()
    except RecursionError as error:
        raise UndecidableError(f"{path} is nested too deeply") from error
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        if node.is_error:
            found.unparsed += f"\n{text(node)}"
        else:
            waiting += [child for child in node.children if child.has_error]
    return found


_WANTED = re.compile(rb"[Cc]ommand|[Pp]arser|[gG]roup|[Tt]yper|alias")
_CALLS = ("call", "call_expression", "new_expression", "method_invocation", "annotation")
_QUOTED = lazy(r"""[rRuUbB]?#*(["'`])((?:(?!\1|\$\{).)*)\1#*""", re.DOTALL)
_LONGEST = 300


class Call(NamedTuple):
    """Arguments are source text. `target` is the name that the result is assigned to, or that it decorates."""

    receiver: str
    name: str
    args: tuple[str, ...]
    keywords: Mapping[str, str]
    target: str = ""


def string_value(source: str) -> str | None:
    found = _QUOTED.fullmatch(source)
    return found[2] if found else None


def read_calls(path: str, data: bytes) -> list[Call]:
    calls = []
    waiting = [syntax(path, data)]
    while waiting:
        node = waiting.pop()
        kind = node.type
        if not _WANTED.search(node.text or b""):  # walking all of a tree from Python is slow
            continue
        if kind in _CALLS or (kind == "decorator" and inner(node) and inner(node)[0].type not in _CALLS):
            calls.append(_call(node))
        waiting += reversed(node.named_children)
    return calls


def _call(node: Node) -> Call:
    fields = (node.child_by_field_name(name) for name in ("function", "constructor", "name"))
    callee = next(filter(None, fields), None) or inner(node)[0]
    members = inner(callee)
    name, receiver = (text(members[-1]), members[0]) if len(members) > 1 else (_short(callee), None)
    # A chain such as `program.option("-a").command("b")` has one receiver for all its links.
    while receiver and receiver.type == "call_expression" and len(links := inner(receiver, "function")) > 1:
        receiver = links[0]
    args = []
    keywords = {}
    for arg in inner(node, "arguments"):
        if arg.type in ("keyword_argument", "element_value_pair"):
            keywords[part(arg, "name") or part(arg, "key")] = _short(arg.child_by_field_name("value"))
        else:
            args.append(_short(arg))
    holder = node if node.type == "decorator" else node.parent
    target = ""
    if holder and holder.type == "decorator" and holder.parent:
        target = part(holder.parent.child_by_field_name("definition") or holder, "name")
    elif holder and holder.type in ("assignment", "variable_declarator", "assignment_expression"):
        target = part(holder, "left") or part(holder, "name")
    return Call(_short(receiver), name, tuple(args), keywords, target)


def _short(node: Node | None) -> str:
    return text(node) if node and node.end_byte - node.start_byte <= _LONGEST else ""
