"""`audit`."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from goncho_md.cli.shell import command, count, emit, project_root, root_option, setting, style
from goncho_md.cli.verify import report_lines
from goncho_md.errors import InputError
from goncho_md.files import MAX_FILE
from goncho_md.hosts import auditing
from goncho_md.hosts.headless import AGENTS
from goncho_md.project.trees import LOCK_FILE
from goncho_md.text.text import one_line
from goncho_md.text.tokens import count_tokens
from goncho_md.vault.textfile import text_of
from goncho_md.verify.audit.answers import Recorded
from goncho_md.verify.audit.asking import INSTRUCTIONS, Batch, batches
from goncho_md.verify.audit.documents import DocumentAudit
from goncho_md.verify.audit.enforce import Standing
from goncho_md.verify.documents import verifying

_AT_ONCE = 3
_NO_AGENT = (
    "No agent is installed, so only names and values were checked. For a full audit, install Claude Code, Codex, "
    "Gemini CLI or opencode, or set `judge_url`."
)


@command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@root_option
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
    subject = _Subject(files, (project_root(root) or Path.cwd()).resolve())
    if serve:
        auditing.serve(serve.split(","), subject.record)
        return 0
    if answers or accept or fix:
        return _change(subject, answers, accept, fix)
    asked = subject.batches(again)
    if setting("json") and not (yes or agent):
        statements = [one for batch in asked for one in batch.statements]
        overview = list(dict.fromkeys(line for batch in asked for line in batch.overview))
        emit({"instructions": INSTRUCTIONS, "evidence": overview, "statements": statements}, ())
        return 0
    stop = threading.Event()
    auditor = auditing.auditor(agent, model, subject.root, subject.command(), subject.record, stop)
    if auditor and asked:
        _ask(auditor, asked, yes, stop)
    elif asked:
        click.echo(_NO_AGENT, err=True)
    return _report(subject, {})


class _Subject:
    """What is audited. Each call takes a new look, since agents answer from processes of their own."""

    def __init__(self, files: Sequence[str], root: Path) -> None:
        self.root = root
        self._files = files

    @contextmanager
    def opened(self) -> Iterator[DocumentAudit]:
        with verifying(self.root) as verifier:
            yield DocumentAudit(verifier, self._files)

    def standings(self) -> list[Standing]:
        with self.opened() as documents:
            return documents.standings()

    def batches(self, again: bool) -> list[Batch]:
        if not (standings := self.standings()):
            click.echo(
                "There is nothing to audit: no instruction file has a statement. Name a Markdown file.", err=True
            )
        with verifying(self.root) as verifier:
            return list(batches([one for one in standings if again or one.is_open], verifier.tree))

    def record(self, given: object) -> Recorded:
        with self.opened() as documents:
            return documents.record(given)

    def command(self) -> list[str]:
        """The same audit, for a process that starts in another folder."""
        files = [str(Path(file).absolute()) for file in self._files]
        return [sys.executable, "-P", "-m", "goncho_md", "audit", f"--root={self.root}", *files]


def _ask(auditor: auditing.Auditor, asked: Sequence[Batch], yes: bool, stop: threading.Event) -> None:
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
                click.echo(style(f"{done} of {len(runs)}  {runs[run].statements[0]['file']}  {said}", "dim"), err=True)
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)


def _change(subject: _Subject, answers: BinaryIO | None, accept: Sequence[str], fix: bool) -> int:
    result = subject.record(_read(answers)) if answers else Recorded()
    with subject.opened() as documents:
        accepted = documents.accept(accept) if accept else []
        fixed = documents.fix() if fix else []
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
        return json.loads(text_of(answers.read(MAX_FILE)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The answers are not JSON ({error}). Pass a list of {{id, verdict, proof}}.") from error


def _report(subject: _Subject, done: Mapping[str, object], said: Sequence[str] = ()) -> int:
    standings = subject.standings()
    reports = [one.report for one in standings if one.report.checks]
    lines = [*said, *report_lines(reports, (), verbose=False)]
    if wordings := sum(one.answer is not None and one.answer.fix is not None for one in standings):
        lines.append(f"`goncho-md audit --fix` puts in the new wording of {count(wordings, 'statement')}.")
    if (subject.root / LOCK_FILE).exists():
        lines.append(f"Commit {LOCK_FILE}, and `goncho-md verify` enforces it with no model.")
    emit({**done, "open": [one.statement.id for one in standings if one.is_open], "claims": reports}, lines)
    return int(any(report.verdict == "stale" for report in reports))
