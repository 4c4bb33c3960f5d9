"""Templates, and what every one of them is given."""

from __future__ import annotations

import secrets
import shlex
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goncho_md.model.proofs import target_of
from goncho_md.read.packs.render import now_true
from goncho_md.server.web import showing
from goncho_md.server.web.forms import typed_in
from goncho_md.text.text import printable
from goncho_md.vault import dates
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.verify.proofs.checked import proving_lines

FILES = Path(__file__).parent.parent

_NOTICES = {
    "decided": "Your decision is recorded.",
    "many": "Your decision is recorded for the ticked cards.",
    "already": "That was decided already, so nothing has changed.",
    "saved": "Your text is saved.",
    "masked": "Your text is saved. What was private or looked like a secret in it is masked.",
    "bare": "Your text is saved. A proof or a title that was for the old text is removed.",
    "described": "It is saved.",
    "known": "That is remembered already.",
    "shared": "It is in the team's vault now. Commit it there with git.",
    "audited": "It is saved in the project. Commit it with git, which can also take it back.",
    "same": "There was nothing to change.",
    "fixed": "The memory now follows the move.",
    "confirmed": "It is confirmed.",
    "forgotten": "It is forgotten. No agent will be told it.",
    "undone": "That is undone.",
    "unshared": "Your own copy is back. The team's is still in its vault, until you forget or delete it there.",
    "redone": "That is done again.",
}
# A form's own text goes through `| e`, which this leaves alone: it must come back exactly as it went out.
_templates = Environment(
    loader=FileSystemLoader(FILES / "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters.update(
    prose=showing.prose,
    marked=showing.marked,
    changes=showing.changes,
    side_of=showing.side_of,
    now_true=now_true,
    target_of=target_of,
    proving_lines=proving_lines,
    local=dates.local,
    quoted=shlex.quote,
    counted=showing.counted,
    typed_in=typed_in,
)


def render(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    caller = request.state.caller
    query = request.query_params
    shared = {
        "caller_key": (caller and caller.form_key) or "",
        "profiles": caller.grant.profiles if caller else (),
        "profile": caller and query.get("profile", caller.grant.profiles[0]),
        "scope": query.get("scope") == "workspace" and "workspace",
        "root": request.app.state.keeper.root,
        "page": name,
        "link": partial(link, request),
        "memory_link": partial(memory_link, request),
        "way_back": partial(way_back, request),
        "once": partial(secrets.token_urlsafe, 12),
        "done": query.get("done", ""),
        "notice": _NOTICES.get(query.get("done", "")),
        "undo": query.get("undo", ""),
        "query": query,
        "back": "",
        "joined": False,
        "sent": getattr(request.state, "form", {}),
        "sent_to": link(request, request.url.path),
    }
    return HTMLResponse(_templates.get_template(f"{name}.html").render(shared | values), status)


def link(request: Request, to: str, /, **query: object) -> str:
    """An address in the same profile and scope. Empty values are left out."""
    kept = {name: request.query_params.get(name, "") for name in ("profile", "scope")}
    query = {name: value for name, value in (kept | query).items() if value}
    return f"{to}?{urlencode(query, errors='replace')}" if query else to


def way_back(request: Request, back: str, /, **query: object) -> str:
    """`back` is a memory's id or path, "-" for the history, "#FILE" for an instruction file, or the queue's query."""
    if back[:1] == "#":
        return link(request, "/instructions", file=back[1:], **query)
    if back[:1] in ("", "?"):
        return link(request, "/review", **(dict(parse_qsl(back[1:])) | query)) + "#here" * bool(back)
    return link(request, "/history", **query) if back == "-" else link(request, "/memory", id=back, **query)


def memory_link(request: Request, key: str, path: str) -> str:
    """A link can lead from a profile to the workspace, or the other way."""
    return link(request, "/memory", id=key, scope="workspace" if space_of(path) == WORKSPACE else "")
