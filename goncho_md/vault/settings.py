"""Settings. Those in `goncho.toml` travel with the vault; only machine-local ones can grant anything.

Mounts, the folders of notes that a profile reads in place, are machine-local too, so no pull can add one.
"""

from __future__ import annotations

import json
import os
import sys
import tomllib
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from goncho_md import files
from goncho_md.errors import InputError, NotFoundError
from goncho_md.vault.layout import SETTINGS_FILE
from goncho_md.vault.textfile import Composed, TextFile, content_hash

FORMAT = 1
RETRIEVALS = ("auto", "lexical", "hybrid", "rerank")
SCOPES = ("profile", "workspace", "all")

_CHOICES = {
    "commit": ("auto", "manual"),
    "scope": SCOPES,
    "policy": ("open", "propose", "read-only"),
    "retrieval": RETRIEVALS,
    "index_engine": ("fts5", "whoosh"),
}
_XDG_DEFAULTS = {"config": "~/.config", "data": "~/.local/share", "cache": "~/.cache"}
_T = TypeVar("_T", "Settings", "LocalSettings")
EVERYWHERE = "*"


class Settings(NamedTuple):
    """A key in a table, such as `index.engine`, is the field `index_engine`."""

    format: int = FORMAT
    commit: str = ""
    scope: str = "profile"
    retrieval: str = "auto"
    require_peer: bool = False
    policy: str = "open"
    recall_outcomes: bool = False
    ignore: tuple[str, ...] = ()
    index_engine: str = "fts5"
    verify_budget_ms: int = 1000
    unknown: tuple[str, ...] = ()


class LocalSettings(NamedTuple):
    vault: str = ""
    verify_allow_urls: tuple[str, ...] = ()
    verify_timeout_ms: int = 2000
    sync_auto_seconds: int = 0
    sync_in_code_repository: bool = False
    git_sign: bool = False
    semantic_model: str = "Xenova/all-MiniLM-L6-v2"
    semantic_reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    semantic_query_prefix: str = ""
    semantic_passage_prefix: str = ""
    semantic_url: str = ""
    semantic_key_env: str = ""
    extractor_url: str = ""
    extractor_model: str = ""
    extractor_key_env: str = ""
    judge_url: str = ""
    judge_model: str = ""
    judge_key_env: str = ""
    hosts_off: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


def load_settings(vault: Path, profile: str | None = None, instead: bytes | None = None) -> Settings:
    """`instead` is read in place of the file."""
    file = vault / SETTINGS_FILE
    table = _read(file, instead)
    values = _overlaid(table, "profiles", profile)
    if isinstance(table.get("format"), int) and table["format"] > FORMAT:
        return Settings(format=table["format"], require_peer=values.get("require_peer") is True)
    return _build(Settings, values, file)


def load_local(vault: Path | None = None) -> LocalSettings:
    file = local_folder() / "config.toml"
    return _build(LocalSettings, _overlaid(_read(file), "vaults", vault.as_posix() if vault else None), file)


def user_folder(kind: str) -> Path:
    """Ours among this user's `config`, `data` or `cache`."""
    base = os.environ.get(f"XDG_{kind.upper()}_HOME") or os.path.expanduser(_XDG_DEFAULTS[kind])
    if sys.platform == "linux" and os.path.isabs(base):  # platformdirs would add a thirtieth to each command
        return Path(base.strip(), "goncho-md")
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("goncho-md", appauthor=False))


def user_cache() -> Path:
    return Path(os.environ.get("GONCHO_CACHE_DIR") or user_folder("cache"))


def local_folder() -> Path:
    return Path(os.environ.get("GONCHO_CONFIG_DIR") or user_folder("config"))


def default_vault() -> Path:
    chosen = load_local().vault
    return Path(chosen).expanduser() if chosen else user_folder("data") / "vault"


def choice(name: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise InputError(f"{name} cannot be {value!r}. Use one of: {', '.join(allowed)}.")
    return value


def _read(file: Path, instead: bytes | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(file.read_bytes() if instead is None else instead))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file} cannot be read: {error}. Mend it in your editor.") from error


def _text(data: bytes) -> str:
    """Every command reads the settings, and they seldom change. A note of their encoding spares loading the decoder."""
    note = user_cache() / "encodings" / content_hash(data)
    with suppress(OSError, ValueError, LookupError):
        return TextFile.decode(Composed.of(data.removeprefix(BOM_UTF8).decode(note.read_bytes().decode()))).text
    file = TextFile.decode(data)
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_bytes(file.encoding.encode())
    return file.text


def _overlaid(table: dict[str, Any], group: str, name: str | None) -> dict[str, Any]:
    """The top-level values, overridden by those of the table `[group.name]`."""
    overrides = table.pop(group, None)
    own = overrides.get(name) if isinstance(overrides, dict) else None
    return _flat(table) | (_flat(own) if isinstance(own, dict) else {})


def _flat(table: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def _build(kind: type[_T], values: Mapping[str, Any], file: Path) -> _T:
    defaults = {name: default for name, default in kind._field_defaults.items() if name != "unknown"}
    known: dict[str, Any] = {}
    for key, value in values.items():
        name = key.replace(".", "_")
        if name not in defaults:
            continue
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = tuple(value)
        if type(value) is not type(defaults[name]):
            wanted = {bool: "true or false", int: "a number", str: "a string"}.get(
                type(defaults[name]), "a list of strings"
            )
            raise InputError(f"{file}: `{key}` has the wrong type. Make it {wanted}.")
        if "\ufffd" in str(value):
            raise InputError(f"{file}: `{key}` is in no encoding that can be read. Save the file as UTF-8.")
        known[name] = choice(f"{file}: `{key}`", str(value), _CHOICES[name]) if name in _CHOICES else value
    return kind(**known, unknown=tuple(key for key in values if key.replace(".", "_") not in defaults))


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
