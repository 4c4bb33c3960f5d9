"""Switching memory off for one project, on this machine."""

from __future__ import annotations

from pathlib import Path

from goncho_md import files
from goncho_md.git.repo import Repo
from goncho_md.vault.settings import load_local, local_folder
from goncho_md.vault.textfile import TextFile


def is_off(folder: Path) -> bool:
    """Also in a folder inside such a project, and in its other worktrees."""
    listed = [Path(name).expanduser() for name in load_local().hosts_off]
    return any(place.is_relative_to(off) for off in listed for place in (folder.resolve(), _home_of(folder)))


def switch(folder: Path, *, off: bool) -> Path:
    """Returns the project's folder."""
    import tomlkit

    project = _home_of(folder)
    others = [name for name in load_local().hosts_off if Path(name).expanduser() != project]
    file = local_folder() / "config.toml"
    with files.storage_errors(f"write {file}"):
        saved = TextFile.decode(file.read_bytes() if file.exists() else b"")
        settings = tomlkit.parse(saved.text)
        settings.setdefault("hosts", tomlkit.table())["off"] = [*others, project.as_posix()] if off else others
        files.replace(file.resolve(), saved.encode(tomlkit.dumps(settings)))
    return project


def _home_of(folder: Path) -> Path:
    repo = Repo.around(folder.resolve())
    if repo is None:
        return folder.resolve()
    return repo.common_dir.resolve().parent if repo.common_dir.name == ".git" else repo.top
