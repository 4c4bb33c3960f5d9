"""Any language whose record says which kinds of node are types, functions and values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from goncho_md.project.languages import Language
from goncho_md.project.outline.model import Outline, Param, inner, text, type_name

if TYPE_CHECKING:
    from tree_sitter import Node

_BASES = (
    "base_list",
    "superclass",
    "base_clause",
    "base_class_clause",
    "delegation_specifiers",
    "inheritance_specifier",
)
_NAMES = ("identifier", "name", "constant", "variable_declaration")
_NO_DEFINITIONS = ("block", "do_block", "lambda_literal", "argument_list", "arguments", "initializer_list")


def read(node: Node, found: Outline, language: Language, owner: tuple[str, ...] = ()) -> None:
    for child in inner(node):
        if child.type in language.types.split():
            _type(child, found, language, owner)
        elif child.type in language.functions.split():
            _member(child, child, found, owner, is_function=True)
        elif child.type in language.values.split():
            _values(child, found, language, owner)
        elif child.type not in _NO_DEFINITIONS:
            read(child, found, language, owner)


def _type(node: Node, found: Outline, language: Language, owner: tuple[str, ...]) -> None:
    path = _path(node.child_by_field_name("name"))
    only_named = node.type.endswith("specifier") and node.child_by_field_name("body") is None  # `struct a *b;` in C
    if path and not only_named:
        listed = (base for clause in inner(node) if clause.type in _BASES for base in inner(clause))
        bases = tuple(type_name(base) for base in listed if base.type != "access_specifier")
        found.define(path[-1], (*owner, *path[:-1]), node, bases=bases)
    read(node, found, language, (*owner, *path))


def _values(node: Node, found: Outline, language: Language, owner: tuple[str, ...]) -> None:
    declarators = node.children_by_field_name("declarator")
    for declarator in declarators:
        _member(node, declarator, found, owner, is_function=_declared(declarator)[1] is not None)
    if declarators:
        read(node, found, language, owner)  # C declares a type inside the declaration of a variable
    elif node.type == "enum_entry" and (cases := node.children_by_field_name("name")):
        for case in cases:
            found.define(text(case), owner, node)
    else:
        _member(node, node, found, owner, is_function=False)


def _member(node: Node, declarator: Node, found: Outline, owner: tuple[str, ...], *, is_function: bool) -> None:
    name, listed = _declared(declarator)
    if path := _path(name):
        params = tuple(_params(listed or _parameter_list(node))) if is_function else None
        value = None if is_function else _value(declarator) or _value(node)
        found.define(path[-1], (*owner, *path[:-1]), node, params, value)


def _declared(node: Node) -> tuple[Node | None, Node | None]:
    """The name, and the parameters that C nests around it."""
    listed = None
    while True:
        if node.type == "function_declarator":
            listed = node.child_by_field_name("parameters")
        nested = node.child_by_field_name("declarator")
        if nested is None and node.type in ("reference_declarator", "parenthesized_declarator") and inner(node):
            nested = inner(node)[-1]
        if nested is None:
            break
        node = nested
    if node.type.endswith(_NAMES):
        return node, listed
    named = node.child_by_field_name("name") or node.child_by_field_name("left")
    return named or next((child for child in inner(node) if child.type.endswith(_NAMES)), None), listed


def _path(name: Node | None) -> tuple[str, ...]:
    written = re.sub(r"<.*>|(?<!:):(?!:).*|^(?:var|let) ", "", text(name), flags=re.DOTALL)
    return tuple(re.findall(r"[^\W\d]\w*", written))


def _value(node: Node) -> Node | None:
    after = (child.next_named_sibling for child in node.children if child.type == "=")
    return node.child_by_field_name("value") or next(after, None)


def _parameter_list(function: Node) -> Node:
    lists = (child for child in inner(function) if child.type.endswith(("parameters", "parameter_list", "params")))
    return next((child for child in lists if not child.type.startswith("type")), function)


def _params(listed: Node) -> Iterator[Param]:
    """Some grammars put a default value or a `vararg` beside its parameter, so the text between commas is read."""
    groups: list[list[Node]] = [[]]
    children = listed.children
    types = [child.type for child in children]
    if "(" in types and ")" in types:
        children = children[types.index("(") + 1 : types.index(")")]
    elif not listed.type.endswith("parameters"):
        return
    for child in children:
        if child.type == ",":
            groups.append([])
        elif not child.type.endswith("comment"):
            groups[-1].append(child)
    for group in groups:
        own = [node for node in group if node.type.endswith(("parameter", "parameter_declaration"))] or group[-1:]
        if own and (name := _path(_declared(own[0])[0])):
            written = " ".join(map(text, group))
            rest = (
                "**"
                if written.startswith("**")
                else "*" * bool(re.search(r"^[*&]|\.\.\.|^(?:vararg|params) ", written))
            )
            by_name = own[0].type == "keyword_parameter"
            yield Param(name[-1], bool(rest or by_name or "=" in written), rest, by_name)
