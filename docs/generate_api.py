"""Writes docs/api.md from the source. A test fails when the two differ, or a call has no docstring or no place."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import get_args

import goncho_md
from goncho_md import GonchoError, Memory, model
from goncho_md.index.view import Filters
from goncho_md.memory import PackOptions, SearchOptions
from goncho_md.model import lists
from goncho_md.write.headers import Details

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

<!-- Written by `make docs`. Change the docstring, not this file. -->
<!-- goncho: ignore-file -->

[The library](library.md) explains how these calls fit together. Import a name from `goncho_md`, or a result type from
`goncho_md.model`. A `Root` is the path of a project's folder, or None. Members and arguments that serve
only goncho-md's own page and hooks are left out, and `help()` describes those.
"""
# Each member of `Memory` is under one task, or is left out on purpose. A group, such as `slots`, brings its own calls.
TASKS = {
    "Open a vault": "open close path profile for_peer as_agent",
    "Save and change": "remember update forget share batch all_committed slots notes add_image",
    "Find": "get search recall list links",
    "Build a prompt": "context explain context_for context_of overview",
    "Check and review": "verify fix confirm review feedback",
    "Keep conversations": "add_messages observe capture consolidate peers sessions",
    "Track work": "handoffs add_anchor check_drift actions",
    "Go back": "history as_of",
    "Move and maintain": "import_from export mount unmount pull push sync watch status doctor",
}
LEFT_OUT = {
    "Memory": "front_page commits waiting_on peer team scratch spool as_shown new link_counts topics remotes mounts "
    "reindex",
    "AsyncMemory": "__init__ as_shown",
    "Review": "cards source edit preview_fix",
    "History": "story",
    "Tree": "__init__ listed search chosen holding prefetch parsed",
    "Finding": "confidence fingerprint needle paths stricter timeless also_in",
    "Citation": "seen_in",
    "Check": "unconfirmed",
    "Record": "commit branch folder uncommitted readable",
    "Trace": "standing near",
    "Candidate": "shadow",
    "Report": "was_stale",
    "Listing": "passages",
    "Listed": "out_of_time",
    "PackWarning": "said",
    "Purge": "digest",
    "ReviewItem": "content lines",
    "PackOptions": "known repair",
}
ARGUMENTS_LEFT_OUT = ("known", "repair", "brief", "check_notes", "other_projects", "slight", "saved", "progress")
CODES = {
    name: getattr(module, name)
    for module, names in (
        (model, ("Verdict", "CheckVerdict", "State", "WriteStatus", "WarningKind")),
        (lists, ("TrueState", "Fate", "PackReason")),
    )
    for name in names
}
_NAMES = [*vars(model), *" ".join(model.ON_FIRST_USE.values()).split()]
RESULTS = {name: kind for name in _NAMES if is_dataclass(kind := getattr(model, name))}
OPTIONS = {kind.__name__: kind for kind in (Details, Filters, SearchOptions, PackOptions)}
_WIDTH = 100


def definition(thing: object) -> ast.ClassDef | ast.FunctionDef:
    node = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
    assert isinstance(node, ast.ClassDef | ast.FunctionDef)
    return node


def signature(function: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> str:
    result = f" -> {ast.unparse(function.returns)}" if function.returns and function.name != "__init__" else ""
    if {"property", "cached_property"} & set(map(ast.unparse, function.decorator_list)):
        return name + result.replace(" ->", ":")
    arguments = [""]
    for piece in ast.unparse(function.args).split(", "):
        is_inside = sum(map(arguments[-1].count, "([")) > sum(map(arguments[-1].count, ")]"))
        arguments[-1:] = [f"{arguments[-1]}, {piece}"] if is_inside else [arguments[-1], piece]
    arguments = [argument.replace("=", " = ", 1) for argument in arguments if argument not in ("", "self", "cls")]
    arguments = [argument for argument in arguments if argument.partition(":")[0] not in ("/", *ARGUMENTS_LEFT_OUT)]
    line = f"{name}({', '.join(arguments)}){result}"
    # Only a break between two arguments is allowed.
    listed = ", ".join(argument.replace(" ", "\xa0") for argument in arguments)
    wrapped = textwrap.fill(listed, _WIDTH, initial_indent="    ", subsequent_indent="    ", break_long_words=False)
    return line if len(line) <= _WIDTH else f"{name}(\n{wrapped}\n){result}".replace("\xa0", " ")


def calls(node: ast.ClassDef) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    functions = (one for one in node.body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef))
    return [function for function in functions if not function.name.startswith("_")]


