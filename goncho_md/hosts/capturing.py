"""Keeping a session's events as evidence. They wait aside, to be written as one commit at a pause."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.hosts import caller
from goncho_md.hosts.events import Event
from goncho_md.hosts.switch import is_off
from goncho_md.memory import Memory
from goncho_md.text.patterns import lazy
from goncho_md.vault import dates
from goncho_md.vault.layout import PROFILES, WORKSPACE
from goncho_md.vault.spool import Spool

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt",
    "PreToolUse": "pre_tool_use",
    "PostToolUse": "post_tool_use",
    "PostToolUseFailure": "tool_failure",
    "PreCompact": "compact",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "Stop": "stop",
    "SessionEnd": "session_end",
}

_BATCH = 100
_OUR_TOOL = lazy(r"goncho[-_](?:md|context|search|recall|remember|review|handoff)")
_OUR_COMMAND = lazy(r"(?:^|[\s;&|(/])(?:goncho-md|-m goncho_md)\s")
_SEARCH = lazy(r"(?i)grep|search|\b(?:rg|ag|ack|find|findstr|select-string)\b")
_VARIABLE = lazy(r"\$\{?(\w+)}?")
_COMMAND_READ = 4000
# A result is often JSON, in which a line ends with the two characters `\n`.
_LINE_END = lazy(r"(?<=\n)|(?<=\\n)")
# As a search of a folder with a vault in it names them.
_OUR_FILE = lazy(r"(?:profiles/[^/\s]{1,200}|workspace)/(?:claims|evidence|handoffs|slots|summaries)/\S{1,300}\.md[:-]")


def capture(memory: Memory, state: Spool, event: Event, root: Path | None) -> None:
    from goncho_md.write.transcripts import as_text

    # A call is repeated by its result. Some hosts tell of the two at once.
    is_empty = (event.name == "PreToolUse" and event.output is None) or (
        event.name == "UserPromptSubmit" and not event.prompt
    )
    if event.name not in EVENTS or is_empty or _reads_memory(memory, event, root):
        return
    fields = {
        "content": event.prompt or event.answer,
        "input": event.command or event.arguments,
        "output": event.output,
        "error": event.error,
    }
    entry = {name: as_text(value) for name, value in fields.items() if value}
    if "output" in entry:
        entry["output"] = "".join(line for line in _LINE_END.split(entry["output"]) if not _OUR_FILE.search(line))
    entry |= {
        "event": "assistant_response" if event.name == "Stop" and event.answer else EVENTS[event.name],
        "observed_at": dates.precise(),
        "session_key": event.session,
        "tool_name": event.tool,
        "root": str(root or ""),
    }
    state.add("event", entry)
    if event.name == "PreCompact" or (event.name == "Stop" and len(_waiting(state)) >= _BATCH):
        store(memory, state)


def _reads_memory(memory: Memory, event: Event, root: Path | None) -> bool:
    """As evidence, a copy of a memory would outlive its being forgotten."""
    if _OUR_TOOL.search(event.tool) or _OUR_COMMAND.search(event.command):
        return True
    if not event.tool:
        return False
    project = Path(os.path.realpath(root or event.folder))
    ours = []
    for vault in (Path(os.path.realpath(one.path)) for one in (memory, memory.team) if one):
        ours += [vault / PROFILES, vault / WORKSPACE] if project.is_relative_to(vault) else [vault]
    is_search = _SEARCH.search(f"{event.tool} {event.command}")
    named = {Path(os.path.realpath(event.folder / word)) for word in _words(event)}
    return any(
        str(folder) in event.command
        or path.is_relative_to(folder)
        or (is_search and folder.is_relative_to(path) and not path.is_relative_to(project))
        for folder in ours
        for path in named
    )


def _words(event: Event) -> Iterator[str]:
    """Whatever in a call may be a path, as a shell would spell it out."""
    command = event.command[:_COMMAND_READ]
    reader = shlex.shlex(command, posix=True, punctuation_chars=";&|()<>=")
    reader.whitespace_split = True
    reader.commenters = ""
    reader.escape = "" if os.name == "nt" else reader.escape
    try:
        words = list(reader)
    except ValueError:  # a quote is left open
        words = command.split()
    given = [value for value in event.arguments.values() if isinstance(value, str) and len(value) < _COMMAND_READ]
    for word in (".", *event.files, *words, *given):
        if word.isprintable():
            yield os.path.expanduser(_VARIABLE.sub(lambda name: caller.getenv(name[1]) or name[0], word))


def store(memory: Memory, state: Spool) -> None:
    """They are counted, not cleared, as another hook may be adding one just now."""
    before = max(state.read("stored"), default=0)
    if events := state.read("event")[before:]:
        silenced = {root for root in {event.get("root") for event in events} if root and is_off(Path(root))}
        with memory.batch():
            for event in (event for event in events if event.get("root") not in silenced):
                root = event.get("root") or ""
                try:
                    memory.capture(event, root=root if os.path.isdir(root) else None)
                except InputError as error:  # one that can never be stored must not hold up the rest
                    import logging

                    logging.getLogger(__name__).warning("goncho-md: an event was not kept. %s", error)
        state.add("stored", before + len(events))


def _waiting(state: Spool) -> list[Any]:
    return state.read("event")[max(state.read("stored"), default=0) :]
