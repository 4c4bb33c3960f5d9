"""From what a language's query captures to an outline. The queries are in `queries.scm`.

| Capture | The node |
|---|---|
| `@type`, `@function`, `@value` | defines one. `@name` and `@owner` help where the grammar has no field for them. |
| `@member`, `@attribute` | defines a value even inside a function: for all, or for its object. |
| `@extension`, `@base` | adds members to the type `@owner`; lends its members to the type around it. |
| `@import`, `@export` | binds `@alias` or `@original` of `@module`, for this file alone or for its users too. |
| `@local`, `@skip` | holds only local definitions; holds none that count. |
| `@open` | calls a function at once, so that what its `@body` defines is not local. |
| `@exported`, `@unparsed` | is a name that is passed on; may define anything that it names. |
"""

from __future__ import annotations

import heapq
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.project.tree import fingerprint
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Node

Captures = dict[str, list["Node"]]

_ROLES = "local skip open base exported unparsed export import type extension function attribute member value".split()  # noqa: SIM905
_NAMES = ("identifier", "name", "constant", "variable_declaration")
_FUNCTIONS = ("lambda", "arrow_function", "function_expression", "generator_function", "function_type")
_WRAPPERS = ("as_expression", "satisfies_expression", "parenthesized_expression", "non_null_expression")
_NO_OWNERS = ("module", "exports", "prototype", "this")
_OPEN_ENDED = lazy(r"\*|&(?!self|mut|')|\.\.\.|vararg ")
_REQUIRE = lazy(r"""require\(['"]([^'"]+)['"]\)(?:\.(\w+))?""")


class Param(NamedTuple):
    name: str
    optional: bool = False
    rest: str = ""  # "*" takes any further positions, "**" any further names
    by_name: bool = False  # it has no position


class Definition(NamedTuple):
    """`owner` is the enclosing names, outermost first. `bases` is None for what cannot have members."""

    name: str
    owner: tuple[str, ...]
    line: int
    code: bytes = b""
    params: tuple[Param, ...] | None = None
    value: str | None = None
    bases: tuple[str, ...] | None = None
    local: bool = False
    end: int = 0

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.code) if self.code else ""


class Import(NamedTuple):
    """`name` is "*" for all of a module's names. `original` is None where the module itself is bound."""

    name: str
    module: str
    original: str | None


@dataclass(slots=True)
class Outline:
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    imports: list[Import] = field(default_factory=list)
    private: set[str] = field(default_factory=set)  # imported for the file's own use, and not passed on
    exported: set[str] = field(default_factory=set)
    unparsed: str = ""  # code that the grammar or we cannot read, and that may define anything it names


