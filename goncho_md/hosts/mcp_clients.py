"""What depends on the client at the other end of the server: where its project is, and who reads the results."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp import MCPError

from goncho_md.model import BROKEN
from goncho_md.model.hosts import HOSTS
from goncho_md.text.text import one_line
from goncho_md.text.tokens import count_tokens

# Coding agents. They hand a model the structured result too, or in place of the text, at twice the tokens or more.
_AGENT_HOSTS = tuple(host.client for host in HOSTS.values())
_SAVE_TOKENS = 100
_TITLE_WIDTHS = (80, 60, 48, 40, 34, 28, 22, 16)
_ROOTS_SECONDS = 3


def is_agent_host(context: Any) -> bool:
    given = context.session.client_params
    return bool(given and given.client_info.name.lower().startswith(_AGENT_HOSTS))


def saved(result: Mapping[str, Any]) -> str:
    """A save's result for a model: what went wrong, if anything, and the nearest titles."""
    word = {"active": "Saved"}.get(result["status"], result["status"].capitalize())
    failed = [check for check in result["checks"] if check["verdict"] in BROKEN or check["doubtful"]]
    lines = [
        f"{word} {result['id']}.",
        *(f"Not so in the code: {one_line(check['detail'], 200)}" for check in failed),
        *(f"Seems to contradict {one['id']}." for one in result["conflicts"]),
        *(f"Superseded {key}." for key in result["superseded"]),
        *(f"Masked: {kind}." for kind in result["redacted"]),
        *result["warnings"],
        *["Nearest. Supersede any it replaces:"] * bool(result["similar"]),
    ]
    wordings = (
        "\n".join([*lines, *(f"{one['id']} {one_line(one['title'], width)}" for one in result["similar"])])
        for width in _TITLE_WIDTHS
    )
    *longer, shortest = wordings
    return next((text for text in longer if count_tokens(text) <= _SAVE_TOKENS), shortest)


async def first_root(context: Any) -> Path | None:
    """The first folder that the client has open, if it tells."""
    capabilities = context.session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return None
    with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError), warnings.catch_warnings(action="ignore"):
        # Roots are deprecated, but the clients that need them have nothing else.
        listed = await context.session.list_roots()
        folders = (Path(url2pathname(urlsplit(str(root.uri)).path)) for root in listed.roots)
        return next((folder for folder in folders if folder.is_dir()), None)
    return None
