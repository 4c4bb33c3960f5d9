"""JavaScript and TypeScript."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goncho_md.project.outline.model import Import, Outline, Param, inner, part, text, type_name
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTION_VALUES = ("arrow_function", "function_expression", "function", "generator_function", "function_type")
_FUNCTIONS = ("function_declaration", "generator_function_declaration", "function_signature")
_METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_CLASSES = ("class_declaration", "abstract_class_declaration", "interface_declaration", "class")
_CONTAINERS = ("enum_declaration", "internal_module", "module", "type_alias_declaration")
_FIELDS = ("field_definition", "public_field_definition", "property_signature", "enum_assignment", "pair")
_WRAPPERS = ("as_expression", "satisfies_expression", "parenthesized_expression", "non_null_expression")
_LEAVES = ("string", "template_string", "identifier", "number", "regex", "type_annotation", "array", "jsx_element")
_REQUIRE = lazy(r"""require\(['"]([^'"]+)['"]\)(?:\.(\w+))?""")
_EXPORTS = ("module", "exports", "prototype", "default")


def read(node: Node, found: Outline, owner: tuple[str, ...] = (), local: bool = False) -> None:
    for child in inner(node):
        _visit(child, found, owner, local)


def _visit(node: Node, found: Outline, owner: tuple[str, ...], local: bool) -> None:
    kind = node.type
    if kind == "identifier" and node.parent and node.parent.type == "export_statement":
        found.exported.add(text(node))
    if kind in _LEAVES:
        return
    name = (part(node, "name") or part(node, "property") or part(node, "key")).strip("'\"")
    body = node.child_by_field_name("body")
    if kind in _FUNCTIONS or kind in _METHODS or kind in _FUNCTION_VALUES:
        if name:
            found.define(name, owner, node, _params(node), local=local)
        if name == "constructor":
            for param in inner(node, "parameters"):
                if any(child.type in ("accessibility_modifier", "readonly") for child in param.children):
                    found.define(part(param, "pattern"), owner, param)
        if body:
            # What a wrapper that is called at once declares is the module's own.
            read(body, found, owner, local or not _called_at_once(node))
    elif kind in _CLASSES:
        _class(name or "default", node, found, owner, local)
    elif kind in _CONTAINERS:
        _container(name, node, found, owner)
    elif kind in _FIELDS and not local:
        value = node.child_by_field_name("value") or next(iter(inner(node, "type")), None)
        _bind(name, node, value, found, owner, local=local)
    elif kind in ("property_identifier", "shorthand_property_identifier"):
        if not local and node.parent and node.parent.type in ("enum_body", "object"):
            _bind(text(node), node, node if kind.startswith("shorthand") else None, found, owner, local=local)
    elif kind == "variable_declarator":
        _declarator(node, found, owner, local)
    elif kind == "assignment_expression":
        _assignments(node, found, owner, local)
    elif kind == "import_statement" or (
        kind == "export_statement"
        and not (node.child_by_field_name("declaration") or node.child_by_field_name("value"))
    ):
        imports = _imports(node)
        found.imports += imports
        names = (name for entry in imports for name in (entry.name, entry.original or entry.name))
        (found.private if kind == "import_statement" else found.exported).update(names)
    elif (
        kind == "call_expression"
        and part(node, "function") == "Object.defineProperty"
        and len(args := inner(node, "arguments")) > 1
    ):
        found.define(text(args[1]).strip("'\""), _owner_of(text(args[0]).split("."), owner), node)
    else:
        read(node, found, owner, local or (kind == "arguments" and not _holds_wrapper(node)))


def _container(name: str, node: Node, found: Outline, owner: tuple[str, ...]) -> None:
    """An enum, a namespace or a type alias."""
    value = node.child_by_field_name("value")
    parts = [value, *inner(value)] if value else []
    bases = tuple(type_name(item) for item in parts if "type_identifier" in item.type or item.type == "generic_type")
    found.define(name, owner, node, _params(value) if value and value.type == "function_type" else None, bases=bases)
    if members := node.child_by_field_name("body") or value:
        read(members, found, (*owner, name))


def _holds_wrapper(arguments: Node) -> bool:
    return any(_called_at_once(child) for child in inner(arguments) if child.type in _FUNCTION_VALUES)


def _called_at_once(function: Node) -> bool:
    """`(function () {...})()`, or the factory that a UMD wrapper is given."""
    node = function.parent
    while node and node.type in ("parenthesized_expression", "member_expression"):
        node = node.parent
    if node and node.type == "arguments" and node.parent:
        return part(node.parent, "function").startswith(("(function", "function"))
    return node is not None and node.type == "call_expression"


def _class(name: str, node: Node, found: Outline, owner: tuple[str, ...], local: bool) -> None:
    bases = []
    for clause in inner(node):
        if clause.type in ("class_heritage", "extends_type_clause"):
            for base in inner(clause):
                if base.type != "implements_clause":
                    bases.append(type_name(base.child_by_field_name("value") or base))
    found.define(name, owner, node, bases=tuple(bases), local=local)
    read(node.child_by_field_name("body") or node, found, (*owner, name))


def _bind(name: str, node: Node, value: Node | None, found: Outline, owner: tuple[str, ...], *, local: bool) -> None:
    while value and (value.type in _WRAPPERS or part(value, "function") == "Object.freeze"):
        value = next(iter(inner(value, "arguments") or inner(value)), None)
    if value and value.type in _FUNCTION_VALUES:
        found.define(name, owner, node, _params(value), local=local)
        read(value, found, owner, local=True)
    elif value and value.type == "class":
        _class(name, value, found, owner, local)
    elif not owner and value and value.type.endswith("identifier") and text(value) == name:
        found.exported.add(name)  # `exports.f = f` only passes on what is declared elsewhere
    elif not local:
        members = value is not None and value.type in ("object", "object_type")
        found.define(name, owner, node, value=value, bases=() if members else None)
        if value:
            _visit(value, found, (*owner, name) if members else owner, local=not members)


def _declarator(node: Node, found: Outline, owner: tuple[str, ...], local: bool) -> None:
    target = node.child_by_field_name("name")
    value = node.child_by_field_name("value")
    required = _REQUIRE.fullmatch(text(value)[:300]) if value and value.type.endswith("_expression") else None
    if target and target.type.endswith("_pattern") and not local:
        for item in inner(target):
            name = part(item, "value") or part(item, "left") or text(item).lstrip(".")
            if required:
                found.imports.append(Import(name, required[1], part(item, "key") or name))
                found.private.add(name)
            else:
                found.define(name, owner, node)
    elif required:
        found.imports.append(Import(text(target), required[1], required[2]))
        found.private.add(text(target))
    elif target and target.type == "identifier":
        _bind(text(target), node, value, found, owner, local=local)


def _assignments(node: Node, found: Outline, owner: tuple[str, ...], local: bool) -> None:
    """Compiled TypeScript opens with `exports.a = exports.b = ... = void 0`, hundreds of names long."""
    links = []
    value = node
    while value.type == "assignment_expression" and (right := value.child_by_field_name("right")):
        links.append(value)
        value = right
    for link in links if text(value) != "void 0" else ():
        _assignment(link, value, found, owner, local)


def _assignment(node: Node, value: Node, found: Outline, owner: tuple[str, ...], local: bool) -> None:
    *path, name = part(node, "left").split(".")
    if not name.replace("$", "_").isidentifier():
        return
    if name in _EXPORTS:
        if required := _REQUIRE.fullmatch(text(value)[:300]):
            found.imports.append(Import("*", required[1], "*"))
        found.exported.update([text(value)] if value.type == "identifier" else [])
        _visit(value, found, _owner_of(path, owner), local)
    elif path == ["this"]:
        found.define(name, owner, node, _params(value) if value.type in _FUNCTION_VALUES else None, local=True)
    elif path[-1:] == ["exports"] and (source := _REQUIRE.fullmatch(text(value)[:300])):
        found.imports.append(Import(name, source[1], source[2]))
    elif path and (not local or "prototype" in path or "exports" in path):
        _bind(name, node, value, found, _owner_of(path, owner), local=False)


def _owner_of(path: list[str], owner: tuple[str, ...]) -> tuple[str, ...]:
    return (*owner, *(name for name in path if name not in (*_EXPORTS, "this")))


def _params(function: Node) -> tuple[Param, ...]:
    single = function.child_by_field_name("parameter")
    params = []
    for node in [single] if single else inner(function, "parameters"):
        written = part(node, "pattern") or part(node, "left") or text(node)
        rest = "*" if written.startswith("...") else ""
        optional = node.type in ("optional_parameter", "assignment_pattern") or bool(rest or part(node, "value"))
        params.append(Param(written.lstrip("."), optional, rest))
    return tuple(params)


def _imports(node: Node) -> list[Import]:
    module = part(node, "source").strip("'\"")
    imports = []
    waiting = inner(node)
    if module and any(child.type == "*" for child in node.children):
        imports.append(Import("*", module, "*"))
    while waiting:
        item = waiting.pop()
        if item.type.endswith("_specifier"):
            imports.append(Import(part(item, "alias") or part(item, "name"), module, part(item, "name")))
        elif item.type == "identifier":
            if module:
                imports.append(Import(text(item), module, None))
        else:
            waiting += inner(item)
    return imports
