"""`init` and `trust`: making a vault, and joining a team's."""

from __future__ import annotations

from pathlib import Path

import click

from goncho_md.cli.shell import command, emit, open_memory, setting, style, vault_path
from goncho_md.errors import InputError
from goncho_md.git.repo import Repo
from goncho_md.vault import teams
from goncho_md.vault.settings import default_vault
from goncho_md.vault.teams import Unmerged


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
