"""The project's own commands, flags and environment variables."""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.model import Citation
from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError, is_aside
from goncho_md.verify.checkers.config import entries, read_data
from goncho_md.verify.checkers.symbols import SOURCE_PATTERNS
from goncho_md.verify.outline import SOURCE
from goncho_md.verify.outline.calls import Calls, read_calls, string_value

_SHELL = (".sh", ".bash", "Makefile", ".mk")
_SETS_ENV = (*_SHELL, ".yml", ".yaml", ".toml", "Dockerfile", ".example", ".sample", ".template", ".properties", ".tf")
_TOOL_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "setup.py", "setup.cfg")
_DECLARES_COMMAND = lazy(r"(?i)(?:add_?)?(?:sub)?(?:command|parser|group|typer)|NewFlagSet|alias(?:es)?")
_DECLARES_FLAG = lazy(
    r"(?:String|Bool|Int|Uint|Float|Duration|Count|Var|Func|Text)\w*|option|long|longOpt|boolean|string"
)
_FLAG_SPEC = lazy(r"\s*(?:--?[\w\[\]-]+(?:[ =][<\[]\S*|[ =][A-Z_]+|=)?[\s,|/]*)+")


class CommandChecker:
    """`tool sub` and `tool --flag` are checked by name. Which subcommand owns a flag is not."""

    kinds = ("command", "subcommand", "flag")

    def check(self, citation: Citation, tree: Tree) -> Finding:
        *before, word = citation.target.split() or [""]
        tool = before[0] if before else word if citation.kind == "command" else None
        if tool and not (home := _tool(tree, tool)):
            return Finding(
                "missing",
                f"`{tool}` is not one of the project's commands",
                needle=tool,
                paths=[f"**/{name}" for name in _TOOL_FILES],
            )
        if tool and not before:
            return Finding("ok", file=home)
        declares = _declares_flag if citation.kind == "flag" else _declares_command
        name = word.lstrip("-").removeprefix("no-")
        stem = max(re.split(r"[-_:]", name), key=len)
        if citation.seen_in and declares(tree, citation.seen_in, word):
            return Finding("ok", file=citation.seen_in)
        for path in dict.fromkeys(
            path for text in (stem, stem.capitalize()) for path in tree.mentioning(text, SOURCE + _SHELL)
        ):
            if not is_aside(path) and declares(tree, path, word):
                return Finding("ok", f"declared in {path}", file=path)
        confidence = (
            Confidence.PLAUSIBLE if tool and (citation.kind == "flag" or len(before) == 1) else Confidence.GUESS
        )
        needle = "[-_]?".join(map(re.escape, re.split(r"[-_]", name)))
        return Finding(
            "missing",
            f"the project declares no {citation.kind} `{word}`",
            confidence,
            needle=f"/{needle}/",
            paths=(*SOURCE_PATTERNS, "**/*.sh"),
        )


class EnvChecker:
    kinds = ("env",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        name = re.escape(citation.target)
        for path in _seen_first(tree, citation, SOURCE + _SETS_ENV):
            if path.endswith(SOURCE):
                source = tree.parsed(path, read_calls) or Calls()
                used = citation.target in source.strings or re.search(
                    rf"""\benv(?:\.|:"){name}\b|\b{name}\b[^{{}}]*\}}\s*=\s*process\.env""", source.code
                )
            else:
                used = re.search(rf"\b{name}\b", _uncommented(tree, path))
            if used and not is_aside(path):
                return Finding("ok", f"in {path}", file=path, needle=citation.target, paths=(path,))
        for path in tree.mentioning("BaseSettings", (".py",)):
            if citation.target in (tree.parsed(path, _settings_fields) or ()):
                return Finding("ok", f"in {path}", file=path)
        patterns = (*SOURCE_PATTERNS, *(f"**/*{ending}" for ending in _SETS_ENV))
        detail, unprefixed = (
            f"nothing in the project reads or sets {citation.target}",
            citation.target.partition("_")[2],
        )
        return Finding("missing", detail, needle=unprefixed if len(unprefixed) > 4 else citation.target, paths=patterns)


def _settings_fields(path: str, data: bytes) -> set[str]:
    """The variables that pydantic's settings classes read, which are spelled out nowhere."""
    code = read_calls(path, data).code
    prefixes = re.findall(r"""env_prefix["']?\s*[=:]\s*["'](\w*)""", code) or [""]
    return {f"{prefix}{field}".upper() for prefix in prefixes for field in re.findall(r"(?m)^[ \t]+(\w+) *:", code)}


def _seen_first(tree: Tree, citation: Citation, suffixes: tuple[str, ...]) -> Iterator[str]:
    if citation.seen_in.endswith(suffixes):
        yield citation.seen_in
    yield from tree.mentioning(citation.target, suffixes)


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
        f"/{name.removeprefix('./')}",
    )
    for place in places if re.search(r"[./]", name) else places[:-1]:
        if found := [path for path in tree.named(place.rpartition("/")[2]) if f"/{path}".endswith(place)]:
            return found[0]
    return None


