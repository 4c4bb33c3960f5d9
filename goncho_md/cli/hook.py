"""`hook`, and `off` and `on`, which silence it and the tools for a project."""

from __future__ import annotations

import json
from pathlib import Path

import click

from goncho_md.cli.shell import command, echo, emit, open_memory, project_root, root_option, style
from goncho_md.errors import InputError
from goncho_md.hosts import caller
from goncho_md.hosts.switch import is_off, switch
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.textfile import unicode_of

sync_option = click.option(
    "--sync", is_flag=True, help="Pull as a session starts, and push as it ends, in the background."
)


@command()
@root_option
@click.option("--host", default="claude-code", show_default=True, metavar="NAME", help="Whose events these are.")
@click.option("--capture", is_flag=True, help="Keep prompts, tool calls and answers as evidence.")
@click.option("--reflect", is_flag=True, help="Now and then, give the agent one more turn to save what it learned.")
@sync_option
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
    _switched(project, on=False)


@command()
@root_option
def on(root: str | None) -> None:
    """Take back `off`."""
    project = switch(resolve_root(root or "."), off=False)
    if is_off(project):
        raise InputError(f"Memory is off in a folder around {project}. Run `goncho-md on` there.")
    _switched(project, on=True)


def _switched(project: Path, on: bool) -> None:
    said = f"Memory is {'on' if on else 'off'} in {project}. Restart any agent that runs there."
    emit({"project": str(project), "on": on}, [style(said)])
