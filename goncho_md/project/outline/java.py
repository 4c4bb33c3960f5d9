"""Java."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goncho_md.project.outline.model import Outline, Param, inner, part, text, type_name

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = (
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
)
_METHODS = ("method_declaration", "constructor_declaration", "annotation_type_element_declaration")


def read(node: Node, found: Outline, owner: tuple[str, ...] = ()) -> None:
    for child in inner(node):
        kind = child.type
        name = part(child, "name")
        if kind in _TYPES:
            components = _params(child) if kind == "record_declaration" else None
            found.define(name, owner, child, components, bases=_bases(child))
            for component in components or ():
                found.define(component.name, (*owner, name), child)
            read(child.child_by_field_name("body") or child, found, (*owner, name))
        elif kind in _METHODS:
            found.define(name, owner, child, _params(child))
        elif kind in ("variable_declarator", "enum_constant"):
            found.define(name, owner, child, value=child.child_by_field_name("value"))
        elif kind in ("field_declaration", "constant_declaration", "enum_body_declarations", "ERROR"):
            read(child, found, owner)


def _bases(node: Node) -> tuple[str, ...]:
    clauses = [child for child in inner(node) if child.type in ("superclass", "super_interfaces", "extends_interfaces")]
    listed = [item for clause in clauses for item in inner(clause)]
    return tuple(type_name(base) for item in listed for base in (inner(item) if item.type == "type_list" else [item]))


def _params(method: Node) -> tuple[Param, ...]:
    return tuple(
        Param(text(inner(node)[-1]), True, "*") if node.type == "spread_parameter" else Param(part(node, "name"))
        for node in inner(method, "parameters")
    )
