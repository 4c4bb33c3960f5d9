"""The project's own commands, subcommands and flags. A library may make either from a name in the code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import splitext

from goncho_md.model import Citation
from goncho_md.project.outline import Call, read_calls, string_value
from goncho_md.project.settings_files import entries, read_data
from goncho_md.project.source import CODE, as_text, uncommented, whole_word
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checkers import EVERYWHERE, Confidence, Finding
from goncho_md.verify.checkers.symbols import used_in

_TOOL_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "setup.py", "setup.cfg")
_SCRIPT_TABLES = (".project.scripts", ".project.gui-scripts", ".tool.poetry.scripts", ".bin")

_BY_CALLS = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".java")
_MOUNTS = ("add_typer", "add_command", "addCommand")
_DECLARES_COMMAND = lazy(r"(?i)(?:add_?)?(?:sub)?(?:command|parser|group|typer)|alias(?:es)?")
_NAMES_COMMAND = lazy(
    r"(?:\b(?:Use|command|alias) *[:=]\s*|Command\{\s*Name:\s*|command\(name = "
    r"|NewFlagSet\(|Command::new\(|with_name\()$"
)
_LEADS_TO_CODE = lazy(r"\s*(?:\)?\s*=>|:\s*\w+\s*[,}])")
# Without one of these, a file is not worth reading.
_SIGNS_OF_CALLS = (b"ommand(", b"ommand\n", b"_parser(", b".group", b"_typer(")
_SIGNS_OF_CLAP = (b"Subcommand", b"Parser", b"StructOpt")
_SIGNS_OF_COMMANDS = (b"ommand", b"argv", b"args", b"Args", b"FlagSet", b"Thor")
_SIGNS_OF_GROUPS = (b"add_typer", b"add_command", b"addCommand", b".group(")

_SHELL = (".sh", ".bash", "Makefile", ".mk")
_NEAR = 300  # characters
_BEFORE_NAME = lazy(
    r"""(?:String|Bool|Int|Uint|Float|Duration|Count|Var|Func|Text)\w*\((?:&[\w.]+,\ *)?"$  # Go's flag and pflag
    | \b(?:(?:method_|class_)?option|long|longOpt|boolean|string|flag)\(\s*["':]$
    | (?:\blong\ *[=:]|\bName:)\ *"$
    | \#\[(?:arg|clap|structopt)\([^\#]*\blong\b(?!\ *=)[^\#]*\]\s*(?:pub(?:\(\w+\))?\ +)?$
    | @(?:Option|Flag)\b[^@]*\bvar\ $  # Swift's ArgumentParser
    """,
    re.VERBOSE,
)
_AFTER_NAME = lazy(r"""["']?\s*:\s*\{[^{}]*\btype\s*:\s*["'](?:string|boolean|number)""")
_BEFORE_CASE = lazy(r"\s*(?:[-\w]+\|)*--(?:no-)?")
_BEFORE_SPEC = lazy(r"""["'`]\s*(?:-[\w-]+[ ,|/]+)*--(?:\[?no-\]?)?$""")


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
    if path := _flag_declared_in(tree, flag):
        return Finding("ok", f"declared in {path}", file=path)
    confidence = Confidence.PLAUSIBLE if tree.live and not used_in(flag, tree) else Confidence.GUESS
    return Finding("missing", f"the project declares no flag `{flag}`", confidence, paths=EVERYWHERE)


def _subcommand(before: list[str], word: str, tree: Tree) -> Finding:
    elsewhere: set[str] = set()
    for path, names in _declarations(tree, word):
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
    places = [f"/{module}/__main__.py", f"/cmd/{name}/main.go", f"/bin/{name}.rs", f"/bin/{name}", f"/exe/{name}"]
    places += [f"/{name.removeprefix('./')}", f"/{module}.py"] if re.search(r"[./]", name) else []
    for place in places:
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
        if key in _SCRIPT_TABLES and isinstance(value, dict):
            names.update(value)
        elif key in (".bin.name", ".package.name") or (key == ".name" and isinstance(table.get("bin"), str)):
            names.add(str(value).rpartition("/")[2])
    return names


def _declarations(tree: Tree, word: str) -> Iterator[tuple[str, set[str]]]:
    """Each file that declares the subcommand, with the names of the command that it is under.

    They are none where it is at the top, or where that cannot be told.
    """
    snake = word.replace("-", "_")
    pascal = "".join(map(str.capitalize, word.split("-")))
    spellings = dict.fromkeys([word, snake, pascal, f"{snake}_command", f"{snake}_cmd", f"{snake}_group"])
    for path in dict.fromkeys(path for spelling in spellings for path in tree.holding(spelling)):
        if path.endswith(CODE + _SHELL) and not is_aside(path):
            yield from ((path, parents) for parents in _declared_in(tree, path, word, pascal))


def _declared_in(tree: Tree, path: str, word: str, pascal: str) -> Iterator[set[str]]:
    data = tree.read(path) or b""
    is_quoted = _has_any(data, *(f"{quote}{word}{end}".encode() for quote in "\"'" for end in (quote, " ")))
    is_a_function = f"def {word.replace('-', '_')}".encode() in data
    if path.endswith(_SHELL):
        cases = re.findall(rf"(?m)(?:^\s*|\|){re.escape(word)}[|)]", tree.parsed(path, uncommented) or "")
        yield from (set() for _ in cases)
    elif is_quoted and _has_any(data, *_SIGNS_OF_COMMANDS):
        yield from _as_a_string(tree, path, word)
    if path.endswith(_BY_CALLS) and (is_quoted or is_a_function) and _has_any(data, *_SIGNS_OF_CALLS):
        calls = (call for call in tree.parsed(path, read_calls) or () if _declares(call, word, is_quoted=is_quoted))
        yield from (set(_group_names(tree, path, call.receiver)) for call in calls)
    if path.endswith(".rs") and _has_any(data, *_SIGNS_OF_CLAP):
        variants = re.findall(rf"(?m)^ *{re.escape(pascal)}\s*[{{(,]", tree.parsed(path, uncommented) or "")
        yield from (set() for _ in variants)


def _has_any(data: bytes, *signs: bytes) -> bool:
    return any(sign in data for sign in signs)


def _as_a_string(tree: Tree, path: str, word: str) -> Iterator[set[str]]:
    code = tree.parsed(path, uncommented) or ""
    name = re.escape(word)
    # A dispatcher written by hand compares the word. Beside a framework, that is only a leftover.
    has_framework = re.search(r"add_parser|\.command\(|cobra\.", code)
    by_hand = re.search(r"""(?:argv|os\.Args|args)\b(?!["'])""", code) and not has_framework
    knows_its_libraries = path.endswith((*_BY_CALLS, ".go", ".rs"))
    for found in re.finditer(rf"""{name}(?<=["']{name})[ "']""", code):
        before = code[max(found.start() - 100, 0) : found.start() - 1]
        after = code[found.end() : found.end() + 40]
        is_compared = re.search(r"\bcase\b[^:\n]*$|==\s*$", before) or _LEADS_TO_CODE.match(after)
        if _NAMES_COMMAND.search(before) or (by_hand and is_compared) or not knows_its_libraries:
            yield set()


def _declares(call: Call, word: str, *, is_quoted: bool) -> bool:
    if not (_DECLARES_COMMAND.fullmatch(call.name) or call.receiver.endswith("Command")):
        return False
    in_a_loop = call.name == "add_parser" and bool(call.args) and call.args[0].isidentifier()
    return word in _names(call) or (in_a_loop and is_quoted)


def _names(call: Call) -> list[str]:
    given = [string_value(text) for text in (*call.args[:2], call.keywords.get("name", ""))]
    names = [text.split()[0] for text in given if text and text.strip()][:1]
    names = names or [re.sub(r"-(?:command|cmd|group|grp)$", "", call.target.replace("_", "-"))]
    return [*filter(None, names), *re.findall(r"[\w-]+", call.keywords.get("aliases", ""))]


def _group_names(tree: Tree, path: str, variable: str, depth: int = 0) -> Iterator[str]:
    """What a user types for the group that this variable holds: in click, Typer, argparse and Commander."""
    if not variable.isidentifier() or depth > 2:
        return
    users = (other for other in tree.holding(variable) if other.endswith(_BY_CALLS) and not is_aside(other))
    others = [other for other in users if other != path and _has_any(tree.read(other) or b"", *_SIGNS_OF_GROUPS)]
    calls = [(file, call) for file in (path, *others) for call in tree.parsed(file, read_calls) or ()]
    mounts = [call for _, call in calls if call.name in _MOUNTS and call.args and _is_it(call.args[0], variable, path)]
    yield from (name for call in mounts for name in _names(call))
    made = [(file, call) for file, call in calls if call.target == variable]
    for file, call in [pair for pair in made if pair[0] == path] or made:
        if call.name == "add_subparsers":
            yield from _group_names(tree, file, call.receiver, depth + 1)
        elif call.name in ("group", "command", "add_parser") and call.receiver not in ("", "click"):
            yield from _names(call)
        elif mounts and (call.name == "group" or call.args or "name" in call.keywords):
            yield from _names(call)  # the name that it was made with counts only once it is under another


def _is_it(argument: str, variable: str, path: str) -> bool:
    """Many modules have an `app`, so `db.app` is only that of `db.py`."""
    module, _, name = argument.rpartition(".")
    return name == variable and module.rpartition(".")[2] in ("", *re.split(r"[/.]", path))


def _flag_declared_in(tree: Tree, flag: str) -> str | None:
    parts = flag.lstrip("-").removeprefix("no-").split("-")
    camel = parts[0] + "".join(map(str.capitalize, parts[1:]))
    for name in dict.fromkeys(["-".join(parts), "_".join(parts), camel]):
        for path in tree.holding(name):
            if path.endswith(CODE + _SHELL) and not is_aside(path) and _has_flag(tree, path, name):
                return path
    return None


def _has_flag(tree: Tree, path: str, name: str) -> bool:
    """Removing comments is slow, so it comes last. In Rust they stand between an attribute and its field."""
    text = tree.parsed(path, as_text) or ""
    may_have_it = (path.endswith(".rs") and "long" in text) or _declares_flag(path, text, name)
    return may_have_it and _declares_flag(path, tree.parsed(path, uncommented) or "", name)


def _declares_flag(path: str, code: str, name: str) -> bool:
    uses_typer = "typer" in code
    for found in whole_word(name).finditer(code):
        before = code[max(found.start() - _NEAR, 0) : found.start()]
        after = code[found.end() : found.end() + _NEAR]
        if after.startswith("-"):
            continue
        if before.endswith(("--", "--no-", "--[no-]")):
            if _is_spelled_out(path, before.rpartition("\n")[2], after):
                return True
        elif _AFTER_NAME.match(after) or (before[-1:] in "\"': \t\n" and _BEFORE_NAME.search(before)):
            return True
        if uses_typer and re.match(r" *[:=]", after) and _is_typer_option(code[: found.start()]):
            return True
    return False


def _is_spelled_out(path: str, before: str, after: str) -> bool:
    """In a string that is all flags, or as a case of a shell script. A sentence that names a flag declares none."""
    if path.endswith(_SHELL):
        return _BEFORE_CASE.fullmatch(before) is not None and after.startswith((")", "|", "=*"))
    return _BEFORE_SPEC.search(before) is not None


def _is_typer_option(before: str) -> bool:
    decorators, _, parameters = before.rpartition("def ")
    is_a_parameter = re.search(r"\)(?: ->.*)?:\n", parameters) is None
    return is_a_parameter and re.search(r"\.(?:command|callback)\(", decorators[-_NEAR:]) is not None
