"""The dispatcher for any function-calling loop. No argument can reach past its profile, peer and root."""

from __future__ import annotations

import json
import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import GonchoError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.hosts import advice
from goncho_md.hosts.tools import ALIASES, TOOLS, Call, Result, Tool
from goncho_md.memory import Memory
from goncho_md.text.text import one_line, storable
from goncho_md.vault import dates
from goncho_md.vault.projects import resolve_root
from goncho_md.vault.settings import choice

_ALSO_CALLED = {"peer": "peer_id", "conclusion": "content", "cites": "citations", "proofs": "proof"}
_ALSO_CALLED |= {"session_id": "session_key", "session_key": "session_id"}
_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "a string"),
    "integer": (int, "a positive integer"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list of strings"),
}
_FEATURES = ("verification", "conflicts", "quarantine", "redaction", "slots", "peers", "handoffs", "history")


class Toolbox:
    """Calls act as an agent, even on a person's handle. `aliases` may name "honcho" and "memory"."""

    def __init__(
        self,
        memory: Memory,
        *,
        root: str | os.PathLike[str] | None = None,
        aliases: Sequence[str] = (),
        audit_log: str | os.PathLike[str] | None = None,
    ) -> None:
        self.memory = memory.as_agent()
        self.root = None if root is None else resolve_root(root)
        self.tools: dict[str, Tool] = {tool.name: tool for tool in TOOLS}
        if memory.team:
            saving = self.tools["goncho_remember"]
            self.tools[saving.name] = saving._replace(
                description=f"{saving.description} {advice.TEAM}", lean=(*saving.lean, "scope")
            )
        for family in aliases:
            for name, tool in ALIASES[choice("An alias family", family, tuple(ALIASES))].items():
                self.tools[f"{family}_{name}"] = tool._replace(
                    name=f"{family}_{name}", lean=tool.lean or (*tool.arguments,)
                )
        self._audit_log = audit_log and Path(audit_log)
        self._advised: set[str] = set()
        self._lock = threading.Lock()

    def schemas(self, style: str = "anthropic", *, lean: bool = False) -> list[dict[str, Any]]:
        """The tool list, as the "anthropic" or the "openai" API takes it. `lean` is for a coding agent."""
        key = "parameters" if choice("The style", style, ("anthropic", "openai")) == "openai" else "input_schema"
        listed = [
            {"name": tool.name, "description": tool.description, key: tool.lean_schema if lean else tool.input_schema}
            for tool in self.tools.values()
            if tool.lean or not lean
        ]
        return [{"type": "function", "function": entry} for entry in listed] if style == "openai" else listed

    def capabilities(self) -> list[str]:
        """Tool and feature names, for a host to check at start-up."""
        return [*self.tools, *_FEATURES]

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Result:
        """`arguments` is an object or its JSON. Raises `GonchoError`, whose text is fit to show the model."""
        started = time.monotonic()
        args = dict[str, Any]()
        outcome = dict[str, Any]()
        try:
            if name not in self.tools:
                raise NotFoundError(f"There is no tool {one_line(name)!r}. Use one of: {', '.join(self.tools)}.")
            args = _checked(self.tools[name], arguments)
            result = self.tools[name].run(self._bound(args))
            outcome = {key: result[key] for key in ("id", "status", "count") if key in result}
            return result
        except GonchoError as error:
            outcome = {"error": type(error).__name__}
            raise
        finally:
            self._audit(name, args, outcome, time.monotonic() - started)

    def _bound(self, args: Mapping[str, Any]) -> Call:
        if args.get("profile_id", self.memory.profile) != self.memory.profile:
            raise PermissionDeniedError(
                f"These tools are bound to the profile {self.memory.profile!r}. Leave `profile_id` out."
            )
        root = self._inside(args["root"]) if "root" in args else self.root
        peer = args.get("peer_id")
        if peer:
            return Call(self.memory.for_peer(peer), root, peer, args, set())
        return Call(self.memory, root, self.memory.peer, args, self._advised)

    def _inside(self, folder: str) -> Path:
        if self.root is None:
            raise PermissionDeniedError("These tools were started with no project. Leave `root` out.")
        root = (self.root / storable(folder, "root", 1000)).resolve()
        if not root.is_relative_to(self.root):
            raise PermissionDeniedError("`root` is outside the project that these tools were started in. Leave it out.")
        return root

    def _audit(self, name: str, args: Mapping[str, Any], outcome: Mapping[str, Any], seconds: float) -> None:
        """Names of arguments, not their text: a log must not hold what `purge` erases."""
        if self._audit_log:
            entry = {
                "at": dates.precise(),
                "tool": name[:80],
                "profile": self.memory.profile,
                "arguments": sorted(args),
                **outcome,
                "ms": round(seconds * 1000),
            }
            with (
                self._lock,
                files.storage_errors("write the audit log"),
                open(self._audit_log, "a", encoding="utf-8") as log,
            ):
                log.write(json.dumps(entry) + "\n")


def _checked(tool: Tool, arguments: Mapping[str, Any] | str | None) -> dict[str, Any]:
    try:
        given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping):
        raise InputError("The arguments are not a JSON object. Pass one.")
    known = tool.input_schema["properties"]
    args = {}
    for key, value in given.items():
        name = key if key in known else _ALSO_CALLED.get(key, key)
        if name not in known:
            raise InputError(f"{tool.name} has no argument {one_line(str(key))!r}. It takes: {', '.join(known)}.")
        kind = known[name]["type"]
        # Go's callers send zero values for what they leave out.
        if value is None or (value == "" and name != "query") or (kind == "integer" and value == 0):
            continue
        value = _as_meant(value, kind)
        if name != "proof" and not _fits(value, kind):  # a proof's own reader says more exactly what is wrong
            raise InputError(f"`{name}` has the wrong type. Pass {_TYPES[kind][1]}.")
        args[name] = choice(f"`{name}`", value, tuple(known[name]["enum"])) if "enum" in known[name] else value
    return args


def _as_meant(value: Any, kind: str) -> Any:
    """Models send one item or JSON text for a list, 5.0 or "5" for 5, and a chat's numeric id as a number."""
    if kind == "array" and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(value), list | dict):
                return listed
        return [value]
    if kind == "integer" and re.fullmatch(r"[1-9][0-9]{0,30}(\.0)?", str(value)):
        return min(int(float(value)), 10**9)
    return str(value) if kind == "string" and type(value) is int else value


def _fits(value: Any, kind: str) -> bool:
    if isinstance(value, list):
        return kind == "array" and all(isinstance(item, str) for item in value)
    return (
        not (kind == "integer" and isinstance(value, int) and not 0 < value <= 10**9) and type(value) is _TYPES[kind][0]
    )
