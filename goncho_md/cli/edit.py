"""Commands that open the user's editor."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

from goncho_md.cli.remember import told
from goncho_md.cli.shell import (
    command,
    emit,
    open_memory,
    project_root,
    read_scope,
    root_option,
    setting,
    style,
    write_scope,
)
from goncho_md.errors import InputError, NotFoundError
from goncho_md.memory import Memory
from goncho_md.model import SyncResult, to_json
from goncho_md.write.pages import TEMPLATES


@command()
@click.argument("kind", type=click.Choice(TEMPLATES))
@click.argument("name", required=False)
@click.option("--edit/--no-edit", "opens", default=None, help="Open it in $EDITOR. Default: on a terminal.")
@root_option
@write_scope
def new(kind: str, name: str | None, opens: bool | None, root: str | None, scope: str | None) -> None:
    """Start a claim, slot or note from its template."""
    memory = open_memory()
    result = memory.new(kind, name, root=project_root(root, memory), scope=scope)
    lines = list(told("Started", result, memory))
    if sys.stdin.isatty() and not setting("json") if opens is None else opens:
        lines += _edit(memory, result.path)[1]
    emit(result, lines)


@command()
@click.argument("id", required=False)
@read_scope
def edit(id: str | None, scope: str | None) -> None:
    """Open a memory in $EDITOR, then commit the edit.

    ID is an id, a path or a slot's name. Without it, the front page opens.
    """
    memory = open_memory()
    try:
        path = memory.get(id, scope=scope).path if id else memory.front_page
    except NotFoundError:
        named = [slot.path for slot in memory.slots.list(scope=scope) if slot.name == id]
        if not named:
            raise
        path = named[0]
    result, lines = _edit(memory, path)
    emit(
        {"path": path, **to_json(result)},
        [f"{style('Committed' if result.committed else 'Closed', 'green')} {style(path)}", *lines],
    )


def _edit(memory: Memory, path: str) -> tuple[SyncResult, list[str]]:
    """Open the file, commit it, and say what is wrong with it now."""
    _run_editor(memory.path / path)
    result = memory.sync()
    return result, [style(problem, "yellow") for problem in result.problems if problem.path in (path, ".")]


def _run_editor(file: Path) -> None:
    """The file's name is an argument of its own, and never meets a shell."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        program, *args = (
            [editor]
            if os.path.isfile(editor)
            else (word.strip('"') for word in shlex.split(editor, posix=os.name != "nt"))
        )
        status = subprocess.call([shutil.which(program) or program, *args, str(file)])
    except (OSError, ValueError) as error:
        raise InputError(f"The editor {editor!r} cannot be started. Set $EDITOR, or open {file} yourself.") from error
    if status:
        raise InputError(f"The editor ended with status {status}, so {file} was not committed. Run `sync` to keep it.")
