"""Commands that write memories."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

from goncho_md.cli.shell import (
    Date,
    command,
    emit,
    open_memory,
    project_root,
    read_scope,
    root_option,
    style,
    text_argument,
    write_scope,
)
from goncho_md.model import BROKEN, Message, Written
from goncho_md.model.proofs import FORMS
from goncho_md.text.text import one_line

if TYPE_CHECKING:
    from goncho_md.memory import Memory


def _proofs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[object]:
    proofs: list[object] = []
    for text in given:
        try:
            value = json.loads(text) if re.match(r"\s*(?:\{|\[\s*[{\]\"])", text) else text  # `[id].tsx` is a path
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"It is not valid JSON: {error}. Write {FORMS}.") from error
        proofs += value if isinstance(value, list) else [value]
    return proofs


proof_option = click.option(
    "--proof",
    multiple=True,
    metavar="PROOF",
    callback=_proofs,
    help="What would change if it became false: PATH:LINE, PATH:FIRST-LAST, PATH, FOLDER/ for its listing, or JSON: "
    f"{FORMS}. Give one that is decisive, and three at most.",
)

_title = click.option("--title", metavar="TEXT", help="A few words that stand for it in lists.")
_when = click.option("--when", metavar="TEXT", help="The situations that call for it. It is searched.")
_pin = click.option("--pin/--unpin", "pinned", default=None, help="A pinned memory is a rule: every pack has it.")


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
@_pin
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="May be repeated.")
@click.option(
    "--cite", "cites", multiple=True, metavar="PATH[::NAME]", help="Something that it rests on but does not name."
)
@proof_option
@click.option("--evidence", multiple=True, metavar="ID", help="A message or memory that supports it.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A claim that it replaces.")
@click.option("--valid-from", type=Date(), help="When it becomes true.")
@click.option("--expires", type=Date(), help="When it stops being recalled.")
def remember(text: str, root: str | None, everywhere: bool, **options: object) -> None:
    """Store a claim. Files and symbols that it names are checked.

    TEXT is one fact in plain words, or - for standard input. Put it in single quotes if it has backticks.
    """
    if everywhere and root:
        raise click.UsageError("--global and --root contradict each other. Drop one.")
    memory = open_memory()
    result = memory.remember(text_argument(text), root=None if everywhere else project_root(root, memory), **options)  # type: ignore[arg-type]
    emit(result, told("Remembered", result, memory))


@command()
@click.argument("id")
@click.argument("text", required=False)
@_title
@_when
@_pin
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Replace the tags. May be repeated.")
@proof_option
@click.option("--if-hash", metavar="HASH", help="Only if the memory's hash is still this.")
@root_option
@read_scope
def update(
    *,
    id: str,
    text: str | None,
    title: str | None,
    when: str | None,
    pinned: bool | None,
    tags: tuple[str, ...],
    proof: list[object],
    if_hash: str | None,
    root: str | None,
    scope: str | None,
) -> None:
    """Change a memory in place. A new text needs a new proof."""
    if {text, title, when, pinned} == {None} and not (tags or proof):
        raise click.UsageError("There is nothing to change. Give TEXT, --title, --when, --pin, --tag or --proof.")
    memory = open_memory()
    body = None if text is None else text_argument(text)
    result = memory.update(
        id,
        body,
        title=title,
        when=when,
        pinned=pinned,
        tags=tags or None,
        proof=proof,
        root=project_root(root, memory),
        if_hash=if_hash,
        scope=scope,
    )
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
def message(
    *, session: str, speaker: str, text: str, role: str | None, ref: str | None, at: datetime | None, scope: str | None
) -> None:
    """Add a turn to a session's transcript."""
    memory = open_memory()
    (result,) = memory.add_messages(session, [Message(speaker, text_argument(text), at, role, ref)], scope=scope)
    emit(result, told("Added", result, memory))
