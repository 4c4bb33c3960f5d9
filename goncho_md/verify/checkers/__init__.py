"""One small checker for each kind of citation. Each is imported when first needed, since a hook starts cold."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from goncho_md.project.runners import RUNNERS
from goncho_md.project.tree import UndecidableError
from goncho_md.project.work_tree import WorkTree
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checker import Checker

_BUILT_IN = {
    **dict.fromkeys(("file", "folder"), ("paths", "PathChecker")),
    **dict.fromkeys(("symbol", "name"), ("symbols", "SymbolChecker")),
    **dict.fromkeys(("branch", "tag", "commit"), ("refs", "RefChecker")),
    **dict.fromkeys(("command", "subcommand", "flag"), ("commands", "CommandChecker")),
    **dict.fromkeys(RUNNERS, ("tasks", "TaskChecker")),
    "glob": ("paths", "GlobChecker"),
    "snippet": ("paths", "SnippetChecker"),
    "key": ("config", "KeyChecker"),
    "dependency": ("dependencies", "DependencyChecker"),
    "word": ("words", "WordChecker"),
    "heading": ("headings", "HeadingChecker"),
    "env": ("env", "EnvChecker"),
    "route": ("routes", "RouteChecker"),
    "image": ("paths", "ImageChecker"),
    "url": ("endpoint", "EndpointChecker"),
}


class Checkers:
    """A host's own checkers come before the built-in ones."""

    def __init__(self, own: Sequence[Checker], work: WorkTree, local: LocalSettings) -> None:
        self._store = work.store
        self._by_kind = {kind: checker for checker in own for kind in checker.kinds}
        self._own = set(self._by_kind)
        self._arguments = {"refs": (work,), "endpoint": (local.verify_allow_urls, local.verify_timeout_ms / 1000)}

    def of(self, kind: str) -> Checker:
        if kind in self._own:  # what it reads is not known, so nothing tells when its answer ends
            self._store.do_not_keep()
        if kind not in self._by_kind:
            if kind not in _BUILT_IN:
                raise UndecidableError(f"no checker knows the kind {kind!r}")
            module, name = _BUILT_IN[kind]
            self._by_kind[kind] = getattr(import_module(f"{__name__}.{module}"), name)(*self._arguments.get(module, ()))
        return self._by_kind[kind]
