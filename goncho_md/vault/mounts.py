"""Folders of notes that a profile reads in place. They are machine-local, so no pull can add one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import InputError, NotFoundError
from goncho_md.vault.layout import SETTINGS_FILE
from goncho_md.vault.settings import local_folder

EVERYWHERE = "*"


def mounts_of(vault: Path, space: str) -> list[str]:
    return list(subjects_of(vault, space))


def subjects_of(vault: Path, space: str) -> dict[str, str | None]:
    """Each folder, with that of the project that it is about, or `EVERYWHERE`. With None, its place decides."""
    return _mounted().get(vault.as_posix(), {}).get(space, {})


def all_mounts(vault: Path) -> list[str]:
    return [folder for listed in _mounted().get(vault.as_posix(), {}).values() for folder in listed]


def note_place(vault: Path, state: Path) -> None:
    """Mounts are listed by the vault's path. This note moves with the vault, so that a move can be noticed."""
    if all_mounts(vault) and not former_place(vault, state) and _noted(state) != vault.as_posix():
        with files.storage_errors("save the mounts"):
            files.replace(state / "place", vault.as_posix().encode())


def former_place(vault: Path, state: Path) -> Path | None:
    """Where the vault was, if it has mounts there and is no longer there."""
    former = Path(_noted(state) or vault)
    return former if former != vault and all_mounts(former) and not (former / SETTINGS_FILE).exists() else None


def carry_over(former: Path, vault: Path, state: Path) -> None:
    for space, folders in _mounted().get(former.as_posix(), {}).items():
        _set_mounts(vault, space, folders | subjects_of(vault, space))
        _set_mounts(former, space, {})
    note_place(vault, state)


def _noted(state: Path) -> str:
    return (files.read_bytes(state, "place") or b"").decode(errors="replace")


def mount(vault: Path, space: str, folder: Path, about: str | None = None) -> None:
    if not folder.is_dir():
        raise NotFoundError(f"{folder} is not a folder. Name a folder of Markdown notes.")
    if folder.is_relative_to(vault) or vault.is_relative_to(folder):
        raise InputError(f"{folder} overlaps the vault, and would show other profiles. Mount a folder outside it.")
    _set_mounts(vault, space, subjects_of(vault, space) | {folder.as_posix(): about})


def unmount(vault: Path, space: str, folder: Path) -> None:
    mounted = subjects_of(vault, space)
    if folder.as_posix() not in mounted:
        raise NotFoundError(f"{folder} is not mounted. `mount` lists those that are.")
    _set_mounts(vault, space, {other: about for other, about in mounted.items() if other != folder.as_posix()})


def _mounted() -> dict[str, dict[str, dict[str, str | None]]]:
    file = local_folder() / "mounts.json"
    try:
        table = json.loads(file.read_bytes())
        return {vault: {space: _entries(listed) for space, listed in own.items()} for vault, own in table.items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{file} cannot be read: {error}. Mend or delete it.") from error


def _entries(listed: Any) -> dict[str, str | None]:
    """Releases up to 0.2 wrote a list of folders."""
    pairs = (dict.fromkeys(listed) if isinstance(listed, list) else listed).items()
    return {str(folder): about and str(about) for folder, about in pairs}


def _set_mounts(vault: Path, space: str, folders: dict[str, str | None]) -> None:
    table = _mounted()
    table.setdefault(vault.as_posix(), {})[space] = dict(sorted(folders.items()))
    with files.storage_errors("save the mounts"):
        files.replace(local_folder() / "mounts.json", json.dumps(table, indent=2).encode())