def described(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, code: str) -> Iterator[str]:
    if code:
        yield f"```python\n{code}\n```\n"
    hidden = {*LEFT_OUT.get(node.name, "").split(), *ARGUMENTS_LEFT_OUT}
    for paragraph in (ast.get_docstring(node) or "").split("\n\n"):
        sentences = re.split(r"(?<=\.)\s+(?=[A-Z`])", paragraph)
        if text := " ".join(one for one in sentences if hidden.isdisjoint(re.findall(r"`(\w+)`", one))):
            yield textwrap.fill(text, 120, break_on_hyphens=False, break_long_words=False) + "\n"


def is_shown(node: ast.ClassDef, name: str) -> bool:
    return name not in LEFT_OUT.get(node.name, "").split()


def section(thing: object, title: str) -> Iterator[str]:
    node = definition(thing)
    yield f"### {title}\n"
    if isinstance(node, ast.FunctionDef):
        yield from described(node, signature(node, node.name))
        return
    fields = {ast.unparse(one.target): ast.unparse(one) for one in node.body if isinstance(one, ast.AnnAssign)}
    makers = [one for one in node.body if isinstance(one, ast.FunctionDef) and one.name == "__init__"]
    bases = [name for name in map(ast.unparse, node.bases) if name in {*goncho_md.__all__, *RESULTS, *OPTIONS}]
    members = fields | {maker.name: signature(maker, node.name) for maker in makers}
    members |= {call.name: signature(call, call.name) for call in calls(node)}
    lines = [f"# All that {base} has, and:" for base in bases if fields]
    lines += [line for name, line in members.items() if is_shown(node, name) and not line.startswith("_")]
    yield from described(node, "\n".join(lines))


def task(title: str, names: str) -> Iterator[str]:
    yield f"## {title}\n"
    own = {call.name: call for call in calls(definition(Memory))}
    for name in names.split():
        yield f"### {'Memory' if name == 'open' else 'mem'}.{name}\n"
        if group := groups().get(f"mem.{name}"):
            node = definition(group)
            yield from (*described(own[name], ""), *described(node, ""))
            for call in calls(node):
                if is_shown(node, call.name):
                    yield from described(call, signature(call, f"{name}.{call.name}"))
        else:
            yield from described(own[name], signature(own[name], name))


@cache
def groups() -> dict[str, type]:
    """The classes behind `mem.slots`, `mem.review` and the like. Each is imported where it is first used."""
    found = {}
    for call in calls(definition(Memory)):
        if isinstance(inspect.getattr_static(Memory, call.name), property | cached_property) and call.returns:
            for line in call.body:
                if isinstance(line, ast.ImportFrom) and line.names[0].name == ast.unparse(call.returns):
                    found[f"mem.{call.name}"] = getattr(import_module(line.module or ""), line.names[0].name)
    return found


def named_in(text: str, kinds: dict[str, type]) -> list[str]:
    """The types that a reader meets in `text`, or in one of those."""
    found: set[str] = set()
    while new := (set(re.findall(r"\w+", text)) & kinds.keys()) - found:
        found |= new
        text = "\n".join(part for name in new for part in section(kinds[name], name))
    return sorted(found)


def page() -> str:
    public = {name: getattr(goncho_md, name) for name in goncho_md.__all__ if name != "SIGNALS"}
    errors = {name: kind for name, kind in public.items() if inspect.isclass(kind) and issubclass(kind, GonchoError)}
    others = {name: thing for name, thing in public.items() if name not in {*RESULTS, *errors, "Memory", "Confidence"}}
    parts = [OPENING, *(part for title, names in TASKS.items() for part in task(title, names))]
    parts.append("## Other functions and classes\n")
    parts += [part for name, thing in (OPTIONS | others).items() for part in section(thing, name)]
    met = named_in("\n".join(part for part in parts if part.startswith("```")), RESULTS)
    parts += ["## Results\n", *(part for name in met for part in section(RESULTS[name], name))]
    parts += ["## Codes\n", "| Type | Values |\n|---|---|"]
    parts += [f"| `{name}` | {', '.join(f'`{code}`' for code in get_args(kind))} |" for name, kind in CODES.items()]
    parts += ["\n## Errors\n", "| Error | Meaning |\n|---|---|"]
    parts += [f"| `{name}` | {inspect.getdoc(kind)} |" for name, kind in errors.items()]
    return "\n".join(parts) + "\n"


def undocumented() -> list[str]:
    """The calls with no docstring, and the members of `Memory` that are neither under a task nor left out."""
    classes = {"mem": Memory, **groups()}
    listed = ((name, call) for name, kind in classes.items() for call in calls(definition(kind)))
    placed = " ".join([*TASKS.values(), LEFT_OUT["Memory"]]).split()
    unplaced = [f"mem.{name}" for name in dir(Memory) if name[0] != "_" and name not in placed]
    return [f"{name}.{call.name}" for name, call in listed if not ast.get_docstring(call)] + unplaced


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
