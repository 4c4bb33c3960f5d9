"""Go."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goncho_md.project.outline.model import Outline, Param, inner, part, text, type_name

if TYPE_CHECKING:
    from tree_sitter import Node


def read(node: Node, found: Outline) -> None:
    for child in inner(node):
        if child.type in ("function_declaration", "method_declaration"):
            owner = tuple(type_name(item.child_by_field_name("type")) for item in inner(child, "receiver"))
            found.define(part(child, "name"), owner, child, _params(child))
        elif child.type in ("type_spec", "type_alias"):
            _type(child, found)
        elif child.type in ("const_spec", "var_spec"):
            names = [name for name in child.children_by_field_name("name") if name.is_named]
            values = inner(child, "value")
            for at, name in enumerate(names):
                found.define(text(name), (), child, value=values[at] if len(values) == len(names) else None)
        elif child.type.endswith(("_declaration", "_list", "ERROR")):
            read(child, found)


def _type(node: Node, found: Outline) -> None:
    name = part(node, "name")
    shape = node.child_by_field_name("type")
    bases = [type_name(shape)] if node.type == "type_alias" else []
    members = inner(shape) if shape and shape.type in ("struct_type", "interface_type") else []
    for member in inner(members[0]) if members and members[0].type == "field_declaration_list" else members:
        names = member.children_by_field_name("name")
        if not names:  # an embedded type lends its members
            bases.append(type_name(member.child_by_field_name("type") or member))
        for field in names:
            found.define(text(field), (name,), member, _params(member) if member.type == "method_elem" else None)
    found.define(name, (), node, bases=tuple(bases))


def _params(function: Node) -> tuple[Param, ...]:
    params = []
    for node in inner(function, "parameters"):
        rest = "*" if node.type.startswith("variadic") else ""
        names = [text(name) for name in node.children_by_field_name("name")] or [part(node, "type")]
        params += [Param(name, bool(rest), rest) for name in names]
    return tuple(params)
