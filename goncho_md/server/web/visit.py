"""One request from a person: whose memory it is about, how a form is taken, and how a slow page is waited for.

A browser sends only the form whose button was pressed. So on a page with several, all fields join one form, and the
server can see what was typed elsewhere. Fields come in the order of the page: each part begins with a field `part`,
and a button's name begins with `press.`.
"""

from __future__ import annotations

import hashlib
import heapq
import hmac
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request
from fastapi.responses import RedirectResponse, Response

from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Commit, Record
from goncho_md.server.web.rendering import render, way_back
from goncho_md.vault.layout import WORKSPACE, space_of

_FORMS_KEPT = 1000
Fields = dict[str, str]
_PATIENCE = 0.9  # seconds of work, so that a busy machine alone is no reason to give up
_LONGEST = 5.0  # seconds on the clock


class Question(Exception):
    """Raised by an action that must ask first. The page sends the same form again, with the field `answer` set."""

    def __init__(self, question: str, why: str, *, yes: str, answer: str, instead: Fields | None = None) -> None:
        self.values = {"question": question, "why": why, "yes": yes, "answer": answer, "instead": instead}


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    memory: Memory
    scope: Literal["workspace"] | None
    root: Path | None
    earlier: frozenset[str] = frozenset()
    """The newest commits before this request, which are not its own to offer an undo of."""
    untold: set[str] = field(default_factory=set)
    """Why git could not give the history. The page says so, and shows the rest."""

    @property
    def own_scope(self) -> str:
        """The tab's own memories, whatever the vault's settings say that a search should read."""
        return self.scope or "profile"

    @property
    def vaults(self) -> list[Memory]:
        """Those that have this tab's memories. With a team, the workspace is in one's own vault and in the team's."""
        team = self.memory.team if self.scope else None
        return [self.memory, team] if team else [self.memory]

    def owns(self, path: str) -> bool:
        return (space_of(path) == WORKSPACE) == bool(self.scope)

    def vault_of(self, key: str) -> Memory:
        path = self.memory.get(key, scope=self.scope).path
        return next((vault for vault in self.vaults if (vault.path / path).exists()), self.memory)

    def require_root(self) -> Path:
        if self.root is None:
            raise InputError("There is no project to check against. Start the server with `--root`.")
        return self.root

    def find(self, key: str) -> Record | None:
        with suppress(NotFoundError, ConflictError):
            return self.memory.get(key, scope=self.scope)
        return None

    def commits(self, limit: int) -> list[tuple[Commit, Memory]]:
        """Newest first, each with its vault."""
        logs = []
        for vault in self.vaults:
            try:
                logs.append([(commit, vault) for commit in vault.history.log(limit=limit, scope=self.scope)])
            except GitError as error:
                self.untold.add(str(error))
        return list(heapq.merge(*logs, key=lambda pair: pair[0].at, reverse=True))[:limit]

    def render(self, name: str, status: int = 200, **values: Any) -> Response:
        return render(self.request, name, status, untold=sorted(self.untold), **values)

    def written(self, form: Fields, done: str, key: str, **query: object) -> Response:
        """Go back, with an offer to undo the commit that has just changed what `key` names."""
        made = [commit for commit, vault in self.commits(5) if vault.commits and commit.sha not in self.earlier]
        undo = next((commit.sha for commit in made if key in commit.ids), "")
        return self.go_back(form.get("back", ""), done, undo, **query)

    def go_back(self, back: str, done: str, undo: str, **query: object) -> Response:
        """If `back` names a memory that is gone, to the history."""
        is_gone = back[:1] not in ("", "?", "#") and not self.find(back)
        return RedirectResponse(way_back(self.request, "-" if is_gone else back, done=done, undo=undo, **query), 303)


def _visit(
    request: Request, profile: str | None = None, scope: Literal["workspace"] | None = None, undo: str = ""
) -> Visit:
    """`undo` is the commit that a page's notice offers to take back."""
    request.state.caller.grant.require_person("use the page")
    keeper = request.app.state.keeper
    return Visit(request, keeper.memory(request.state.caller, profile), scope, keeper.root)


async def _form(request: Request) -> Fields:
    form, request.state.others = _read_parts((await request.body()).decode("utf-8", "replace"))
    request.state.form = form
    request.state.typed = _typed_in(form)  # so that any page that follows can give it back
    key = request.state.caller and request.state.caller.form_key
    if request.url.path != "/sign-in" and key and not hmac.compare_digest(form.get("key", "").encode(), key.encode()):
        raise PermissionDeniedError("This form is out of date. Load the page again.")
    return form


Visiting = Annotated[Visit, Depends(_visit)]
Form = Annotated[Fields, Depends(_form)]
Action = Callable[[Visit, Fields], Response]
_one_at_a_time = threading.Lock()
_answered: dict[bytes, str] = {}


