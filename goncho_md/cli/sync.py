"""Commands that keep a vault in step, and report on it."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from goncho_md.cli.shell import command, count, emit, open_memory, project_root, style
from goncho_md.errors import NotFoundError
from goncho_md.model import Problem, Remedy, Status, SyncResult
from goncho_md.vault.teams import untrusted


@command()
def sync() -> None:
    """Index changes and commit hand edits."""
    result = open_memory().sync()
    emit(result, _synced(result))


def _synced(result: SyncResult) -> Iterator[str]:
    counts = {
        "added": result.added,
        "changed": result.changed,
        "removed": result.removed,
        "committed": result.committed,
    }
    yield ", ".join(f"{number:,} {what}" for what, number in counts.items() if number) or "Up to date."
    yield from (style(problem, "yellow") for problem in result.problems)


@command()
@click.option(
    "--quiet-seconds",
    type=click.FloatRange(0),
    default=2.0,
    show_default=True,
    metavar="N",
    help="Commit edits after this long without one.",
)
@click.option("--poll", is_flag=True, help="Scan instead of using file events, as network drives need.")
def watch(quiet_seconds: float, poll: bool) -> None:
    """Index on save and commit hand edits, until stopped.

    With --json, each round that did something prints one object on a line.
    """
    from goncho_md.cli.resident import answering

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # Setting the event from the handler itself could deadlock with a wait on it.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    memory = open_memory()

    def report(result: SyncResult) -> None:
        emit(result, (f"{style(time.strftime('%Y-%m-%d %H:%M:%S'), 'dim')} {line}" for line in _synced(result)))

    click.echo(f"Watching {style(memory.path)}. Ctrl-C stops.", err=True)
    with answering(memory):
        memory.watch(stop, quiet=quiet_seconds, poll=poll, report=report)


@command()
def status() -> None:
    """Show the index, the daemon, uncommitted edits and problems."""
    result = open_memory().status()
    advice = "This is a team vault that is not read yet. Run `goncho-md trust`."
    unread = (Problem(str(team), 1, advice) for team in untrusted(Path.cwd()) if str(team) != result.vault)
    result = replace(result, problems=(*result.problems, *unread))
    emit(result, _described(result))


@command()
def check() -> None:
    """Print problems in the files, as path:line: message."""
    problems = open_memory().status().problems
    emit({"problems": problems}, map(style, problems))
    click.get_current_context().exit(int(bool(problems)))


@command()
@click.option("--fix", is_flag=True, help="Repair what is safe. No memory's text is changed.")
def doctor(fix: bool) -> int:
    """Look for trouble with git, the index, the files and the connected hosts.

    Exits with 1 if a connected host cannot run goncho-md, for example because its Python or its vault has moved.
    """
    from goncho_md.hosts.connect.checkup import connections

    hosts = connections(project_root(None) or Path.cwd())
    try:
        found = open_memory().doctor(fix=fix)
    except NotFoundError as error:
        if not hosts:
            raise
        found = [Remedy(str(error), False, False)]  # the hosts may have lost the same vault, or use another
    working = []
    for host in hosts:
        name = host.host if host.scope == "user" else f"{host.host} in this project"
        found += [Remedy(f"{name}: {problem}", False, False) for problem in host.problems]
        if not host.problems:
            working.append(f"{style('works', 'green')}  {name}")
    marks = {
        (True, True): style("fixed", "green"),
        (True, False): style("--fix", "yellow"),
        (False, False): style("to do", "red"),
    }
    lines = [f"{marks[item.fixable, item.fixed]}  {style(item.message)}" for item in found] or ["All is well."]
    if not hosts:
        lines.append("No agent is connected. `goncho-md connect` does that.")
    emit({"findings": found, "hosts": hosts}, [*working, *lines])
    return int(not all(host.can_run for host in hosts))


def _described(result: Status) -> Iterator[str]:
    daemon = result.daemon
    waiting = [f"{count(len(result.uncommitted), 'file')} not committed"] if result.uncommitted else []
    if result.pending:
        waiting.append(f"{count(result.pending, 'write')} waiting for git")
    counts = ", ".join(count(number, kind).replace("ys", "ies") for kind, number in sorted(result.counts.items()))
    git = "; ".join(filter(None, [*waiting, result.git_busy]))
    running = daemon and ", ".join(filter(None, [f"process {daemon['pid']}", daemon["mode"], daemon["reason"]]))
    rows = {
        "Vault": f"{result.vault}, profile {result.profile}",
        "Index": f"{counts or 'empty'} ({result.engine})",
        "Git": f"{git or 'all committed'} (commit = {result.commit})",
        "Daemon": running or "not running",
    }
    yield from (f"{style(name.ljust(7), bold=True)} {style(text)}" for name, text in rows.items())
    yield from (style(problem, "yellow") for problem in result.problems)
