"""The kinds of memory that have commands of their own: `slot`, `handoff`, `action` and `anchor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from goncho_md.cli.remember import told, uncommitted
from goncho_md.cli.shell import (
    Group,
    emit,
    if_hash_option,
    open_memory,
    pin_option,
    project_root,
    read_scope,
    root_option,
    style,
    text_argument,
    write_scope,
)
from goncho_md.model import Slot
from goncho_md.text.text import one_line

if TYPE_CHECKING:
    from goncho_md.write.named import Slots


@click.group(cls=Group)
def slot() -> None:
    """Named values: set, append, get, list, delete."""


def _write(verb: str, write: Callable[[Slots], Slot]) -> None:
    memory = open_memory()
    result = write(memory.slots)
    lines = [f"{style(verb, 'green')} {style(result.name, bold=True)}  {style(f'revision {result.revision}', 'dim')}"]
    lines += uncommitted(memory)
    emit(result, lines)


@slot.command("set")
@click.argument("name")
@click.argument("text")
@pin_option
@if_hash_option
@write_scope
def set_(name: str, text: str, **options: Any) -> None:
    """Create a slot, or replace its value."""
    _write("Set", lambda slots: slots.set(name, text_argument(text), **options))


@slot.command()
@click.argument("name")
@click.argument("text")
@pin_option
@write_scope
def create(name: str, text: str, **options: Any) -> None:
    """Create a slot that does not exist yet."""
    _write("Created", lambda slots: slots.create(name, text_argument(text), **options))


@slot.command()
@click.argument("name")
@click.argument("text")
@if_hash_option
@write_scope
def replace(name: str, text: str, **options: Any) -> None:
    """Replace the value of a slot that exists."""
    _write("Replaced", lambda slots: slots.replace(name, text_argument(text), **options))


@slot.command()
@click.argument("name")
@click.argument("text")
@if_hash_option
@write_scope
def append(name: str, text: str, **options: Any) -> None:
    """Add a line to a slot."""
    _write("Appended to", lambda slots: slots.append(name, text_argument(text), **options))


@slot.command()
@click.argument("name")
@if_hash_option
@write_scope
def delete(name: str, **options: Any) -> None:
    """Retire a slot."""
    _write("Deleted", lambda slots: slots.delete(name, **options))


@slot.command()
@click.argument("name")
@read_scope
def get(name: str, scope: str | None) -> None:
    """Print a slot's value."""
    found = open_memory().slots.get(name, scope=scope)
    emit(found, [style(found.value)])


@slot.command("list")
@read_scope
def list_slots(scope: str | None) -> None:
    """List the slots."""
    found = open_memory().slots.list(scope=scope)
    lines = [
        f"{style(one_line(item.name), bold=True)}{' (pinned)' * item.pinned}: {one_line(item.value)}" for item in found
    ]
    emit({"slots": found}, lines or ["No slots."])


@click.group(cls=Group)
def handoff() -> None:
    """Where a session left off: save, load."""


@handoff.command()
@click.argument("session")
@click.argument("text")
@root_option
def save(session: str, text: str, root: str | None) -> None:
    """Save a note for the next session."""
    memory = open_memory()
    result = memory.handoffs.save(session, text_argument(text), root=project_root(root, memory))
    emit(result, told("Saved", result, memory))


@handoff.command()
@click.argument("session", required=False)
@root_option
def load(session: str | None, root: str | None) -> None:
    """Print a session's latest handoff, or the project's."""
    memory = open_memory()
    found = memory.handoffs.load(session, root=project_root(root, memory))
    emit({"items": found}, [style(record.text) for record in found] or ["No handoff."])


@click.group(cls=Group)
def action() -> None:
    """Things to do: add, list, next, complete, signal."""


@action.command()
@click.argument("title")
@click.option(
    "--after", "depends_on", multiple=True, metavar="ID", help="An action that it waits for. May be repeated."
)
@click.option("--id", metavar="ID", help="An id of your own choosing.")
@root_option
def add(title: str, root: str | None, **options: Any) -> None:
    """Add an action."""
    memory = open_memory()
    result = memory.actions.add(title, root=project_root(root, memory), **options)
    emit(result, told("Added", result, memory))


@action.command("list")
@root_option
def list_actions(root: str | None) -> None:
    """List the actions, and which are ready."""
    memory = open_memory()
    project = project_root(root, memory)
    found = memory.actions.list(root=project)
    ready = [item.id for item in memory.actions.frontier(root=project)]
    marks = {
        item.id: style("done ", "dim") if item.done else style("ready", "green") if item.id in ready else "waits"
        for item in found
    }
    emit(
        {"actions": found, "frontier": ready},
        [f"{marks[item.id]} {style(item.id, bold=True)} {style(item.title)}" for item in found] or ["No actions."],
    )


@action.command("next")
@root_option
def next_(root: str | None) -> None:
    """Print the oldest action that is ready, with its signals."""
    memory = open_memory()
    found = memory.actions.next(root=project_root(root, memory))
    lines = [f"{style(found.id, bold=True)} {style(found.title)}", *map(style, found.signals)] if found else []
    emit({"action": found}, lines or ["No action is ready."])


@action.command()
@click.argument("id")
def complete(id: str) -> None:
    """Mark an action done."""
    memory = open_memory()
    result = memory.actions.complete(id)
    emit(result, told("Completed", result, memory))


@action.command()
@click.argument("id")
@click.argument("name")
@click.argument("message", default="")
def signal(id: str, name: str, message: str) -> None:
    """Note something on an action, such as blocked."""
    memory = open_memory()
    result = memory.actions.signal(id, name, message)
    emit(result, told("Noted on", result, memory))


@click.group(cls=Group)
def anchor() -> None:
    """Dead ends to warn about: add, check."""


@anchor.command("add")
@click.argument("text")
@click.option("--instead", metavar="TEXT", help="What to do instead.")
@root_option
@click.option("--global", "everywhere", is_flag=True, help="Tie it to no project.")
@write_scope
def add_anchor(text: str, root: str | None, everywhere: bool, **options: Any) -> None:
    """Record something that was tried and did not work."""
    memory = open_memory()
    result = memory.add_anchor(text_argument(text), root=None if everywhere else project_root(root, memory), **options)
    emit(result, told("Anchored", result, memory))


@anchor.command()
@click.argument("plan")
@root_option
@read_scope
def check(plan: str, root: str | None, scope: str | None) -> None:
    """Say whether a plan resembles a dead end."""
    memory = open_memory()
    warnings = memory.check_drift(text_argument(plan), root=project_root(root, memory), scope=scope)
    emit({"warnings": warnings}, [style(warning.message, "yellow") for warning in warnings] or ["No known dead end."])
