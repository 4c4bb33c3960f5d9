"""Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goncho_md.project.outline.model import Import, Outline, Param, inner, part, text, type_name

if TYPE_CHECKING:
    from tree_sitter import Node

_NESTING = ("_statement", "_clause", "block", "decorated_definition", "ERROR")


def read(node: Node, found: Outline, owner: tuple[str, ...] = (), in_function: bool = False) -> None:
    for child in inner(node):
        kind = child.type
        if kind == "function_definition":
            found.define(part(child, "name"), owner, child, _params(child), local=in_function)
            read(child.child_by_field_name("body") or child, found, owner, in_function=True)
        elif kind == "class_definition":
            name = part(child, "name")
            bases = tuple(type_name(base) for base in inner(child, "superclasses") if base.type != "keyword_argument")
            found.define(name, owner, child, bases=bases, local=in_function)
            read(child.child_by_field_name("body") or child, found, (*owner, name))
        elif kind == "assignment":
            _assignment(child, found, owner, in_function)
        elif kind == "type_alias_statement":
            found.define(type_name(inner(child)[0]), owner, child)
        elif kind in ("import_statement", "import_from_statement"):
            imports = _imports(child)
            found.imports += imports
            (found.private if in_function else found.exported).update(entry.name for entry in imports)
        elif kind.endswith(_NESTING):
            read(child, found, owner, in_function)


def _assignment(node: Node, found: Outline, owner: tuple[str, ...], in_function: bool) -> None:
    left = node.child_by_field_name("left")
    value = node.child_by_field_name("right")
    if value and value.type == "assignment":
        _assignment(value, found, owner, in_function)
    while value and value.type == "assignment":
        value = value.child_by_field_name("right")
    several = left is not None and left.type.endswith(("pattern_list", "_pattern"))
    for target in inner(left) if several else [left] if left else []:
        if target.type == "identifier" and not in_function:
            params = _params(value) if value and value.type == "lambda" else None
            found.define(text(target), owner, node, params, None if several else value)
        elif target.type == "attribute" and part(target, "object") in ("self", "cls") and owner:
            found.define(part(target, "attribute"), owner, node, value=None if several else value, local=True)


def _params(function: Node) -> tuple[Param, ...]:
    params = []
    by_name = False
    for node in inner(function, "parameters"):
        written = part(node, "name") or text(inner(node)[0] if node.type == "typed_parameter" else node)
        if name := written.strip("*/"):
            rest = written[: -len(name)]
            params.append(Param(name, bool(rest) or "default" in node.type, rest, by_name and not rest))
        by_name = by_name or written.startswith("*")
    return tuple(params)


def _imports(node: Node) -> list[Import]:
    module = part(node, "module_name")
    imports = [Import("*", module, "*") for child in node.children if child.type == "wildcard_import"]
    for name in node.children_by_field_name("name"):
        original = part(name, "name") or text(name)
        bound = part(name, "alias") or original
        imports.append(Import(bound, module, original) if module else Import(bound, original, None))
    return imports
