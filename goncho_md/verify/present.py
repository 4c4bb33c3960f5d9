"""What the checkers say of the working folder. An answer is kept for as long as no file changes."""

from __future__ import annotations

import posixpath
from dataclasses import astuple, replace

from goncho_md.model import Citation
from goncho_md.project.memo import recall
from goncho_md.project.tree import Memo, Tree, UndecidableError
from goncho_md.project.work_tree import WorkTree
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.checkers import Checkers

PATH_KINDS = ("file", "folder")


class Present:
    """For one look at the project."""

    def __init__(self, checkers: Checkers, tree: WorkTree, memo: Memo) -> None:
        self.tree = tree
        self._checkers = checkers
        self._memo = memo
        self._findings: dict[Citation, Finding] = {}

    def look(self, citation: Citation) -> Finding:
        if citation not in self._findings:
            is_kept = self._is_worth_keeping(citation)
            self._findings[citation] = self._kept(citation) if is_kept else self._looked_at(citation)
        return self._findings[citation]

    def apply(self, citation: Citation, tree: Tree) -> Finding:
        """The same check, on any tree. It raises `UndecidableError`."""
        if "[REDACTED " in f"{citation.target} {citation.value}":
            raise UndecidableError("it held a secret, which was masked")
        checker = self._checkers.of(citation.kind)
        self.tree.clock.left()
        finding = checker.check(citation, tree)
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            return Finding("ok", "absent, as stated", reason="absent")
        where = "" if finding.file in (None, citation.target) else f" ({finding.file})"
        confidence = max(finding.confidence, Confidence.PLAUSIBLE)
        detail = f"{citation.target} exists{where}"
        return replace(finding, verdict="changed", detail=detail, confidence=confidence, reason="back")

    def _is_worth_keeping(self, citation: Citation) -> bool:
        """Learning that no file has changed costs more than a look at one does. A file that git ignores may change."""
        if citation.kind in PATH_KINDS or not self._checkers.reads_only_files(citation.kind):
            return False
        if citation.file and not (self.tree.has_state and self.tree.named(posixpath.basename(citation.file))):
            return False
        return bool(self.tree.state())

    def _kept(self, citation: Citation) -> Finding:
        key = "now", self.tree.root, citation
        found = Finding(*recall(self._memo, key, self.tree.state(), lambda: astuple(self._looked_at(citation))))
        return replace(found, confidence=Confidence(found.confidence), paths=tuple(found.paths))

    def _looked_at(self, citation: Citation) -> Finding:
        try:
            return self.apply(citation, self.tree)
        except UndecidableError as reason:
            return Finding("unchecked", str(reason))
