"""Switching memory off for one project, on this machine.

The settings list such projects by path. Each also gets a mark, which moves with it and which all its worktrees share.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.git.repo import Repo
from goncho_md.vault.layout import derived_id
from goncho_md.vault.settings import load_local, local_folder
from goncho_md.vault.textfile import TextFile

_IN_A_FOLDER = ".goncho-off"


def is_off(folder: Path) -> bool:
    """Also in a folder inside such a project."""
    listed = {_mark_of(Path(name).expanduser().resolve()) for name in load_local().hosts_off}
    for mark in listed:
        if mark.name != _IN_A_FOLDER and not mark.exists():  # it was listed by hand
            with suppress(OSError):
                files.replace(mark, _place_of(mark))
    around = {place for start in (folder.resolve(), _home_of(folder)) for place in (start, *start.parents)}
    marks = {_mark_of(place) for place in around} | {place / _IN_A_FOLDER for place in around}
    # While a project stays where it was, the list decides, so that it can be edited by hand.
    return any(mark in listed or (mark.is_file() and mark.read_bytes() != _place_of(mark)) for mark in marks)


def switch(folder: Path, *, off: bool) -> Path:
    """Returns the project's folder."""
    import tomlkit

    project = _home_of(folder)
    mark = _mark_of(project)
    others = [name for name in load_local().hosts_off if _mark_of(Path(name).expanduser().resolve()) != mark]
    file = local_folder() / "config.toml"
    with files.storage_errors(f"write {file}"):
        saved = TextFile.decode(file.read_bytes() if file.exists() else b"")
        settings = tomlkit.parse(saved.text)
        settings.setdefault("hosts", tomlkit.table())["off"] = [*others, project.as_posix()] if off else others
        files.replace(file.resolve(), saved.encode(tomlkit.dumps(settings)))
    with files.storage_errors(f"mark {project}"):
        if off:
            with suppress(PermissionError):  # then the list alone has it
                files.replace(mark, _place_of(mark))
        for old in () if off else (mark, project / _IN_A_FOLDER):
            old.unlink(missing_ok=True)
    return project


def _mark_of(folder: Path) -> Path:
    repo = Repo.around(folder) if (folder / ".git").exists() else None
    return repo.common_dir / "goncho" / "off" if repo and repo.top == folder else folder / _IN_A_FOLDER


def _place_of(mark: Path) -> bytes:
    return derived_id(mark.as_posix()).encode()


def _home_of(folder: Path) -> Path:
    repo = Repo.around(folder.resolve())
    return repo.home if repo else folder.resolve()
