"""Commands that read history and take changes back."""

from __future__ import annotations

import heapq
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from goncho_md.cli.shell import (
    command,
    count,
    emit,
    has_vault,
    number_option,
    open_memory,
    place,
    read_scope,
    state,
    style,
    write_scope,
)
from goncho_md.cli.team import Team
from goncho_md.errors import InputError, NotFoundError
from goncho_md.history.diff import hunks
from goncho_md.memory import Memory
from goncho_md.model import WITHHELD, Commit, Delta, Diff, Purge, Undo, to_json
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.teams import find_team

_T = TypeVar("_T")
_MENTIONS_SHOWN = 50
_SIGNS = {"-": "red", "+": "green", " ": "dim"}
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
_since = click.option("--since", metavar="WHEN", help="A date, or an age such as 2h or 3d.")
_by = click.option("--actor", metavar="NAME", help="Such as agent:coder.")


@command()
@click.argument("id", required=False)
@_by
@_since
@click.option("--until", metavar="WHEN", help="A date, or an age.")
@number_option("--limit", 50, "At most this many.")
@read_scope
def log(id: str | None, scope: str | None, **options: Any) -> None:
    """List the profile's commits and the team's, or one memory's."""
    found = _of_each_vault(scope, lambda memory, scope: memory.history.log(id, scope=scope, **options))
    commits = list(heapq.merge(*found, key=lambda commit: commit.at, reverse=True))[: options["limit"]]
    emit({"commits": commits}, _commits(commits))


def _of_each_vault(scope: str | None, ask: Callable[[Memory, str | None], _T]) -> list[_T]:
    """The answers of the user's vault and the team's, whose history is the code's. One may not know an id or commit."""
    own = open_memory(with_team=False) if has_vault() else None
    team = Team.around(None) if scope != "profile" and (own is None or find_team(Path.cwd())) else None
    vaults: list[tuple[Memory, str | None]] = [(team.memory, "workspace")] if team else []
    if not (team and (own is None or own.path == team.memory.path)):
        vaults.insert(0, (own or open_memory(), scope))
    elif own:
        vaults = [(own, scope or "all")]
    answers, errors = [], []
    for memory, its_scope in vaults:
        try:
            answers.append(ask(memory, its_scope))
        except NotFoundError as error:
            errors.append(error)
    if not answers:
        raise errors[0]
    return answers


def _commits(commits: Sequence[Commit]) -> Iterator[str]:
    for commit in commits:
        when = style(f"{dates.local(commit.at):%Y-%m-%d %H:%M}", "dim")
        yield f"{style(commit.sha[:10], 'yellow')}  {when}  {style(commit.actor, 'cyan')}  {style(commit.summary)}"


@command()
@click.argument("start")
@click.argument("end", default="HEAD")
@click.option("--scope", type=click.Choice(["profile", "workspace", "all"]), default="all", help="Default: all.")
def diff(start: str, end: str, scope: str) -> None:
    """Show the memories added and retired, and the lines that changed.

    START and END are commits, snapshots or dates. `main...HEAD` sums up what a pull request does to team memory.
    Edits by hand are shown once `sync` has committed them.
    """
    each = _of_each_vault(scope, lambda memory, scope: memory.history.diff(start, end, scope=scope))
    groups = ("added", "changed", "retired", "removed")
    found = replace(each[-1], **{name: sum((getattr(one, name) for one in each), ()) for name in groups})
    emit(found, _deltas(found))


def _deltas(found: Diff) -> Iterator[str]:
    groups = (
        ("added", "green", found.added),
        ("changed", "yellow", found.changed),
        ("retired", "red", found.retired),
        ("removed", "red", found.removed),
    )
    for word, colour, deltas in groups:
        for delta in deltas:
            name = style(one_line(f"{delta.kind} {delta.id}", 200), "dim")
            yield f"{style(word.ljust(7), colour)} {name}  {place(delta.path, delta.line)}"
            yield from _changes(delta) if word == "changed" else [f"        {one_line(_opening(delta.text), 160)}"]
    if not found.count:
        yield "No memory differs."


def _opening(text: str) -> str:
    """A template's comment says nothing of the memory under it."""
    return text.partition("-->")[2].strip() or text if text.startswith("<!--") else text


def _changes(delta: Delta) -> Iterator[str]:
    for key, old, new in delta.header:
        yield f"        {style(key, bold=True)}: {one_line(old, 300) or '(none)'} → {one_line(new, 300) or '(none)'}"
    if WITHHELD in (delta.before, delta.text):
        yield style("        One of its versions has quarantined text, so its lines are not shown.", "dim")
    elif delta.before != delta.text:
        for number, hunk in enumerate(hunks(delta)):
            if number:
                yield style("        …", "dim")
            for line in hunk:
                yield style(f"{line.number or '':>5} {line.sign} {line.text}".rstrip(), _SIGNS[line.sign])
    elif not delta.header:
        yield style("        Its text is the same. Another part of its file changed.", "dim")


