"""The HTTP routes that a project declares: in OpenAPI files, and in FastAPI, Flask and Express source."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from goncho_md.project.outline import outline
from goncho_md.project.outline.calls import Call, read_calls, string_value
from goncho_md.project.outline.lookup import Lookup, imported_files
from goncho_md.project.outline.model import Outline
from goncho_md.project.settings_files import CONFIG, read_data
from goncho_md.project.tree import Tree, is_aside

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
UNKNOWN = "\0"
WEB_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts")

_SIGNS = ("fastapi", "flask", "express", "Router", "APIRouter", "router", "Blueprint", "route", "app")
_ROUTING = re.compile(
    rb"""\.(?:get|post|put|patch|delete|head|options|all|use|mount)\(\s*\[?\s*["'`]/|@\w+\.(?:get|post|put|patch|delete)\("""
    rb"|route\(|Router\(|Blueprint\(|include_router|register_blueprint|add_url_rule|express\b"
)
_MOUNTS = ("include_router", "register_blueprint", "use", "mount")
_MAKERS = ("FastAPI", "APIRouter", "Flask", "Blueprint", "express", "Router")

Router = tuple[str, str]
"""A file and a variable in it."""


@dataclass(frozen=True, slots=True)
class Route:
    """A path holds `UNKNOWN` where a prefix is computed. The method "*" is any."""

    method: str
    path: str
    file: str


def specified(tree: Tree) -> Iterator[Route]:
    for file in dict.fromkeys([*tree.holding("openapi"), *tree.holding("swagger")]):
        spec = tree.parsed(file, read_data) if file.endswith(CONFIG) else None
        if not (
            isinstance(spec, dict) and spec.keys() & {"openapi", "swagger"} and isinstance(spec.get("paths"), dict)
        ):
            continue
        servers = [server for server in spec.get("servers") or () if isinstance(server, dict)]
        bases = {
            "",
            str(spec.get("basePath", "")),
            *(urlsplit(re.sub(r"[\[\]]", "", str(s.get("url", "")))).path for s in servers),
        }
        for path, item in spec["paths"].items():
            keys = [str(key).upper() for key in item] if isinstance(item, dict) else []
            methods = ["*"] if "$REF" in keys else [key for key in keys if key in METHODS]
            yield from (Route(method, f"{base}/{path}", file) for method in methods for base in bases)


def declared(tree: Tree) -> Iterator[Route]:
    holders = dict.fromkeys(file for sign in _SIGNS for file in tree.holding(sign) if file.endswith(WEB_SOURCE))
    files = [file for file in holders if not is_aside(file) and tree.parsed(file, _may_route)]
    graph = _Graph(tree)
    for file in files:
        for call in tree.parsed(file, read_calls) or ():
            graph.take(file, call)
    for router, method, path, file in graph.routes:
        yield from (Route(method, f"{prefix}/{path}", file) for prefix in graph.prefixes(router))


def _may_route(path: str, data: bytes) -> bool:
    return _ROUTING.search(data) is not None


class _Graph:
    """Routers, the routes on them, and what each is mounted on."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.routes: list[tuple[Router, str, str, str]] = []
        self._own: dict[Router, str] = {}
        self._mounts: dict[Router, list[tuple[Router, str, bool]]] = {}
        self._lost: list[str] = []

    def take(self, file: str, call: Call) -> None:
        python = file.endswith(".py")
        first = call.args[0] if call.args else call.keywords.get("path", "")
        if call.name in _MAKERS and call.target:
            self._own[file, call.target] = self._text(
                file, call.keywords.get("prefix") or call.keywords.get("url_prefix")
            )
        elif call.name in _MOUNTS and call.args:
            self._mount(file, call)
        elif chained := re.fullmatch(r"([\w.]+)\s*\.route\((.+)\)", call.receiver):
            self._add(file, chained[1], [call.name.upper()], chained[2])
        elif python and call.name in ("route", "api_route", "add_url_rule", "add_api_route"):
            listed = call.keywords.get("methods", "GET")
            unsure = "as_view" in "".join([*call.args, *call.keywords.values()])
            self._add(
                file,
                call.receiver,
                ["ALL"] if unsure else [m for m in METHODS if m in listed.upper()] or ["ALL"],
                first,
            )
        elif call.target if python else len(call.args) > 1 and self._is_router(file, call.receiver):
            self._add(file, call.receiver, [call.name.upper()], first)

    def _is_router(self, file: str, name: str) -> bool:
        return (file, name) in self._own or re.search(r"(?i)app$|router|routes$|server$", name) is not None

    def _add(self, file: str, receiver: str, methods: list[str], path: str) -> None:
        for method in methods:
            if receiver and method in (*METHODS, "ALL"):
                paths = re.findall(r"""["'][^"']*["']""", path) if path.startswith("[") else [path]
                router = self._router(file, receiver)
                self.routes += [(router, method.replace("ALL", "*"), self._text(file, one), file) for one in paths]

    def _mount(self, file: str, call: Call) -> None:
        given = call.keywords.get("prefix") or call.keywords.get("url_prefix")
        children = call.args[:1]
        if call.name in ("use", "mount"):
            path_first = len(call.args) > 1 and (
                call.args[0][:1] in "\"'`" or self._text(file, call.args[0]) != UNKNOWN
            )
            given, children = (call.args[0], call.args[1:]) if path_first else (None, call.args)
        prefix = self._text(file, given)
        parent = self._router(file, call.receiver)
        for child in children:
            # Flask's `url_prefix` at registration replaces the blueprint's own; the others add to it.
            mount = parent, prefix, call.name == "register_blueprint" and given is not None
            self._mounts.setdefault(self._router(file, child), []).append(mount)
            if not re.fullmatch(r"""[\w.$]+|require\(['"].+['"]\)""", child) and prefix:
                self._lost.append(prefix)

    def _router(self, file: str, expression: str) -> Router:
        """Where the variable is made. A script's default export is known by its file alone."""
        if required := re.fullmatch(r"""require\(['"](.+)['"]\)""", expression):
            return next(((source, "") for source in imported_files(self._tree, file, required[1])), (file, expression))
        if not re.fullmatch(r"[\w.$]+", expression):
            return file, expression
        for entry in (self._tree.parsed(file, outline) or Outline()).imports:
            if entry.name == expression and entry.original in (None, "default") and not file.endswith(".py"):
                return next(
                    ((source, "") for source in imported_files(self._tree, file, entry.module)), (file, expression)
                )
        places = Lookup(self._tree).in_file(file, tuple(expression.split(".")), top=True)
        return (places[0][0], places[0][1].name) if places else (file, expression)

    def _text(self, file: str, source: str | None) -> str:
        if source is None:
            return ""
        if (value := string_value(source)) is not None:
            return value
        places = Lookup(self._tree).in_file(file, tuple(source.split("."))) if re.fullmatch(r"[\w.]+", source) else []
        value = string_value(places[0][1].value or "") if len(places) == 1 else None
        return UNKNOWN if value is None else value

    def prefixes(self, router: Router, depth: int = 0) -> set[str]:
        own = self._own.get(router, "")
        mounts = self._mounts.get(router, []) or [
            mount for mount in self._mounts.get((router[0], ""), []) if mount[0][0] != router[0]
        ]
        if not mounts or depth > 8:
            return {own, *(UNKNOWN + own for _ in self._lost[:1])}
        return {
            f"{outer}/{prefix}/{'' if replaces else own}"
            for parent, prefix, replaces in mounts
            for outer in self.prefixes(parent, depth + 1)
        }
