"""What each Python file defines, by `ast`. See oracle.py for the format."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def read(root: Path, file: str) -> dict[str, Any]:
    try:
        body = list(_flat(ast.parse((root / file).read_bytes()).body))
    except SyntaxError:
        body = []
    links = [
        [alias.asname or alias.name, _resolve(root, file, node), alias.name]
        for node in body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    ]
    return {"definitions": list(_definitions(body, "")), "links": links}


def _flat(body: list[Any]) -> Iterator[ast.AST]:
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _flat(list(ast.iter_child_nodes(node)))
        else:
            yield node


def _definitions(body: list[ast.AST], owner: str) -> Iterator[dict[str, Any]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            field = any(ast.unparse(mark).endswith(("property", "setter")) for mark in node.decorator_list)
            kind = "field" if field else "method" if owner else "function"
            params, keywords = _params(node.args), [arg.arg for arg in node.args.kwonlyargs]
            yield {"name": node.name, "owner": owner, "kind": kind, "params": params, "keywords": keywords}
            for inner in ast.walk(node):
                stored = isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store)
                if stored and owner and ast.unparse(inner).startswith("self."):
                    yield {"name": ast.unparse(inner)[5:], "owner": owner, "kind": "field"}
        elif isinstance(node, ast.ClassDef):
            bases = [ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in node.bases]
            yield {"name": node.name, "owner": "", "kind": "class", "bases": bases}
            yield from _definitions(list(_flat(node.body)), node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            plain = node.value.value if isinstance(node.value, ast.Constant) else None
            value = json.dumps(plain) if isinstance(plain, str | int | float) else None
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in ast.walk(target):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        kind = "field" if owner else "constant"
                        yield {"name": name.id, "owner": owner, "kind": kind, "value": value}


def _params(args: ast.arguments) -> list[tuple[str, bool]]:
    placed = [*args.posonlyargs, *args.args]
    params = [(arg.arg, at >= len(placed) - len(args.defaults)) for at, arg in enumerate(placed)]
    params += [(f"*{args.vararg.arg}", True)] if args.vararg else []
    params += [(arg.arg, default is not None) for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    params += [(f"**{args.kwarg.arg}", True)] if args.kwarg else []
    return [param for at, param in enumerate(params) if at or param[0] not in ("self", "cls")]


def _resolve(root: Path, file: str, node: ast.ImportFrom) -> str | None:
    base = Path(file).parents[node.level - 1] if 0 < node.level <= len(Path(file).parents) else Path()
    stem = base.joinpath(*(node.module or "").split(".")).as_posix()
    return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if (root / path).is_file()), None)
