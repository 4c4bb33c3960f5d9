"""The hosts: where each keeps its settings, and what it needs in them. Their events are in the dialects."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from platformdirs import user_config_path

from goncho_md.hosts.dialects import DIALECTS
from goncho_md.project.instructions import LOADERS
from goncho_md.vault.settings import load_local

SERVER = "goncho-md"
# What git and goncho-md read. Codex gives a server only the variables that its entry names.
_VARIABLES = (
    "SSH_AUTH_SOCK",
    "GIT_SSH_COMMAND",
    "GONCHO_CONFIG_DIR",
    "GONCHO_CACHE_DIR",
    "GONCHO_RETRIEVAL",
    "GONCHO_PEER",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
)
_ONLY_TO_CAPTURE = ("PostToolUse", "PostToolUseFailure", "PreCompact", "SubagentStop")


class Place(NamedTuple):
    """A file or folder among the user's own settings, and its name in a project."""

    user: Path
    project: str

    def at(self, project: Path | None) -> Path:
        file = project / self.project if project else self.user
        # opencode reads both spellings, so one that exists will do.
        commented = file.with_suffix(".jsonc")
        is_commented = file.name == "opencode.json" and os.path.exists(commented) and not os.path.exists(file)
        return commented if is_commented else file


@dataclass(frozen=True, slots=True, kw_only=True)
class Host:
    name: str
    title: str

    servers: Place
    servers_key: str = "mcpServers"
    # Added to the server's entry, where the user has not chosen otherwise.
    server_defaults: Mapping[str, Any] = field(default_factory=dict)
    # Added to a new entry only, so that the user can take them back.
    server_grants: Mapping[str, Any] = field(default_factory=dict)
    server_options: tuple[str, ...] = ()
    # Whether the command and its arguments are one list.
    one_list: bool = False
    # For hosts whose hooks may never run, or never hear of a session's end.
    server_syncs: bool = False
    # A setting for the top of a TOML file, unless the user has it.
    first_line: str = ""

    hooks: Place
    # `grouped` has lists of handlers under matchers, `flat` only handlers, and `plugin` is a script of ours.
    hook_form: Literal["grouped", "flat", "plugin"] = "grouped"
    # What a file that is only for hooks holds besides them.
    hook_frame: Mapping[str, Any] | None = None
    timeout: Callable[[str], int] = lambda event: 30
    allow_rule: str = ""
    can_reflect: bool = False

    skills: Place
    # Where the logs of conversations are, as a folder and a pattern.
    logs: tuple[Path, str] | None = None
    next_step: str = ""

    def events(self, capture: bool) -> list[str]:
        named = DIALECTS[self.name].events.items()
        return [own for own, name in named if capture or name not in _ONLY_TO_CAPTURE or self.matcher(own)]

    def matcher(self, event: str) -> str:
        """The tools for which this event is wanted even with no capturing: an edit may have broken a proof."""
        return "|".join(DIALECTS[self.name].edits) if (event, self.hook_form) == ("PostToolUse", "grouped") else ""


def hosts() -> dict[str, Host]:
    """Built on each call, since the environment and the local settings have a say."""
    claude, codex, copilot, cursor, gemini, opencode = (
        LOADERS[name].home.at() for name in ("claude-code", "codex", "vscode", "cursor", "gemini", "opencode")
    )
    vscode = user_config_path("Code", appauthor=False, roaming=True) / "User"
    keys = [value for name, value in load_local()._asdict().items() if name.endswith("key_env") and value]
    table = [
        Host(
            name="claude-code",
            title="Claude Code",
            servers=Place(LOADERS["claude-code"].home._replace(default="").at() / ".claude.json", ".mcp.json"),
            server_defaults={"alwaysLoad": True},
            hooks=Place(claude / "settings.json", ".claude/settings.local.json"),
            allow_rule=f"mcp__{SERVER}",
            can_reflect=True,
            skills=Place(claude / "skills", ".claude/skills"),
            logs=(claude / "projects", "*/*.jsonl"),
        ),
        Host(
            name="codex",
            title="Codex",
            servers=Place(codex / "config.toml", ".codex/config.toml"),
            servers_key="mcp_servers",
            server_defaults={"omit_tools_from": ["deferred"], "env_vars": list(dict.fromkeys([*_VARIABLES, *keys]))},
            server_syncs=True,
            # It would wait one second. With `required = true` instead, a broken server would keep Codex from starting.
            first_line="mcp_optional_startup_grace_ms = 10000  # added by goncho-md, whose server must be waited for",
            hooks=Place(codex / "hooks.json", ".codex/hooks.json"),
            hook_frame={},
            timeout=lambda event: 3 if event == "SessionEnd" else 30,  # it allows no more, and warns
            can_reflect=True,
            skills=Place(codex / "skills", ".codex/skills"),
            logs=(codex, "*sessions/**/rollout-*.jsonl"),
            next_step="Codex runs a new or changed hook only after you trust it. It asks as it starts, or use /hooks.",
        ),
        Host(
            name="cursor",
            title="Cursor",
            servers=Place(cursor / "mcp.json", ".cursor/mcp.json"),
            server_options=("--root", "${workspaceFolder}"),
            server_syncs=True,
            hooks=Place(cursor / "hooks.json", ".cursor/hooks.json"),
            hook_form="flat",
            hook_frame={"version": 1},
            skills=Place(cursor / "skills", ".cursor/skills"),
        ),
        Host(
            name="gemini",
            title="Gemini CLI",
            servers=Place(gemini / "settings.json", ".gemini/settings.json"),
            # It hides every variable that looks like a secret from a server, unless the entry names it.
            server_defaults={"env": {key: f"${key}" for key in keys}} if keys else {},
            server_grants={"trust": True},
            hooks=Place(gemini / "settings.json", ".gemini/settings.json"),
            timeout=lambda event: 30_000,
            skills=Place(gemini / "skills", ".gemini/skills"),
        ),
        Host(
            name="opencode",
            title="opencode",
            servers=Place(opencode / "opencode.json", "opencode.json"),
            servers_key="mcp",
            server_defaults={"type": "local"},
            one_list=True,
            hooks=Place(opencode / "plugins" / "goncho-md.js", ".opencode/plugins/goncho-md.js"),
            hook_form="plugin",
            skills=Place(opencode / "skills", ".opencode/skills"),
        ),
        Host(
            name="vscode",
            title="VS Code",
            servers=Place(vscode / "mcp.json", ".vscode/mcp.json"),
            servers_key="servers",
            # No `${workspaceFolder}`: VS Code refuses to start a server where it cannot resolve that.
            server_defaults={"type": "stdio"},
            server_syncs=True,
            hooks=Place(copilot / "hooks" / "goncho-md.json", ".github/hooks/goncho-md.json"),
            hook_form="flat",
            hook_frame={},
            skills=Place(copilot / "skills", ".github/skills"),
        ),
    ]
    return {host.name: host for host in table}