def action(router: APIRouter, path: str) -> Callable[[Action], Action]:
    """A route for a form that changes something.

    Each form carries the marks of what it showed, and is acted on with a handle that can change nothing else.

    Each is also drawn with a random `once`. If the very same form comes again, as it does on a double click, it is
    sent to where the first one went, and nothing more is done.
    """

    def register(act: Action) -> Action:
        @router.post(path, name=act.__name__)
        def endpoint(visit: Visiting, form: Form) -> Response:
            sent = hashlib.sha256(ascii((str(visit.request.url), form)).encode()).digest()
            with _one_at_a_time:
                if sent in _answered:
                    return RedirectResponse(_answered[sent], 303)
                response = _taken(act, visit, form)
                if "once" in form and response.status_code == 303:
                    _answered[sent] = response.headers["location"]
                if len(_answered) > _FORMS_KEPT:
                    del _answered[next(iter(_answered))]
                return response

        return act

    return register


def _taken(act: Action, visit: Visit, form: Fields) -> Response:
    # A program that posts has been shown nothing. Like a command, it gets what it names.
    memory = visit.memory.as_shown(form["shown"]) if "shown" in form else visit.memory
    earlier = frozenset(commit.sha for commit, _ in visit.commits(5))
    try:
        _ask_before_dropping(visit, form)
        return act(replace(visit, memory=memory, earlier=earlier), form)
    except Question as question:
        return visit.render("ask", 409, **question.values)


def _ask_before_dropping(visit: Visit, form: Fields) -> None:
    """If all that was typed is in one part, that can be saved instead."""
    is_saving = visit.request.url.path.endswith("/correct")
    parts = [form] if is_corrected(form) and not is_saving else []
    if "drop" not in form and (parts or "elsewhere" in form):
        parts += visit.request.state.others
        only = parts[0] if len(parts) == 1 and not is_saving else {}
        why = "The button that you pressed does not save all that you typed on the page."
        instead = only if is_corrected(only) or "describes" in only else None
        raise Question("Drop what you typed?", why, yes="Drop it, and go on", answer="drop", instead=instead)


def _read_parts(body: str) -> tuple[Fields, list[Fields]]:
    """The part whose button was pressed, and the others that something was typed in."""
    parts: list[Fields] = [{}]
    ticks: Fields = {}
    pressed = None
    for name, value in parse_qsl(body):
        if name == "part":
            parts.append({})
        elif name.startswith("tick."):  # it stands in its card, but is for the decision above all cards
            ticks[name] = value
        else:
            pressed = parts[-1] if name.startswith("press.") else pressed
            # After Back, a browser puts what was typed into the field of the same name. So a correction's name ends
            # with the mark of the text that it corrects.
            field = "text" if name.startswith("text.") else name.removeprefix("press.")
            parts[-1][field] = value.replace("\r\n", "\n")
    # Enter in a title presses no part's button.
    own = pressed or next((part for part in parts if "describes" in part), parts[-1])
    others = [part for part in parts if part is not own and _typed_in(part)]
    elsewhere = {"elsewhere": "\n\n".join(map(_typed_in, others))} if others else {}
    return own | ticks | elsewhere, others


def _typed_in(form: Fields) -> str:
    """A field that came filled counts only if it was changed."""
    shown = {"text": "quote", "reason": "", "title": "had.title", "when": "had.when", "proof": "", "elsewhere": ""}
    return "\n\n".join(
        form[name]
        for name, before in shown.items()
        if form.get(name, "").strip() not in ("", form.get(before, "").strip())
    )


def is_corrected(form: Fields) -> bool:
    return "quote" in form and form.get("text", form["quote"]).strip() != form["quote"].strip()


_one_check_at_a_time = threading.Lock()  # the second finds stored what the first has checked


def in_time(visit: Visit, draw: Callable[[], Response]) -> Response:
    """For a tab that checks every memory, which is slow until the store of reports has the answers.

    It gives the page, or else one that says that it is coming, and that the browser replaces with it. Programs wait.
    """
    request = visit.request
    page: Future[Response] = Future()

    def work() -> None:
        try:
            with _one_check_at_a_time:
                page.set_result(draw())
        except Exception as error:  # noqa: BLE001 (the request's own thread raises it)
            page.set_exception(error)

    worked, began = _worked(), time.monotonic()
    threading.Thread(target=work, daemon=True).start()
    is_watched = request.headers.get("sec-fetch-mode") == "navigate" and "wait" not in request.query_params
    while is_watched and wait([page], 0.02).not_done:
        if _worked() - worked > _PATIENCE or time.monotonic() - began > _LONGEST:
            meanwhile = visit.render("waiting")
            meanwhile.headers["Refresh"] = f"0; url={request.url.include_query_params(wait=1)}#here"
            return meanwhile
    return page.result()


def _worked() -> float:
    return sum(os.times()[:4])
