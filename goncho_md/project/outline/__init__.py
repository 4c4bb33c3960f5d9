"""Source files read through tree-sitter, so that a name in a comment or a string is not taken for a definition."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.project.outline.reader import Captures, Definition, Outline, Reader, text
from goncho_md.project.source import SOURCE, Language, language_of, searchable
from goncho_md.project.tree import UndecidableError

if TYPE_CHECKING:
    import tree_sitter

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

    return Parser(_grammar(_language(path))).parse(searchable(data)).root_node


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
