"""HTTP: the routes that the code declares, such as `POST /v1/orders`, and live endpoints.

A route is there if the code's strings, such as a prefix `/v1` and a path `/orders`, join up to it, in any framework.
Its methods are those on the line of the last string. Which router is mounted on which is not followed.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from goncho_md.model import Citation
from goncho_md.project.settings_files import CONFIG, read_data
from goncho_md.project.source import CODE, uncommented
from goncho_md.project.tree import Tree, UndecidableError, is_aside
from goncho_md.text.patterns import lazy
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checkers import EVERYWHERE, Confidence, Finding

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_METHOD = lazy(rf"""(?:\b|(?<=Http)|(?<=Map))(?i:({"|".join(_METHODS)}))(?=Mapping|\(|["']| ["'/])""")
_PATH = lazy(r"""["'`](?:[A-Z]+ )?(/[^\s"'`]*)["'`]|\(["']{2}[,)]""")
_PARAMETER = lazy(r"\{[^}]*\}|<[^>]*>|:\w+.*|\[\w+\]")
_TAKES_THE_REST = lazy(r"\{\w+:path\}|<path:\w+>")

_REDIRECTS = 3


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


def check_url(local: LocalSettings, citation: Citation, tree: Tree) -> Finding:
    """Only base URLs in the machine-local settings are ever contacted."""
    method, _, url = citation.target.rpartition(" ")
    if not _allows(local.verify_allow_urls, url):
        raise UndecidableError("the address is not under `verify.allow_urls` in the machine-local settings")
    if re.search(r"[{<]|/:\w", url):
        raise UndecidableError("the address has a placeholder")
    timeout = local.verify_timeout_ms / 1000
    for _ in range(_REDIRECTS + 1):
        status, location = _ask("HEAD", url, timeout, tree)
        if status in (404, 405, 501):  # many servers answer HEAD badly
            status, location = _ask("GET", url, timeout, tree)
        if status not in (301, 302, 303, 307, 308):
            break
        url = urljoin(url, location)
        if not _allows(local.verify_allow_urls, url):
            raise UndecidableError("it redirects to an address that is not allowed")
    reads = method in ("", "GET", "HEAD")
    if status in (404, 410) and reads and "?" not in url:  # the query was not sent
        return Finding("missing", f"it answers {status}", Confidence.SURE)
    if (200 <= status < 300 and reads) or (status == 405 and method != "GET"):
        return Finding("ok", f"it answers {status}")
    raise UndecidableError(f"it answers {status} to a read")


def _allows(bases: Sequence[str], url: str) -> bool:
    try:
        asked = urlsplit(url)
        path = unquote(unquote(asked.path))
        if "@" in asked.netloc or re.search(r"[\\\s\x00-\x1f]", url + path) or re.search(r"/\.\.(?:[/;]|$)", path):
            return False
        return asked.scheme in ("http", "https") and any(
            (asked.scheme, asked.hostname, asked.port) == (base.scheme, base.hostname, base.port)
            and f"{path}/".startswith(base.path.rstrip("/") + "/")
            for base in map(urlsplit, bases)
        )
    except ValueError:
        return False


def _ask(method: str, url: str, timeout: float, tree: Tree) -> tuple[int, str]:
    """No query, no body, no proxy and no credentials are sent."""
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    tree.store.do_not_keep()
    parts = urlsplit(url)
    timeout = min(timeout, tree.store.time_left() or timeout)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc, timeout=timeout)
    answers: list[tuple[int, str]] = []

    def request() -> None:
        try:
            connection.request(method, parts.path or "/")
            response = connection.getresponse()
            answers.append((response.status, response.getheader("Location", "")))
        except (OSError, HTTPException, ValueError):
            return
        finally:
            connection.close()

    # A socket's time-out starts again with each byte, so a slow server needs a deadline from outside.
    worker = threading.Thread(target=request, daemon=True)
    worker.start()
    worker.join(timeout)
    if not answers:
        raise UndecidableError("it cannot be reached")
    return answers[0]
