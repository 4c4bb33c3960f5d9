"""Writes docs/api.md from the source. A test fails when the two differ, or when a call has no docstring."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path

import goncho_md
from goncho_md import AsyncMemory, GonchoError, Memory, model

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

<!-- Written by `make docs`. Change the docstring, not this file. -->
<!-- goncho: ignore-file -->

[The library](library.md) explains how these calls fit together. Import a name from `goncho_md`, or a result type from
`goncho_md.model`. A `Root` is the path of a project's folder, or None.
"""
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
    arguments = arguments[1:] if arguments[:1] == ["/"] else arguments
    line = f"{name}({', '.join(arguments)}){result}"
    listed = "".join(f"    {argument},\n" for argument in arguments)
    return line if len(line) <= _WIDTH else f"{name}(\n{listed}){result}"


def calls(node: ast.ClassDef) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    functions = (one for one in node.body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef))
    return [function for function in functions if not function.name.startswith("_")]


def described(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, code: str) -> Iterator[str]:
    if code:
        yield f"```python\n{code}\n```\n"
    if text := ast.get_docstring(node):
        yield f"{text}\n"


def section(thing: object, title: str, prefix: str = "") -> Iterator[str]:
    """With a `prefix`, each call has a heading of its own, and is shown as it is called."""
    node = definition(thing)
    yield f"{title}\n"
    if isinstance(node, ast.FunctionDef):
        yield from described(node, signature(node, node.name))
        return
    fields = [ast.unparse(one) for one in node.body if isinstance(one, ast.AnnAssign)]
    makers = [one for one in node.body if isinstance(one, ast.FunctionDef) and one.name == "__init__" and not prefix]
    bases = [name for name in map(ast.unparse, node.bases) if name in {*goncho_md.__all__, *model.__all__}]
    lines = [*(f"# All that {base} has, and:" for base in bases if fields), *fields]
    lines += [signature(maker, node.name) for maker in makers]
    lines += [] if prefix else [signature(call, call.name) for call in calls(node)]
    yield from described(node, "\n".join(line for line in lines if not line.startswith("_")))
    for call in calls(node) if prefix else ():
        yield f"### {node.name if call.name == 'open' else prefix}.{call.name}\n"
        yield from described(call, signature(call, call.name))


def groups() -> dict[str, type]:
    """The classes behind `mem.slots`, `mem.review` and the like. Each is imported where it is first used."""
    found = {}
    for call in calls(definition(Memory)):
        if isinstance(inspect.getattr_static(Memory, call.name), property | cached_property) and call.returns:
            for line in call.body:
                if isinstance(line, ast.ImportFrom) and line.names[0].name == ast.unparse(call.returns):
                    found[f"mem.{call.name}"] = getattr(import_module(line.module or ""), line.names[0].name)
    return found


def page() -> str:
    public = {name: getattr(goncho_md, name) for name in goncho_md.__all__ if name != "SIGNALS"}
    results = {name: kind for name in model.__all__ if inspect.isclass(kind := getattr(model, name))}
    errors = {name: kind for name, kind in public.items() if inspect.isclass(kind) and issubclass(kind, GonchoError)}
    others = {name: thing for name, thing in public.items() if name not in {*results, *errors, "Memory", "AsyncMemory"}}
    parts = [OPENING, *section(Memory, "## Memory", "mem")]
    for name, group in groups().items():
        parts += section(group, f"## The calls of {name}", name)
    parts += section(AsyncMemory, "## AsyncMemory")
    for title, things in {"Other functions and classes": others, "Results": results, "Errors": errors}.items():
        parts.append(f"## {title}\n")
        parts += [part for name, thing in things.items() for part in section(thing, f"### {name}")]
    return "\n".join(parts)


def undocumented() -> list[str]:
    classes = {"mem": Memory, **groups()}
    listed = ((name, call) for name, kind in classes.items() for call in calls(definition(kind)))
    return [f"{name}.{call.name}" for name, call in listed if not ast.get_docstring(call)]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
