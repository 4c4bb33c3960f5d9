"""Where a project declares its subcommands and flags, and which command each subcommand is under."""

from __future__ import annotations

import re
from collections.abc import Iterator

from goncho_md.screen.patterns import lazy
from goncho_md.verify.checker import Tree, is_aside
from goncho_md.verify.languages import CODE
from goncho_md.verify.outline.calls import Call, read_calls, string_value
from goncho_md.verify.source import as_text, split_name, uncommented, whole_word

_BY_CALLS = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".java")
_SHELL = (".sh", ".bash", "Makefile", ".mk")
_MOUNTS = ("add_typer", "add_command", "addCommand")
_DECLARES_COMMAND = lazy(r"(?i)(?:add_?)?(?:sub)?(?:command|parser|group|typer)|alias(?:es)?")
_SIGNS_OF_CALLS = (b"ommand(", b"ommand\n", b"_parser(", b".group", b"_typer(")
_SIGNS_OF_COMMANDS = (b"ommand", b"argv", b"args", b"Args", b"FlagSet", b"StructOpt", b"Parser", b"Thor", b"case ")
# What stands before a flag's name where a library adds the dashes, and what follows it.
_BEFORE_FLAG = lazy(
    r"""(?:(?:String|Bool|Int|Uint|Float|Duration|Count|Var|Func|Text)\w*\((?:&[\w.]+, *)?"""
    r"""|\b(?:option|long|longOpt|boolean|string|flag)\(\s*|\blong *[=:] *|\bName: *)["':]$"""
    r"""|#\[(?:arg|clap|structopt)\([^#]*\blong\b(?! *=)[^#]*\]\s*(?:pub(?:\(\w+\))? +)?$"""
    r"""|@(?:Option|Flag)\b[^@]*\bvar $"""
)
_ENDS_OF_DECLARING = ('"', "'", ":", " ", "\t", "\n")
_NAMES_COMMAND = lazy(
    r"(?:\b(?:Use|command|alias) *[:=]\s*|Command\{\s*Name:\s*|command\(name = |NewFlagSet\(|Command::new\(|with_name\()$"
)
_AFTER_FLAG = lazy(r"""["']?\s*:\s*\{[^{}]*\btype\s*:\s*["'](?:string|boolean|number)""")


def flag_declared_in(tree: Tree, flag: str) -> str | None:
    """The file that has the flag, with its dashes or as a name that a library makes it from."""
    parts = flag.lstrip("-").removeprefix("no-").split("-")
    name, camel = "-".join(parts), parts[0] + "".join(map(str.capitalize, parts[1:]))
    for spelling in dict.fromkeys([name, "_".join(parts), camel]):
        for path in tree.holding(spelling):
            if path.endswith(CODE + _SHELL) and not is_aside(path) and _has_flag(tree, path, spelling):
                return path
    return None


def _has_flag(tree: Tree, path: str, name: str) -> bool:
    def declares(code: str) -> bool:
        for found in whole_word(name).finditer(code):
            before, after = code[max(found.start() - 300, 0) : found.start()], code[found.end() : found.end() + 300]
            if after.startswith("-"):
                continue
            if before.endswith(("--", "--no-", "--[no-]")):
                if _is_spec(path, before.rpartition("\n")[2], after):
                    return True
            elif (
                (before.endswith(_ENDS_OF_DECLARING) and _BEFORE_FLAG.search(before))
                or _AFTER_FLAG.match(after)
                or ("typer" in code and re.match(r" *[:=]", after) and _is_typer_option(code[: found.start()]))
            ):
                return True
        return False

    text = tree.parsed(path, as_text) or ""
    # Removing comments is slow, so it is done last, but for Rust, where they stand between an attribute and its field.
    return (("long" in text and path.endswith(".rs")) or declares(text)) and declares(
        tree.parsed(path, uncommented) or ""
    )


def _is_spec(path: str, before: str, after: str) -> bool:
    """A string that is all flags, or a case of a shell script. A sentence that names a flag declares none."""
    if path.endswith(_SHELL):
        return re.fullmatch(r"\s*(?:[-\w]+\|)*--(?:no-)?", before) is not None and after.startswith((")", "|", "=*"))
    return re.search(r"""["'`]\s*(?:-[\w-]+[ ,|/]+)*--(?:\[?no-\]?)?$""", before) is not None


def _is_typer_option(before: str) -> bool:
    decorators, _, parameters = before.rpartition("def ")
    return not re.search(r"\)(?: ->.*)?:\n", parameters) and bool(
        re.search(r"\.(?:command|callback)\(", decorators[-300:])
    )


def declarations(tree: Tree, word: str) -> Iterator[tuple[str, set[str]]]:
    """Each file that declares the subcommand, with the names of the command that it is under.

    They are none where it is at the top, or where that cannot be told.
    """
    snake, pascal = word.replace("-", "_"), "".join(map(str.capitalize, word.split("-")))
    spellings = dict.fromkeys([word, snake, pascal, f"{snake}_command", f"{snake}_cmd", f"{snake}_group"])
    marks = [f"{quote}{word}{end}".encode() for quote in "\"'" for end in (quote, " ")]
    for path in dict.fromkeys(path for spelling in spellings for path in tree.holding(spelling)):
        if is_aside(path) or not path.endswith(CODE + _SHELL):
            continue
        data = tree.read(path) or b""
        is_named = any(mark in data for mark in marks)
        if path.endswith(_BY_CALLS) and (is_named or f"def {snake}".encode() in data):
            calls = tree.parsed(path, read_calls) if any(sign in data for sign in _SIGNS_OF_CALLS) else None
            for call in calls or ():
                if _declares(call, word, is_named=is_named):
                    yield path, set(_group_names(tree, path, call.receiver))
        if (is_named or path.endswith((".rs", *_SHELL))) and any(sign in data for sign in _SIGNS_OF_COMMANDS):
            yield from ((path, names) for names in _declared_in_text(tree, path, word, pascal))


