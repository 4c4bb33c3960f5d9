"""Tokens, and the handles that they open."""

from __future__ import annotations

import hmac
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from goncho_md.errors import PermissionDeniedError
from goncho_md.memory import Memory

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
            self._browsers = dict(
                [*self._browsers.items(), (cookie, Caller(caller.grant, secrets.token_urlsafe(32), account))][
                    -_MAX_SIGN_INS:
                ]
            )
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
