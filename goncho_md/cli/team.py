"""`share` and `publish`, and what other commands need of the team's vault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from goncho_md.cli.remember import told
from goncho_md.cli.shell import command, emit, open_memory, place, project_root, root_option, setting, style
from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.git.repo import Repo
from goncho_md.memory import Memory
from goncho_md.model import BROKEN, Check, Report
from goncho_md.project.instructions import LOADERS
from goncho_md.read.reader import Reader
from goncho_md.text.text import one_line
from goncho_md.vault.layout import WORKSPACE
from goncho_md.vault.teams import team_of
from goncho_md.wiring import open_vault

if TYPE_CHECKING:
    from goncho_md.sync.transfer.publish import Edit, Publication


class Team(NamedTuple):
    """The vault that is committed with the code, as it is checked out. Checking it takes no trust."""

    memory: Memory
    reader: Reader
    root: Path

    @classmethod
    def around(cls, root: str | None) -> Team | None:
        folder = Path(root or ".").resolve()
        repo = Repo.around(folder)
        if not (repo and (vault := team_of(folder, setting("vault")))):
            return None
        parts = open_vault(
            vault, "default", retrieval="lexical", actor=setting("actor") or "person", as_checked_out=True
        )
        memory = click.get_current_context().with_resource(Memory(*parts))
        return cls(memory.for_peer(setting("peer")) if setting("peer") else memory, parts[0], repo.top)

    def publication(self, hosts: Sequence[str] = ()) -> tuple[Publication, list[Report]]:
        from goncho_md.sync.transfer.publish import Publication

        reports = self.memory.verify(self.root, scope="workspace")
        return Publication(self.reader, self.root, reports, hosts), reports

    def reports(self, since: str | None) -> list[Report]:
        """On its memories, and on the published copies if there are any. Paths start at the repository's top."""
        from goncho_md.sync.transfer.publish import has_block

        found = [self.placed(report) for report in self.memory.verify(self.root, scope="workspace", since=since)]
        try:
            edits = self.publication()[0].edits if has_block(self.root) else []
            faults = [
                (edit.path, edit.line, "it is not what `goncho-md publish` would write. Run that") for edit in edits
            ]
        except ConflictError as error:
            faults = [("AGENTS.md", 1, str(error))]
        for path, line, why in faults:
            found.append(
                Report(path, path, line, "", "stale", (Check("block", path, "changed", why, reason="differs"),))
            )
        return found

    def holds_all_of(self, folder: Path) -> bool:
        """Its files are then checked as memories, some of which are retired or vouched for."""
        return folder.resolve() in {self.memory.path, self.memory.path / WORKSPACE} - {self.root}

    def placed(self, report: Report) -> Report:
        return replace(report, path=self.reader.store.committer.prefix + report.path)


@command()
@click.argument("id")
@root_option
def share(id: str, root: str | None) -> None:
    """Move a memory of yours to the team's vault.

    Its proof goes with it. Its evidence and its comments stay with you.
    """
    memory = open_memory(near=Path(root) if root else None)
    result = memory.share(id, project_root(root, memory) or Path.cwd())
    emit(result, [*told("Shared", result, memory), "Run `goncho-md publish`, and commit it with your code."])


@command()
@root_option
@click.option("--check", is_flag=True, help="Change nothing. Exit with 1 if a file is outdated or a memory is stale.")
@click.option("--host", "hosts", multiple=True, type=click.Choice(list(LOADERS)), help="One that has no file here yet.")
@click.option("--force", is_flag=True, help="Drop what was edited by hand inside the block.")
def publish(root: str | None, check: bool, hosts: tuple[str, ...], force: bool) -> int:
    """Write the team's memory into AGENTS.md, for every agent.

    Each host that the project has files for is led to it, and gets rules for certain paths in its own form.
    """
    if check and force:
        raise InputError("--check and --force contradict each other. Drop one.")
    team = Team.around(root)
    if team is None:
        raise NotFoundError("There is no one team vault here. Name it with --vault, or run `goncho-md init memory`.")
    publication, reports = team.publication(hosts)
    put_back = list(publication.put_back())
    if not check:
        publication.write(force)
    edits = publication.edits
    stale = [team.placed(report) for report in reports if report.verdict == "stale"]
    lines = [line for edit in edits for line in _changed(edit, check)] or ["The published files are up to date."]
    for path, text in put_back:
        why = "was taken out, but its memory is in force. To keep it out, `forget` that with --scope workspace"
        lines.append(f"{style(path)}: this {why}: {style(one_line(text, 150))}")
    for report in stale:
        why = next((one.detail for one in report.checks if one.verdict in BROKEN), "")
        lines.append(f"{place(report.path, report.line)}: {style('stale, so left out', 'red')}: {style(why)}")
    if check and edits:
        lines.append("Run `goncho-md publish`, and commit the result.")
    if not check:
        lines += [
            f"{host} loads none of this. If your team uses it, add --host {host}." for host in publication.unreached()
        ]
    emit({"outdated" if check else "written": [edit.path for edit in edits], "stale": stale}, lines)
    return int(check and bool(edits or stale))


def _changed(edit: Edit, check: bool) -> Iterator[str]:
    from goncho_md.sync.transfer.publish import statements

    verb = style("Outdated:", "red") if check else style("Wrote" if edit.data else "Removed", "green")
    yield f"{verb} {style(edit.path)}"
    old, new = statements(edit.old), statements(edit.new)
    yield from (style(f"  - {one_line(text, 150)}", "red") for key, text in old.items() if key not in new)
    yield from (style(f"  + {one_line(text, 150)}", "green") for key, text in new.items() if key not in old)
