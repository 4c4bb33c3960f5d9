"""Source files read through tree-sitter, so that a name in a comment or a string is not taken for code."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from goncho_md.errors import InputError
from goncho_md.vault.textfile import TextFile
from goncho_md.verify.checker import UndecidableError
from goncho_md.verify.outline import go, java, python, rust, script
from goncho_md.verify.outline.model import Outline, text

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language", python.read)),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language", script.read)),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript", script.read)),
    ".tsx": ("typescript", "language_tsx", script.read),
    ".go": ("go", "language", go.read),
    ".rs": ("rust", "language", rust.read),
    ".java": ("java", "language", java.read),
}
SOURCE = tuple(_GRAMMARS)


@cache
def _language(package: str, entry: str) -> Language:
    from tree_sitter import Language

    return Language(getattr(import_module(f"tree_sitter_{package}"), entry)())


def syntax(path: str, data: bytes) -> Node:
    from tree_sitter import Parser

    try:
        source = TextFile.decode(data).text.encode()
    except InputError:
        source = data
    package, entry, _ = _GRAMMARS[path[path.rindex(".") :]]
    return Parser(_language(package, entry)).parse(source).root_node


def outline(path: str, data: bytes) -> Outline:
    root, found = syntax(path, data), Outline()
    try:
        _GRAMMARS[path[path.rindex(".") :]][2](root, found)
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