def _tools(path: str, data: bytes) -> set[str]:
    text = data.decode("utf-8", "replace")
    if path.endswith("go.mod"):
        return set(re.findall(r"(?m)^module \S*?([\w.-]+?)(?:/v\d+)?\s*$", text))
    if path.endswith((".py", ".cfg")):
        return set(re.findall(r"([\w-]+) *= *[\w.]+:\w+", text))
    table, names = read_data(path, data), set[str]()
    for key, value in entries(table):
        if key in (".project.scripts", ".project.gui-scripts", ".tool.poetry.scripts", ".bin") and isinstance(
            value, dict
        ):
            names.update(value)
        elif key in (".bin.name", ".package.name") or (key == ".name" and isinstance(table.get("bin"), str)):
            names.add(str(value).rpartition("/")[2])
    return names


def _declares_flag(tree: Tree, path: str, flag: str) -> bool:
    if not path.endswith(SOURCE):
        return re.search(rf"(?m)(?:^\s*|\|){re.escape(flag)}(?:=\*)?[|)]", _uncommented(tree, path)) is not None
    source = tree.parsed(path, read_calls) or Calls()
    names = {flag.lstrip("-"), flag.lstrip("-").removeprefix("no-")}
    specs = (text for text in source.strings if text.lstrip().startswith("-") and _FLAG_SPEC.fullmatch(text[:80]))
    if any(
        word.lstrip("-") in names for spec in specs for word in re.findall(r"--?\w[\w-]*", spec.replace("[no-]", ""))
    ):
        return True
    for call in source.calls:
        if _DECLARES_FLAG.fullmatch(call.name) and names & {string_value(arg) for arg in call.args[:2]}:
            return True
        derived = call.name in ("command", "callback") and "typer" in source.code
        if derived and names & {param.replace("_", "-") for param in call.params}:
            return True
    field = "|".join(re.escape(name).replace(r"\-", "[-_]") for name in names)
    patterns = {
        ".rs": rf'long\s*=\s*"(?:{field})"|'
        rf"#\[(?:arg|clap|structopt)\([^\]]*\blong\b(?!\s*=)[^\]]*\]\s*(?:pub\s+)?(?:{field})\s*:",
        ".go": rf'Name:\s*"(?:{field})"|long:"(?:{field})"',
    }
    default = rf"""["']?\b(?:{field})["']?\s*:\s*\{{[^{{}}]*\btype\s*:\s*["'](?:string|boolean|number)"""
    return re.search(patterns.get(path[path.rindex(".") :], default), source.code) is not None


def _declares_command(tree: Tree, path: str, word: str) -> bool:
    name = re.escape(word)
    if not path.endswith(SOURCE):
        return re.search(rf"(?m)(?:^\s*|\|){name}[|)]", _uncommented(tree, path)) is not None
    source = tree.parsed(path, read_calls) or Calls()
    for call in source.calls:
        if _DECLARES_COMMAND.fullmatch(call.name) or call.receiver.endswith("Command"):
            given = [string_value(text) for text in (*call.args[:2], call.keywords.get("name", ""))]
            names = [text.split()[0] for text in given if text and text.strip()][:1]
            if call.args and call.args[0].isidentifier() and call.name == "add_parser" and word in source.strings:
                return True  # declared in a loop
            names = names or [re.sub(r"-(?:command|cmd|group|grp)$", "", call.target.replace("_", "-"))]
            if word in [*names, *re.findall(r"[\w-]+", call.keywords.get("aliases", ""))]:
                return True
    if path.endswith(".rs") and re.search(r"\b(?:Subcommand|StructOpt|Parser)\b", source.code):
        variant = "".join(part.capitalize() for part in word.split("-"))
        if re.search(rf"(?m)^\s*{re.escape(variant)}\s*[{{(,]", source.code):
            return True
    if re.search(
        rf"""\b(?:Use|command):\s*["']{name}[ "']|Command\{{\s*Name:\s*"{name}"|command\(name = "{name}\"""",
        source.code,
    ):
        return True
    # A dispatcher written by hand compares the word. Beside a framework, that is only a leftover.
    by_hand = re.search(r"\bargv\b|\bos\.Args\b|\bargs\b", source.code) and not re.search(
        r"add_parser|\.command\(|cobra\.", source.code
    )
    compared = rf"""(?:\bcase\b[^:\n]*|==\s*)["']{name}["']|["']{name}["']\s*(?:=>|\)\s*=>|:\s*\w+\s*[,}}])"""
    return bool(by_hand and re.search(compared, source.code))


def _uncommented(tree: Tree, path: str) -> str:
    try:
        return re.sub(r"(?m)(?:^|\s)#.*", "", (tree.read(path) or b"").decode("utf-8", "replace"))
    except UndecidableError:
        return ""
