"""`connect`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from goncho_md.cli.import_export import import_report
from goncho_md.cli.shell import command, count, emit, open_memory, project_root, setting, style, vault_path
from goncho_md.errors import InputError
from goncho_md.hosts.dialects import DIALECTS
from goncho_md.model import Imported

if TYPE_CHECKING:
    from goncho_md.hosts.connect.plan import Edit
    from goncho_md.memory import Memory


@command()
@click.argument("host", type=click.Choice(list(DIALECTS)))
@click.option("--write", is_flag=True, help="Change the host's settings. Without it, they are only shown.")
@click.option("--remove", is_flag=True, help="Take goncho-md out of them again.")
@click.option("--project", is_flag=True, help="This project's settings, not your own.")
@click.option("--import/--no-import", "imports", default=None, help="Import the host's memory files. Default: ask.")
@click.option("--transcripts", is_flag=True, help="Also import this project's past conversations. Claude Code, Codex.")
@click.option("--sync/--no-sync", default=None, help="Pull and push as sessions start and end. Default: ask.")
@click.option("--capture", is_flag=True, help="Keep transcripts as evidence from now on.")
@click.option("--reflect", is_flag=True, help="Now and then, spend one more turn on saving. Claude Code, Codex.")
def connect(
    *,
    host: str,
    write: bool,
    remove: bool,
    project: bool,
    imports: bool | None,
    transcripts: bool,
    sync: bool | None,
    capture: bool,
    reflect: bool,
) -> None:
    """Plug in to Claude Code, Codex, Cursor or another agent."""
    from goncho_md.hosts.background import own_command
    from goncho_md.hosts.connect import plan, sources, table

    known = table.hosts()[host]
    root = project_root(None)
    if reflect and not known.can_reflect:
        raise InputError(f"{known.title} does not tell a hook whether a person reads along. Leave out --reflect.")
    if transcripts and not known.logs:
        raise InputError(f"The logs of {known.title} cannot be read. Leave out --transcripts.")
    if transcripts and not root:
        raise InputError("--transcripts takes the conversations of one project. Run it in that repository.")
    adding = write and not remove
    asking = adding and sys.stdin.isatty() and not setting("json")
    memory = open_memory(create=True) if adding else None
    if sync is None and asking and memory and memory.remotes:
        sync = click.confirm("Pull and push in the background as sessions start and end?", default=True)

    start = own_command("--vault", str(vault_path().resolve()), "--profile", setting("profile") or "default")
    if setting("peer"):
        start += ["--peer", setting("peer")]
    setup = None if remove else plan.Setup(start, capture=capture, sync=bool(sync), reflect=reflect)
    edits = plan.plan(known, (root or Path.cwd()) if project else None, setup)
    lines = [line for edit in edits for line in _apply(edit, write or remove)]

    notes = [] if remove else sources.memory_files(known, root)
    if imports is None and asking and notes:
        imports = click.confirm(f"Import {', '.join(str(path) for path, _ in notes)}?", default=True)
    for path, about in notes:
        if memory and imports:
            lines += _import(memory, str(path), [path], about)
        else:
            lines.append(style(f"{'Would import' if imports else 'Add --import to import'} {path}."))
    logs = sources.transcripts(known, root) if transcripts and root and not remove else []
    if transcripts and not remove:
        title = count(len(logs), "past conversation")
        lines += _import(memory, title, logs, root) if memory else [f"Would import {title}."]
    elif known.logs and root and not remove:
        lines.append("Add --transcripts to import this project's past conversations.")

    if sync is None and not remove:
        lines.append("Add --sync to pull and push the vault as sessions start and end.")
    if not (write or remove):
        lines.append("Nothing was changed. Run it again with --write.")
    elif adding and any(edit.changes for edit in edits):
        lines.append(f"Restart {known.title}. {known.next_step}".rstrip())
    if not (remove or find_spec("mcp")):
        lines.append(style("The tools need the `mcp` extra. Install goncho-md[mcp].", "yellow"))
    result = {
        "host": host,
        "written": write or remove,
        "files": [{"file": str(edit.file), "changes": edit.changes, "entry": edit.entry} for edit in edits],
        "importable": [str(path) for path, _ in notes],
        "transcripts": [str(log) for log in logs],
    }
    emit(result, lines)


def _apply(edit: Edit, write: bool) -> Iterator[str]:
    if write:
        edit.write()
    done = "Removed" if edit.after is None else "Changed"
    verb = "Nothing to change in" if not edit.changes else done if write else "Would add to"
    yield f"{style(verb, 'green')} {style(edit.file)}"
    if not write:
        yield from _shown(edit.entry, "  ")


def _shown(entry: dict[str, object], margin: str) -> Iterator[str]:
    """Like YAML, so that a command takes one line and not one for each word."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield f"{margin}{key}:"
            yield from _shown(value, f"{margin}  ")
        else:
            yield style(f"{margin}{key}: {json.dumps(value, ensure_ascii=False)}")


def _import(memory: Memory, title: str, paths: Sequence[Path], root: Path | None) -> list[str]:
    with memory.batch():
        results = [memory.import_from(path, root=root) for path in paths]
    total = Imported(
        counts=sum((Counter(result.counts) for result in results), Counter[str]()),
        duplicates=sum(result.duplicates for result in results),
        skipped=tuple(item for result in results for item in result.skipped),
        profiles=(),
        dry_run=False,
        masked=tuple(item for result in results for item in result.masked),
        left_out=sum((Counter(result.left_out) for result in results), Counter[str]()),
    )
    return [f"{style(title)}:", *(f"  {line}" for line in import_report(total))]