def _declared_in_text(tree: Tree, path: str, word: str, pascal: str) -> Iterator[set[str]]:
    text, name = tree.parsed(path, as_text) or "", re.escape(word)
    if (
        path.endswith(".rs")
        and f'"{word}"' not in text
        and not ("enum " in text and ("Subcommand" in text or "Parser" in text or "StructOpt" in text))
    ):
        return
    code = tree.parsed(path, uncommented) or ""
    if path.endswith(_SHELL):
        yield from (set() for _ in re.findall(rf"(?m)(?:^\s*|\|){name}[|)]", code))
        return
    for found in whole_word(pascal).finditer(code) if path.endswith(".rs") else ():
        if code[: found.start()].rstrip(" ").endswith("\n") and re.match(r"\s*[{(,]", code[found.end() :][:20]):
            yield set(_clap_parents(tree, code[: found.start()]))
    by_hand = re.search(r"argv\b|os\.Args|args\b", code) and not re.search(r"add_parser|\.command\(|cobra\.", code)
    for found in re.finditer(rf"""{name}(?<=["']{name})[ "']""", code):
        before, after = code[max(found.start() - 100, 0) : found.start() - 1], code[found.end() : found.end() + 40]
        if _NAMES_COMMAND.search(before):
            yield set(_cobra_parents(tree, code[: found.start()]))
        elif not path.endswith((*_BY_CALLS, ".go", ".rs")):  # we do not know this language's libraries
            yield set()
        elif by_hand and (
            re.search(r"\bcase\b[^:\n]*$|==\s*$", before) or re.match(r"\s*(?:\)?\s*=>|:\s*\w+\s*[,}])", after)
        ):
            yield set()  # beside a framework, a comparison is only a leftover


def _declares(call: Call, word: str, *, is_named: bool) -> bool:
    if not (_DECLARES_COMMAND.fullmatch(call.name) or call.receiver.endswith("Command")):
        return False
    in_a_loop = call.name == "add_parser" and bool(call.args) and call.args[0].isidentifier()
    return word in _names(call) or (in_a_loop and is_named)


def _names(call: Call) -> list[str]:
    given = [string_value(text) for text in (*call.args[:2], call.keywords.get("name", ""))]
    names = [text.split()[0] for text in given if text and text.strip()][:1]
    names = names or [re.sub(r"-(?:command|cmd|group|grp)$", "", call.target.replace("_", "-"))]
    return [*filter(None, names), *re.findall(r"[\w-]+", call.keywords.get("aliases", ""))]


def _group_names(tree: Tree, path: str, variable: str, depth: int = 0) -> Iterator[str]:
    """What a user types for the group that this variable holds: in click, Typer, argparse and Commander."""
    if not variable.isidentifier() or depth > 2:
        return
    users = [other for other in tree.holding(variable) if other.endswith(_BY_CALLS) and not is_aside(other)]
    nearby = [path, *(other for other in users if other != path and tree.parsed(other, _makes_groups))]
    own_names, is_mounted = [], False
    for other in nearby:
        for call in tree.parsed(other, read_calls) or ():
            module, _, mounted = (call.args[0] if call.args else "").rpartition(".")
            if (
                call.name in _MOUNTS
                and mounted == variable
                and module.rpartition(".")[2] in ("", *re.split(r"[/.]", path))
            ):
                is_mounted = True
                yield from _names(call)
            elif call.target != variable or (other != path and own_names):
                continue
            elif call.name == "add_subparsers":
                yield from _group_names(tree, other, call.receiver, depth + 1) if other == path else ()
            elif call.name in ("group", "command", "add_parser") and call.receiver not in ("", "click"):
                yield from _names(call)
            else:
                own_names += _names(call) if call.name == "group" or call.args or "name" in call.keywords else [""]
    yield from filter(None, own_names) if is_mounted else ()


def _makes_groups(path: str, data: bytes) -> bool:
    return any(sign in data for sign in (b"add_typer", b"add_command", b"addCommand", b".group("))


def _cobra_parents(tree: Tree, before: str) -> Iterator[str]:
    """`before` is the code up to a command's `Use:`. The command goes by its function's name or its variable's."""
    for name in re.findall(r"(?m)^(?:func|var) (\w+)", before)[-1:] if "cobra." in before else ():
        for path in tree.holding(name):
            code = tree.parsed(path, uncommented) or ""
            for added in re.finditer(rf"(\w+)\.AddCommand\((?:[^()]|\([^()]*\))*?\b{name}\b", code):
                made = rf"""\b{added[1]} *:?= *&cobra\.Command\{{\s*Use:\s*"([\w-]+)"""
                above = re.findall(made, code[: added.start()])[-1:]
                elsewhere = (tree.parsed(other, uncommented) or "" for other in tree.holding(added[1]))
                yield from above or (use for text in elsewhere for use in re.findall(f"var {made}", text))


def _clap_parents(tree: Tree, before: str) -> Iterator[str]:
    """`before` is the code up to a variant. Its parent is the variant of another enum that holds its own."""
    for name in re.findall(r"\benum (\w+)", before)[-1:]:
        holds = rf"(?m)^ +([A-Z]\w*) *(?:\({name}\)|\{{[^{{}}]*: *(?:Option<)?{name}\b)"
        for path in tree.holding(name):
            for variant in re.findall(holds, tree.parsed(path, uncommented) or ""):
                yield "-".join(split_name(variant)).lower()
