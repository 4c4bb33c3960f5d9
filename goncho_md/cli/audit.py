"""`audit`."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import BinaryIO

import click

from goncho_md.cli.shell import (
    command,
    count,
    emit,
    has_vault,
    open_memory,
    project_root,
    root_option,
    setting,
    style,
    write_scope,
)
from goncho_md.cli.verify import report_lines
from goncho_md.errors import InputError
from goncho_md.files import MAX_FILE
from goncho_md.hosts import auditing
from goncho_md.hosts.auditing import Subject
from goncho_md.hosts.headless import AGENTS
from goncho_md.memory import Memory
from goncho_md.project.tree import LOCK_FILE
from goncho_md.text.text import count_tokens, one_line
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.textfile import unicode_of
from goncho_md.verify.audit.answers import Recorded
from goncho_md.verify.audit.asking import INSTRUCTIONS, Batch

_AT_ONCE = 3
_NO_AGENT = (
    "No agent is installed, so only names and values were checked. For a full audit, install Claude Code, Codex, "
    "Gemini CLI or opencode, or set `judge_url`."
)


@command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@root_option
@write_scope
@click.option("--agent", type=click.Choice([*AGENTS, auditing.JUDGE]), help="Default: the first that is installed.")
@click.option("--model", metavar="NAME", help="Default: the agent's own.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending tokens.")
@click.option("--again", is_flag=True, help="Ask about what has been answered too.")
@click.option(
    "--answers", type=click.File("rb"), metavar="FILE", help="Record these, and run no agent. - is the input."
)
@click.option("--accept", multiple=True, metavar="PLACE", help="FILE:LINE still holds. `all` is every broken proof.")
@click.option("--fix", is_flag=True, help="Put in the new wording of what was judged stale, and run no agent.")
@click.option("--serve", hidden=True)
def audit(
    *,
    files: tuple[str, ...],
    root: str | None,
    scope: str | None,
    agent: str | None,
    model: str | None,
    yes: bool,
    again: bool,
    answers: BinaryIO | None,
    accept: tuple[str, ...],
    fix: bool,
    serve: str | None,
) -> int:
    """Have your agent find what is stale in CLAUDE.md and its like.

    With no FILE, it covers the instruction files, what was audited before, and this project's memories that have no
    proof. The answers go to goncho.lock, which `verify` then enforces with no model. With --json, it prints the open
    statements for another program to answer. Exits with 1 if something is stale.
    """
    project = resolve_root(project_root(root) or Path.cwd())
    memory = open_memory(near=project) if not files and has_vault() else None
    subject = Subject(project, files, memory, scope)
    if serve:
        auditing.serve(serve.split(","), subject.record)
        return 0
    if answers or accept or fix:
        return _change(subject, answers, accept, fix)
    if not (standings := subject.standings()):
        click.echo("There is nothing to audit: no instruction file has a statement. Name a Markdown file.", err=True)
    asked = subject.batches([one for one in standings if again or one.is_open])
    if setting("json") and not (yes or agent):
        statements = [one for batch in asked for one in batch.statements]
        overview = list(dict.fromkeys(line for batch in asked for line in batch.overview))
        emit({"instructions": INSTRUCTIONS, "evidence": overview, "statements": statements}, ())
        return 0
    stop = threading.Event()
    auditor = auditing.auditor(agent, model, project, _same_audit(project, files, memory, scope), subject.record, stop)
    if auditor and asked:
        _ask(auditor, asked, subject, yes, stop)
    elif asked:
        click.echo(_NO_AGENT, err=True)
    return _report(subject, {})


def _same_audit(root: Path, files: Sequence[str], memory: Memory | None, scope: str | None) -> list[str]:
    """The command for a process that starts in another folder, and may not get our variables."""
    options = {"root": root, "scope": scope, "vault": memory and memory.path, "profile": setting("profile")}
    given = [f"--{name}={value}" for name, value in options.items() if value]
    return [sys.executable, "-P", "-m", "goncho_md", "audit", *given, *(str(Path(file).absolute()) for file in files)]


def _ask(auditor: auditing.Auditor, asked: Sequence[Batch], subject: Subject, yes: bool, stop: threading.Event) -> None:
    total = sum(len(batch.ids) for batch in asked)
    tokens = round(sum(count_tokens(auditing.prompt(batch)) for batch in asked), -2)
    click.echo(
        f"{auditor.title} will judge {count(total, 'statement')} in {count(len(asked), 'run')}, and can only read. "
        f"That spends about {tokens:,} tokens of input, and more for its own searches and answers.",
        err=True,
    )
    try:
        if not (yes or click.confirm("Go on?", err=True)):
            raise click.Abort
    except click.Abort:
        raise InputError("Nothing was asked. Answer yes, or pass --yes.") from None
    click.echo("Answers are saved as they come. Ctrl-C stops, and the next audit goes on from there.", err=True)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        try:
            runs = {threads.submit(auditor.ask, batch): batch for batch in asked}
            for done, run in enumerate(as_completed(runs), 1):
                said = one_line(run.result(), 160)
                ids = runs[run].ids
                left = subject.still_open(ids)
                said = f"{left} of {count(len(ids), 'statement')} left open. {said}" if left else said
                click.echo(style(f"{done} of {len(runs)}  {runs[run].statements[0]['file']}  {said}", "dim"), err=True)
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)


def _change(subject: Subject, answers: BinaryIO | None, accept: Sequence[str], fix: bool) -> int:
    result = subject.record(_read(answers)) if answers else Recorded()
    accepted = subject.accept(accept) if accept else []
    fixed = subject.fix() if fix else []
    done = {
        "recorded": result.recorded,
        "refused": result.refused,
        "accepted": [f"{one.file}:{one.line}" for one in accepted],
        "fixed": [f"{one.file}:{one.line}" for one in fixed],
    }
    lines = [f"{style('Recorded', 'green')} {count(len(result.recorded), 'answer')}"] if answers else []
    lines += [f"{style('Refused', 'red')} {style(id)}: {style(why)}" for id, why in result.refused.items()]
    lines += [f"{style(verb.title(), 'green')} {style(one)}" for verb in ("accepted", "fixed") for one in done[verb]]
    status = _report(subject, done, lines)
    return 2 if result.refused else status


def _read(answers: BinaryIO) -> object:
    try:
        return json.loads(unicode_of(answers.read(MAX_FILE)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The answers are not JSON ({error}). Pass a list of {{id, verdict, proof}}.") from error


def _report(subject: Subject, done: Mapping[str, object], said: Sequence[str] = ()) -> int:
    standings = subject.standings()
    of_files = [one.report for one in standings if one.report.checks and not one.statement.memory]
    of_memories = [one.report for one in standings if one.statement.memory]
    reports = [*of_files, *of_memories]
    lines = [*said, *report_lines(of_files, of_memories, verbose=False)]
    if left := [one.statement.id for one in standings if one.is_open]:
        lines.append(f"Still open: {count(len(left), 'statement')}. The next `goncho-md audit` asks only about those.")
    if wordings := sum(one.wording is not None for one in standings):
        lines.append(f"`goncho-md audit --fix` puts in the new wording of {count(wordings, 'statement')}.")
    if (subject.root / LOCK_FILE).exists():
        lines.append(f"Commit {LOCK_FILE}, and `goncho-md verify` enforces it with no model.")
    emit({**done, "open": left, "claims": reports}, lines)
    return int(any(report.verdict == "stale" for report in reports))
