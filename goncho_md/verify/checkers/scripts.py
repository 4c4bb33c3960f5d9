"""Make targets and package scripts."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers.config import load

_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_RULE = lazy(r"^(?!\t)([^:=#\n]+)::?(?![:=])", re.MULTILINE)
_INCLUDE = lazy(r"^[-s]?include +(.+)", re.MULTILINE)


class MakeChecker:
    kinds = ("make",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        files, doubt = _nearest(tree, _MAKEFILES, citation), None
        for path in files:
            text = (tree.read(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\\\n", " ")
            targets = [target for line in _RULE.findall(text) for target in line.split()]
            if citation.target in targets:
                return Finding("ok", file=path, needle=citation.target, paths=(path,))
            if any(fnmatchcase(citation.target, target.replace("%", "*")) for target in targets if "%" in target):
                doubt = f"a pattern rule in {path} may make it"
            if "$" in "".join(targets) and re.search(
                rf"(?m)^[^\t#.\n].*=.*(?<![\w-]){re.escape(citation.target)}(?![\w-])", text
            ):
                doubt = f"{path} may make it through a variable"
            for name in (name for line in _INCLUDE.findall(text) for name in line.split()):
                included = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                matched = [file for file in tree.files() if fnmatchcase(file, included)]
                files += [file for file in matched if file not in files]
                doubt = doubt or (f"{path} includes {name}, which is not in the project" if "$" in name else None)
        if doubt:
            raise UndecidableError(doubt)
        patterns = [*(f"**/{name}" for name in _MAKEFILES), "**/*.mk"]
        return _missing(f"there is no make target `{citation.target}`", citation, files, patterns)


class ScriptChecker:
    kinds = ("script",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        files = _nearest(tree, ("package.json",), citation)
        for path in files:
            package = load(tree, path)
            scripts = package.get("scripts") if isinstance(package, dict) else None
            if isinstance(scripts, dict) and citation.target in scripts:
                command = " ".join(str(scripts[citation.target]).split())
                if citation.value is None or citation.value in command:
                    return Finding("ok", file=path, needle=citation.target, paths=(path,))
                return Finding("changed", f"it now runs `{command[:80]}`", Confidence.PLAUSIBLE, path, paths=(path,))
        return _missing(f"there is no package script `{citation.target}`", citation, files, ["**/package.json"])


def _nearest(tree: Tree, names: tuple[str, ...], citation: Citation) -> list[str]:
    """The file that it was seen in, else every file of these names, the root's first."""
    if citation.seen_in in names and tree.kind(citation.seen_in):
        return [citation.seen_in]
    return sorted((path for name in names for path in tree.named(name)), key=lambda path: path.count("/"))


def _missing(detail: str, citation: Citation, files: list[str], patterns: list[str]) -> Finding:
    confidence = Confidence.LIKELY if files and "/" not in files[0] else Confidence.GUESS
    return Finding("missing", detail, confidence, needle=citation.target, paths=patterns)
