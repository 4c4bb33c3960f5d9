"""One small checker for each kind of citation. Each is imported when first needed, since a hook starts cold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from goncho_md.model import Citation
from goncho_md.project.runners import RUNNERS
from goncho_md.project.tree import Tree, UndecidableError, Within
from goncho_md.project.work_tree import WorkTree
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checker import Checker, Confidence, Finding

_BUILT_IN = {
    **dict.fromkeys(("file", "folder"), ("paths", "check_path")),
    **dict.fromkeys(("symbol", "name"), ("symbols", "check_symbol")),
    **dict.fromkeys(("branch", "tag", "commit"), ("refs", "check_ref")),
    **dict.fromkeys(("command", "subcommand", "flag"), ("commands", "check_command")),
    **dict.fromkeys(RUNNERS, ("tasks", "check_task")),
    "glob": ("paths", "check_glob"),
    "snippet": ("paths", "check_snippet"),
    "key": ("config", "check_key"),
    "dependency": ("dependencies", "check_dependency"),
    "word": ("words", "check_word"),
    "heading": ("paths", "check_heading"),
    "env": ("words", "check_env"),
    "route": ("routes", "check_route"),
    "image": ("paths", "check_image"),
    "url": ("endpoint", "check_endpoint"),
}

PATH_KINDS = ("file", "folder")
IN_PACKAGE = "@/"
"""As the `seen` of a citation, with a folder after it: only that package is searched."""


class Present:
    """What the checkers say of the working folder, or of any other tree. A host's `own` come before the built-in."""

    def __init__(self, tree: WorkTree, own: Sequence[Checker], local: LocalSettings) -> None:
        self.tree = tree
        self._own = {kind: checker for checker in own for kind in checker.kinds}
        self._arguments = {"refs": (tree,), "endpoint": (local,)}

    def look(self, citation: Citation) -> Finding:
        def work() -> Finding:
            try:
                return self.apply(citation, self.tree)
            except UndecidableError as reason:
                return Finding("unchecked", str(reason))

        return self.tree.store.kept(citation, work, saved=False)

    def apply(self, citation: Citation, tree: Tree) -> Finding:
        """The same check, on any tree. It raises `UndecidableError`."""
        if "[REDACTED " in f"{citation.target} {citation.value}":
            raise UndecidableError("it held a secret, which was masked")
        if citation.seen and citation.seen.startswith(IN_PACKAGE):
            tree, citation = Within(tree, citation.seen.removeprefix(IN_PACKAGE)), replace(citation, seen=None)
        self.tree.store.time_left()
        finding = self._check(citation, tree)
        if finding.verdict != "ok" and citation.seen_in and tree.live:
            tree.kind(citation.seen_in)  # it raises if the file that had it is in an unseen submodule
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            if tree.live and is_searched_for(citation) and (unseen := tree.unseen()):
                raise UndecidableError(f"it may be in {unseen[0]}, which cannot be read here")
            return Finding("ok", "absent, as stated", reason="absent")
        where = "" if finding.file in (None, citation.target) else f" ({finding.file})"
        confidence = max(finding.confidence, Confidence.PLAUSIBLE)
        detail = f"{citation.target} exists{where}"
        return replace(finding, verdict="changed", detail=detail, confidence=confidence, reason="back")

    def _check(self, citation: Citation, tree: Tree) -> Finding:
        if citation.kind in self._own:  # what it reads is not known, so nothing tells when its answer ends
            self.tree.store.do_not_keep()
            return self._own[citation.kind].check(citation, tree)
        if citation.kind not in _BUILT_IN:
            raise UndecidableError(f"no checker knows the kind {citation.kind!r}")
        module, name = _BUILT_IN[citation.kind]
        check: Callable[..., Finding] = getattr(import_module(f"{__name__}.{module}"), name)
        return check(*self._arguments.get(module, ()), citation, tree)


def is_searched_for(citation: Citation) -> bool:
    """Whether it may be in any file of the project."""
    return not citation.file and citation.kind in ("symbol", "name", "word", "env", "route", "flag", "subcommand")