@command()
@click.argument("id")
@read_scope
def why(id: str, scope: str | None) -> None:
    """Show who wrote a memory, on what evidence, and its links."""
    found, links = _of_each_vault(
        scope, lambda memory, scope: (memory.history.why(id, scope=scope), memory.links(id, scope=scope))
    )[0]
    lines = [
        style(found.record.text),
        "",
        f"Written by {style(found.author or 'someone')}"
        + (f" on {dates.day(found.at)}" if found.at else "")
        + f". It is {state(found.record)}.",
    ]
    groups = {
        "Evidence": found.evidence,
        "Replaced": found.replaced,
        "Replaced by": [found.replaced_by] if found.replaced_by else [],
    }
    lines += [
        f"{style(title + ':', bold=True)} {style(other.id, 'dim')} {one_line(other.text, 100)}"
        for title, others in groups.items()
        for other in others
    ]
    if not found.record.evidence:
        lines.append("It names no evidence.")
    lines += [
        f"{style(('Linked from' if link.backlink else 'Links to') + ':', bold=True)} {style(link.path)} ({link.type})"
        for link in links
    ]
    emit({**to_json(found), "links": links}, [*lines, *_commits(found.commits)])


@command()
@click.argument("rev", required=False)
@_by
@_since
@_dry_run
@read_scope
def revert(rev: str | None, **options: Any) -> None:
    """Undo one commit, or what one actor wrote."""
    _undone(open_memory().history.revert(rev, **options))


@command()
@click.argument("rev")
@_dry_run
@write_scope
def rollback(rev: str, **options: Any) -> None:
    """Return the profile to a commit, snapshot or date."""
    _undone(open_memory().history.rollback(rev, **options))


def _undone(result: Undo) -> None:
    lines = [
        *_deltas(result.diff),
        *(style(f"Left {path} as it is: someone changed it since.", "yellow") for path in result.kept),
    ]
    emit(
        result,
        lines
        + (["This was a dry run."] if result.dry_run else [f"Committed {result.sha[:10]}."] if result.sha else []),
    )


@command()
@click.argument("name", required=False)
def snapshot(name: str | None) -> None:
    """Name the profile's present state, or list such names."""
    history = open_memory().history
    found = [history.snapshot(name)] if name else history.snapshots()
    lines = [
        f"{style(item.name, bold=True)}  {style(item.sha[:10], 'yellow')}  {count(item.files, 'file')}"
        for item in found
    ]
    emit(found[0] if name else {"snapshots": found}, lines or ["No snapshots."])


@command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--peer", metavar="ID", help="Erase all of this peer's memory.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@_dry_run
def purge(ids: tuple[str, ...], peer: str | None, yes: bool, dry_run: bool) -> None:
    """Erase memories from files, index and history, for good."""
    memory = open_memory()
    plan = None
    if not (yes or dry_run):
        plan = memory.history.purge(ids, peer=peer, dry_run=True)
        if not sys.stdin.isatty():
            raise InputError("A purge cannot be undone, and there is no terminal to ask on. Pass --yes, or --dry-run.")
        click.echo("\n".join(_erased(plan)), err=True)
        click.confirm("Erase these, and rewrite the vault's history?", abort=True, err=True)
    result = memory.history.purge(ids, peer=peer, dry_run=dry_run, plan=plan)
    advice = list(_advice(result)) if result.commits else []
    emit({**to_json(result), "advice": advice}, [*_erased(result), *map(style, advice)])


def _advice(result: Purge) -> Iterator[str]:
    for name, push in zip(result.remotes, result.pushes, strict=True):
        yield f"{name} still holds the old history. Replace it: {push}"
    if result.remotes:
        yield "Git refuses that if the remote has commits that this clone never pulled. `push` then says what to do."
        yield "Then run `git gc --prune=now` on the remote, or ask its host to: it keeps replaced commits until then."
    yield "Other clones and backups still hold it. Delete each, and set it up again with `init --from`."
    yield "Only this profile and the workspace were searched. Repeat with --profile for others."


def _erased(result: Purge) -> Iterator[str]:
    yield from (f"{style('erase', 'red')} {style(path)}" for path in result.erased)
    yield from (f"{style('cut  ', 'yellow')} {style(path)}" for path in result.scrubbed)
    yield from (f"{style('keep ', 'cyan')} {style(place)}" for place in result.mentions[:_MENTIONS_SHOWN])
    if result.mentions:
        yield f"Kept, though alike or linked: {count(len(result.mentions), 'line')}. Purge them too if they must go."
    if not (result.erased or result.scrubbed):
        yield "Nothing to erase in this profile or the workspace."
    else:
        yield f"Rewrote {count(result.commits, 'commit')}." if result.done else "Nothing has been erased yet."
