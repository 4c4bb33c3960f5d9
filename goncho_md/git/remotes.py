"""Talking to remotes. Nothing here prompts, and nothing is ever forced."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.git.repo import Repo
from goncho_md.text.secrets import redact

PATIENCE = 600
_RACED = ("fetch first", "non-fast-forward", "cannot lock", "failed to update")


class OvertakenError(GitError):
    """Another push came first."""


def list_refs(repo: Repo, remote: str, only: str | None = None) -> dict[str, str]:
    """The object that each of the remote's refs names."""
    listed = _over_network(repo, "ls-remote", "--", remote, *([only] if only else []))
    return {ref: name for name, _, ref in (line.partition("\t") for line in listed.splitlines())}


def main_branch(repo: Repo, url: str) -> tuple[str, str] | None:
    """Its name and commit. A bare repository's HEAD often names a branch that nobody ever pushed."""
    listed = [line.split() for line in _over_network(repo, "ls-remote", "--symref", "--", url).splitlines()]
    tips = {line[1]: line[0] for line in listed if line[1].startswith("refs/heads/") and line[0] != "ref:"}
    wanted = [*(line[1] for line in listed if line[0] == "ref:"), "refs/heads/main", *tips]
    return next(((ref.removeprefix("refs/heads/"), tips[ref]) for ref in wanted if ref in tips), None)


def follow(repo: Repo, url: str, branch: str) -> None:
    """Put a new repository on a branch that follows the one of that name at `origin`."""
    repo.run("remote", "add", "--", "origin", url)
    repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    repo.run("config", f"branch.{branch}.remote", "origin")
    repo.run("config", f"branch.{branch}.merge", f"refs/heads/{branch}")


def fetch(repo: Repo, remote: str, ref: str) -> None:
    """No ref is written, so a fetch that is killed leaves no lock. A partial clone gets the new files too."""
    options = "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--no-filter"
    _over_network(repo, "fetch", *options, "--", remote, ref)


def note_tip(repo: Repo, remote: str, commit: str) -> None:
    """Record where the remote's branch is, as `git fetch` would."""
    repo.run("update-ref", repo.tracking_ref(remote), commit)


def noted_refs(repo: Repo, remote: str) -> dict[str, str]:
    return dict(item.partition(":")[::2] for item in repo.setting(f"remote.{remote}.gonchounpurged").split())


def note_refs(repo: Repo, remote: str, refs: Mapping[str, str]) -> None:
    """Among the remote's own settings, the note follows it through a rename and goes with it."""
    if refs != noted_refs(repo, remote):
        repo.run("config", f"remote.{remote}.gonchoUnpurged", " ".join(map(":".join, refs.items())))


def push(repo: Repo, remote: str, commit: str, ref: str) -> None:
    try:
        _over_network(repo, "push", "--quiet", "--no-verify", "--no-signed", "--", remote, f"{commit}:{ref}")
    except GitError as error:
        if any(sign in str(error) for sign in _RACED):
            raise OvertakenError(str(error)) from error
        raise


def _over_network(repo: Repo, *args: str) -> str:
    ssh = os.environ.get("GIT_SSH_COMMAND") or repo.setting("core.sshcommand") or "ssh"
    env = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
    if "GIT_SSH" not in os.environ and Path(ssh.split()[0]).stem == "ssh":
        env["GIT_SSH_COMMAND"] = f"{ssh} -o BatchMode=yes -o ConnectTimeout=20"
    try:
        status, output, errors = repo._replace(may_fetch=True).call(*args, env=env, timeout=PATIENCE, direct=False)
    except TimeoutError:
        status, output, errors = 1, b"", "it took too long."
    if status:
        cause = " ".join(line for line in errors.splitlines()[:4] if not line.startswith("hint:"))
        raise GitError(f"Cannot sync with the remote: {redact(cause)} Your writes are safe here. Try again later.")
    return output.decode("utf-8", "replace")
