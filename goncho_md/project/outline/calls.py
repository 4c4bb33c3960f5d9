"""The calls of a source file, which is where commands are declared."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.project.outline import syntax
from goncho_md.project.outline.reader import inner, part, text
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from tree_sitter import Node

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
