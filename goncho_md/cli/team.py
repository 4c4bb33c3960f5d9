"""Making a vault, joining a team's, sharing and publishing, and what other commands need of the team's vault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from goncho_md.cli.remember import told
from goncho_md.cli.shell import command, emit, open_memory, place, project_root, root_option, setting, style, vault_path
from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.git.repo import Repo
from goncho_md.memory import Memory
from goncho_md.model import BROKEN, Check, Report
from goncho_md.project.instructions import LOADERS
from goncho_md.read.reader import Reader
from goncho_md.text.text import one_line
from goncho_md.vault import teams
from goncho_md.vault.layout import WORKSPACE
from goncho_md.vault.settings import default_vault
from goncho_md.vault.teams import Unmerged, team_of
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


@command()
@click.argument("folder", required=False, metavar="[DIR]")
@click.option("--from", "url", metavar="URL", help="Clone this vault, to set up a second machine.")
def init(folder: str | None, url: str | None) -> None:
    """Create a vault, or add a profile to one.

    Without DIR it is your default vault, which every command finds from anywhere. Inside a code repository it is a
    team vault, which you commit with your code. On a vault that you have cloned, it says that the vault is your own.
    """
    named = folder or setting("vault")
    memory = open_memory(Path(named) if named else default_vault(), create=True, clone_from=url)
    repo = Repo.around(memory.path)
    lines = [f"{style('Vault ready:', 'green')} {style(memory.path)}"]
    if not memory.commits:
        lines.append("It is part of your repository: commit its files with your code.")
    if memory.path != default_vault().resolve():
        if repo and repo.top != memory.path:
            lines += _join(memory.path)
        else:
            lines.append("From outside it, pass --vault or set GONCHO_VAULT.")
    emit(
        {"vault": str(memory.path), "profile": memory.profile, "commit": "auto" if memory.commits else "manual"}, lines
    )


@command()
@click.argument("folder", required=False, metavar="[DIR]")
@click.option("--remove", is_flag=True, help="Stop reading it.")
@click.option("--branch", is_flag=True, help="Also read what others have put on the branch that is checked out.")
def trust(folder: str | None, remove: bool, branch: bool) -> None:
    """Read this checkout's team vault beside your own."""
    trusted = None if folder else teams.find_team(Path.cwd())
    found = [Path(folder)] if folder else [trusted] if trusted else teams.untrusted(Path.cwd())
    if not found:
        raise InputError("No vault is at the top of this checkout. Name its folder, or run `goncho-md init memory`.")
    if len(found) > 1:
        raise InputError(f"This checkout has the vaults {', '.join(vault.name for vault in found)}. Name one.")
    vault = found[0].resolve()
    repo = Repo.around(vault)
    is_own = branch and vault == teams.own_vault(vault)
    lines = [] if is_own else _join(vault, not remove)
    if repo and remove:
        Unmerged(repo, vault).withdraw()
    elif repo and branch:
        Unmerged(repo, vault).accept()
        lines.append("This branch is read as it is now.")
    elif repo and Unmerged(repo, vault).files():
        lines.append("What others have put on this branch is not read until it is merged, or you add --branch.")
    emit({"vault": str(vault), "trusted": not remove}, lines)


def _join(vault: Path, trusted: bool = True) -> list[str]:
    teams.set_trust(vault, trusted)
    if not trusted:
        return [f"{style(vault)} is no longer read."]
    named = vault_path() if setting("vault") else vault
    own = open_memory(default_vault() if named.resolve() == vault else named, create=True).path
    return [
        f"In this checkout, its workspace is read beside your own vault, {style(own)}.",
        "Write to it with --scope workspace.",
    ]
