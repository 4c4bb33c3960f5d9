"""Putting the server together."""

from __future__ import annotations

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from goncho_md import errors
from goncho_md.hosts.mcp_server import build_server
from goncho_md.hosts.toolbox import Toolbox
from goncho_md.server import api, honcho, web
from goncho_md.server.guard import FOR_PROGRAMS, Guard, Keeper, refusal
from goncho_md.server.web.rendering import render
from goncho_md.text.text import one_line

_STATUSES = {
    errors.InputError: 400,
    errors.PermissionDeniedError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
}


def build_app(keeper: Keeper) -> Guard:
    async def toolbox(context: Any) -> Toolbox:
        caller = context.request.state.caller
        query = context.request.query_params
        return Toolbox(keeper.memory(caller, query.get("profile"), query.get("peer")), root=keeper.root)

    mcp = build_server(toolbox).streamable_http_app(stateless_http=True, json_response=True)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.router.lifespan_context(mcp):
            yield

    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(title="goncho-md", version=version("goncho-md"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.keeper = keeper
    app.include_router(api.router, dependencies=[Depends(HTTPBearer())])
    app.include_router(honcho.router)
    for router in (web.router, *(part.router for part in web.PARTS)):
        app.include_router(router, include_in_schema=False)
    app.router.routes.extend(mcp.routes)
    for kind in (errors.GonchoError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _failed)
    return Guard(app, keeper)


def _failed(request: Request, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    message = str(error)
    if isinstance(error, RequestValidationError):
        status = 422
        message = "; ".join(f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()[:3])
    if isinstance(error, HTTPException):
        status = error.status_code
        message = error.detail
    if request.scope["path"].startswith(FOR_PROGRAMS):
        response: Response = refusal(status, one_line(message, 1000))
    else:
        response = render(request, "error", status, message=message)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def serve(keeper: Keeper, port: int, ready: Callable[[int], None]) -> None:
    """`ready` is told the port once connections are accepted. Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise errors.InputError(f"Port {port} cannot be used: {reason}. Choose another with --port.") from error
    with listener:
        # Its connections inherit this. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # There is no access log: an address can hold a query or a token.
        server = uvicorn.Server(
            uvicorn.Config(build_app(keeper), log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        )
        ready(listener.getsockname()[1])
        server.run([listener])
