"""Who may come in: tokens, the handles that they open, and what every request must pass.

That is its Host, its Origin, its size and a token. Every response gets a strict content policy.
"""

from __future__ import annotations

import hmac
import re
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goncho_md.errors import GonchoError, PermissionDeniedError
from goncho_md.memory import Memory

MAX_BODY = 2 * 1024 * 1024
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
_MAX_SIGN_INS = 100


@dataclass(frozen=True, slots=True)
class Grant:
    """What a token is good for. The first profile is its default."""

    token: str
    actor: str
    profiles: tuple[str, ...]

    def require_person(self, to: str) -> None:
        if not self.actor.startswith("person"):
            raise PermissionDeniedError(f"This token is an agent's. Only a person's can {to}.")


@dataclass(frozen=True, slots=True)
class Caller:
    """`form_key` is set for a browser that signed in. Its forms must send the key back.

    `account` is the system's user that the browser runs as, where that can be told.
    """

    grant: Grant
    form_key: str | None = None
    account: str | None = None


class Keeper:
    """`opener` gives a handle for a profile and an actor. All are opened now, so a bad name stops the start."""

    def __init__(self, grants: Sequence[Grant], opener: Callable[[str, str], Memory], root: Path | None) -> None:
        self._grants = grants
        self.root = root
        keys = {(profile, grant.actor) for grant in grants for profile in grant.profiles}
        self._handles = {key: opener(*key) for key in keys}
        self._browsers: dict[str, Caller] = {}
        self._lock = threading.Lock()

    def by_token(self, token: str) -> Caller | None:
        given = token.encode("utf-8", "replace")
        return next((Caller(grant) for grant in self._grants if hmac.compare_digest(grant.token.encode(), given)), None)

    def by_cookie(self, cookie: str, account: str | None) -> Caller | None:
        """Another user's server on this machine is sent the cookie too, if the browser visits it."""
        caller = self._browsers.get(cookie)
        return caller if caller and caller.account == account else None

    def sign_in(self, caller: Caller, account: str | None) -> str:
        """The cookie is not the token: browsers send cookies to every port of a host."""
        cookie = secrets.token_urlsafe(32)
        with self._lock:
            self._browsers[cookie] = Caller(caller.grant, secrets.token_urlsafe(32), account)
            if len(self._browsers) > _MAX_SIGN_INS:
                del self._browsers[next(iter(self._browsers))]
        return cookie

    def memory(self, caller: Caller, profile: str | None = None, peer: str | None = None) -> Memory:
        grant = caller.grant
        key = profile or grant.profiles[0], grant.actor
        if key[0] not in grant.profiles:
            raise PermissionDeniedError(
                f"This token is good only for the profiles {', '.join(grant.profiles)}. Use one of them."
            )
        return self._handles[key].for_peer(peer) if peer else self._handles[key]

    def close(self) -> None:
        for handle in self._handles.values():
            handle.close()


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
    return f"goncho_md_{request.url.port}"
