"""What is true of a release. Nothing here, or in the readers, imports goncho_md.

A reader gives, for each file, its `definitions` (the fields of `Definition`) and its `links`: the names that it
re-exports, each as [name, the file that it comes from or null, its name there].
"""

from __future__ import annotations

import builtins
import json
import posixpath
import re
import subprocess
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.verify import read_python
from benchmarks.verify.packages import GO, NPM, OUT, go_root, run

_HERE = Path(__file__).parent
_EMPTY_BASES = ("Generic", "Protocol", "ABC", "NamedTuple", "Error")


@dataclass(frozen=True)
class Definition:
    file: str
    name: str
    owner: str
    kind: str
    params: Sequence[tuple[str, bool]] | None = None  # each with whether it is optional
    keywords: Sequence[str] = ()  # the parameters that can be passed only by name
    value: str | None = None  # as JSON, where it is a literal
    bases: Sequence[str] = ()


class UnknownError(Exception):
    """The answer is outside the release: in a library's base class, say."""


class Release:
    def __init__(self, root: Path, language: str) -> None:
        self.files = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
        self._outlines = _outlines(root, self.files, language)
        self.definitions = [
            Definition(file, **entry) for file, outline in self._outlines.items() for entry in outline["definitions"]
        ]
        self._named: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            self._named.setdefault(definition.name, []).append(definition)
        self.package: dict[str, Any] = {}
        self.dependencies: dict[str, str] = {}
        if language not in ("Python", "Go"):
            self.package = json.loads((root / "package.json").read_bytes())
            for section in ("optionalDependencies", "peerDependencies", "devDependencies", "dependencies"):
                self.dependencies |= self.package.get(section, {})
        elif language == "Python":
            self.dependencies = _python_dependencies(root)

    def find(self, name: str, owner: str = "", file: str = "") -> list[Definition]:
        """The definitions that a sentence naming `owner.name`, in `file` if it gives one, can mean."""
        if owner:
            members = [d for d in self._named.get(name, ()) if d.owner == owner and file in ("", d.file)]
            return members or [d for holder in self.find(owner, file=file) for d in self._member(holder, name)]
        found = [d for d in self._named.get(name, ()) if file in ("", d.file) and d.kind != "field"]
        return found or [d for path in ([file] if file else self._outlines) for d in self._linked(path, name, not file)]

    def _member(self, holder: Definition, name: str, depth: int = 0) -> list[Definition]:
        # An embedded Go type's methods may be in any file of its package.
        home = posixpath.dirname if depth and holder.file.endswith(".go") else str
        found = [d for d in self._named.get(name, ()) if (d.owner, home(d.file)) == (holder.name, home(holder.file))]
        if found or depth > 10:
            return found
        if holder.kind == "constant":
            raise UnknownError
        outside = []
        for base in holder.bases:
            homes = [d for d in self._named.get(base, ()) if d != holder and not d.owner]
            found += [d for home in homes for d in self._member(home, name, depth + 1)]
            outside += [] if homes or base in _EMPTY_BASES else [base]
        if not found and any(not hasattr(builtins, b) or hasattr(getattr(builtins, b), name) for b in outside):
            raise UnknownError
        return found

    def _linked(self, file: str, name: str, own_only: bool, depth: int = 0) -> list[Definition]:
        found = []
        for bound, source, original in self._outlines.get(file, {}).get("links", ()) if depth < 10 else ():
            if bound not in (name, "*"):
                continue
            if source is None and not own_only:
                raise UnknownError
            wanted = name if bound == "*" else original
            there = [d for d in self._named.get(wanted, ()) if d.file == source and not d.owner]
            found += there or self._linked(source, wanted, own_only, depth + 1)
        return found


def _outlines(root: Path, files: Sequence[str], language: str) -> dict[str, Any]:
    if language == "Python":
        return {file: read_python.read(root, file) for file in files if file.endswith(".py")}
    if language == "Java":
        return dict(json.loads(run("java", _HERE / "ReadJava.java", cwd=root)))
    if language == "Go":
        reader = OUT / "tools" / "read_go.exe"
        run(go_root(GO) / "bin" / "go", "build", "-o", reader, _HERE / "read_go.go")
        return dict(json.loads(run(reader, cwd=root)))
    compiler = OUT / "tools" / "node_modules" / "typescript"
    if not compiler.is_dir():
        run(NPM, "install", "--prefix", OUT / "tools", "--ignore-scripts", "typescript@5.6.3")
    scripts = json.dumps([file for file in files if file.endswith((".js", ".mjs", ".cjs", ".ts"))]).encode()
    return dict(
        json.loads(subprocess.check_output(["node", _HERE / "read_script.js", compiler], cwd=root, input=scripts))
    )


def _python_dependencies(root: Path) -> dict[str, str]:
    """From the metadata that the package's own build wrote, and the tools that it names for development."""
    lines = re.findall(r"(?m)^Requires-Dist: (.+)", (root / "PKG-INFO").read_text("utf-8"))
    for file in root.glob("*.egg-info/requires.txt"):
        lines += file.read_text("utf-8").splitlines()
    if (root / "pyproject.toml").exists():
        lines += tomllib.loads((root / "pyproject.toml").read_text("utf-8")).get("build-system", {}).get("requires", [])
    found = (re.match(r"([\w.-]+)(?:\[.*?\])? *([^;]*)", line) for line in lines)
    return {match[1].lower().replace("_", "-"): match[2] for match in found if match}
