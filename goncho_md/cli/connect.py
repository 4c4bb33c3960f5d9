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

from goncho_md.cli.exchange import import_report
from goncho_md.cli.shell import command, count, emit, open_memory, project_root, setting, style, vault_path
from goncho_md.errors import InputError
from goncho_md.model import Imported
from goncho_md.model.hosts import HOSTS
from goncho_md.vault.layout import SETTINGS_FILE

if TYPE_CHECKING:
    from goncho_md.hosts.connect.plan import Edit
    from goncho_md.memory import Memory


@command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.option("--write", is_flag=True, help="Change the host's settings. Without it, they are only shown.")
@click.option("--remove", is_flag=True, help="Take goncho-md out of them again.")
@click.option("--project", is_flag=True, help="This project's settings, not your own.")
@click.option("--import/--no-import", "imports", default=None, help="Import the host's memory files. Default: ask.")
@click.option("--transcripts", is_flag=True, help="Also import this project's past conversations. Claude Code, Codex.")
@click.option("--sync/--no-sync", default=None, help="Pull and push as sessions start and end. Default: ask.")
@click.option("--capture/--no-capture", default=None, help="Keep transcripts as evidence from now on.")
@click.option("--reflect/--no-reflect", default=None, help="Now and then, spend a turn on saving. Claude Code, Codex.")
@click.option("--reset", is_flag=True, help="Keep no earlier option, nor any argument that was set by hand.")
def connect(
    *,
    host: str,
    write: bool,
    remove: bool,
    project: bool,
    imports: bool | None,
    transcripts: bool,
    sync: bool | None,
    capture: bool | None,
    reflect: bool | None,
    reset: bool,
) -> None:
    """Plug in to Claude Code, Codex, Cursor or another agent.

    Run it again to update the settings. Options that you do not give stay as they were.
    """
    from goncho_md.hosts.background import own_command
    from goncho_md.hosts.connect import plan, sources

    known = HOSTS[host]
    root = project_root(None)
    if reflect and not known.can_reflect:
        raise InputError(f"{known.title} does not tell a hook whether a person reads along. Leave out --reflect.")
    if transcripts and not known.logs:
        raise InputError(f"The logs of {known.title} cannot be read. Leave out --transcripts.")
    if transcripts and not root:
        raise InputError("--transcripts takes the conversations of one project. Run it in that repository.")
    adding = write and not remove
    asking = adding and sys.stdin.isatty() and not setting("json")
    place = (root or Path.cwd()) if project else None
    earlier = None if reset else plan.earlier_options(known, place)
    had = earlier or {}
    named = _named(had)
    memory = open_memory(Path(named["--vault"]), create=True, profile=named["--profile"]) if adding else None
    if sync is None and asking and memory and memory.remotes and "--sync" not in had:
        sync = click.confirm("Pull and push in the background as sessions start and end?", default=True)

    given = {"--capture": capture, "--sync": sync, "--reflect": reflect}
    on = {option[2:]: option in had if value is None else value for option, value in given.items()}
    chosen = [option for option, value in given.items() if value is not None]
    chosen += [option for option, value in named.items() if _typed(option) or value != had.get(option)]
    start = own_command(*(word for pair in named.items() for word in pair))
    setup = plan.Setup(start, **on, chosen=None if earlier is None else chosen)
    edits = plan.plan(known, place, None if remove else setup)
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

    kept = [
        option if option in given else f"{option} {had[option]}"
        for option in (*named, *given)
        if option in had and option not in chosen
    ]
    if kept and not remove:
        lines.append(style(f"Kept from before: {' '.join(kept)}"))
    if sync is None and not (remove or setup.sync):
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


def _named(earlier: dict[str, str]) -> dict[str, str]:
    """Which memory the host gets: what is typed now, else what it had, else what any command would use here."""
    usual = {
        "--vault": str(vault_path().resolve()),
        "--profile": setting("profile") or "default",
        "--peer": setting("peer"),
    }
    kept = {option: earlier[option] for option in usual if option in earlier and not _typed(option)}
    if "--vault" in kept and not (Path(kept["--vault"]).expanduser() / SETTINGS_FILE).is_file():
        del kept["--vault"]  # it has moved
    return {option: value for option, value in (usual | kept).items() if value}


def _typed(option: str) -> bool:
    return f"goncho.{option[2:]}" in click.get_current_context().meta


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
