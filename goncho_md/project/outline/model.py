"""What a source file defines and imports, in terms that all languages share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from goncho_md.project.tree import fingerprint

if TYPE_CHECKING:
    from tree_sitter import Node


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
