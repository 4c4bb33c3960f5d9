"""Hook events and answers. Hosts word them differently, and only this file and their records know how."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from goncho_md.errors import InputError
from goncho_md.hosts import caller
from goncho_md.model.hosts import HOSTS
from goncho_md.sync.transfer.typed import typed
from goncho_md.text.patterns import lazy

_PATCHED = lazy(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)", re.MULTILINE)
_SHOWN = lazy(r"(?:^|[;&|(\n])[ \t]*(?:cat|sed|head|tail|nl|less|bat|type|Get-Content)[ \t]([^;&|>)\n]*)")
_WORD = lazy(r"""'([^']+)'|"([^"]+)"|(\S+)""")
_MOST_FILES = 50
_END_OF_LOG = 4_000_000


class Event(NamedTuple):
    """`name` is Claude Code's for it. `agent` is a subagent's id, and `prompt` only what the user typed.

    `files` are those that the tool reads, or with `edits` changes. `attended` says that a person reads each answer
    as it comes, and `scripted` that a program runs the agent. Neither is set if the host does not tell. `continued`
    marks a stop after a hook made the agent go on. `instructed` says that the agent has the host's instruction files.

    A host that can add context only after a tool call sends one event for it: a PreToolUse that has its `output`.
    """

    name: str
    session: str
    folder: Path
    started_in: Path | None = None
    agent: str = ""
    source: str = ""
    prompt: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = {}
    files: tuple[str, ...] = ()
    edits: bool = False
    command: str = ""
    output: object = None
    error: object = None
    answer: str = ""
    transcript: str = ""
    instructed: bool = False
    attended: bool = False
    scripted: bool = False
    continued: bool = False


class Answer(NamedTuple):
    """`context` is for the model, and `notice` for the user. `go_on` asks for one more turn in place of a stop."""

    context: str = ""
    notice: str = ""
    go_on: str = ""


def read_event(sent: Mapping[str, Any], host: str) -> Event:
    """An event that the host's record does not name has no `name`."""

    def text(*names: str) -> str:
        return next((str(sent[name]) for name in names if sent.get(name)), "")

    if host not in HOSTS:
        raise InputError(f"There is no host {host!r}. Use one of: {', '.join(HOSTS)}.")
    known = HOSTS[host]
    name = known.events.get(_own_name(sent), "")
    tool = text("tool_name")
    arguments = _arguments(sent.get("tool_input"))
    command = str(arguments.get("command") or "") if tool in known.shells else ""
    started_in = _started_in(sent, host)
    folder = caller.path(text("cwd") or started_in or ".").absolute()
    patched = _PATCHED.findall(command) if "apply_patch" in command else []
    named = _named_files(arguments) if tool in known.reads + known.edits else []
    # A subagent's prompt is its parent's words, and Gemini repeats the prompt at a stop.
    is_typed = name == "UserPromptSubmit" and not text("agent_id")
    driver = _driver(host, name, caller.path(text("transcript_path")))
    return Event(
        name=name,
        session=text("conversation_id", "session_id", "sessionId") or "unnamed",
        folder=folder,
        started_in=started_in,
        agent=text("agent_id"),
        source=text("source"),
        prompt=typed(text("prompt")) if is_typed else "",
        tool=tool,
        arguments=arguments,
        files=tuple(str(folder / file) for file in dict.fromkeys(named or patched or _shown_files(command, folder))),
        edits=tool in known.edits or bool(patched),
        command=command,
        output=_output(sent),
        error=sent.get("error") or sent.get("error_message"),
        answer=text("last_assistant_message", "prompt_response", "text"),
        transcript=text("transcript_path"),
        # Some subagents go without them, and so may a program that is built on Claude's SDK.
        instructed=not text("agent_id") and caller.getenv("CLAUDE_CODE_ENTRYPOINT") not in ("sdk-ts", "sdk-py"),
        attended=driver == "person",
        scripted=driver == "script",
        continued=bool(sent.get("stop_hook_active")),
    )


