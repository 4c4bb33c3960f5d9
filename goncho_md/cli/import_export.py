"""`import` and `export`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from goncho_md import files
from goncho_md.cli.shell import (
    command,
    count,
    emit,
    open_memory,
    read_scope,
    style,
)
from goncho_md.model import Imported

_MASKS_SHOWN = 20


@command("import")
@click.argument("source", metavar="FILE")
@click.option("--dry-run", "--preview", is_flag=True, help="Count what is in it, and write nothing.")
@click.option("--workspace", metavar="ID", help="Which of a Go Goncho file's workspaces, if it has several.")
@click.option("--root", metavar="DIR", help="Tie imported notes and chats to this project.")
def import_(source: str, **options: Any) -> None:
    """Bring in notes, chat logs, an export or Go Goncho's files.

    FILE is a Markdown or text file, a folder of them, ChatGPT's or claude.ai's export, a log, or a goncho.db. A second
    run adds nothing. Exits with 1 if nothing in it can be imported.
    """
    result = open_memory().import_from(source, **options)
    emit(result, import_report(result))
    if not (result.counts or result.duplicates):
        click.get_current_context().exit(1)


def import_report(result: Imported) -> Iterator[str]:
    counts = ", ".join(f"{kind} {number:,}" for kind, number in sorted(result.counts.items())) or "nothing"
    if not (result.counts or result.duplicates):
        yield style("Nothing can be imported." if result.dry_run else "Nothing was imported.", "yellow")
    elif result.dry_run:
        yield f"Found: {counts}. Nothing was written."
    else:
        yield f"Imported: {counts}. Already here: {result.duplicates:,}."
    if result.profiles:
        yield f"Profiles: {style(', '.join(result.profiles))}."
    if result.counts.keys() & {"quarantined", "proposed"}:
        yield style("What is quarantined or proposed waits for `goncho-md review`.", "yellow")
    for what, number in result.left_out.items():
        yield f"Left out {what}: {number:,}."
    verb = "Would mask" if result.dry_run else "Masked"
    for mask in result.masked[:_MASKS_SHOWN]:
        amount = count(mask.characters, "character")
        yield style(f"{verb} {amount} of {mask.where}: {', '.join(mask.kinds)}", "yellow")
    if len(result.masked) > _MASKS_SHOWN:
        yield style(f"{verb} parts of {len(result.masked) - _MASKS_SHOWN:,} more (--json lists them).", "yellow")
    places: dict[str, list[str]] = {}
    for item in result.skipped:
        places.setdefault(item.reason, []).append(item.where)
    for reason, where in places.items():
        more = f" and {len(where) - 5:,} more (--json lists them)" if len(where) > 5 else ""
        yield style(f"Skipped {', '.join(where[:5])}{more}: {reason}", "yellow")


@command()
@click.argument("file", required=False)
@read_scope
def export(file: str | None, scope: str | None) -> None:
    """Write the profile, or one --peer's memory, as JSON Lines."""
    entries = open_memory().export(scope=scope)
    lines = [json.dumps(entry) for entry in entries]
    if file is None:
        emit({"entries": entries}, lines)
        return
    with files.storage_errors(f"write {file}"):
        files.replace(Path(file).resolve(), "".join(f"{line}\n" for line in lines).encode())
    written = len(entries) - 1
    left_out = entries[0]["left_out"]
    lines = [f"Exported {count(written, 'file')} to {style(file)}."]
    lines += [style(f"Left out {path}", "yellow") for path in left_out]
    emit({"file": file, "files": written, "left_out": left_out}, lines)
