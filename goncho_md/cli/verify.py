"""`verify`."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from goncho_md.cli.shell import (
    NO_PROJECT,
    command,
    emit,
    has_vault,
    open_memory,
    project_root,
    read_scope,
    root_option,
    setting,
    style,
)
from goncho_md.errors import InputError
from goncho_md.git.repo import Repo
from goncho_md.model import BROKEN, Check, Report
from goncho_md.project.tree import LOCK_FILE
from goncho_md.text.text import printable
from goncho_md.verify import formats


@command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@root_option
@read_scope
@click.option("--team", "with_team", is_flag=True, help="Check the team's memory beside each FILE.")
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
    with_team: bool,
    since: str | None,
    fix: bool,
    any_branch: bool,
    strict: bool,
    form: str,
    verbose: bool,
) -> int:
    """Check memories, or any Markdown file, against the code.

    With no FILE, it checks your memories, the team's, what was published of those, and the files that were audited.
    Only the first need a vault of your own. With none of those, it checks the instruction files. Exits with 1 if
    something is stale.
    """
    if form != "text" and setting("json"):
        raise click.UsageError("--json and --format contradict each other. Drop one.")
    project = project_root(root) or Path.cwd()
    team = None
    if scope != "profile" and (with_team or not files or any(map(os.path.isdir, files))):
        from goncho_md.cli.team import Team  # it loads all that a vault needs

        team = Team.around(root)
    others = [file for file in files if not (team and team.holds_all_of(Path(file)))]
    team = team if with_team or not files or len(others) < len(files) else None
    documents = _documents(others, project, is_named=bool(files), has_memory=lambda: bool(team) or has_vault())
    if others and not documents:
        click.echo("No Markdown file matches, so nothing was checked.", err=True)
    fixed: list[str] = []
    if documents and fix:
        from goncho_md.write.fix import fix_files

        fixed = fix_files(documents, project, any_branch)
    of_files: list[Report] = []
    if documents:
        from goncho_md.verify.documents import verify_files

        of_files = verify_files(documents, project, since=since)
    of_memories: list[Report] = []
    results = [one for one in formats.results(of_files, Path.cwd(), strict=strict) if verbose or one.level != "note"]
    if not files and (not (documents or team) or has_vault()):
        memory = open_memory(with_team=not team)
        scope_of_own = "profile" if team and memory.path == team.memory.path else scope
        found = project_root(root, memory)
        if found is None and (fix or since):
            raise InputError(NO_PROJECT)
        if found and fix:
            fixed += [result.path for result in memory.fix(found, any_branch=any_branch, scope=scope_of_own)]
        of_memories = memory.verify(found, scope=scope_of_own, since=since)
        results += formats.results(of_memories, memory.path, strict=strict)
        if found is None:
            click.echo(NO_PROJECT, err=True)
    if team:
        if fix and (files or scope == "workspace"):
            fixed += [result.path for result in team.memory.fix(team.root, any_branch=any_branch, scope="workspace")]
        of_team = team.reports(since)
        of_memories += of_team
        results += formats.results(of_team, team.root, strict=strict)
    reports = [*of_files, *of_memories]
    if form == "text":
        done = [f"{style('Fixed', 'green')} {style(path)}" for path in fixed]
        emit({"claims": reports, "fixed": fixed}, [*done, *report_lines(of_files, of_memories, verbose=verbose)])
    else:
        _for_ci(form, results, project.resolve())
    has_doubts = any(check.doubtful or check.reason == "proof-broken" for report in reports for check in report.checks)
    return int(any(report.verdict == "stale" for report in reports) or (strict and has_doubts))


def _documents(files: Sequence[str], project: Path, *, is_named: bool, has_memory: Callable[[], bool]) -> list[Path]:
    if not (is_named or os.path.lexists(project / LOCK_FILE)) and has_memory():
        return []  # which spares loading the parser and the audit
    from goncho_md.verify.documents import expand, from_here

    documents = expand(files if is_named else [from_here(project / LOCK_FILE)])
    if is_named or documents or has_memory():
        return documents
    from goncho_md.project.instructions import instruction_files

    return expand(map(from_here, instruction_files(project.resolve())))


def _for_ci(form: str, results: Sequence[formats.Result], project: Path) -> None:
    repo = Repo.around(project)
    top = repo.top if repo else project
    if form == "sarif":
        click.echo(json.dumps(formats.sarif(results, top), indent=2))
        return
    for result in results:
        click.echo(printable(formats.annotation(result, top)))


def report_lines(of_files: Sequence[Report], of_memories: Sequence[Report], *, verbose: bool) -> Iterator[str]:
    reports = [*of_files, *of_memories]
    for at, report in enumerate(reports):
        shown = [check for check in report.checks if verbose or check.doubtful or check.verdict in BROKEN]
        if not (shown or report.recheck):
            continue
        place = style(report.path, "cyan")
        is_memory = at >= len(of_files)
        yield from dict.fromkeys(f"{place}:{check.line or report.line}: {_told(check)}" for check in shown)
        if (recheck := report.recheck) and (is_memory or recheck.proof or verbose):
            remedy = f"confirm {report.id}" if is_memory else f"audit --accept {report.path}:{report.line}"
            remedy = f" If it holds: {remedy}" if is_memory or recheck.proof else ""
            yield f"{place}:{report.line}: {style('recheck', 'yellow')}: {style(f'{recheck.summary}.{remedy}')}"
            yield from (style(f"    {line}", "dim") for line in recheck.excerpt.split("\n"))
    counts = Counter(report.verdict for report in reports)
    summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("stale", "verified", "found", "unchecked"))
    others = {
        "doubtful": sum(any(check.doubtful for check in report.checks) for report in reports),
        "to recheck": sum(report.recheck is not None for report in reports),
        "not audited": sum(any(check.reason == "not-audited" for check in report.checks) for report in reports),
    }
    if among := ", ".join(f"{number} {what}" for what, number in others.items() if number):
        summary += f"; of all these, {among}"
    if not verbose and any(report.recheck and not report.recheck.proof for report in of_files):
        summary += ". `verify --verbose` shows the rechecks."
    yield style(summary, "dim")


def _told(check: Check) -> str:
    if check.verdict in BROKEN:
        wording = f"\n    + {check.now}" if check.reason == "judged" and check.now else ""
        return (
            f"{style('stale' if check.reason == 'judged' else check.verdict, 'red')}: {style(check.detail + wording)}"
        )
    if check.doubtful:
        return f"{style('doubtful', 'yellow')}: {style(check.detail)}"
    detail = ": ".join(filter(None, [f"{check.kind} {check.target}", check.detail]))
    return f"{style(check.verdict, 'green' if check.verdict == 'ok' else 'yellow')}: {style(detail)}"
