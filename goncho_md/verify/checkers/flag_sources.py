"""Where a project declares a flag: with its dashes, or as a name that a library makes it from."""

from __future__ import annotations

import re

from goncho_md.project.languages import CODE
from goncho_md.project.source import as_text, uncommented, whole_word
from goncho_md.project.tree import Tree, is_aside
from goncho_md.text.patterns import lazy

SHELL = (".sh", ".bash", "Makefile", ".mk")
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


def flag_declared_in(tree: Tree, flag: str) -> str | None:
    parts = flag.lstrip("-").removeprefix("no-").split("-")
    camel = parts[0] + "".join(map(str.capitalize, parts[1:]))
    for name in dict.fromkeys(["-".join(parts), "_".join(parts), camel]):
        for path in tree.holding(name):
            if path.endswith(CODE + SHELL) and not is_aside(path) and _has_flag(tree, path, name):
                return path
    return None


def _has_flag(tree: Tree, path: str, name: str) -> bool:
    """Removing comments is slow, so it comes last. In Rust they stand between an attribute and its field."""
    text = tree.parsed(path, as_text) or ""
    may_have_it = (path.endswith(".rs") and "long" in text) or _declares(path, text, name)
    return may_have_it and _declares(path, tree.parsed(path, uncommented) or "", name)


def _declares(path: str, code: str, name: str) -> bool:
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
    if path.endswith(SHELL):
        return _BEFORE_CASE.fullmatch(before) is not None and after.startswith((")", "|", "=*"))
    return _BEFORE_SPEC.search(before) is not None


def _is_typer_option(before: str) -> bool:
    decorators, _, parameters = before.rpartition("def ")
    is_a_parameter = re.search(r"\)(?: ->.*)?:\n", parameters) is None
    return is_a_parameter and re.search(r"\.(?:command|callback)\(", decorators[-_NEAR:]) is not None
