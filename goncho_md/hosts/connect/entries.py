"""What is ours in a host's settings: entries, the skill and opencode's plugin. Whatever the user has added stays."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from goncho_md.hosts import advice
from goncho_md.hosts.connect import commands
from goncho_md.model.hosts import SERVER, Host
from goncho_md.vault.settings import load_local

_WRAPPED_HOOK = re.compile(r"goncho[-_]md .*hook --host ")
_ONLY_TO_CAPTURE = ("PostToolUse", "PostToolUseFailure", "PreCompact", "SubagentStop")

MARK = "Written by goncho-md, which replaces or removes this file unless you delete this line."
SKILL_FILE = "goncho-memory/SKILL.md"
SKILL = f"""\
---
name: goncho-memory
description: What is worth saving in goncho-md memory, and how to repair it. Use when the user asks to remember \
something, to review, tidy or repair memory, or to audit instruction files, and when memory is marked STALE or \
RECHECK.
---

<!-- {MARK} -->

# Keeping memory

{advice.INSTRUCTIONS}

# Repairing memory

{advice.WORK_THROUGH}
# Auditing instruction files

{advice.AUDIT}"""


def set_server(data: Any, host: Host, command: Sequence[str] | None, chosen: Collection[str] | None = None) -> None:
    """Only the `chosen` options of an earlier command are replaced. With None, all of it is."""
    if command is None:
        _put(data, host.servers_key, SERVER, None)
        return
    entry = data.get(host.servers_key, {}).get(SERVER)
    if entry and chosen is not None:
        earlier = server_command(entry)
        if earlier and not commands.parse(earlier, "mcp"):
            return  # the user starts it by a script of their own
        command = commands.renewed(earlier, command, "mcp", chosen)
    own: dict[str, Any] = {"command": list(command)}
    if not host.one_list:
        own = {"command": command[0], "args": list(command[1:])}
    if entry is None:
        _put(data, host.servers_key, SERVER, own | dict(host.server_grants) | server_defaults(host))
        return
    entry.update({key: value for key, value in own.items() if entry.get(key) != value})
    add_defaults(entry, server_defaults(host))


def server_defaults(host: Host) -> dict[str, Any]:
    keys = [value for name, value in load_local()._asdict().items() if name.endswith("key_env") and value]
    return {**host.server_defaults, **host.server_variables(keys)}


def add_defaults(entry: Any, defaults: Mapping[str, Any]) -> None:
    for key, value in defaults.items():
        if key not in entry:
            entry[key] = value
        elif isinstance(value, list):
            entry[key].extend([item for item in value if item not in entry[key]])
        elif isinstance(value, dict):
            add_defaults(entry[key], value)


def server_command(entry: Any) -> list[str]:
    command = entry.get("command", [])
    return [str(word) for word in ([command, *entry.get("args", [])] if isinstance(command, str) else command)]


def events(host: Host, capture: bool) -> list[str]:
    """Those that need our hook, by the host's own names."""
    return [own for own, name in host.events.items() if capture or name not in _ONLY_TO_CAPTURE or _matcher(host, own)]


def _matcher(host: Host, event: str) -> str:
    """The tools for which this event is wanted even with no capturing: an edit may have broken a proof."""
    return "|".join(host.edits) if (event, host.hook_form) == ("PostToolUse", "grouped") else ""


def set_hooks(
    data: Any, host: Host, command: Sequence[str] | None, capture: bool, chosen: Collection[str] | None = None
) -> None:
    """A hook keeps its place in its list, by which Codex knows those that the user has trusted."""
    wanted = events(host, capture) if command else []
    if command:
        add_defaults(data, host.hook_frame or {})
    lines = hook_lines(data, host) if chosen is not None else {}
    for event in events(host, capture=True):
        listed = data.get("hooks", {}).get(event, [])
        ours = our_hooks(listed)
        if command and event in wanted:
            earlier = lines.get(event) or next(iter(lines.values()), "")
            line = commands.shell_line(commands.renewed(earlier, command, "hook", chosen or ()), host.in_bash)
            if earlier and not commands.parse(earlier, "hook"):
                line = earlier  # the user has wrapped it in a command of their own
            if not ours:
                # With no timeout of its own, a SessionEnd hook is stopped after a second or so.
                handler = {"type": "command", "command": line, "timeout": host.timeout(event)}
                _put(data, "hooks", event, [*listed, {"hooks": [handler]} if host.hook_form == "grouped" else handler])
                continue
            ours.pop(0)["command"] = line
        if ours:
            _put(data, "hooks", event, _without(listed, ours))
    for event in (event for event in wanted if _matcher(host, event)):
        for group in data["hooks"][event]:
            # A matcher of the user's stays, and so does a group that has a hook of theirs.
            is_ours = our_hooks([group]) == group.get("hooks") and group.get("matcher") in (None, _matcher(host, event))
            if is_ours and capture:
                group.pop("matcher", None)
            elif is_ours:
                group["matcher"] = _matcher(host, event)


def our_hooks(listed: Any) -> list[Any]:
    handlers = (handler for item in listed for handler in item.get("hooks", [item]))
    lines = ((handler, str(handler.get("command"))) for handler in handlers)
    return [handler for handler, line in lines if commands.parse(line, "hook") or _WRAPPED_HOOK.search(line)]


def hook_lines(data: Any, host: Host) -> dict[str, str]:
    """Our command for each event that has one."""
    listed = data.get("hooks", {})
    return {
        event: ours[0]["command"] for event in events(host, capture=True) if (ours := our_hooks(listed.get(event, [])))
    }


def rules_about(data: Any, rule: str) -> list[str]:
    """The permission rules for our server or one of its tools, whether they allow, ask or deny."""
    lists = (data.get("permissions", {}).get(name, []) for name in ("allow", "ask", "deny"))
    return [other for listed in lists for other in listed if f"{other}__".startswith(f"{rule}__")]


def set_allow_rule(data: Any, rule: str, wanted: bool) -> None:
    rules = data.get("permissions", {}).get("allow", [])
    if (rule in rules) != wanted:
        _put(data, "permissions", "allow", [*rules, rule] if wanted else [other for other in rules if other != rule])


def _without(listed: Any, handlers: list[Any]) -> list[Any]:
    kept = []
    for item in listed:
        inner = item.get("hooks", [item])
        others = [one for one in inner if not any(one is handler for handler in handlers)]
        if len(others) == len(inner):
            kept.append(item)
        elif others:
            kept.append(item | {"hooks": others})
    return kept


def _put(data: Any, table: str, name: str, value: object) -> None:
    if value:
        data.setdefault(table, {})[name] = value
    elif name in data.get(table, {}):
        del data[table][name]
        if not data[table]:
            del data[table]


def opencode_plugin(command: Sequence[str]) -> str:
    script = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return f"// {MARK}\nconst COMMAND = {json.dumps(list(command))}\n\n{script}"


def plugin_command(script: str) -> list[str]:
    found = re.search(r"^const COMMAND = (\[.*\])$", script, re.MULTILINE)
    return [str(word) for word in json.loads(found[1])] if found else []