def text(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def part(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def inner(node: Node | None, name: str | None = None) -> list[Node]:
    """The named children of a node, or of one of its fields, without comments."""
    node = node.child_by_field_name(name) if node and name else node
    return [child for child in node.named_children if not child.type.endswith("comment")] if node else []


def type_name(node: Node | None) -> str:
    """`Base` from `*pkg.Base[T]`, `&mut a::Base<T>` and the like."""
    written = text(node)
    for opening in "<[(":
        written = written.partition(opening)[0]
    return (written.replace("::", ".").rpartition(".")[2].split() or [""])[-1].lstrip("*&")


class _Zone(NamedTuple):
    """What is defined before `end` belongs to `owner`. `bases` grows as those of the type are met."""

    end: int
    owner: tuple[str, ...] = ()
    mode: str = "open"
    bases: list[str] | None = None


class Reader:
    def __init__(self, matches: list[tuple[int, Captures]]) -> None:
        self._found = Outline()
        self._count = 0
        self._defined: list[tuple[Definition, list[str] | None]] = []
        self._done: set[tuple[int, int]] = set()
        self._waiting: list[tuple[int, int, int, int, Node, Captures | _Zone]] = [
            (node.start_byte, -node.end_byte, _ROLES.index(role), at, node, captures)
            for at, (_, captures) in enumerate(matches)
            for role in captures.keys() & _ROLES
            for node in captures[role][:1]
        ]

    def read(self) -> Outline:
        """Outer nodes come first, so that the zones around a node are known when it is met."""
        zones = [_Zone(1 << 62)]
        heapq.heapify(self._waiting)
        while self._waiting:
            start, _, rank, _, node, what = heapq.heappop(self._waiting)
            while zones[-1].end <= start:
                zones.pop()
            if zone := what if isinstance(what, _Zone) else self._take(_ROLES[rank], node, what, zones[-1]):
                zones.append(zone)
        for entry, bases in self._defined:
            if bases or not entry.name.startswith("impl "):
                known = entry if bases is None else entry._replace(bases=tuple(bases))
                self._found.definitions.setdefault(entry.name, []).append(known)
        return self._found

    def _take(self, role: str, node: Node, captures: Captures, zone: _Zone) -> _Zone | None:
        if role in ("local", "skip"):
            is_a_block = node.type == "statement_block" and not part(node.parent or node, "parameters")
            return None if is_a_block and role == "local" else _Zone(node.end_byte, zone.owner, role)
        if zone.mode == "skip" and role != "member":
            return None
        if role == "open":
            self._enter(captures["body"][0], zone.owner, zone.mode)
        elif role == "base" and zone.bases is not None:
            zone.bases.append(type_name(node))
        elif role == "exported":
            self._found.exported.add(text(node))
        elif role == "unparsed":
            self._found.unparsed += f"\n{text(node)}"
        elif role in ("import", "export"):
            for entry in _imports(node, captures):
                self._bind(entry, is_passed_on=role == "export" and zone.mode == "open")
        elif role == "value" and zone.mode == "local":
            if node.type == "variable_declarator" and _is_function(_value(node, node)):
                self._define(role, node, captures, zone)
        elif role != "base":
            return self._define(role, node, captures, zone)
        return None

    def _enter(self, node: Node, owner: tuple[str, ...], mode: str) -> None:
        """A zone that starts further on."""
        zone = _Zone(node.end_byte, owner, mode)
        self._count += 1
        rank = -1 if mode == "local" else len(_ROLES)
        heapq.heappush(self._waiting, (node.start_byte, -node.end_byte, rank, -self._count, node, zone))

    def _bind(self, entry: Import, *, is_passed_on: bool) -> None:
        if entry not in self._found.imports:
            self._found.imports.append(entry)
        (self._found.exported if is_passed_on else self._found.private).add(entry.name)
        if is_passed_on and entry.original and not entry.module:
            self._found.exported.add(entry.original)

    def _define(self, role: str, node: Node, captures: Captures, zone: _Zone) -> _Zone | None:
        written = captures.get("name", [node])[0]
        if (node.id, written.id) in self._done:  # the first role that a query gives it counts
            return None
        self._done.add((node.id, written.id))
        named, listed = _declared(written) if written == node or "declarator" in written.type else (written, None)
        *above, name = [*map(type_name, captures.get("owner", ())), *_path(None if role == "extension" else named)] or [
            "default" * (node.type == "class")
        ]
        owner = (*zone.owner, *(one for one in above if one not in _NO_OWNERS or role != "member"))
        is_local = role == "attribute" or (zone.mode == "local" and role != "member")
        entry = Definition(name, owner, node.start_point[0] + 1, local=is_local, end=node.end_point[0] + 1)
        if role in ("type", "extension"):
            # What an extension adds is the type's, but it does not define the type.
            return self._type(node, entry._replace(name=f"impl {name}") if role == "extension" else entry, name)
        if role == "function" or listed:
            self._add(node, entry._replace(params=_params(listed or node)))
            return _Zone(node.end_byte, zone.owner, "skip")
        value = _value(node, written)
        has_members = value is not None and value.type in ("object", "object_type") and role != "attribute"
        if self._is_passed_along(name, owner, written, node, value, role):
            name = ""
        elif value and value.type == "class":
            self._done.add((value.id, value.id))
            return self._type(node, entry, name)
        elif value and _is_function(value):
            self._add(node, entry._replace(params=_params(value)))
        elif role != "attribute" or owner or node.type != "assignment":
            is_state = role == "attribute" and node.type != "assignment"
            stated = text(value) if value and value.end_byte - value.start_byte <= 2000 and not is_state else None
            self._add(node, entry._replace(value=stated), [] if has_members else None)
        if value:
            self._enter(value, (*owner, name) if has_members and name else owner, "open" if has_members else "local")
        return None

    def _type(self, node: Node, entry: Definition, name: str) -> _Zone:
        """A record, or the type of a function, has parameters too."""
        value = node.child_by_field_name("value")
        function = value if _is_function(value) else node if node.child_by_field_name("parameters") else None
        bases: list[str] = []
        self._add(node, entry._replace(params=function and _params(function)), bases)
        return _Zone(node.end_byte, (*entry.owner, name) if name else entry.owner, "open", bases)

    def _add(self, node: Node, entry: Definition, bases: list[str] | None = None) -> None:
        if entry.name:
            self._defined.append((entry._replace(code=node.text or b""), bases))

    def _is_passed_along(
        self, name: str, owner: tuple[str, ...], written: Node, node: Node, value: Node | None, role: str
    ) -> bool:
        """CommonJS imports and exports by assignment, which then defines nothing."""
        source = node.child_by_field_name("value") or value
        said = text(source) if source and source.end_byte - source.start_byte < 300 else ""
        is_whole = role == "member" and name in (*_NO_OWNERS, "default")
        if required := _REQUIRE.fullmatch(said):
            key = part(written.parent or written, "key") or name
            original = "*" if is_whole else required[2] if value else key
            self._bind(Import("*" if is_whole else name, required[1], original), is_passed_on=role == "member")
        elif value and value.type.endswith("identifier") and (is_whole or (said == name and not owner)):
            self._found.exported.add(said)
        else:
            return (is_whole and not (value and value.type == "class")) or said == "void 0"
        return True


def _declared(node: Node) -> tuple[Node | None, Node | None]:
    """The name, and the declarator of a function that C nests around it."""
    listed = None
    while True:
        if node.type == "function_declarator":
            listed = node
        is_wrapped = node.type in ("reference_declarator", "parenthesized_declarator", "spread_parameter")
        if not (nested := node.child_by_field_name("declarator") or (is_wrapped and inner(node) and inner(node)[-1])):
            break
        node = nested
    if node.type.endswith(_NAMES):
        return node, listed
    named = node.child_by_field_name("name") or node.child_by_field_name("left")
    return named or next((child for child in inner(node) if child.type.endswith(_NAMES)), None), listed


def _path(name: Node | None) -> list[str]:
    if name and name.type in ("string", "number", "private_property_identifier", "computed_property_name"):
        return [text(name).strip("'\"")]
    written = re.sub(r"[<\[].*|(?<!:):(?!:).*|^(?:var|let) ", "", text(name), flags=re.DOTALL)
    return re.findall(
        r"[^\W\d][\w$]*" if name and re.search("name|variable", name.type) else r"(?:[^\W\d]|\$)[\w$]*", written
    )


def _value(node: Node, name: Node) -> Node | None:
    """Without what only gives it a type or freezes it. One of several names that are unpacked has none."""
    if name != node and name.parent and "pattern" in name.parent.type:
        return None
    if node.type == "shorthand_property_identifier":
        return node
    holder = name if name.type == "init_declarator" else node
    value = holder.child_by_field_name("value") or holder.child_by_field_name("right")
    value = value or next((child.next_named_sibling for child in holder.children if child.type == "="), None)
    if value is None and node.type.endswith(("_signature", "field_definition")):
        return next(iter(inner(node, "type")), None)
    if value and value.type == "expression_list" and node.type.endswith("_spec"):
        names = [one for one in node.children_by_field_name("name") if one.is_named]
        return dict(zip(names, inner(value), strict=True)).get(name) if len(names) == len(inner(value)) else None
    while value and value.type in ("assignment", "assignment_expression"):
        value = value.child_by_field_name("right")
    while value and (value.type in _WRAPPERS or part(value, "function") == "Object.freeze"):
        value = next(iter(inner(value, "arguments") or inner(value)), None)
    return value


def _is_function(value: Node | None) -> bool:
    return value is not None and value.type in _FUNCTIONS


def _params(function: Node) -> tuple[Param, ...]:
    params: list[Param] = []
    by_name = False
    for group in _parameter_groups(function):
        own = next((node for node in group if node.type.endswith(("parameter", "parameter_declaration"))), group[-1])
        written = " ".join(map(text, group))
        signs = {node.type for node in (*group, *own.children)}
        is_open = signs & {"...", "params"} or "variadic" in own.type or _OPEN_ENDED.match(written)
        rest = "**" if written.startswith("**") else "*" * bool(is_open)
        is_keyword = own.type == "keyword_parameter"
        optional = bool(rest or is_keyword or signs & {"=", "?"})
        params += [Param(name, optional, rest, is_keyword or (by_name and not rest)) for name in _param_names(own)]
        by_name = by_name or (written.startswith("*") and "splat_parameter" not in own.type)
    return tuple(params)


def _parameter_groups(function: Node) -> list[list[Node]]:
    """Some grammars put a default value or a `vararg` beside its parameter, so all between two commas is read."""
    if single := function.child_by_field_name("parameter"):
        return [[single]]
    lists = (child for child in inner(function) if child.type.endswith(("parameters", "parameter_list", "params")))
    listed = function.child_by_field_name("parameters")
    listed = listed or next((child for child in lists if not child.type.startswith("type")), function)
    children = [child for child in listed.children if not child.type.endswith("comment")]
    types = [child.type for child in children]
    if "(" in types and ")" in types:
        children = children[types.index("(") + 1 : types.index(")")]
    elif not listed.type.endswith("parameters"):
        return []
    return [list(group) for is_comma, group in groupby(children, lambda child: child.type == ",") if not is_comma]


def _param_names(param: Node) -> list[str]:
    """Go gives several names one type, or has only the type. What is unpacked goes by its pattern."""
    if param.type.endswith("parameter_declaration") and param.child_by_field_name("declarator") is None:
        names = list(map(text, param.children_by_field_name("name"))) or [part(param, "type")]
        return [name for name in names if name != "void"]
    pattern = param.child_by_field_name("pattern") or param.child_by_field_name("left") or param
    if re.search(r"(?:object|array|tuple|struct)_pattern", pattern.type):
        return [text(pattern)]
    pattern = inner(pattern)[0] if pattern.type == "typed_parameter" else pattern
    return [] if pattern.type == "self_parameter" else _path(_declared(pattern)[0] or pattern)[-1:]


def _imports(node: Node, captures: Captures) -> list[Import]:
    if node.type == "use_declaration":
        return _uses(node.child_by_field_name("argument"), "")
    module, original, alias = (
        text(captures[key][0]) if key in captures else "" for key in ("module", "original", "alias")
    )
    return [Import(alias or original or module, module.strip("'\""), original or None)]


def _uses(node: Node | None, base: str) -> list[Import]:
    """Rust's lists of imports nest to any depth, which a query cannot follow."""
    if node is None:
        return []
    if node.type in ("use_list", "scoped_use_list"):
        base += f"{part(node, 'path')}::" if part(node, "path") else ""
        return [found for item in inner(node, "list") or inner(node) for found in _uses(item, base)]
    module, _, name = (base + (part(node, "path") if node.type == "use_as_clause" else text(node))).rpartition("::")
    return [Import(part(node, "alias") or name, module, name)]
