"""The edits that add goncho-md to a host's settings, or take it out again. All else in those files stays."""

from __future__ import annotations

import os
import sys
import tomllib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.git.log import is_tracked
from goncho_md.hosts.connect import commands, entries, jsonc
from goncho_md.hosts.connect.entries import MARK, SKILL, SKILL_FILE, opencode_plugin, plugin_command
from goncho_md.model.hosts import SERVER, Host
from goncho_md.vault.layout import derived_id
from goncho_md.vault.settings import local_folder
from goncho_md.vault.textfile import TextFile, text_of

UNREADABLE = (ValueError, AttributeError, TypeError, RecursionError)


class Setup(NamedTuple):
    """`start` is the command up to `mcp` or `hook`, with the options that name the vault and the profile."""

    start: Sequence[str]
    capture: bool = False
    sync: bool = False
    reflect: bool = False
    chosen: Collection[str] | None = None
    """The options that replace those of earlier commands. With None, nothing of those commands is kept."""

    def server(self, host: Host) -> list[str]:
        command = [*self.start, "--actor", f"agent:{host.name}", "mcp", "--text", *host.server_options]
        return [*command, "--sync"] if self.sync and host.server_syncs else command

    def hook(self, host: Host) -> list[str]:
        chosen = [f"--{name}" for name in ("capture", "sync", "reflect") if getattr(self, name)]
        return [*self.start, "--actor", f"agent:{host.name}", "hook", "--host", host.name, *chosen]


class Installed:
    """What a host's settings have of ours. It raises what parsing them does."""

    def __init__(self, host: Host, project: Path | None) -> None:
        self.entry = read_data(host.at(host.servers, project)).get(host.servers_key, {}).get(SERVER, {})
        self.settings = {} if host.hook_form == "plugin" else read_data(host.at(host.hooks, project))
        self.hooks: dict[str, str | list[str]] = dict(entries.hook_lines(self.settings, host))
        if host.hook_form == "plugin" and (command := plugin_command(read_text(host.at(host.hooks, project)))):
            self.hooks = dict.fromkeys(entries.events(host, capture=True), command)
        self.server = commands.parse(entries.server_command(self.entry), "mcp")
        self.commands = list(
            filter(None, [self.server, *(commands.parse(line, "hook") for line in self.hooks.values())])
        )

    def options(self) -> dict[str, str]:
        """Where the commands differ, the server's value."""
        return {option: command.value(option) for command in reversed(self.commands) for option in command.options()}


def earlier_options(host: Host, project: Path | None) -> dict[str, str] | None:
    """None if the entries came with the project's code: somebody else has chosen those, and they are not kept."""
    try:
        installed = Installed(host, project)
    except UNREADABLE:
        return {}  # `plan` says which file
    is_foreign = any(Path(command.program[0]) != Path(sys.executable) for command in installed.commands)
    places = (host.at(host.servers, project), host.at(host.hooks, project))
    came_with_code = project and any("goncho" in read_text(file) and is_tracked(file) for file in places)
    if came_with_code and (is_foreign or not installed.server):
        return None
    return installed.options()


def read_text(file: Path) -> str:
    return text_of(file.read_bytes()) if os.path.isfile(file) and os.access(file, os.R_OK) else ""


def read_data(file: Path) -> Any:
    return tomllib.loads(read_text(file)) if file.suffix == ".toml" else jsonc.parse(read_text(file))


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
    chosen = setup.chosen if setup else None
    servers = host.at(host.servers, project)
    hooks = host.at(host.hooks, project)
    allow, notes = _permission(host, project, bool(setup))

    def change(file: Path, data: Any) -> None:
        if file == servers:
            entries.set_server(data, host, server, chosen)
        if file == hooks:
            entries.set_hooks(data, host, hook, capture, chosen)
            if allow is not None:
                entries.set_allow_rule(data, host.allow_rule, allow)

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
        if hook and chosen is not None:
            hook = commands.renewed(plugin_command(read_text(hooks)), hook, "hook", chosen)
        edits.append(_own(hooks, opencode_plugin(hook) if hook else None, {"plugin": hook}))
    elif hooks != servers:
        edits.append(settings(hooks))
    if host.skills:
        skill = host.at(host.skills, project) / SKILL_FILE
        shown = {"skill": "what is worth keeping, and how to repair memory"}
        edits.append(_own(skill, SKILL if setup else None, shown))
    return [*notes, *edits]


def _permission(host: Host, project: Path | None, adding: bool) -> tuple[bool | None, list[Edit]]:
    """Whether to add our allow rule or to take it out, if either. The user's own rules stay as they are.

    One of theirs that is the same as ours is noted on this machine, so that `--remove` leaves it.
    """
    if not host.allow_rule:
        return None, []
    try:
        installed = Installed(host, project)
        rules = entries.rules_about(installed.settings, host.allow_rule)
    except UNREADABLE:
        return None, []
    note = local_folder() / f"own-rule-{derived_id(str(host.at(host.hooks, project)))}"
    is_connected = bool(installed.entry or installed.hooks)
    if not adding:
        if note.exists():
            return None, [Edit(note, b"", None, None)]
        return False if is_connected else None, []
    if host.allow_rule in rules and not is_connected:
        return None, [Edit(note, None, b"", {"note": f"the rule {host.allow_rule} is your own"})]
    # Release 0.1 wrote neither the rule nor `--text`. Since then, a rule that is missing was taken out.
    is_first = not is_connected or bool(installed.server and "--text" not in installed.server.options())
    return True if is_first and not rules else None, []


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
    except UNREADABLE as error:
        raise InputError(
            f"{file} cannot be read ({error}), so it is left alone. Mend it, then run this again."
        ) from error
    if text is None:
        return Edit(file, before, None, entry)
    return Edit(file, before, before if text == saved.text else saved.encode(text), entry)
