"""Commands that write a memory, from their arguments or in the user's editor."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from goncho_md.cli.shell import (
    NO_PROJECT,
    Date,
    command,
    emit,
    if_hash_option,
    open_memory,
    pin_option,
    project_root,
    read_scope,
    root_option,
    setting,
    style,
    text_argument,
    write_scope,
)
from goncho_md.errors import InputError, NotFoundError
from goncho_md.model import BROKEN, Message, Written, to_json
from goncho_md.model.proofs import FORMS
from goncho_md.text.text import one_line

if TYPE_CHECKING:
    from goncho_md.memory import Memory
    from goncho_md.model import SyncResult


def _proofs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[object]:
    proofs: list[object] = []
    for text in given:
        try:
            value = json.loads(text) if re.match(r"\s*(?:\{|\[\s*[{\]\"])", text) else text  # `[id].tsx` is a path
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"It is not valid JSON: {error}. Write {FORMS}.") from error
        proofs += value if isinstance(value, list) else [value]
    return proofs


_proof = click.option(
    "--proof",
    multiple=True,
    metavar="PROOF",
    callback=_proofs,
    help="What would change if it became false: PATH:LINE, PATH:FIRST-LAST, PATH, FOLDER/ for its listing, or JSON: "
    f"{FORMS}. Give one that is decisive, and three at most.",
)
_title = click.option("--title", metavar="TEXT", help="A few words that stand for it in lists.")
_when = click.option("--when", metavar="TEXT", help="The situations that call for it. It is searched.")


def told(verb: str, result: Written, memory: Memory) -> Iterator[str]:
    verb = {
        "duplicate": "Already there:",
        "reinforced": "Reinforced",
        "proposed": "Proposed for review:",
        "quarantined": "Quarantined until a person releases it:",
    }.get(result.status, verb)
    yield f"{style(verb, 'green')} {style(result.id, bold=True)}  {style(result.path, 'dim')}"
    for check in result.checks:
        if check.verdict in BROKEN:
            yield f"{style('Already false:', 'yellow')} {style(check.detail)}"
        elif check.unconfirmed:
            yield f"{style('Not confirmed:', 'yellow')} {style(check.detail)}"
    for conflict in result.conflicts:
        yield f"{style('Seems to contradict', 'yellow')} {style(conflict.id)}: {one_line(conflict.text)} See `review`."
    for claim in result.similar:
        if claim.id not in [conflict.id for conflict in result.conflicts]:
            yield style(f"Near {claim.id}: {claim.title}", "dim")
    yield from (style(f"The judge superseded {key}.", "yellow") for key in result.superseded)
    yield from (style(warning, "yellow") for warning in result.warnings)
    if result.redacted:
        yield style(f"Masked before it was stored: {', '.join(result.redacted)}.", "yellow")
    yield from uncommitted(memory)


def uncommitted(memory: Memory) -> Iterator[str]:
    if memory.waiting_on:
        yield style(
            f"Saved, but not committed yet: {memory.waiting_on.rstrip('.')}. A later write or `sync` commits it.",
            "yellow",
        )


@command()
@click.argument("text")
@root_option
@click.option("--global", "everywhere", is_flag=True, help="Tie the claim to no project.")
@click.option(
    "--scope", type=click.Choice(["profile", "workspace", "session"]), help="Who can read it. Default: the profile."
)
@click.option("--session", metavar="NAME", help="The session that it came from.")
@_title
@_when
@pin_option
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="May be repeated.")
@click.option(
    "--cite", "cites", multiple=True, metavar="PATH[::NAME]", help="Something that it rests on but does not name."
)
@_proof
@click.option("--evidence", multiple=True, metavar="ID", help="A message or memory that supports it.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A claim that it replaces.")
@click.option("--valid-from", type=Date(), help="When it becomes true.")
@click.option("--expires", type=Date(), help="When it stops being recalled.")
def remember(text: str, root: str | None, everywhere: bool, **options: Any) -> None:
    """Store a claim. Files and symbols that it names are checked.

    TEXT is one fact in plain words, or - for standard input. Put it in single quotes if it has backticks.
    """
    if everywhere and root:
        raise click.UsageError("--global and --root contradict each other. Drop one.")
    memory = open_memory()
    result = memory.remember(text_argument(text), root=None if everywhere else project_root(root, memory), **options)
    emit(result, told("Remembered", result, memory))


@command()
@click.argument("id")
@click.argument("text", required=False)
@_title
@_when
@pin_option
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Replace the tags. May be repeated.")
@_proof
@if_hash_option
@root_option
@read_scope
def update(id: str, text: str | None, tags: tuple[str, ...], root: str | None, **options: Any) -> None:
    """Change a memory in place. A new text needs a new proof."""
    if {text, options["title"], options["when"], options["pinned"]} == {None} and not (tags or options["proof"]):
        raise click.UsageError("There is nothing to change. Give TEXT, --title, --when, --pin, --tag or --proof.")
    memory = open_memory()
    body = None if text is None else text_argument(text)
    result = memory.update(id, body, tags=tags or None, root=project_root(root, memory), **options)
    emit(result, told("Updated", result, memory))


@command()
@click.argument("id")
@click.option("--reason", metavar="TEXT", help="Kept in the tombstone.")
@read_scope
def forget(id: str, reason: str | None, scope: str | None) -> None:
    """Retire a memory. It stays in its file and in history."""
    memory = open_memory()
    result = memory.forget(id, reason=reason, scope=scope)
    emit(result, told("Forgot", result, memory))


@command()
@click.argument("session")
@click.argument("speaker")
@click.argument("text")
@click.option("--role", metavar="ROLE", help="Such as user or assistant.")
@click.option("--ref", metavar="REF", help="Your own id for the message.")
@click.option("--at", type=Date(), help="When it was said. Default: now.")
@write_scope
def message(session: str, speaker: str, text: str, scope: str | None, **fields: Any) -> None:
    """Add a turn to a session's transcript."""
    memory = open_memory()
    (result,) = memory.add_messages(session, [Message(speaker, text_argument(text), **fields)], scope=scope)
    emit(result, told("Added", result, memory))


@command()
@click.argument("kind", type=click.Choice(["claim", "slot", "note"]))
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
    import shlex
    import shutil
    import subprocess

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


@command()
@click.argument("id")
@_proof
@root_option
@write_scope
def confirm(id: str, proof: list[object], root: str | None, scope: str | None) -> None:
    """Record that you looked at a memory, and that it holds.

    Later changes to the code are compared with the project as it is now. Only a person can confirm what is stale,
    or renew a broken proof from the new lines without giving one.
    """
    memory = open_memory()
    project = project_root(root, memory)
    if project is None:
        raise InputError(NO_PROJECT)
    result = memory.confirm(id, project, proof=proof, scope=scope)
    verb = "Proposed for review:" if result.status == "proposed" else "Confirmed"
    lines = [f"{style(verb, 'green')} {style(result.id, bold=True)}  {style(result.path, 'dim')}"]
    lines += [f"You vouched for it, although {style(one.detail)}" for one in result.checks if one.verdict in BROKEN]
    emit(result, lines)
