"""One request from a person: whose memory it is about, and how a form is taken."""

from __future__ import annotations

import hashlib
import heapq
import hmac
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request
from fastapi.responses import RedirectResponse, Response

from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Commit, Record
from goncho_md.server.web.forms import Fields, is_corrected, read_parts
from goncho_md.server.web.rendering import render, way_back

_FORMS_KEPT = 1000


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

    def ask(self, question: str, why: str, *, yes: str, answer: str, instead: Fields | None = None) -> Response:
        """A page that sends the same form again, with the field `answer` set."""
        return self.render("ask", 409, question=question, why=why, yes=yes, answer=answer, instead=instead)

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
    form, request.state.others = read_parts((await request.body()).decode("utf-8", "replace"))
    request.state.form = form  # so that an error page can give back what was typed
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
    if question := _about_dropping(visit, form):
        return question
    # A program that posts has been shown nothing. Like a command, it gets what it names.
    memory = visit.memory.as_shown(form["shown"]) if "shown" in form else visit.memory
    return act(replace(visit, memory=memory, earlier=frozenset(commit.sha for commit, _ in visit.commits(5))), form)


def _about_dropping(visit: Visit, form: Fields) -> Response | None:
    """The question that comes before typed text is lost. If it is all in one part, that can be saved instead."""
    is_saving = visit.request.url.path.endswith("/correct")
    own = [form] if is_corrected(form) and not is_saving else []
    if "drop" in form or not (own or "elsewhere" in form):
        return None
    parts = own + visit.request.state.others
    only = parts[0] if len(parts) == 1 and not is_saving else {}
    why = "The button that you pressed does not save all that you typed on the page."
    instead = only if is_corrected(only) or "describes" in only else None
    return visit.ask("Drop what you typed?", why, yes="Drop it, and go on", answer="drop", instead=instead)
