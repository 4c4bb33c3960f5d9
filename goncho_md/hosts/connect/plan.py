"""The edits that add goncho-md to a host's settings, or take it out again. All else in those files stays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.hosts.connect import entries, jsonc
from goncho_md.hosts.connect.own_files import MARK, SKILL, SKILL_FILE, opencode_plugin
from goncho_md.hosts.connect.table import Host
from goncho_md.vault.textfile import TextFile


class Setup(NamedTuple):
    """`start` is the command up to `mcp` or `hook`, with the options that name the vault and the profile."""

    start: Sequence[str]
    capture: bool = False
    sync: bool = False
    reflect: bool = False

    def server(self, host: Host) -> list[str]:
        command = [*self.start, "--actor", f"agent:{host.name}", "mcp", "--text", *host.server_options]
        return [*command, "--sync"] if self.sync and host.server_syncs else command

    def hook(self, host: Host) -> list[str]:
        chosen = [f"--{name}" for name in ("capture", "sync", "reflect") if getattr(self, name)]
        return [*self.start, "--actor", f"agent:{host.name}", "hook", "--host", host.name, *chosen]


@dataclass(frozen=True, slots=True)
class Edit:
    """None stands for no file. `entry` is what is added, for showing: the rest of the file may hold secrets."""

    file: Path
    before: bytes | None
    after: bytes | None
    entry: Any

    @property
    def changes(self) -> bool:
        return self.after != self.before

    def write(self) -> None:
        with files.storage_errors(f"write {self.file}"):
            if self.after is not None and self.changes:
                files.replace(self.file.resolve(), self.after)
            elif self.changes:
                files.remove(self.file)
                if self.file.match(SKILL_FILE):
                    with suppress(OSError):  # the user has put more there
                        self.file.parent.rmdir()


def plan(host: Host, project: Path | None, setup: Setup | None) -> list[Edit]:
    """Without `project`, the user's own settings change. Without `setup`, goncho-md is taken out."""
    server = setup.server(host) if setup else None
    hook = setup.hook(host) if setup else None
    capture = bool(setup and setup.capture)
    servers = host.servers.at(project)
    hooks = host.hooks.at(project)

    def change(file: Path, data: Any) -> None:
        if file == servers:
            entries.set_server(data, host, server)
        if file == hooks:
            entries.set_hooks(data, host, hook, capture)
            if host.allow_rule:
                entries.set_allow_rule(data, host.allow_rule, bool(setup))

    def settings(file: Path) -> Edit:
        def rewrite(text: str) -> str | None:
            if file.suffix == ".toml":
                return _toml(text, lambda data: change(file, data), host.first_line, bool(setup))
            data = jsonc.parse(text)
            change(file, data)
            was_only_ours = file == hooks and data == host.hook_frame and data != jsonc.parse(text)
            if was_only_ours and not jsonc.comments(text) and not file.is_symlink():
                return None
            return jsonc.rewrite(text, data)

        entry = tomlkit.parse(host.first_line).unwrap() if file == servers else {}
        change(file, entry)
        return _edit(file, rewrite, _briefly(entry) if setup else None)

    edits = [settings(servers)]
    if host.hook_form == "plugin":
        edits.append(_own(hooks, opencode_plugin(hook) if hook else None, {"plugin": hook}))
    elif hooks != servers:
        edits.append(settings(hooks))
    skill = host.skills.at(project) / SKILL_FILE
    return [*edits, _own(skill, SKILL if setup else None, {"skill": "what is worth keeping, and how to repair memory"})]


def _briefly(entry: dict[str, Any]) -> dict[str, Any]:
    """Every event has the same hook, so it is shown once."""
    if hooks := entry.get("hooks"):
        return entry | {"hooks": {"on": list(hooks), **entries.our_hooks(next(iter(hooks.values())))[0]}}
    return entry


def _toml(text: str, change: Callable[[Any], None], first_line: str, adding: bool) -> str:
    data = tomlkit.parse(text)
    if adding and "mcp_servers" not in data:
        data["mcp_servers"] = tomlkit.table(is_super_table=True)
    change(data)
    new = text if data.unwrap() == tomlkit.parse(text).unwrap() else tomlkit.dumps(data).rstrip("\n") + "\n"
    if not adding:
        return new.replace(f"{first_line}\n", "")
    if first_line.split()[0] in data:
        return new
    # An editor finds the schema only on the first line.
    at = new.index("\n") + 1 if new.startswith("#:schema") else 0
    return f"{new[:at]}{first_line}\n{new[at:]}"


def _own(file: Path, content: str | None, entry: object) -> Edit:
    """A file of that name without our mark is the user's."""
    return _edit(file, lambda text: (content or None) if MARK in text or not text else text, entry if content else None)


def _edit(file: Path, rewrite: Callable[[str], str | None], entry: object) -> Edit:
    with files.storage_errors(f"read {file}"):
        before = file.read_bytes() if file.exists() else None
    try:
        saved = TextFile.decode(before or b"")
        text = rewrite(saved.text)
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(
            f"{file} cannot be read ({error}), so it is left alone. Mend it, then run this again."
        ) from error
    if text is None:
        return Edit(file, before, None, entry)
    return Edit(file, before, before if text == saved.text else saved.encode(text), entry)
