"""What every request must pass: Host, Origin, size and a token. Every response gets a strict content policy."""

from __future__ import annotations

import re
import socket
import sys
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goncho_md.errors import GonchoError
from goncho_md.server.grants import Keeper

MAX_BODY = 2 * 1024 * 1024
COOKIE = "goncho_md"

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?")
_PUBLIC = ("/sign-in", "/style.css")
FOR_PROGRAMS = ("/v1/", "/v3/", "/mcp", "/openapi.json")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


class Guard:
    def __init__(self, app: ASGIApp, keeper: Keeper) -> None:
        self._app = app
        self._keeper = keeper

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send) if scope["type"] == "lifespan" else None

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer: ASGIApp | None = self._refuse(Request(scope))
        # Read here, so that the limit also holds for a body that does not declare its length.
        received: list[Message] = []
        size = 0
        while answer is None and (not received or received[-1].get("more_body")):
            received.append(await receive())
            if (size := size + len(received[-1].get("body", b""))) > MAX_BODY:
                answer = refusal(413, f"The request is over the limit of {MAX_BODY >> 20} MiB. Send less at once.")

        if received and received[-1]["type"] == "http.disconnect":
            return None

        async def again() -> Message:
            return received.pop(0) if received else await receive()

        return await (answer or self._app)(scope, again, with_headers)

    def _refuse(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        path = request.scope["path"]
        if not (named := _LOOPBACK.fullmatch(host)) or int(named[1] or 0) > 65535:
            return refusal(403, "The Host header is not a loopback name. Use 127.0.0.1 or localhost.")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "Requests from other sites are refused.")
        if "\0" in path or b"%00" in request.scope["query_string"]:
            return refusal(400, "The address holds U+0000, which is not text. Remove it.")
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        caller = self._keeper.by_token(token.strip()) if scheme.lower() == "bearer" else None
        if caller is None and not path.startswith(FOR_PROGRAMS):
            caller = self._keeper.by_cookie(request.cookies.get(cookie_name(request), ""), account_of(request))
        request.scope.setdefault("state", {})["caller"] = caller
        if caller and path == "/mcp":
            # With no sessions there is nothing to push, and an open stream would only hold up a stop.
            if request.method != "POST":
                return Response(status_code=405, headers={"Allow": "POST"})
            try:
                self._keeper.memory(caller, request.query_params.get("profile"), request.query_params.get("peer"))
            except GonchoError as error:
                return refusal(403, str(error))
        if caller or path in _PUBLIC:
            return None
        is_browser = "text/html" in request.headers.get("accept", "") or cookie_name(request) in request.cookies
        if is_browser and not path.startswith(FOR_PROGRAMS):
            if request.method != "POST":
                return RedirectResponse("/sign-in", 303)
            # A 307 takes the form along, so that the sign-in page can give back what was typed.
            return RedirectResponse("/sign-in?ended=1", 307)
        return refusal(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, or open /sign-in.")


def account_of(request: Request) -> str | None:
    """The user who owns the other end of the connection. Only Linux tells."""
    with suppress(OSError, TypeError):
        ends = [
            f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
            for host, port in (request.scope["client"], request.scope["server"])
        ]
        for table in ("tcp", "tcp6"):  # an IPv6 socket can reach an IPv4 address
            for row in map(str.split, Path("/proc/net", table).read_text(encoding="ascii").splitlines()):
                if [end[-13:] for end in row[1:3]] == ends:
                    return row[7]
    return None


def cookie_name(request: Request) -> str:
    """With the port, so that two servers do not sign each other out."""
    return f"{COOKIE}_{request.url.port}"
