"""Dependencies and their versions in the manifests of Python, npm, Go and Cargo."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError, is_aside
from goncho_md.verify.checkers.config import entries, read_data

MANIFESTS = (
    "setup.py",
    "setup.cfg",
    "pyproject.toml",
    "package.json",
    "go.mod",
    "Cargo.toml",
    "requirements.txt",
    "requirements-dev.txt",
)
_REQUIREMENT = lazy(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([^;#)]*)")
_GO_REQUIRE = lazy(r"^\s*(?:require\s+)?([\w.~/-]+)\s+v?(\d[\w.+-]*)\s*(?://.*)?$", re.MULTILINE)
_VERSION = lazy(r"\d+(?:\.\d+)*")


class DependencyChecker:
    kinds = ("dependency",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        named = (citation.file or "").rpartition("/")[2]
        files = [path for name in ([named] if named in MANIFESTS else MANIFESTS) for path in tree.named(name)]
        files = [path for path in files if path == citation.file] or [
            path for path in files if path == citation.seen_in or not is_aside(path)
        ]
        wanted = _normal(citation.target)
        found = [
            (path, spec.strip())
            for path in sorted(files, key=lambda path: path.count("/"))
            for name, spec in tree.parsed(path, _declared) or ()
            if name == wanted or (path.endswith("go.mod") and re.sub(r"/v\d+$", "", name).endswith(f"/{wanted}"))
        ]
        patterns = [f"**/{name}" for name in MANIFESTS]
        if not found:
            if any(tree.parsed(path, _declared) is None for path in files if "/" not in path):
                raise UndecidableError("a manifest cannot be parsed")
            # "Postgres 15" is a thing that the project uses, but no package of it.
            bare = re.match(r"v?\d", citation.value or "") and not citation.file
            confidence = Confidence.PLAUSIBLE if files and not bare else Confidence.GUESS
            return Finding(
                "missing", f"{citation.target} is not a dependency", confidence, needle=citation.target, paths=patterns
            )
        verdicts = [citation.value is None or _agrees(citation.value, spec) for _, spec in found]
        if True in verdicts:
            return Finding("ok", file=found[verdicts.index(True)][0], needle=citation.target, paths=patterns)
        path, spec = found[0]
        if None in verdicts:
            raise UndecidableError(f"{path} allows {spec or 'any version'}, and does not say which is installed")
        return Finding(
            "changed",
            f"{path} now asks for {citation.target} {spec}",
            Confidence.LIKELY,
            path,
            needle=citation.target,
            paths=(path,),
        )


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())


def _declared(path: str, data: bytes) -> list[tuple[str, str]] | None:
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if path.endswith("go.mod"):
        found = _GO_REQUIRE.findall(re.sub(r"(?ms)^(?:exclude|retract|replace) *(?:\(.*?^\)|[^\n]*)", "", text))
    elif path.endswith(".py"):
        lists = re.findall(
            r"""(?is)require\w*["']?\s*[=:]\s*(\{.*?\}|\[(?:[^\[\]]|\[[^\[\]]*\])*\])""",
            re.sub(r"(?m)(?:^|\s)#.*", "", text),
        )
        quoted = re.findall(r"""(["'])((?:(?!\1).)*)\1(\s*:)?""", "\n".join(lists))
        found = list(_requirements([line for _, line, is_key in quoted if not is_key]))
    elif path.endswith(".cfg"):
        lists = re.findall(r"(?m)^(?:install_requires *=|\[options\.extras_require\])(.*(?:\n(?:\s|\w+ =$).*)*)", text)
        found = list(_requirements([line for line in "\n".join(lists).split("\n") if not line.endswith("=")]))
    elif path.endswith(".txt"):
        found = list(_requirements(text.split("\n")))
    else:
        table = read_data(path, data)
        if not isinstance(table, dict):
            return None
        found = [pair for key, value in entries(table) for pair in _section(key, value)]
    return [(_normal(name), spec) for name, spec in found]


def _section(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if key == ".project.requires-python" and isinstance(value, str):
        yield "python", value
    elif not key.lower().endswith(("dependencies", "dependency-groups", "build-system.requires", ".engines")):
        return
    elif isinstance(value, list):
        yield from _requirements(value)
    elif isinstance(value, dict):
        for name, spec in value.items():
            if isinstance(spec, list):
                yield from _requirements(spec)
            else:
                yield name, str(spec.get("version", "") if isinstance(spec, dict) else spec)


def _requirements(lines: list[Any]) -> Iterator[tuple[str, str]]:
    for line in lines:
        if found := isinstance(line, str) and _REQUIREMENT.match(line):
            yield found[1], found[2]


def _agrees(stated: str, declared: str) -> bool | None:
    """None where the declared range allows the stated version without naming it."""
    mine, theirs = _clauses(stated), _clauses(declared)
    if not theirs or not mine:
        return None
    if mine[0][0] not in ("", "=", "=="):
        return all(
            any(sign == other and _same(version, number) for other, number in theirs) for sign, version in mine
        ) or (
            len(theirs) == 1
            and mine[0][0] == ">="
            and theirs[0][0] in ("", "^", "~", "~=")
            and _same(mine[0][1], theirs[0][1])
        )
    version = mine[0][1]
    floors = [(sign, number) for sign, number in theirs if sign not in ("<", "<=", "!=", ">")]
    if any((*number, 0, 0)[: len(version)] == version for _, number in floors):
        return True
    if mine[0][0] or any(version >= number for sign, number in theirs if sign == "<"):
        return False
    keep = {"^": 1, "~": 2, "~=": 1, ">=": 0}
    allowed = [
        sign in keep and version > number and version[: keep[sign]] == number[: keep[sign]] for sign, number in floors
    ]
    return None if any(allowed) or not floors else False


def _clauses(spec: str) -> list[tuple[str, tuple[int, ...]]]:
    if re.search(r"[:/@]", spec):  # a link or a path, not a version
        return []
    found = re.findall(rf"([<>=!~^]*)\s*v?({_VERSION.pattern})[\w.+*-]*", spec)
    return [(sign, tuple(int(part[:18]) for part in version.split("."))) for sign, version in found]


def _same(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return (*one, 0, 0, 0)[:4] == (*other, 0, 0, 0)[:4]
