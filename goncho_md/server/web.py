"""The page: server-rendered, with no script. All memory text is escaped, never rendered as Markdown."""

from __future__ import annotations

import difflib
import hmac
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goncho_md.errors import GitError, NotFoundError, PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Commit, Delta, Record
from goncho_md.screen.text import printable
from goncho_md.server.guard import cookie_name

router = APIRouter(include_in_schema=False)

_HERE = Path(__file__).parent
_CHANGES_SHOWN = 8
_CHOICES = {
    "conflict": {"accepted": "The newer is right", "rejected": "The older is right", "verified": "Both are true"},
    "stale": {"rejected": "Retire it", "verified": "It is still true"},
    "quarantined": {"rejected": "Keep it out", "accepted": "Release it"},
    "proposal": {"accepted": "Accept", "rejected": "Reject"},
    "clash": {"rejected": "Keep this one", "accepted": "Take the other"},
}
_templates = Environment(
    loader=FileSystemLoader(_HERE / "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def _memory(request: Request, profile: str | None = None) -> Memory:
    memory: Memory = request.app.state.keeper.memory(request.state.caller, profile)
    return memory


async def _form(request: Request) -> dict[str, str]:
    form = dict(parse_qsl((await request.body()).decode("utf-8", "replace")))
    key = request.state.caller and request.state.caller.form_key
    if request.url.path != "/sign-in" and key and not hmac.compare_digest(form.get("key", "").encode(), key.encode()):
        raise PermissionDeniedError("This form is out of date. Load the page again.")
    return form


Handle = Annotated[Memory, Depends(_memory)]
Form = Annotated[dict[str, str], Depends(_form)]


def render(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    caller = request.state.caller
    shared = {
        "caller": caller,
        "profile": caller and request.query_params.get("profile", caller.grant.profiles[0]),
        "page": name,
    }
    text = _templates.get_template(f"{name}.html").render(
        link=lambda path, **query: _link(request, path, **query), **shared, **values
    )
    return HTMLResponse(text, status)


def _link(request: Request, path: str, **query: str) -> str:
    query = {name: value for name, value in {"profile": request.query_params.get("profile"), **query}.items() if value}
    return f"{path}?{urlencode(query)}" if query else path


@router.get("/style.css")
def style() -> FileResponse:
    return FileResponse(_HERE / "static" / "style.css", media_type="text/css")


@router.get("/sign-in")
def sign_in_page(request: Request, token: str | None = None) -> Response:
    return render(request, "sign-in", failed=False) if token is None else sign_in(request, {"token": token})


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    keeper = request.app.state.keeper
    if (caller := keeper.by_token(form.get("token", "").strip())) is None:
        return render(request, "sign-in", 401, failed=True)
    response = RedirectResponse("/", 303)
    response.set_cookie(cookie_name(request), keeper.sign_in(caller), httponly=True, samesite="strict")
    return response


@router.get("/")
def overview(request: Request, memory: Handle) -> Response:
    root, commits = request.app.state.keeper.root, list[Commit]()
    with suppress(GitError):
        commits = memory.history.log(limit=10)
    verdicts, waiting = Counter(report.verdict for report in memory.verify(root)), memory.review.list(root=root)
    return render(
        request,
        "overview",
        health=memory.status(),
        verdicts=verdicts,
        waiting=Counter(item.kind for item in waiting),
        commits=commits,
        root=root,
    )


@router.get("/review")
def review(request: Request, memory: Handle, done: str = "") -> Response:
    items = memory.review.list(root=request.app.state.keeper.root)
    sides = {
        key: side
        for item in items[:50]
        for key in (item.subject, item.related)
        if key and (side := _with_evidence(memory, key))
    }
    return render(
        request,
        "review",
        items=items,
        sides=sides,
        choices=_CHOICES,
        done=done in ("accepted", "rejected", "verified") and done,
    )


def _with_evidence(memory: Memory, key: str) -> tuple[Record, list[Record]] | None:
    found = []
    with suppress(NotFoundError):
        found.append(memory.get(key))
        for other in found[0].evidence:
            with suppress(NotFoundError):
                found.append(memory.get(other))
    return (found[0], found[1:]) if found else None


@router.post("/review")
def resolve(request: Request, memory: Handle, form: Form) -> Response:
    resolution = form.get("resolution", "")
    memory.review.resolve(form.get("id", ""), resolution, reason=form.get("reason"), root=request.app.state.keeper.root)
    return RedirectResponse(_link(request, "/review", done=resolution), 303)


@router.get("/memory")
def memory_page(request: Request, memory: Handle, id: str) -> Response:
    why = memory.history.why(id)
    record = why.record
    reports = [report for report in memory.verify(request.app.state.keeper.root) if report.path == record.path]
    changes = [
        (commit, _change(memory, commit, record) if at < _CHANGES_SHOWN else [])
        for at, commit in enumerate(why.commits)
    ]
    return render(request, "memory", why=why, record=record, reports=reports, links=memory.links(id), changes=changes)


def _change(memory: Memory, commit: Commit, record: Record) -> list[tuple[str, str]]:
    with suppress(NotFoundError):  # the first commit has no parent
        diff = memory.history.diff(f"{commit.sha}^", commit.sha)
        for tag, deltas in (("ins", diff.added), ("", diff.changed), ("del", diff.retired + diff.removed)):
            for delta in deltas:
                if delta.id == record.id or (delta.path in commit.paths and record.kind != "message"):
                    return [(tag, delta.text[:2000])] if tag else list(_words(delta))
    return []


def _words(delta: Delta) -> Iterator[tuple[str, str]]:
    old, new = (re.findall(r"\s*\S+", text)[:3000] for text in (delta.before or "", delta.text))
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            same = new[first:last]
            yield "", "".join(same if len(same) < 40 else [*same[:15], " …", *same[-15:]])
        else:
            yield from (("del", "".join(old[start:end])), ("ins", "".join(new[first:last])))


@router.post("/undo")
def undo(request: Request, memory: Handle, form: Form) -> Response:
    removed = {delta.id for delta in memory.history.revert(form.get("sha", "")).diff.removed}
    back = form.get("id")
    return RedirectResponse(
        _link(request, "/memory", id=back) if back and back not in removed else _link(request, "/"), 303
    )


@router.get("/search")
def search(request: Request, memory: Handle, q: str = "", tokens: int = 2000) -> Response:
    agent, root = memory.as_agent(), request.app.state.keeper.root
    pack = agent.context(q, tokens, root=root)
    fates = {(out.path, out.line): ("out", out.reason) for out in pack.omissions}
    fates |= {(item.path, item.line): ("in", "in the pack") for item in pack.items}
    warned = {warning.id: warning.kind for warning in pack.warnings if warning.kind in ("stale", "anchor")}
    otherwise = "nothing is relevant enough" if pack.abstained else "faint beside the best, or a repeat"
    rows = [
        (
            found,
            *fates.get(
                (found.path, found.line),
                (
                    "out",
                    f"a {warned[found.id]} warning instead"
                    if found.id in warned
                    else otherwise
                    if found.kept
                    else found.reason,
                ),
            ),
        )
        for found in (agent.recall(q, 40, root=root).candidates[:40] if q.strip() else ())
    ]
    return render(request, "search", q=q, tokens=tokens, pack=pack, rows=rows)
