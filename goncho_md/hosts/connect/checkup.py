"""Whether each connected host still works, from its settings."""

from __future__ import annotations

import copy
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from goncho_md.hosts.connect import entries
from goncho_md.hosts.connect.commands import SWITCHES, can_fail
from goncho_md.hosts.connect.entries import MARK, SKILL, SKILL_FILE, opencode_plugin, plugin_command
from goncho_md.hosts.connect.plan import UNREADABLE, Installed, read_data, read_text
from goncho_md.model.hosts import HOSTS, SERVER, Host
from goncho_md.vault.layout import SETTINGS_FILE

# It imports them, since a package can be there while one that it needs is gone.
_PROBE = "import goncho_md.cli, goncho_md.hosts.hook; print('goncho_md', flush=True); import mcp; print('mcp')"


@dataclass(frozen=True, slots=True)
class Connection:
    """`scope` is `user` or `project`. Each problem ends with its remedy. `can_run` is about its hook and its server."""

    host: str
    scope: str
    problems: tuple[str, ...]
    can_run: bool


def connections(root: Path | None) -> list[Connection]:
    projects = (None, root) if root and root != Path.home() else (None,)
    return [found for host in HOSTS.values() for project in projects if (found := _connection(host, project))]


def _connection(host: Host, project: Path | None) -> Connection | None:
    files = dict.fromkeys([host.at(host.servers, project), host.at(host.hooks, project)])
    if not any(name in read_text(file) for file in files for name in (SERVER, "goncho_md")):
        return None
    try:
        installed = _Checked(host, project)
        if not (installed.entry or installed.hooks):
            return None
        fatal, others = list(installed.failures()), list(installed.problems())
    except UNREADABLE as error:
        fatal, others = [f"{' or '.join(map(str, files))} cannot be read ({error}). Mend it in your editor."], []
    return Connection(host.name, "project" if project else "user", tuple(dict.fromkeys(fatal + others)), not fatal)


class _Checked(Installed):
    def __init__(self, host: Host, project: Path | None) -> None:
        self._host = host
        self._project = project
        self._hook_file = host.at(host.hooks, project)
        super().__init__(host, project)

    def failures(self) -> Iterator[str]:
        """Why the commands cannot run. A hook's line hides that from the host, so that nothing is blocked."""
        again = f"Run `{self._connect_again()}`"
        for command in self.commands:
            yield from self._of_program(
                command.words[command.start :] if os.path.isabs(command.program[0]) else command.words, again
            )
            vault = command.value("--vault")
            if vault and not _is_remote(vault) and not os.path.isfile(Path(vault).expanduser() / SETTINGS_FILE):
                yield f"There is no vault at {vault}. {again}, with `--vault` set to where it is now."

    def problems(self) -> Iterator[str]:
        host = self._host
        again = f"Run `{self._connect_again()}`"
        missing = [event for event in entries.events(host, "--capture" in self.options()) if event not in self.hooks]
        if not self.entry:
            yield f"The server is not in {host.at(host.servers, self._project)}. {again}."
        elif self._is_outdated():
            yield f"Its settings are out of date. {again}."
        elif missing:
            yield f"There is no hook for {', '.join(missing)}. {again}."
        if self.entry.get("enabled") is False or self.entry.get("disabled"):
            yield f"The server is switched off. Switch it on in {host.at(host.servers, self._project)}."
        if self.settings.get("disableAllHooks") or self.settings.get("hooksConfig", {}).get("enabled") is False:
            yield f"All hooks are switched off. Switch them on in {self._hook_file}."
        if any(on and name.startswith(f"{SERVER}@") for name, on in self.settings.get("enabledPlugins", {}).items()):
            yield "The goncho-md plugin is on as well, so everything runs twice. Uninstall it, or use `--remove`."
        if host.hook_form == "plugin" and self.hooks and "export default" not in read_text(self._hook_file):
            yield f"opencode 2 does not load {self._hook_file}. Delete it. {again}."
        if host.name == "codex" and self.hooks and not self._is_trusted():
            yield "Its hooks are not trusted yet, so they do not run. Start Codex, and trust them in /hooks."

    def _of_program(self, command: Sequence[str], again: str) -> Iterator[str]:
        program = command[0]
        if _is_remote(program) or "=" in program:  # the user may have set a variable before it
            return
        if not shutil.which(program):
            yield f"{program} is not there, or cannot be run. {again}."
            return
        if Path(program) == Path(sys.executable):
            packages = list(filter(find_spec, ["goncho_md", "mcp"]))
        elif self._project is None and os.path.isabs(program) and list(command[1:4]) == ["-P", "-m", "goncho_md"]:
            packages = _packages(program)
        else:
            return  # anyone can have written a project's settings, so what they name is never run
        if "goncho_md" not in packages:
            yield f"goncho-md is not installed for {program}, or is damaged. {again}."
        elif "mcp" not in packages:
            yield f"The server needs the `mcp` extra. Install goncho-md[mcp] for {program}."

    def _is_outdated(self) -> bool:
        complete = copy.deepcopy(self.entry)
        entries.add_defaults(complete, entries.server_defaults(self._host))
        own = {self._host.at(self._host.skills, self._project) / SKILL_FILE: SKILL} if self._host.skills else {}
        if self._host.hook_form == "plugin":
            own[self._hook_file] = opencode_plugin(plugin_command(read_text(self._hook_file)))
        is_old = any(MARK in read_text(file) and read_text(file) != content for file, content in own.items())
        is_old = is_old or any(isinstance(line, str) and can_fail(line) for line in self.hooks.values())
        return is_old or bool(self.server and "--text" not in self.server.options()) or complete != self.entry

    def _is_trusted(self) -> bool:
        """Codex notes each trusted hook under its file's name. Whether it has changed since, only Codex can tell."""
        states = read_data(self._host.at(self._host.servers)).get("hooks", {}).get("state", {})
        return any(name.startswith((f"{self._hook_file}:", f"{self._hook_file.resolve()}:")) for name in states)

    def _connect_again(self) -> str:
        words = ["goncho-md", "connect", self._host.name, "--write"]
        if self._project:
            words.append("--project")
        options = self.options()
        words += [option for option in SWITCHES if option in options]
        words += [
            word for option in ("--vault", "--profile") if option in options for word in (option, options[option])
        ]
        return shlex.join(words)


@cache
def _packages(python: str) -> list[str]:
    try:
        done = subprocess.run([python, "-P", "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return done.stdout.decode(errors="replace").split()


def _is_remote(path: str) -> bool:
    """On Windows, just to look at such a path is to contact the machine that it names."""
    return path.replace("\\", "/").startswith("//")
