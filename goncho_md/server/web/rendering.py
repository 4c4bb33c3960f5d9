"""Drawing a page: what every template is given, its links, and text as it is shown.

Memory text is escaped, never rendered as Markdown.
"""

from __future__ import annotations

import difflib
import re
import secrets
import shlex
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote_plus, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from goncho_md.model.proofs import proving_lines, target_of
from goncho_md.read.render import now_true
from goncho_md.server.guard import MAX_BODY
from goncho_md.text.text import printable
from goncho_md.vault import dates
from goncho_md.vault.layout import WORKSPACE, space_of

T = TypeVar("T")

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
Pieces = list[tuple[str, str]]
"""Runs of text tagged "del", "ins" or ""."""
_CODE = r"`([^`\n]+)`"
_WORD = re.compile(r"`[^`\n]+`|\w+|\s+|.")
_MOST_WORDS = 3000
_CONTEXT = 120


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
        "joined": name in ("review", "memory", "instructions"),
        "typed": getattr(request.state, "typed", ""),
        "sent": getattr(request.state, "form", {}),
        "sent_to": link(request, request.url.path),
    }
    file = "asides" if name in ("ask", "error", "sign-in", "waiting") else name
    return HTMLResponse(_templates.get_template(f"{file}.html").render(shared | values), status)


def pages_of(cards: Iterable[T], text_of: Callable[[T], str], most: int) -> list[list[T]]:
    """A page's cards are sent as one form, which must pass the guard. So long ones get fewer to a page."""
    pages: list[list[T]] = [[]]
    size = 0
    for card in cards:
        cost = _cost(text_of(card))
        if pages[-1] and (len(pages[-1]) == most or size + cost > MAX_BODY // 2):
            pages.append([])
            size = 0
        pages[-1].append(card)
        size += cost
    return pages


def _cost(text: str) -> int:
    """A card sends its text as it was and as it is typed, with a few other fields."""
    return 2 * len(quote_plus(text, errors="replace")) + 1000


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


def prose(text: str) -> Markup:
    """Code spans are the only formatting. They are found after escaping, so they can hold no markup."""
    return Markup(re.sub(_CODE, r"<code>\1</code>", str(escape(printable(text)))))


def marked(before: str, after: str) -> Pieces:
    """Past a limit, the rest of each text counts as one word."""
    old, new = ([*words[:_MOST_WORDS], "".join(words[_MOST_WORDS:])] for words in map(_WORD.findall, (before, after)))
    pieces = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            pieces.append(("", "".join(new[first:last])))
        else:
            pieces += [("del", "".join(old[start:end])), ("ins", "".join(new[first:last]))]
    return [piece for piece in pieces if piece[1]]


def changes(before: str, after: str) -> Pieces:
    """Only the lines that differ, however long the texts are, with the words that differ marked."""
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    pieces = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            pieces += marked("".join(old[start:end]), "".join(new[first:last]))
        else:
            pieces.append(("", "".join(new[first:last])))
    return [(tag, _shortened(text, 1000 if tag else _CONTEXT)) for tag, text in pieces]


def _shortened(text: str, each_end: int) -> str:
    return f"{text[:each_end]} … {text[-each_end:]}" if len(text) > 2.5 * each_end else text


def side_of(excerpt: str, own: str, other: str) -> Pieces:
    """The lines of a diff that are not of the `other` sign. One that both sides have is not marked."""
    lines = excerpt.split("\n")
    kept = (" " + line[1:] if line[:1] == own and other + line[1:] in lines else line for line in lines)
    return [({"-": "del", "+": "ins"}.get(line[:1], ""), line) for line in kept if line[:1] != other]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


# A form's own text goes through `| e`, which this leaves alone: it must come back exactly as it went out.
_templates = Environment(
    loader=FileSystemLoader(FILES / "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters.update(
    prose=prose,
    marked=marked,
    changes=changes,
    side_of=side_of,
    now_true=now_true,
    target_of=target_of,
    proving_lines=proving_lines,
    local=dates.local,
    quoted=shlex.quote,
    counted=counted,
    fits_a_form=lambda text: _cost(text) <= MAX_BODY // 2,
)
