"""Packages and tools, and their versions, in the files that `project.manifests` lists."""

from __future__ import annotations

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from goncho_md.model import Citation
from goncho_md.project.manifests import FILES, declared, is_named, normal, pins
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding

_CLAUSE = lazy(r"([<>=!~^]*)\s*v?([0-9]{1,18}(?:\.[0-9]{1,18})*)[\w.+*-]*")
# How many leading parts of a version each sign holds fixed.
_PARTS_KEPT = {"^": 1, "~": 2, "~=": 1, "~>": 1, ">=": 0}


def check_dependency(citation: Citation, tree: Tree) -> Finding:
    files = _manifests(citation, tree)
    wanted = normal(citation.target)
    found = [
        (path, spec) for path in files for name, spec in tree.parsed(path, declared) or () if is_named(wanted, name)
    ]
    if not found:
        return _missing(citation, files, tree)
    if citation.value is None:
        return Finding("ok", file=found[0][0], needle=citation.target, paths=FILES.in_history)
    # What a project needs counts before what it happens to run on, which says nothing about "or newer".
    needed = [(path, spec) for path, spec in found if not pins(path)]
    found = needed if citation.value.endswith("+") else [*needed, *found]
    found = [(path, spec) for path, spec in found if _clauses(spec)] or found
    verdicts = [_agrees(citation.value, spec) for _, spec in found]
    if True in verdicts:
        return Finding("ok", file=found[verdicts.index(True)][0], needle=citation.target, paths=FILES.in_history)
    if not found:
        raise UndecidableError(f"no manifest gives the oldest {citation.target} that works")
    path, spec = found[0]
    if None in verdicts:
        raise UndecidableError(f"{path} allows {spec or 'any version'}, and does not say which is installed")
    return Finding(
        "changed",
        f"{path} now asks for {citation.target} {spec}",
        Confidence.LIKELY if needed else Confidence.GUESS,
        path,
        paths=FILES.in_history,
        now=spec,
        timeless=f"{path} asks for {citation.target} {spec}",
    )


def _manifests(citation: Citation, tree: Tree) -> list[str]:
    files = tree.chosen(FILES)
    named = [path for path in files if citation.file and f"/{path}".endswith(f"/{citation.file}")]
    exact = [path for path in named if path == citation.file]
    return exact or [path for path in named or files if path == citation.seen_in or not is_aside(path)]


def _missing(citation: Citation, files: list[str], tree: Tree) -> Finding:
    if any(tree.parsed(path, declared) is None for path in files if "/" not in path):
        raise UndecidableError("a manifest cannot be parsed")
    # "Postgres 15" is a thing that the project uses, but no package of it.
    bare = re.match(r"v?\d", citation.value or "") and not citation.file
    confidence = Confidence.PLAUSIBLE if files and not bare else Confidence.GUESS
    what = "an extra of the project" if citation.target.startswith("[") else "a dependency"
    return Finding("missing", f"{citation.target} is not {what}", confidence, paths=FILES.in_history)


def _agrees(stated: str, declared: str) -> bool | None:
    """None where the declared range allows the stated version without naming it."""
    mine = _clauses(stated)
    theirs = _clauses(declared)
    if not theirs or not mine:
        return None
    sign, version = mine[0]
    if sign not in ("", "=", "=="):
        is_their_floor = sign == ">=" and theirs in ([(other, version)] for other in ("", "^", "~", "~="))
        return is_their_floor or all(clause in theirs for clause in mine)
    floors = [(other, floor) for other, floor in theirs if other not in ("<", "<=", "!=", ">")]
    if any(floor in SpecifierSet(f"=={version}.*") for _, floor in floors):
        return True
    if sign or any(version >= ceiling for other, ceiling in theirs if other == "<"):
        return False
    for other, floor in floors:
        kept = _PARTS_KEPT.get(other)
        if kept is not None and version > floor and version.release[:kept] == floor.release[:kept]:
            return None
    return False if floors else None


def _clauses(spec: str) -> list[tuple[str, Version]]:
    """The signs are those of many package managers, so only the versions are Python's."""
    if re.search(r"[:/@]", spec):  # a link or a path, not a version
        return []
    return [(sign, Version(number)) for sign, number in _CLAUSE.findall(spec)]
