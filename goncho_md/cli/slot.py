"""`slot`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from goncho_md.cli.remember import uncommitted
from goncho_md.cli.shell import Command, emit, open_memory, read_scope, style, text_argument, write_scope
from goncho_md.model import Slot
from goncho_md.text.text import one_line
from goncho_md.write.named import Slots

_if_hash = click.option("--if-hash", metavar="HASH", help="Only if the slot's hash is still this.")
_pin = click.option("--pin/--unpin", "pinned", default=None, help="A pinned slot is in every pack.")


@click.group()
def slot() -> None:
    """Named values: set, append, get, list, delete."""


def _write(verb: str, write: Callable[[Slots], Slot]) -> None:
    memory = open_memory()
    result = write(memory.slots)
    lines = [f"{style(verb, 'green')} {style(result.name, bold=True)}  {style(f'revision {result.revision}', 'dim')}"]
    lines += uncommitted(memory)
    emit(result, lines)


@slot.command("set", cls=Command)
@click.argument("name")
@click.argument("text")
@_pin
@_if_hash
@write_scope
def set_(name: str, text: str, **options: Any) -> None:
    """Create a slot, or replace its value."""
    _write("Set", lambda slots: slots.set(name, text_argument(text), **options))


@slot.command(cls=Command)
@click.argument("name")
@click.argument("text")
@_pin
@write_scope
def create(name: str, text: str, **options: Any) -> None:
    """Create a slot that does not exist yet."""
    _write("Created", lambda slots: slots.create(name, text_argument(text), **options))


@slot.command(cls=Command)
@click.argument("name")
@click.argument("text")
@_if_hash
@write_scope
def replace(name: str, text: str, **options: Any) -> None:
    """Replace the value of a slot that exists."""
    _write("Replaced", lambda slots: slots.replace(name, text_argument(text), **options))


@slot.command(cls=Command)
@click.argument("name")
@click.argument("text")
@_if_hash
@write_scope
def append(name: str, text: str, **options: Any) -> None:
    """Add a line to a slot."""
    _write("Appended to", lambda slots: slots.append(name, text_argument(text), **options))


@slot.command(cls=Command)
@click.argument("name")
@_if_hash
@write_scope
def delete(name: str, **options: Any) -> None:
    """Retire a slot."""
    _write("Deleted", lambda slots: slots.delete(name, **options))


@slot.command(cls=Command)
@click.argument("name")
@read_scope
def get(name: str, scope: str | None) -> None:
    """Print a slot's value."""
    found = open_memory().slots.get(name, scope=scope)
    emit(found, [style(found.value)])


@slot.command("list", cls=Command)
@read_scope
def list_(scope: str | None) -> None:
    """List the slots."""
    found = open_memory().slots.list(scope=scope)
    lines = [
        f"{style(one_line(item.name), bold=True)}{' (pinned)' * item.pinned}: {one_line(item.value)}" for item in found
    ]
    emit({"slots": found}, lines or ["No slots."])
