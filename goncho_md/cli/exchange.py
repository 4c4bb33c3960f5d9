"""Commands that reach beyond the vault's folder: remotes, mounts, imports and exports."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from goncho_md import files
from goncho_md.cli.shell import command, count, emit, open_memory, project_root, read_scope, style
from goncho_md.errors import PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Exchange, Imported, Mounted, Skipped

_NAMED = 5
_MASKS_SHOWN = 20


@command()
@click.argument("remote", required=False)
def pull(remote: str | None) -> None:
    """Merge what other machines wrote."""
    memory = open_memory()
    result = memory.pull(remote)
    emit(result, _exchanged(result, memory))


@command()
@click.argument("remote", required=False)
def push(remote: str | None) -> None:
    """Pull, then send what was written here. Never forced."""
    memory = open_memory()
    result = memory.push(remote)
    emit(result, _exchanged(result, memory))


def _exchanged(result: Exchange, memory: Memory) -> Iterator[str]:
    if result.received:
        yield (
            f"Received {count(result.received, 'commit')}: {result.added} added, {result.changed} changed, "
            f"{result.removed} removed."
        )
    if result.sent:
        yield f"Sent {count(result.sent, 'commit')} to {style(result.remote)}."
    if not (result.received or result.sent):
        yield f"Nothing new on {style(result.remote)}."
    waiting: list[str] = []
    with suppress(PermissionDeniedError):  # an agent may pull a vault that it may not read without a peer
        waiting = [item.subject for item in memory.review.list(kind="clash", scope="all")] if result.received else []
    for path in dict.fromkeys([*result.clashes, *waiting]):
        yield style(f"Clash in {path}: both versions are kept. See `review`.", "yellow")


@command()
@click.argument("folder", required=False, metavar="[DIR]")
@click.option("--remove", is_flag=True, help="Stop reading the folder. Its files stay.")
@click.option("--global", "everywhere", is_flag=True, help="Read it in every project, though it is part of one.")
def mount(folder: str | None, remove: bool, everywhere: bool) -> None:
    """Search a folder of notes in place, read-only.

    It says which files it passes over, and why. Run it again on the same folder to see that again.
    """
    memory = open_memory()
    if folder and not remove:
        result = memory.mount(folder, root=project_root(None, memory), everywhere=everywhere)
        found = {"mounts": memory.mounts, "notes": result.notes, "skipped": result.skipped}
        emit(found, [*map(style, memory.mounts), *_mounted(result)])
        return
    if folder:
        memory.unmount(folder)
    emit({"mounts": memory.mounts}, map(style, memory.mounts or ["Nothing is mounted."]))


def _mounted(result: Mounted) -> Iterator[str]:
    yield f"Found {count(result.notes, 'note')}." if result.notes else "Found no notes there."
    if result.project:
        yield f"They are read only in the project {style(result.project)}. Add --global to read them everywhere."
    yield from _skipped(result.skipped)


def _skipped(skipped: Iterable[Skipped]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for one in skipped:
        by_reason.setdefault(one.reason, []).append(one.where)
    for reason, paths in by_reason.items():
        more = f" and {len(paths) - _NAMED:,} more (--json lists them)" if len(paths) > _NAMED else ""
        yield style(f"Skipped {', '.join(paths[:_NAMED])}{more}: {reason.rstrip('.')}.", "yellow")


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
    yield from _skipped(result.skipped)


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
