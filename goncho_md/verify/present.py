"""What the checkers say of the working folder, or of any other tree."""

from __future__ import annotations

from dataclasses import replace

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError, Within
from goncho_md.project.work_tree import WorkTree
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.checkers import Checkers

PATH_KINDS = ("file", "folder")
IN_PACKAGE = "@/"
"""As the `seen` of a citation, with a folder after it: only that package is searched."""


class Present:
    def __init__(self, checkers: Checkers, tree: WorkTree) -> None:
        self.tree = tree
        self._checkers = checkers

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
        finding = self._checkers.of(citation.kind).check(citation, tree)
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


def is_searched_for(citation: Citation) -> bool:
    """Whether it may be in any file of the project."""
    return not citation.file and citation.kind in ("symbol", "name", "word", "env", "route", "flag", "subcommand")
