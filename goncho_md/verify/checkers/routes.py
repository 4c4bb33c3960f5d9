"""HTTP routes, such as `POST /v1/orders`."""

from __future__ import annotations

import re

from goncho_md.model import Citation
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.text.patterns import lazy
from goncho_md.verify.checker import EVERYWHERE, Confidence, Finding
from goncho_md.verify.checkers.route_sources import UNKNOWN, WEB_SOURCE, Route, declared, specified

_PARAMETER = lazy(r"\{[^}]*\}|<[^>]*>|:\w+.*|\[\w+\]")
_TAKES_THE_REST = lazy(r"\{\w+:path\}|<path:\w+>")


class RouteChecker:
    kinds = ("route",)

    def check(self, citation: Citation, tree: Tree) -> Finding:
        method, _, path = citation.target.rpartition(" ")
        wanted = _segments(re.split(r"[?#]", path)[0])
        words = [segment for segment in wanted if not (_PARAMETER.fullmatch(segment) or re.search(r"\d", segment))]
        if words and not tree.holding(words[-1]):  # reading all the routes is slow
            return Finding(
                "missing", f"the project declares no route {citation.target}", Confidence.PLAUSIBLE, paths=EVERYWHERE
            )
        routes = [*declared(tree), *specified(tree)]
        if citation.seen_in.endswith(WEB_SOURCE):  # a specification that lags behind the code must not vouch for it
            routes = [route for route in routes if route.file.endswith(WEB_SOURCE)]
        at_path = [route for route in routes if UNKNOWN not in route.path and _matches(wanted, _segments(route.path))]
        for route in at_path:
            if _answers(route, method.upper()):
                return Finding("ok", f"in {route.file}", file=route.file)
        for route in routes:
            tail = _segments(route.path.rpartition(UNKNOWN)[2])
            if (
                UNKNOWN in route.path
                and _answers(route, method.upper())
                and _matches(wanted[max(len(wanted) - len(tail), 0) :], tail)
            ):
                raise UndecidableError(f"a prefix of the routes in {route.file} is computed")
        if at_path:
            detail = f"{path} answers only {', '.join(sorted({route.method for route in at_path}))}"
            return Finding("changed", detail, Confidence.LIKELY, paths=sorted({route.file for route in at_path}))
        confidence = Confidence.PLAUSIBLE if routes else Confidence.GUESS
        return Finding("missing", f"the project declares no route {citation.target}", confidence, paths=EVERYWHERE)


def _answers(route: Route, method: str) -> bool:
    return not method or route.method in ("*", method) or (method, route.method) == ("HEAD", "GET")


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _matches(wanted: list[str], route: list[str]) -> bool:
    """Parameters match whatever they are named. A word does not match one: `/orders/export` is not `/orders/{id}`."""
    if route and _TAKES_THE_REST.fullmatch(route[-1]) and len(wanted) > len(route) > 1:
        wanted = [*wanted[: len(route) - 1], "{rest}"]
    return len(wanted) == len(route) and all(
        mine == theirs or (_PARAMETER.fullmatch(theirs) and (_PARAMETER.fullmatch(mine) or re.search(r"\d", mine)))
        for mine, theirs in zip(wanted, route, strict=True)
    )
