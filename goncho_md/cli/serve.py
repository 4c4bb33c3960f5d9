"""The servers: for a browser and programs, for an agent, and for an editor."""

from __future__ import annotations

import os
import re
import secrets
import signal
import sys
from contextlib import closing, nullcontext
from importlib.util import find_spec
from pathlib import Path

import click

from goncho_md.cli.hook import sync_option
from goncho_md.cli.shell import command, emit, open_memory, project_root, root_option, setting, style
from goncho_md.errors import InputError
from goncho_md.hosts.switch import is_off
from goncho_md.memory import Memory
from goncho_md.model import Actor
from goncho_md.vault.projects import optional_root, resolve_root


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
    _require_extra("fastapi", "server")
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


@command()
@root_option
@click.option("--aliases", multiple=True, type=click.Choice(["honcho", "memory"]), help="Also serve these tool names.")
@click.option("--audit-log", metavar="FILE", help="Append a line of JSON for each call.")
@click.option("--text", is_flag=True, help="Give each result once, as text for a model, with no structured copy.")
@click.option("--all-tools", is_flag=True, help="List every tool and argument, also for a coding agent.")
@sync_option
def mcp(
    *, root: str | None, aliases: tuple[str, ...], audit_log: str | None, text: bool, all_tools: bool, sync: bool
) -> None:
    """Serve the tools to an agent over stdio."""
    _require_extra("mcp", "mcp")
    from goncho_md.cli.resident import answering
    from goncho_md.hosts.background import syncing, watching
    from goncho_md.hosts.mcp_server import serve_stdio
    from goncho_md.hosts.toolbox import Toolbox

    if root and root.startswith("${"):  # the host did not fill in its variable
        root = None
    memory = open_memory(near=Path(root) if root else None)

    def toolbox(opened: Path | None) -> Toolbox | None:
        project = project_root(None, memory, opened) or opened if opened else project_root(root, memory)
        is_silenced = is_off(project or Path.cwd())
        return None if is_silenced else Toolbox(memory, root=project, aliases=aliases, audit_log=audit_log)

    with syncing(memory) if sync else nullcontext(), watching(memory), answering(memory):
        serve_stdio(toolbox(None), as_text=text, all_tools=all_tools, relocate=None if root else toolbox)


@command()
@click.option("--root", metavar="DIR", help="The project. Default: the repository of each file, or the editor's.")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors add it. It is the only way.")
def lsp(root: str | None) -> int:
    """Serve an editor, as a language server over stdio.

    It underlines what is stale in a memory or in any Markdown file of a repository, and writes nothing itself.
    """
    _require_extra("pygls", "lsp")
    from goncho_md.server.lsp.homes import Options
    from goncho_md.server.lsp.server import serve as serve_editor

    vault = Path(setting("vault")).expanduser() if setting("vault") else None
    options = Options(optional_root(root), vault, setting("profile"), setting("actor") or "person", setting("peer"))
    # Whatever else prints, in this process or a child, must not get into the protocol.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return 0 if serve_editor(options, sys.stdin.buffer, answers) else 1


def _require_extra(package: str, extra: str) -> None:
    if not find_spec(package):
        raise InputError(f"This needs the `{extra}` extra. Install goncho-md[{extra}].")
