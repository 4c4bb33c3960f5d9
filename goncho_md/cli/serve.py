"""`serve`."""

from __future__ import annotations

import os
import re
import secrets
import signal
from contextlib import closing

import click

from goncho_md.cli.hook import require_extra
from goncho_md.cli.shell import command, emit, open_memory, project_root, root_option, setting, style
from goncho_md.errors import InputError
from goncho_md.memory import Memory
from goncho_md.model import Actor
from goncho_md.vault.projects import resolve_root


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="On 127.0.0.1. 0 takes any free one.",
)
@root_option
@click.option("--allow", multiple=True, metavar="PROFILE", help="Another profile that your token is good for.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME=PROFILE,...",
    help="A token for an agent. GONCHO_TOKEN_<NAME> sets it.",
)
def serve(port: int, root: str | None, allow: tuple[str, ...], agents: tuple[str, ...]) -> None:
    """Review memory in your browser, and serve the HTTP API.

    Your token is GONCHO_TOKEN, or else a new one, which is printed.
    """
    require_extra("fastapi", "server")
    from goncho_md.cli.resident import answering
    from goncho_md.hosts.background import watching
    from goncho_md.server import app
    from goncho_md.server.guard import Grant, Keeper

    if setting("peer"):
        raise InputError("A server is not fenced to one peer. Leave --peer out, and send ?peer=ID with a request.")
    memory = open_memory()
    retrieval = setting("retrieval")
    wanted = {"GONCHO_TOKEN": (setting("actor") or "person", tuple(dict.fromkeys((memory.profile, *allow))))}
    for name, _, profiles in (agent.partition("=") for agent in agents):
        variable = f"GONCHO_TOKEN_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        if variable in wanted:
            raise InputError(f"Two agents would share {variable}. Name each once, as NAME=PROFILE,PROFILE.")
        wanted[variable] = str(Actor.parse(f"agent:{name}")), tuple((profiles or memory.profile).split(","))
    made = {variable: secrets.token_urlsafe(24) for variable in wanted if not os.environ.get(variable, "").strip()}
    grants = [Grant(made.get(variable) or os.environ[variable].strip(), *wanted[variable]) for variable in wanted]
    if len({grant.token for grant in grants}) < len(grants):
        raise InputError("Two tokens are the same, so their holders could not be told apart. Change one.")
    project = project_root(root, memory)

    def ready(bound: int) -> None:
        url = f"http://127.0.0.1:{bound}"
        entrance = f"{url}/sign-in" + (f"?token={made['GONCHO_TOKEN']}" if "GONCHO_TOKEN" in made else "")
        emit(
            {"url": url, "tokens": made},
            [f"Open {style(entrance, 'cyan')}", *(f"{name}={token}" for name, token in made.items())],
        )

    def handle(profile: str, actor: str) -> Memory:
        return Memory.open(
            memory.path, profile, actor=actor, retrieval=retrieval, team=memory.team.path if memory.team else None
        )

    # The web server stops on these, then raises them again. That must not cut short the last commit.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    keeper = Keeper(grants, handle, project and resolve_root(project))
    with closing(keeper), watching(memory), answering(memory):
        app.serve(keeper, port, ready)
