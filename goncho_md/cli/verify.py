"""`verify` and `confirm`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from goncho_md.cli.remember import proof_option
from goncho_md.cli.shell import (
    command,
    emit,
    open_memory,
    project_root,
    read_scope,
    root_option,
    setting,
    style,
    write_scope,
)
from goncho_md.errors import InputError
from goncho_md.git.repo import Repo
from goncho_md.model import BROKEN, Check, Report
from goncho_md.text.text import printable
from goncho_md.verify import formats
from goncho_md.verify.documents import expand, verify_files

_NO_PROJECT = "There is no project here to check against. Run this in one, or pass --root."


@command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@root_option
@read_scope
@click.option("--since", metavar="REV", help="Only what went stale, or was written, after this commit.")
@click.option("--fix", is_flag=True, help="Follow what moved or was renamed.")
@click.option("--any-branch", is_flag=True, help="Let --fix work from a branch other than the default one.")
@click.option("--strict", is_flag=True, help="Exit with 1 for a doubt or a broken proof too.")
@click.option("--format", "form", type=click.Choice(["text", "sarif", "github"]), default="text", help="Default: text.")
@click.option("--verbose", "-v", is_flag=True, help="List what is ok or unchecked too, and the rechecks in a FILE.")
def verify(
    *,
    files: tuple[str, ...],
    root: str | None,
    scope: str | None,
    since: str | None,
    fix: bool,
    any_branch: bool,
    strict: bool,
    form: str,
    verbose: bool,
) -> int:
    """Check memories, or any Markdown file, against the code.

    With FILE, no vault is needed. Exits with 1 if something is stale.
    """
    if form != "text" and setting("json"):
        raise click.UsageError("--json and --format contradict each other. Drop one.")
    fixed: list[str] = []
    if files:
        folder = Path.cwd()
        project = project_root(root) or folder
        if fix:
            from goncho_md.review.fix import fix_files

            fixed = fix_files(files, project, any_branch)
        if not expand(files):
            click.echo("No Markdown file matches, so nothing was checked.", err=True)
        reports = verify_files(files, project, since=since)
    else:
        memory = open_memory()
        folder = memory.path
        found = project_root(root, memory)
        if found is None and (fix or since):
            raise InputError(_NO_PROJECT)
        if found and fix:
            fixed = [result.path for result in memory.fix(found, any_branch=any_branch, scope=scope)]
        project = found or folder
        reports = memory.verify(found, scope=scope, since=since)
        if found is None:
            click.echo(_NO_PROJECT, err=True)
    if form == "text":
        done = [f"{style('Fixed', 'green')} {style(path)}" for path in fixed]
        emit({"claims": reports, "fixed": fixed}, [*done, *_lines(reports, verbose=verbose, has_ids=not files)])
    else:
        results = formats.results(reports, folder, strict=strict)
        _for_ci(form, [one for one in results if verbose or not files or one.rule != "recheck"], project.resolve())
    has_doubts = any(check.doubtful or check.reason == "proof-broken" for report in reports for check in report.checks)
    return int(any(report.verdict == "stale" for report in reports) or (strict and has_doubts))


@command()
@click.argument("id")
@proof_option
@root_option
@write_scope
def confirm(id: str, proof: list[object], root: str | None, scope: str | None) -> None:
    """Record that you looked at a memory, and that it holds.

    Later changes to the code are compared with the project as it is now. Only a person can confirm what is stale,
    or renew a broken proof from the new lines without giving one.
    """
    memory = open_memory()
    project = project_root(root, memory)
    if project is None:
        raise InputError(_NO_PROJECT)
    result = memory.confirm(id, project, proof=proof, scope=scope)
    verb = "Proposed for review:" if result.status == "proposed" else "Confirmed"
    lines = [f"{style(verb, 'green')} {style(result.id, bold=True)}  {style(result.path, 'dim')}"]
    lines += [f"You vouched for it, although {style(one.detail)}" for one in result.checks if one.verdict in BROKEN]
    emit(result, lines)


def _for_ci(form: str, results: Sequence[formats.Result], project: Path) -> None:
    repo = Repo.around(project)
    top = repo.top if repo else project
    if form == "sarif":
        click.echo(json.dumps(formats.sarif(results, top), indent=2))
        return
    for result in results:
        click.echo(printable(formats.annotation(result, top)))


def _lines(reports: Sequence[Report], *, verbose: bool, has_ids: bool) -> Iterator[str]:
    for report in reports:
        place = style(report.path, "cyan")
        shown = (check for check in report.checks if verbose or check.doubtful or check.verdict in BROKEN)
        yield from dict.fromkeys(f"{place}:{check.line or report.line}: {_told(check)}" for check in shown)
        if (recheck := report.recheck) and (has_ids or verbose):
            remedy = f" If it holds: confirm {style(report.id)}" if has_ids else ""
            yield f"{place}:{report.line}: {style('recheck', 'yellow')}: {style(recheck.summary)}.{remedy}"
            yield from (style(f"    {line}", "dim") for line in recheck.excerpt.split("\n"))
    counts = Counter(report.verdict for report in reports)
    summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("stale", "verified", "found", "unchecked"))
    others = {
        "doubtful": sum(any(check.doubtful for check in report.checks) for report in reports),
        "to recheck": sum(report.recheck is not None for report in reports),
    }
    if among := ", ".join(f"{number} {what}" for what, number in others.items() if number):
        summary += f"; of all these, {among}"
    yield style(summary, "dim")


def _told(check: Check) -> str:
    if check.verdict in BROKEN:
        return f"{style(check.verdict, 'red')}: {style(check.detail)}"
    if check.doubtful:
        return f"{style('doubtful', 'yellow')}: {style(check.detail)}"
    detail = ": ".join(filter(None, [f"{check.kind} {check.target}", check.detail]))
    return f"{style(check.verdict, 'green' if check.verdict == 'ok' else 'yellow')}: {style(detail)}"
