"""Git branches, tags and commits."""

from __future__ import annotations

import re

from goncho_md.git.repo import Repo
from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.verify.checker import Confidence, Finding


class RefChecker:
    kinds = ("branch", "tag", "commit")

    def __init__(self, repo: Repo | None) -> None:
        self._repo = repo

    def check(self, citation: Citation, tree: Tree) -> Finding:
        repo = self._repo
        name = citation.target
        if repo is None:
            raise UndecidableError("the root is not a git repository")
        if not re.fullmatch(r"\w[\w./+-]{0,200}", name) or ".." in name:
            raise UndecidableError(f"it is not a name that a {citation.kind} can have")
        if citation.kind == "commit":
            found = repo.commit(name)
        elif (repo.common_dir / "refs" / ("tags" if citation.kind == "tag" else "heads") / name).is_file():
            found = name  # no process is needed
        else:
            patterns = [f"refs/tags/{name}"]
            if citation.kind == "branch":
                patterns = [f"refs/heads/{name}", f"refs/remotes/*/{name}", f"refs/remotes/{name}"]
            listed = (repo.ask("for-each-ref", "--format=%(refname)", *patterns) or "").split("\n")
            found = next((ref for ref in listed if ref.endswith(f"/{name}")), None)
        if found:
            return Finding("ok")
        if repo.shallow():
            raise UndecidableError("this is a shallow clone, which may not have fetched it")
        return Finding("missing", f"there is no {citation.kind} {name}", Confidence.PLAUSIBLE)
