"""Commands that reach beyond the vault's folder: remotes and mounts."""

from __future__ import annotations

from collections.abc import Iterator

import click

from goncho_md.cli.shell import command, count, emit, open_memory, style
from goncho_md.model import Exchange


@command()
@click.argument("remote", required=False)
def pull(remote: str | None) -> None:
    """Merge what other machines wrote."""
    result = open_memory().pull(remote)
    emit(result, _exchanged(result))


@command()
@click.argument("remote", required=False)
def push(remote: str | None) -> None:
    """Pull, then send what was written here. Never forced."""
    result = open_memory().push(remote)
    emit(result, _exchanged(result))


def _exchanged(result: Exchange) -> Iterator[str]:
    if result.received:
        yield (
            f"Received {count(result.received, 'commit')}: {result.added} added, {result.changed} changed, "
            f"{result.removed} removed."
        )
    if result.sent:
        yield f"Sent {count(result.sent, 'commit')} to {style(result.remote)}."
    if not (result.received or result.sent):
        yield f"Nothing new on {style(result.remote)}."
    yield from (style(f"Clash in {path}: both versions are kept. See `review`.", "yellow") for path in result.clashes)


@command()
@click.argument("folder", required=False, metavar="[DIR]")
@click.option("--remove", is_flag=True, help="Stop reading the folder. Its files stay.")
def mount(folder: str | None, remove: bool) -> None:
    """Search a folder of notes in place, read-only."""
    memory = open_memory()
    if folder:
        (memory.unmount if remove else memory.mount)(folder)
    emit({"mounts": memory.mounts}, map(style, memory.mounts or ["Nothing is mounted."]))
