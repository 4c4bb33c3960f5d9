"""`verify`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from goncho_md.cli.shell import command, emit, open_memory, project_root, read_scope, root_option, style
from goncho_md.errors import InputError
from goncho_md.model import BROKEN, Report
from goncho_md.verify.documents import verify_files
from goncho_md.write.fix import fix_files


@command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@root_option
@read_scope
@click.option("--since", metavar="REV", help="Only what went stale, or was written, after this commit.")
@click.option("--fix", is_flag=True, help="Rewrite citations of what moved.")
@click.option("--any-branch", is_flag=True, help="Let --fix work from a branch other than the default one.")
@click.option("--verbose", "-v", is_flag=True, help="List what is ok or unchecked too.")
def verify(
    files: tuple[str, ...],
    root: str | None,
    scope: str | None,
    since: str | None,
    fix: bool,
    any_branch: bool,
    verbose: bool,
) -> int:
    """Check memories, or any Markdown file, against the code.

    With FILE, no vault is needed. Exits with 1 if something is stale.
    """
    if files:
        top = project_root(root) or Path.cwd()
        fixed = fix_files(files, top, any_branch) if fix else []
        reports = verify_files(files, top, since=since)
    else:
        memory = open_memory()
        project = project_root(root, memory)
        if project is None and (fix or since):
            raise InputError("There is no project here to check against. Run this in one, or pass --root.")
        fixed = (
            [result.path for result in memory.fix(project, any_branch=any_branch, scope=scope)]
            if fix and project
            else []
        )
        reports = memory.verify(project, scope=scope, since=since)
        if project is None:
            click.echo("There is no project here to check against. Run this in one, or pass --root.", err=True)
    emit(
        {"claims": reports, "fixed": fixed},
        [*(f"{style('Fixed', 'green')} {style(path)}" for path in fixed), *_lines(reports, verbose)],
    )
    return int(any(report.verdict == "stale" for report in reports))


def _lines(reports: Sequence[Report], verbose: bool) -> Iterator[str]:
    for report in reports:
        for check in report.checks:
            broken = check.verdict in BROKEN
            if broken or verbose:
                verdict = style(check.verdict, "red" if broken else "green" if check.verdict == "ok" else "yellow")
                detail = (
                    check.detail if broken else ": ".join(filter(None, [f"{check.kind} {check.target}", check.detail]))
                )
                yield f"{style(report.path, 'cyan')}:{check.line or report.line}: {verdict}: {style(detail)}"
    counts = Counter(report.verdict for report in reports)
    yield style(f"{counts['stale']} stale, {counts['verified']} verified, {counts['unchecked']} unchecked", "dim")
