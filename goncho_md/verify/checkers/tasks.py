"""Make targets, package scripts, and the tasks of the other runners in `project.runners`."""

from __future__ import annotations

from fnmatch import fnmatchcase

from goncho_md.model import Citation
from goncho_md.project.runners import RUNNERS
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.verify.checker import Confidence, Finding


def check_task(citation: Citation, tree: Tree) -> Finding:
    runner = RUNNERS[citation.kind]
    name = citation.target
    files = tree.chosen(runner.files)
    computed = None
    if citation.seen_in in files and "/" not in citation.seen_in:  # another folder's task is only a namesake
        files = [path for path in files if "/" not in path or path.endswith((".mk", ".just", ".rake"))]
    for path in files:
        read = runner.files.lookup(path)
        tasks = (tree.parsed(path, read) if read else None) or {}
        # A task in an included file goes by the name of that file, then its own.
        own = name.rpartition(":")[2] if citation.kind in ("just", "task") and path != files[0] else name
        if (command := tasks.get(name, tasks.get(own))) is not None:
            return _as_stated(citation, path, command)
        if any(fnmatchcase(name, task) for task in tasks if "*" in task):
            computed = path
    if computed:
        raise UndecidableError(f"{computed} may compute it")
    at_root = files and "/" not in files[0] and citation.kind != "rake"  # gems bring tasks of their own
    confidence = Confidence.LIKELY if at_root else Confidence.GUESS
    return Finding("missing", f"there is no {runner.noun} `{name}`", confidence, paths=runner.files.in_history)


def _as_stated(citation: Citation, path: str, command: str) -> Finding:
    if citation.value is None or citation.value in command:
        return Finding("ok", file=path, needle=citation.target, paths=(path,))
    shown = command[:80]
    return Finding(
        "changed", f"it now runs `{shown}`", Confidence.PLAUSIBLE, path, paths=(path,), timeless=f"it runs `{shown}`"
    )
