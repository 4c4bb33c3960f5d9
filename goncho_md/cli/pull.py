"""Commands that reach beyond the vault's folder: remotes and mounts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import click

from goncho_md.cli.shell import command, count, emit, open_memory, project_root, style
from goncho_md.errors import PermissionDeniedError
from goncho_md.memory import Memory
from goncho_md.model import Exchange, Mounted

_NAMED = 5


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
    by_reason: dict[str, list[str]] = {}
    for skipped in result.skipped:
        by_reason.setdefault(skipped.reason, []).append(skipped.where)
    for reason, paths in by_reason.items():
        more = f" and {len(paths) - _NAMED:,} more (--json lists all)" if len(paths) > _NAMED else ""
        yield style(f"Skipped {', '.join(paths[:_NAMED])}{more}: {reason.rstrip('.')}.", "yellow")
