"""The `list` command."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from goncho_md.cli.shell import (
    Date,
    command,
    count,
    emit,
    number_option,
    open_memory,
    place,
    project_root,
    read_scope,
    style,
)
from goncho_md.hosts import caller
from goncho_md.model import Listed, Listing
from goncho_md.read.listing import STATUSES, VERDICTS
from goncho_md.text.text import one_line
from goncho_md.vault import dates


@command("list")
@click.option("--kind", multiple=True, metavar="KIND", help="claim, note, slot and so on. Default: all but message.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="With this tag. Repeat it to ask for several.")
@click.option("--author", metavar="WHO", help="agent, person, a name, or both, as in agent:NAME.")
@click.option("--project", metavar="NAME", help="About this project.")
@click.option("--peer", metavar="ID", help="This peer's own memories.")
@click.option("--path", metavar="PATH", help="In this file or folder, of the vault or a mounted one.")
@click.option("--after", type=Date(), help="Created at this time or later.")
@click.option("--before", type=Date(), help="Created before this time.")
@click.option(
    "--status",
    type=click.Choice(STATUSES),
    default="current",
    metavar="STATE",
    help=f"{', '.join(STATUSES)}. Default: current, which is active or stale.",
)
@click.option("--verdict", type=click.Choice(VERDICTS), help="What a check against the project finds.")
@click.option("--root", metavar="DIR", help="The project to check against. Default: the repository around this folder.")
@read_scope
@number_option("--limit", 20, "Rows on a page.")
@number_option("--page", 1, "Which page to show.")
def list_(root: str | None, path: str | None, limit: int, page: int, **filters: Any) -> None:
    """List memories, the newest first."""
    memory = open_memory()
    if filters["peer"] and memory.peer is None:  # as for any other command, since a vault can require a peer
        memory = memory.for_peer(filters["peer"])
    filters["path"] = path and _as_listed(path, memory.path)
    listing = memory.list(root=project_root(root, memory), limit=limit, offset=(page - 1) * limit, **filters)
    lines = [line for row in listing.rows for line in _row(row)]
    if listing.counts or memory.list(status="all", scope=filters["scope"], limit=1).total:
        lines.append(_position(listing, limit))
    else:
        lines.append("No memories here yet. Store one with `remember`, or read a folder of notes with `mount`.")
    if filters["status"] == "current":
        lines += _others(listing)
    if late := sum(row.out_of_time for row in listing.rows):
        lines.append(f"Some checks ran out of time, in {count(late, 'row')}. --status stale checks everything.")
    emit(listing, lines)


def _as_listed(path: str, vault: Path) -> str:
    """A list writes a path from the top of the vault, or in full for a mounted file."""
    file = (caller.path(path) if os.path.exists(caller.path(path)) else vault / path).resolve()
    if file == vault:
        return ""
    return (file.relative_to(vault) if file.is_relative_to(vault) else file).as_posix()


def _row(row: Listed) -> Iterator[str]:
    state = style(row.state, "green" if row.state == "active" else "yellow")
    facts = [
        row.id,
        row.kind,
        row.verdict if row.verdict in ("verified", "found") else None,
        row.author,
        dates.day(row.created) if row.created else None,
        row.project and f"project {row.project}",
        row.peer and f"peer {row.peer}",
        *(f"#{tag}" for tag in row.tags),
    ]
    told = style("  ".join(one_line(fact) for fact in facts if fact), "dim")
    yield f"{place(row.path, row.line)}  {state}  {told}"
    lead = row.speaker or row.name or row.title or row.heading
    yield f"  {style(one_line(lead) + ': ', bold=True) if lead else ''}{style(one_line(row.text, 160))}"
    if row.stale:
        yield f"  {style(f'Stale: {one_line(row.stale, 600)}', 'yellow')}"
    elif row.recheck:
        yield f"  {style('Recheck: the code that it rests on has changed. `verify -v` shows how.', 'yellow')}"


def _position(listing: Listing, limit: int) -> str:
    if not listing.total:
        return "No memories match."
    if not listing.rows:
        return f"The list ends on page {(listing.total - 1) // limit + 1:,}."
    last = listing.offset + len(listing.rows)
    more = f" Next: --page {last // limit + 1}" if last < listing.total else ""
    return f"{listing.offset + 1:,} to {last:,} of {listing.total:,}.{more}"


def _others(listing: Listing) -> list[str]:
    others = [f"{number:,} {state}" for state, number in sorted(listing.counts.items()) if state != "current"]
    return [f"Not shown: {', '.join(others)}. Add --status all to see them."] if others else []
