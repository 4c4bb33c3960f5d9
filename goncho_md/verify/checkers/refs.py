"""Git branches, tags and commits."""

from __future__ import annotations

import re

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.project.work_tree import WorkTree
from goncho_md.verify.checker import Confidence, Finding


def check_ref(work: WorkTree, citation: Citation, tree: Tree) -> Finding:
    name = citation.target
    if work.repo is None:
        raise UndecidableError("the root is not a git repository")
    if not re.fullmatch(r"\w[\w./+-]{0,200}", name) or ".." in name:
        raise UndecidableError(f"it is not a name that a {citation.kind} can have")
    if tree.store.ask("ref", citation.kind, name):
        return Finding("ok")
    if work.repo.shallow():
        raise UndecidableError("this is a shallow clone, which may not have fetched it")
    return Finding("missing", f"there is no {citation.kind} {name}", Confidence.PLAUSIBLE)
