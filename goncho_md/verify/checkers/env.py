"""Environment variables."""

from __future__ import annotations

import re

from goncho_md.model import Citation
from goncho_md.project.source import uncommented
from goncho_md.project.tree import Tree
from goncho_md.verify.checker import EVERYWHERE, Finding
from goncho_md.verify.checkers.words import used_in


class EnvChecker:
    kinds = ("env",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        name = citation.target
        if path := used_in(name, tree, main_only=True):
            return Finding("ok", f"in {path}", file=path, needle=name, paths=(path,), reason="mentioned")
        for path in tree.holding("BaseSettings"):
            if name in (tree.parsed(path, _settings_fields) or ()):
                return Finding("ok", f"in {path}", file=path)
        return Finding("missing", f"nothing in the project reads or sets {name}", needle=name, paths=EVERYWHERE)


def _settings_fields(path: str, data: bytes) -> set[str]:
    """The variables that pydantic's settings classes read, which are spelled out nowhere."""
    code = uncommented(path, data)
    prefixes = re.findall(r"""env_prefix["']?\s*[=:]\s*["'](\w*)""", code) or [""]
    return {f"{prefix}{field}".upper() for prefix in prefixes for field in re.findall(r"(?m)^[ \t]+(\w+) *:", code)}
