"""The project's own commands, subcommands and flags."""

from __future__ import annotations

import re
from dataclasses import replace
from posixpath import splitext

from goncho_md.model import Citation
from goncho_md.project.settings_files import entries, read_data
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checker import EVERYWHERE, Confidence, Finding
from goncho_md.verify.checkers.command_sources import declarations, flag_declared_in
from goncho_md.verify.checkers.words import used_in

_TOOL_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "setup.py", "setup.cfg")


def check_command(citation: Citation, tree: Tree) -> Finding:
    """A flag is checked by name. Which subcommand owns it is not."""
    *before, word = citation.target.split() or [""]
    tool = before[0] if before else word if citation.kind == "command" else None
    home = _tool(tree, tool) if tool else None
    if tool and not home:
        patterns = [f"**/{name}" for name in _TOOL_FILES]
        return Finding("missing", f"`{tool}` is not one of the project's commands", paths=patterns)
    if tool and not before:
        return Finding("ok", file=home)
    finding = _flag(word, tree) if citation.kind == "flag" else _subcommand(before, word, tree)
    if home and "/" in (tool or "") and splitext(finding.file or home)[1] != splitext(home)[1]:
        raise UndecidableError(f"{home} does not declare it, and may pass it on")
    # A script such as `bin/rails` or `manage.py` passes its arguments on to a tool that is not the project's.
    is_ours = tool and home and "/" not in tool and not f"/{home}".endswith(f"/{tool}")
    return finding if is_ours else replace(finding, confidence=Confidence.GUESS)


def _flag(flag: str, tree: Tree) -> Finding:
    if path := flag_declared_in(tree, flag):
        return Finding("ok", f"declared in {path}", file=path)
    confidence = Confidence.PLAUSIBLE if tree.live and not used_in(flag, tree) else Confidence.GUESS
    return Finding("missing", f"the project declares no flag `{flag}`", confidence, paths=EVERYWHERE)


def _subcommand(before: list[str], word: str, tree: Tree) -> Finding:
    elsewhere: set[str] = set()
    for path, names in declarations(tree, word):
        if not (names and before) or before[-1] in names:
            return Finding("ok", f"declared in {path}", file=path)
        elsewhere |= names
    if len(elsewhere) == 1:
        there = " ".join(dict.fromkeys([before[0], *elsewhere, word]))
        written = " ".join([*before, word])
        detail = f"`{written}` is now `{there}`"
        timeless = f"`{word}` is only in `{there}`"
        return Finding("moved", detail, Confidence.PLAUSIBLE, moved_to=there, paths=EVERYWHERE, timeless=timeless)
    under = f" under `{before[-1]}`" if elsewhere else ""
    confidence = Confidence.PLAUSIBLE if len(before) == 1 or elsewhere else Confidence.GUESS
    return Finding("missing", f"the project declares no command `{word}`{under}", confidence, paths=EVERYWHERE)


def _tool(tree: Tree, name: str) -> str | None:
    """The file that makes `name` a command of this project."""
    for path in (path for file in _TOOL_FILES for path in tree.named(file)):
        if name in (tree.parsed(path, _tools) or ()):
            return path
    module = name.replace(".", "/")
    places = (
        f"/{module}/__main__.py",
        *([f"/{module}.py"] if "." in name else []),
        f"/cmd/{name}/main.go",
        f"/bin/{name}.rs",
        f"/bin/{name}",
        f"/exe/{name}",
        f"/{name.removeprefix('./')}",
    )
    for place in places if re.search(r"[./]", name) else places[:-1]:
        if found := [path for path in tree.named(place.rpartition("/")[2]) if f"/{path}".endswith(place)]:
            return found[0]
    return None


def _tools(path: str, data: bytes) -> set[str]:
    text = text_of(data)
    if path.endswith("go.mod"):
        return set(re.findall(r"(?m)^module \S*?([\w.-]+?)(?:/v\d+)?\s*$", text))
    if path.endswith((".py", ".cfg")):
        return set(re.findall(r"([\w-]+) *= *[\w.]+:\w+", text))
    table = read_data(path, data)
    names = set[str]()
    for key, value in entries(table):
        if key in (".project.scripts", ".project.gui-scripts", ".tool.poetry.scripts", ".bin") and isinstance(
            value, dict
        ):
            names.update(value)
        elif key in (".bin.name", ".package.name") or (key == ".name" and isinstance(table.get("bin"), str)):
            names.add(str(value).rpartition("/")[2])
    return names
