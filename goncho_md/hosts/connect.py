"""Adding goncho-md to a host's settings, and taking it out again. All else in those files stays."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.hosts.background import own_command
from goncho_md.hosts.hook import EVENTS
from goncho_md.vault import files
from goncho_md.vault.textfile import TextFile

HOSTS = ("claude-code", "cursor", "codex")

_SERVER = "goncho-md"
_ALWAYS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "SessionEnd")
_OUR_HOOK = re.compile(r"goncho[-_]md\b.* hook\b")


@dataclass(frozen=True, slots=True)
class Edit:
    """`entry` is what is added, for showing: the rest of the file may hold secrets."""

    file: Path
    before: bytes | None
    after: bytes | None
    entry: str

    def write(self) -> None:
        with files.storage_errors(f"write {self.file}"):
            if self.after is not None:
                files.replace(self.file.resolve(), self.after)


def plan(host: str, place: Sequence[str], project: Path | None, capture: bool, sync: bool, remove: bool) -> list[Edit]:
    """`place` is the options that name the vault and profile. Without `project`, the user's own settings change."""
    base = project or Path.home()
    extra = ["--root", "${workspaceFolder}"] if host == "cursor" else []
    program, *args = own_command(
        *place, "--actor", f"agent:{host}", "mcp", *extra, *["--sync"] * (sync and host != "claude-code")
    )
    server = None if remove else {"command": program, "args": args}
    if host == "codex":
        return [
            _toml(base / ".codex" / "config.toml" if project else _home("CODEX_HOME", ".codex") / "config.toml", server)
        ]
    if host == "cursor":
        return [_json(base / ".cursor" / "mcp.json", lambda data: _put(data, "mcpServers", _SERVER, server), server)]
    words = own_command(*place, "--actor", f"agent:{host}", "hook", *["--capture"] * capture, *["--sync"] * sync)
    handler = {"type": "command", "command": shlex.join(word.replace(os.sep, "/") for word in words), "timeout": 30}
    events = () if remove else tuple(EVENTS) if capture else _ALWAYS
    own = _home("CLAUDE_CONFIG_DIR", ".claude")
    servers = base / ".mcp.json" if project else (own if "CLAUDE_CONFIG_DIR" in os.environ else base) / ".claude.json"
    settings = base / ".claude" / "settings.local.json" if project else own / "settings.json"
    return [
        _json(servers, lambda data: _put(data, "mcpServers", _SERVER, server), server),
        _json(settings, lambda data: _hooks(data, events, handler), None if remove else {"on": events, **handler}),
    ]


def memory_files(host: str, root: Path | None) -> list[tuple[Path, Path | None]]:
    """The host's own memory, each with the project that it is about."""
    personal = {
        "claude-code": _home("CLAUDE_CONFIG_DIR", ".claude") / "CLAUDE.md",
        "codex": _home("CODEX_HOME", ".codex") / "AGENTS.md",
    }
    names = {
        "claude-code": ["CLAUDE.md", "CLAUDE.local.md"],
        "cursor": [".cursorrules", ".cursor/rules"],
        "codex": ["AGENTS.md"],
    }
    found: list[tuple[Path, Path | None]] = [(personal[host], None)] if host in personal else []
    if root:
        found += [(root / name, root) for name in names[host]]
        found += (
            [(personal[host].parent / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / "memory", root)]
            if host == "claude-code"
            else []
        )
    return [(path, project) for path, project in found if path.exists() and not (project and path.is_symlink())]


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _put(data: Any, table: str, name: str, value: object) -> None:
    if value:
        data.setdefault(table, {})[name] = value
    elif name in data.get(table, {}):
        del data[table][name]
        if not data[table]:
            del data[table]


def _hooks(data: Any, events: Sequence[str], handler: dict[str, Any]) -> None:
    for event in EVENTS:
        groups = []
        for group in data.get("hooks", {}).get(event, []):
            others = [hook for hook in group.get("hooks", []) if not _OUR_HOOK.search(str(hook.get("command")))]
            groups += [group] if others == group.get("hooks", []) else [group | {"hooks": others}] if others else []
        groups += [{"hooks": [handler]}] if event in events else []
        if groups != data.get("hooks", {}).get(event, []):
            _put(data, "hooks", event, groups)


def _json(file: Path, change: Callable[[Any], None], entry: object) -> Edit:
    def rewrite(text: str) -> str:
        data, old = json.loads(text.strip() or "{}"), json.loads(text.strip() or "{}")
        change(data)
        indent = re.search(r"\n([ \t]+)", text)
        return text if data == old else json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"

    return _edit(file, rewrite, entry)


def _toml(file: Path, server: object) -> Edit:
    import tomlkit

    def rewrite(text: str) -> str:
        data = tomlkit.parse(text)
        if server and "mcp_servers" not in data:
            data["mcp_servers"] = tomlkit.table(is_super_table=True)
        if data.get("mcp_servers", {}).get(_SERVER) == server:
            return text
        _put(data, "mcp_servers", _SERVER, server)
        return tomlkit.dumps(data).rstrip("\n") + "\n"

    return _edit(file, rewrite, server)


def _edit(file: Path, rewrite: Callable[[str], str], entry: object) -> Edit:
    with files.storage_errors(f"read {file}"):
        before = file.read_bytes() if file.exists() else None
    try:
        saved = TextFile.decode(before or b"")
        text = rewrite(saved.text)
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(
            f"{file} cannot be read ({error}), so it is left alone. Mend it, then run this again."
        ) from error
    return Edit(
        file, before, None if text == saved.text else saved.encode(text), json.dumps(entry, indent=2) if entry else ""
    )
