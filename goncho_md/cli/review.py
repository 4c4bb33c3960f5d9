"""Commands that look after what is believed."""

from __future__ import annotations

import sys
from collections.abc import Container, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from goncho_md.cli.remember import told
from goncho_md.cli.shell import (
    Command,
    Group,
    command,
    count,
    emit,
    open_memory,
    place,
    project_root,
    read_scope,
    root_option,
    setting,
    style,
)
from goncho_md.errors import GonchoError
from goncho_md.memory import Memory
from goncho_md.model import ReviewItem
from goncho_md.text.text import one_line
from goncho_md.vault.layout import RESOLUTIONS
from goncho_md.write.cards import Card
from goncho_md.write.decisions import DECISIONS, label_of
from goncho_md.write.queue import KINDS

_WORDS = {kind: [decision.word for decision in decisions] for kind, decisions in DECISIONS.items()}
_BY_KIND = " ".join(f"{kind.title()}: {' or '.join(words)}." for kind, words in _WORDS.items())
_RESOLVE_HELP = f"""Decide one item.

DECISION depends on the item's kind. {_BY_KIND}

The page's words for these work too, in quotes, and so do the names that the vault records:
{", ".join(RESOLUTIONS)}.

To apply a move, use `verify --fix`.
"""


class _Decision(click.Choice):  # type: ignore[type-arg]
    """The choices are for a shell's completion. Which words are valid depends on the item, so the library judges."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value


class _Review(Group, Command):
    pass


@click.group(cls=_Review, invoke_without_command=True)
@root_option
@read_scope
@click.pass_context
def review(context: click.Context, root: str | None, scope: str | None) -> None:
    """Decide conflicts, stale claims, quarantined text and proposals.

    On a terminal it walks through the items, one key each.
    """
    if context.invoked_subcommand is None:
        if sys.stdin.isatty() and not setting("json"):
            memory = open_memory()
            _walk(memory, project_root(root, memory), scope)
        else:
            context.invoke(list_, root=root, scope=scope)


def _walk(memory: Memory, root: Path | None, scope: str | None) -> None:
    items = memory.review.list(root=root, scope=scope)
    for number, item in enumerate(items, 1):
        [card] = memory.review.cards([item], root=root)
        decisions = {decision.resolution[0]: decision for decision in card.decisions}
        keys = {key: decision.label for key, decision in decisions.items()}
        keys |= ({"m": "Apply the move"} if card.fix else {}) | {"n": "next", "q": "quit"}
        choices = "  ".join(f"{style(key, bold=True)} {word}" for key, word in keys.items())
        click.echo("\n".join([f"\n{number}/{len(items)}", *_shown(card), choices]))
        if (key := _key(keys)) == "q":
            return
        shown = memory.as_shown(card.shown)
        try:
            if decision := decisions.get(key):
                shown.review.resolve(item.id, decision.resolution, root=root, scope=scope)
            elif root and key == "m":
                shown.fix(root, id=item.path, scope=scope)
            else:
                continue
            click.echo(style(f"Decided: {keys[key]}.", "green"))
        except GonchoError as error:
            click.echo(style(error, "yellow"))
    click.echo("That is all." if items else "Nothing to review.")


def _key(keys: Container[str]) -> str:
    """The end of input, Ctrl-D included, is a way to quit."""
    try:
        while (key := click.getchar().lower()) and key not in keys:
            continue
    except EOFError:
        return "q"
    return key or "q"


def _shown(card: Card) -> Iterator[str]:
    item = card.item
    yield f"{style(item.kind, 'yellow', bold=True)} {style(item.id, bold=True)}  {place(item.path, item.line)}"
    if item.reason:
        yield f"  {style(item.reason, 'dim')}"
    if item.resolution:
        yield f"  Decided: {style(label_of(item.kind, item.resolution))}."
    for side in reversed(card.sides) if item.kind == "conflict" else card.sides:
        label = f"{side.title.lower()}: " if len(card.sides) > 1 else ""
        yield from (f"  > {style(line)}" for line in (label + side.text).split("\n"))
        yield from [f"    {style(side.by, 'dim')}"] if side.by else []
    if card.fix and card.subject:
        moved = [line for line in card.fix.split("\n") if line not in card.subject.text.split("\n")]
        yield from (f"  > after the move: {style(line)}" for line in moved)
    yield from [f"  {style(card.effect, 'dim')}"] if card.effect else []


@review.command("list")
@root_option
@read_scope
@click.option("--kind", type=click.Choice(KINDS), help="Only this kind.")
@click.option("--resolved", is_flag=True, help="List past decisions instead.")
def list_(root: str | None, **options: Any) -> None:
    """List what waits for a decision."""
    memory = open_memory()
    items = memory.review.list(root=project_root(root, memory), **options)
    lines = [line for card in memory.review.cards(items) for line in (*_shown(card), *_how_to_decide(card.item))]
    emit({"items": items}, lines or ["Nothing to review."])


def _how_to_decide(item: ReviewItem) -> Iterator[str]:
    if not item.resolution and item.kind in _WORDS:
        words = " | ".join(_WORDS[item.kind])
        yield style(f"  To decide: review resolve {one_line(item.id)} {words}", "dim")
        if item.kind == "stale":
            yield style(f"  To correct it: edit {one_line(item.subject)}, or `verify --fix` for a move", "dim")


@review.command(help=_RESOLVE_HELP)
@click.argument("id")
@click.argument("resolution", type=_Decision([*chain(*_WORDS.values()), *RESOLUTIONS]), metavar="DECISION")
@click.option("--reason", metavar="TEXT", help="Kept with the decision.")
@root_option
@read_scope
def resolve(id: str, resolution: str, root: str | None, **options: Any) -> None:
    memory = open_memory()
    item = memory.review.resolve(id, resolution, root=project_root(root, memory), **options)
    label = style(label_of(item.kind, item.resolution or ""), "green")
    lines = [f"Decided {item.kind} {style(item.id, bold=True)}: {label}."]
    if item.kind == "conflict" and item.resolution != "verified":
        lines.append(f"Retired {style(item.subject if item.resolution == 'rejected' else item.related)}")
    emit(item, lines)


@command()
@root_option
@read_scope
def tidy(root: str | None, scope: str | None) -> None:
    """Suggest what to merge or retire. Changes nothing."""
    memory = open_memory()
    found = memory.review.tidy(root=project_root(root, memory), scope=scope)
    emit(
        {"suggestions": found},
        [f"{style(item.action, 'yellow')} {style(' '.join(item.ids))}: {style(item.reason)}" for item in found]
        or ["All tidy."],
    )


@command()
@click.argument("session", required=False)
def consolidate(session: str | None) -> None:
    """Summarise sessions, and propose claims from them."""
    result = open_memory().consolidate(session)
    lines = [f"Summaries written: {len(result.summaries)}. {count(len(result.proposals), 'proposal')} for `review`."]
    emit(result, lines + [style(f"Parked for a retry: {reason}", "yellow") for reason in result.parked])


@command()
@click.argument("id")
@click.argument("outcome", type=click.Choice(["helped", "harmed"]))
@click.option("--note", metavar="TEXT", help="What happened.")
def feedback(id: str, outcome: str, note: str | None) -> None:
    """Record that a memory helped or harmed."""
    memory = open_memory()
    (result,) = memory.feedback(id, outcome, note=note)
    emit(result, told("Recorded", result, memory))
