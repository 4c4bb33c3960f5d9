"""Rust."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goncho_md.project.outline.model import Import, Outline, Param, inner, part, text, type_name

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = ("struct_item", "enum_item", "union_item", "trait_item", "mod_item")
_VALUES = ("const_item", "static_item", "field_declaration", "enum_variant", "associated_type", "macro_definition")


def read(node: Node, found: Outline, owner: tuple[str, ...] = ()) -> None:
    for child in inner(node):
        kind = child.type
        name = part(child, "name")
        body = child.child_by_field_name("body")
        if kind in ("function_item", "function_signature_item"):
            patterns = (part(param, "pattern") for param in inner(child, "parameters") if param.type == "parameter")
            found.define(name, owner, child, tuple(Param(pattern.removeprefix("mut ")) for pattern in patterns))
        elif kind in _VALUES:
            found.define(name, owner, child, value=child.child_by_field_name("value"))
        elif kind == "type_item":
            found.define(name, owner, child, bases=(type_name(child.child_by_field_name("type")),))
        elif kind in _TYPES:
            found.define(name, owner, child, bases=())
        elif kind == "impl_item":
            name = type_name(child.child_by_field_name("type"))
            if trait := type_name(child.child_by_field_name("trait")):
                # An impl lends the trait's default methods to the type, without defining the type.
                found.define(f"impl {name}", owner, child, bases=(trait,))
        elif kind == "use_declaration":
            uses = _uses(child.child_by_field_name("argument"), "")
            found.imports += uses
            (found.exported if text(child).startswith("pub") else found.private).update(use.name for use in uses)
        elif kind == "macro_invocation":
            found.unparsed += f"\n{text(child)}"
        elif kind in ("expression_statement", "ERROR"):
            read(child, found, owner)
        if body and kind in (*_TYPES, "impl_item", "foreign_mod_item"):
            read(body, found, (*owner, name) if name else owner)


def _uses(node: Node | None, base: str) -> list[Import]:
    if node is None:
        return []
    if node.type in ("use_list", "scoped_use_list"):
        if prefix := part(node, "path"):
            base += f"{prefix}::"
        return [found for item in inner(node, "list") or inner(node) for found in _uses(item, base)]
    module, _, name = (base + (part(node, "path") if node.type == "use_as_clause" else text(node))).rpartition("::")
    return [Import(part(node, "alias") or name, module, name)]
