"""One request from a person: whose memory it is about, and how a form is taken."""

from __future__ import annotations

import hashlib
import hmac
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request
from fastapi.responses import RedirectResponse, Response

from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Commit, Record
from goncho_md.server.web.rendering import link, render

Fields = dict[str, str]

_PASSAGES_CHECKED = 400
_FORMS_KEPT = 1000


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    memory: Memory
    scope: Literal["workspace"] | None
    root: Path | None

    @property
    def own_scope(self) -> str:
        """The tab's own memories, whatever the vault's settings say that a search should read."""
        return self.scope or "profile"

    @property
    def vault(self) -> Memory:
        """The handle on the vault that has this tab's history. A team's workspace is in the team's vault."""
        return (self.scope and self.memory.team) or self.memory

    def require_root(self) -> Path:
        if self.root is None:
            raise InputError("There is no project to check against. Start the server with `--root`.")
        return self.root

    def checks_notes(self) -> bool:
        """Checking a few hundred long notes takes minutes, so past a limit each is checked only when it is opened."""
        return self.memory.list(kind="note", scope=self.scope, limit=1).passages <= _PASSAGES_CHECKED

    def find(self, key: str) -> Record | None:
        with suppress(NotFoundError, ConflictError):
            return self.memory.get(key, scope=self.scope)
        return None

    def commits(self, limit: int) -> list[Commit]:
        with suppress(GitError):
            return self.vault.history.log(limit=limit, scope=self.scope)
        return []

    def render(self, name: str, status: int = 200, **values: Any) -> Response:
        return render(self.request, name, status, **values)

    def written(self, back: str, done: str, key: str) -> Response:
        """Go back, with an offer to undo the commit that has just changed what `key` names."""
        made = self.commits(5) if self.vault.all_committed and done != "same" else []
        return self.go_back(back, done, next((commit.sha for commit in made if key in commit.ids), ""))

    def go_back(self, back: str, done: str, undo: str) -> Response:
        """To the memory that `back` names, or with none to the queue. If that memory is gone, to the history."""
        if back and self.find(back):
            address = link(self.request, "/memory", id=back, done=done, undo=undo)
        else:
            address = link(self.request, "/history" if back else "/review", done=done, undo=undo)
        return RedirectResponse(address, 303)


def _visit(
    request: Request, profile: str | None = None, scope: Literal["workspace"] | None = None, undo: str = ""
) -> Visit:
    """`undo` is the commit that a page's notice offers to take back."""
    request.state.caller.grant.require_person("use the page")
    keeper = request.app.state.keeper
    return Visit(request, keeper.memory(request.state.caller, profile), scope, keeper.root)


async def _form(request: Request) -> Fields:
    pairs = parse_qsl((await request.body()).decode("utf-8", "replace"))
    form = {name: value.replace("\r\n", "\n") for name, value in pairs}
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

    Each form is drawn with a random `once`. If the very same form comes again, as it does on a double click, it is
    sent to where the first one went, and nothing more is done.
    """

    def register(act: Action) -> Action:
        @router.post(path, name=act.__name__)
        def endpoint(visit: Visiting, form: Form) -> Response:
            sent = hashlib.sha256(ascii((str(visit.request.url), form)).encode()).digest()
            with _one_at_a_time:
                if sent in _answered:
                    return RedirectResponse(_answered[sent], 303)
                response = act(visit, form)
                if "once" in form and response.status_code == 303:
                    _answered[sent] = response.headers["location"]
                if len(_answered) > _FORMS_KEPT:
                    del _answered[next(iter(_answered))]
                return response

        return act

    return register
