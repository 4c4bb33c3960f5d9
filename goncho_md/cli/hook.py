"""The commands that a host runs, `mcp` and `hook`, and `off` and `on`, which silence them for a project."""

from __future__ import annotations

import json
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import click

from goncho_md.cli.shell import command, echo, emit, open_memory, project_root, root_option, style
from goncho_md.errors import InputError
from goncho_md.hosts import caller
from goncho_md.hosts.switch import is_off, switch
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.textfile import unicode_of

_sync = click.option("--sync", is_flag=True, help="Pull as a session starts, and push as it ends, in the background.")


def require_extra(package: str, extra: str) -> None:
    if not find_spec(package):
        raise InputError(f"This needs the `{extra}` extra. Install goncho-md[{extra}].")


@command()
@root_option
@click.option("--aliases", multiple=True, type=click.Choice(["honcho", "memory"]), help="Also serve these tool names.")
@click.option("--audit-log", metavar="FILE", help="Append a line of JSON for each call.")
@click.option("--text", is_flag=True, help="Give each result once, as text for a model, with no structured copy.")
@click.option("--all-tools", is_flag=True, help="List every tool and argument, also for a coding agent.")
@_sync
def mcp(
    *, root: str | None, aliases: tuple[str, ...], audit_log: str | None, text: bool, all_tools: bool, sync: bool
) -> None:
    """Serve the tools to an agent over stdio."""
    require_extra("mcp", "mcp")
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
@root_option
@click.option("--host", default="claude-code", show_default=True, metavar="NAME", help="Whose events these are.")
@click.option("--capture", is_flag=True, help="Keep prompts, tool calls and answers as evidence.")
@click.option("--reflect", is_flag=True, help="Now and then, give the agent one more turn to save what it learned.")
@_sync
def hook(*, root: str | None, host: str, capture: bool, reflect: bool, sync: bool) -> None:
    """Answer one hook event of an agent host. Always exits 0."""
    from goncho_md.hosts.events import read_event
    from goncho_md.hosts.hook import Hook, project_folder

    try:
        sent = json.loads(unicode_of(caller.stdin().read()))
        event = read_event(sent, host)
        folder = project_folder(event)
    except InputError:
        raise
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError("Standard input is not a hook event. Pipe in the JSON that the host sends.") from error
    if caller.getenv("GONCHO_NO_HOOKS") or is_off(caller.path(root) if root else folder):
        return
    may_commit = event.name in ("SessionStart", "SessionEnd") or (capture and event.name in ("PreCompact", "Stop"))
    if may_commit and caller.client.get():
        raise caller.DeclinedError("a commit, a pull or a push could not be taken back if the client gave up")
    memory = open_memory(near=folder, in_haste=True)
    project = project_root(root, memory, folder)
    if answer := Hook(memory.as_agent(), sent, project, capture, sync, host=host, reflect=reflect).answer():
        echo(json.dumps(answer))


@command()
@root_option
def off(root: str | None) -> None:
    """Give agents no memory in this project, and keep none."""
    project = switch(resolve_root(root or "."), off=True)
    emit(
        {"project": str(project), "on": False},
        [style(f"Memory is off in {project}. Restart any agent that runs there.")],
    )


@command()
@root_option
def on(root: str | None) -> None:
    """Take back `off`."""
    project = switch(resolve_root(root or "."), off=False)
    if is_off(project):
        raise InputError(f"Memory is off in a folder around {project}. Run `goncho-md on` there.")
    emit(
        {"project": str(project), "on": True}, [style(f"Memory is on in {project}. Restart any agent that runs there.")]
    )