def reply(sent: Mapping[str, Any], host: str, answer: Answer) -> dict[str, Any] | None:
    """It never holds a decision on a tool call or a prompt."""
    name = _own_name(sent)
    fields: dict[str, Any] = {}
    if HOSTS[host].answer_form == "cursor":  # it shows a message only for what a hook stops
        fields = {"continue": True} if name == "beforeSubmitPrompt" else {}
        return fields | {"additional_context": answer.context} if answer.context else None
    if answer.context:
        fields["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": answer.context}
        if HOSTS[host].answer_form == "too":
            fields["additionalContext"] = answer.context
    if answer.notice:
        fields["systemMessage"] = answer.notice
    if answer.go_on and name == "Stop":
        fields |= {"decision": "block", "reason": answer.go_on}
    return fields or None


def _own_name(sent: Mapping[str, Any]) -> str:
    return str(sent.get("hook_event_name") or sent.get("hookEventName"))


def _arguments(given: object) -> Mapping[str, Any]:
    if isinstance(given, str):  # Cursor gives those of an MCP tool as JSON text
        with suppress(ValueError):
            given = json.loads(given)
    return given if isinstance(given, dict) else {}


def _output(sent: Mapping[str, Any]) -> object:
    output = sent.get("tool_response", sent.get("tool_output", sent.get("tool_result")))
    # Gemini and Copilot send more than the model gets.
    return output.get("llmContent", output.get("text_result_for_llm", output)) if isinstance(output, dict) else output


def _started_in(sent: Mapping[str, Any], host: str) -> Path | None:
    if host == "codex" and sent.get("tool_name"):
        return caller.cwd()  # a call's `cwd` is that of its command, while a hook runs in the session's folder
    roots = sent.get("workspace_roots")
    folder = caller.getenv(HOSTS[host].project_variable) or (roots[0] if roots and isinstance(roots, list) else None)
    return caller.path(str(folder)) if folder else None


def _named_files(value: object, key: str = "") -> list[str]:
    """Wherever the arguments have them: one path, a list of files or of edits, or the headers of a patch."""
    if isinstance(value, dict):
        return [file for name, inner in value.items() for file in _named_files(inner, name)]
    if isinstance(value, list):
        return [file for inner in value for file in _named_files(inner, key)]
    if key in ("file_path", "filePath", "notebook_path", "path", "files"):
        return [str(value)] if value else []
    return _PATCHED.findall(str(value)) if key in ("command", "input", "patch", "patchText") else []


def _shown_files(command: str, folder: Path) -> list[str]:
    """Codex has no tool for reading, and the others also use `cat` and `sed`."""
    if not command:
        return []
    words = ["".join(word) for rest in _SHOWN.findall(command) for word in _WORD.findall(rest)]
    return [word for word in words[:_MOST_FILES] if os.path.isfile(folder / word)]


def _driver(host: str, name: str, transcript: Path) -> Literal["person", "script"] | None:
    """Only these two hosts let a hook tell a person at a terminal from a script."""
    if host == "claude-code":
        entry, attended = caller.getenv("CLAUDE_CODE_ENTRYPOINT"), caller.getenv("CLAUDE_CODE_SESSION_ATTENDED")
        return "script" if attended == "0" or entry == "sdk-cli" else "person" if entry == "cli" else None
    if host != "codex" or name != "Stop" or not os.path.isfile(transcript):
        return None
    with suppress(OSError), open(transcript, "rb") as log:
        began = log.read(4000)
        # `codex exec resume` can carry on a session that began in a terminal, so the latest turn decides.
        log.seek(max(os.path.getsize(transcript) - _END_OF_LOG, 0))
        trigger = log.read().rpartition(b'"turn_trigger":')[2]
        if trigger.startswith(b'"user"'):
            return "person" if b'"originator":"codex-tui"' in began else None
        if trigger.startswith(b'"exec"') or b'"originator":"codex_exec"' in began:
            return "script"
    return None
