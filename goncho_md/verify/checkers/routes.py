"""HTTP routes, such as `POST /v1/orders`, in any framework.

A route is there if the code's strings, such as a prefix `/v1` and a path `/orders`, join up to it. Its methods are
those on the line of the last string. Which router is mounted on which is not followed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from goncho_md.model import Citation
from goncho_md.project.languages import CODE
from goncho_md.project.settings_files import CONFIG, read_data
from goncho_md.project.source import uncommented
from goncho_md.project.tree import Tree, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import EVERYWHERE, Confidence, Finding

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_METHOD = lazy(rf"""(?:\b|(?<=Http)|(?<=Map))(?i:({"|".join(_METHODS)}))(?=Mapping|\(|["']| ["'/])""")
_PATH = lazy(r"""["'`](?:[A-Z]+ )?(/[^\s"'`]*)["'`]|\(["']{2}[,)]""")
_PARAMETER = lazy(r"\{[^}]*\}|<[^>]*>|:\w+.*|\[\w+\]")
_TAKES_THE_REST = lazy(r"\{\w+:path\}|<path:\w+>")


class _Piece(NamedTuple):
    file: str
    segments: list[str]
    methods: set[str]


def check_route(citation: Citation, tree: Tree) -> Finding:
    method, _, path = citation.target.rpartition(" ")
    wanted = _segments(re.split(r"[?#]", path)[0])
    words = [one for one in wanted if not (_PARAMETER.fullmatch(one) or one.isdigit())]
    own = {*tree.holding(words[-1]), *tree.files(words[-1])} if words else set(tree.holding("route"))
    files = sorted({*own, *(file for word in words[:-1] for file in tree.holding(word))})
    # A specification that lags behind the code must not vouch for it.
    endings = CODE if citation.seen_in.endswith(CODE) else CODE + CONFIG
    read = (tree.parsed(file, _pieces) for file in files if file.endswith(endings) and not is_aside(file))
    pieces = [piece for found in read for piece in found or ()]
    reached = {0}
    for at in range(len(wanted)):
        fitting = (one for one in pieces if at in reached and _matches(wanted[at:][: len(one.segments)], one))
        reached |= {at + len(one.segments) for one in fitting}
    last = [one for one in pieces if one.file in own and any(_matches(wanted[at:], one) for at in reached)]
    last = [one for one in last if one.methods] or last
    if not last:
        confidence = Confidence.PLAUSIBLE if not own or any(one.methods for one in pieces) else Confidence.GUESS
        return Finding("missing", f"the project declares no route {citation.target}", confidence, paths=EVERYWHERE)
    for piece in sorted(last, key=lambda one: one.file.endswith(CONFIG)):
        if not (method and piece.methods) or piece.methods & {method.upper(), method.replace("HEAD", "GET")}:
            return Finding("ok", f"in {piece.file}", file=piece.file)
    detail = f"{path} answers only {', '.join(sorted({name for one in last for name in one.methods}))}"
    return Finding("changed", detail, Confidence.PLAUSIBLE, paths=sorted({one.file for one in last}))


def _pieces(file: str, data: bytes) -> list[_Piece]:
    if file.endswith(CONFIG):
        return list(_specified(file, read_data(file, data))) if b"openapi" in data or b"swagger" in data else []
    return [
        _Piece(file, _segments(path), {name.upper() for name in _METHOD.findall(line.replace(path or "\0", "/"))})
        for line in uncommented(file, data).split("\n")
        for path in _PATH.findall(line[:500])
    ]


def _specified(file: str, spec: object) -> Iterator[_Piece]:
    if isinstance(spec, dict) and isinstance(spec.get("paths"), dict):
        servers = (server.get("url") for server in spec.get("servers") or () if isinstance(server, dict))
        for base in filter(None, (spec.get("basePath"), *servers)):
            yield _Piece(file, _segments(re.sub(r"^\w*:?//[^/]*", "", str(base))), set())
        for path, item in spec["paths"].items():
            keys = {str(key).upper() for key in item} if isinstance(item, dict) else set()
            yield _Piece(file, _segments(str(path)), keys.intersection(_METHODS))


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _matches(wanted: list[str], piece: _Piece) -> bool:
    """Parameters match whatever they are named. A word does not match one: `/orders/export` is not `/orders/{id}`."""
    route = piece.segments
    if route and _TAKES_THE_REST.fullmatch(route[-1]) and len(wanted) > len(route) > 1:
        wanted = [*wanted[: len(route) - 1], "{rest}"]
    return len(wanted) == len(route) and all(
        mine == theirs or (_PARAMETER.fullmatch(theirs) and (_PARAMETER.fullmatch(mine) or mine.isdigit()))
        for mine, theirs in zip(wanted, route, strict=True)
    )
