"""The page: server-rendered, with no script, and for a person's token. Here is what needs none: signing in."""

from __future__ import annotations

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, RedirectResponse, Response

from goncho_md.server.guard import account_of, cookie_name
from goncho_md.server.web import history, lists, memory, review
from goncho_md.server.web.rendering import FILES, render
from goncho_md.server.web.visit import Form

router = APIRouter()
PARTS = (lists, memory, review, history)


@router.get("/style.css")
def style() -> FileResponse:
    return FileResponse(FILES / "static" / "style.css", media_type="text/css")


@router.get("/sign-in")
def sign_in_page(request: Request, token: str | None = None, ended: bool = False) -> Response:
    if token is None:
        return render(request, "sign-in", failed=False, ended=ended)
    return sign_in(request, {"token": token})


@router.post("/sign-in")
def sign_in(request: Request, form: Form, ended: bool = False) -> Response:
    """The guard also sends here a form whose sign-in has ended, so that what was typed is given back."""
    keeper = request.app.state.keeper
    if (caller := keeper.by_token(form.get("token", "").strip())) is None:
        return render(request, "sign-in", 401, failed=not ended, ended=ended)
    caller.grant.require_person("use the page")
    response = RedirectResponse("/", 303)
    response.set_cookie(
        cookie_name(request), keeper.sign_in(caller, account_of(request)), httponly=True, samesite="strict"
    )
    return response
