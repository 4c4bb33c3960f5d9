"""Putting the server together."""

from __future__ import annotations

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

from goncho_md import errors
from goncho_md.hosts.mcp_server import build_server
from goncho_md.hosts.toolbox import Toolbox
from goncho_md.screen.text import one_line
from goncho_md.server import api, honcho, web
from goncho_md.server.grants import Keeper
from goncho_md.server.guard import Guard, refusal

_STATUSES = {
    errors.InputError: 400,
    errors.PermissionDeniedError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
}


def build_app(keeper: Keeper) -> Guard:
    def toolbox(context: Any) -> Toolbox:
        request = context.request
        return Toolbox(keeper.memory(request.state.caller, request.query_params.get("profile")), root=keeper.root)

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
    app.include_router(web.router)
    app.router.routes.extend(mcp.routes)
    app.add_exception_handler(errors.GonchoError, _failed)
    app.add_exception_handler(RequestValidationError, _failed)
    return Guard(app, keeper)


def _failed(request: Request, error: Exception) -> Response:
    status, message = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503), str(error)
    if isinstance(error, RequestValidationError):
        status, message = (
            422,
            "; ".join(f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()[:3]),
        )
    if request.url.path.startswith(("/v1/", "/v3/")):
        return refusal(status, one_line(message, 1000))
    return web.render(request, "error", status, message=message)


def serve(keeper: Keeper, port: int, ready: Callable[[int], None]) -> None:
    """`ready` is told the port once connections are accepted. Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise errors.InputError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error
    with listener:
        # There is no access log: an address can hold a query or a token.
        server = uvicorn.Server(
            uvicorn.Config(build_app(keeper), log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        )
        ready(listener.getsockname()[1])
        server.run([listener])
