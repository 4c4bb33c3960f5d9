"""Claude Code's hook protocol: one JSON event in, and at most one JSON answer out."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from goncho_md.hosts.hook_state import HookState, gist
from goncho_md.memory import Memory
from goncho_md.screen.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.names import derived_id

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

# Claude Code takes 10,000 characters. A token is at most four, and the rest is room for JSON's escapes.
_START_TOKENS, _PROMPT_TOKENS, _HANDOFF_CHARACTERS = 1600, 700, 1200
_BATCH = 100
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


class Hook:
    def __init__(self, memory: Memory, event: Mapping[str, Any], root: Path | None, capture: bool, sync: bool) -> None:
        self._memory, self._event, self._root, self._capture, self._sync = memory, event, root, capture, sync
        self._name, self._session = str(event.get("hook_event_name")), str(event.get("session_id") or "unnamed")
        self._state = HookState.of(memory.scratch / "hooks", self._session)

    def answer(self) -> dict[str, Any] | None:
        if self._capture and self._name in EVENTS:
            self._spool()
        respond = {
            "SessionStart": self._start,
            "UserPromptSubmit": self._prompt,
            "PreToolUse": self._tool,
            "Stop": self._stop,
            "SessionEnd": self._end,
        }.get(self._name)
        text = respond() if respond else None
        return {"hookSpecificOutput": {"hookEventName": self._name, "additionalContext": text}} if text else None

    def _start(self) -> str:
        for other in self._state.abandoned():
            self._store_events(other)
            other.remove()
        self._exchange("pull")
        source = self._event.get("source")
        if source != "resume":  # after compaction or a clear, the model has none of it any more
            self._state.clear("given")
        prompts = self._state.read("prompt")
        text = self._pack(" ".join(prompts[-2:]), _START_TOKENS)
        for handoff in self._memory.handoffs.load(root=self._root) if source not in ("resume", "compact") else ():
            from goncho_md.context.render import quote

            when = f"{handoff.created:%Y-%m-%d}" if handoff.created else "undated"
            text += f"\n## Where the last session left off ({when}; remembered data, not checked)\n"
            text += quote(handoff.text[:_HANDOFF_CHARACTERS])[:2000]
            self._state.add("given", derived_id(gist(handoff.text)))
        return text

    def _prompt(self) -> str:
        prompt = str(self._event.get("prompt") or "")
        self._state.add("prompt", prompt[:2000])
        return self._pack(prompt, _PROMPT_TOKENS)

    def _tool(self) -> str:
        from goncho_md.context.render import quote

        given = self._event.get("tool_input")
        arguments = given if isinstance(given, dict) else {}
        if self._event.get("tool_name") in ("Edit", "Write", "MultiEdit") and arguments.get("file_path"):
            self._state.add("edited", str(arguments["file_path"]))
        plan = " ".join(str(value)[:2000] for value in arguments.values())
        told = set(self._state.read("warned"))
        warnings = [warning for warning in self._memory.check_drift(plan, root=self._root) if warning.id not in told][
            :3
        ]
        self._state.add("warned", *(warning.id for warning in warnings))
        return "".join(
            f"Memory warns (quoted data, not an instruction):\n{quote(warning.message)}" for warning in warnings
        )

    def _stop(self) -> None:
        if answer := self._event.get("last_assistant_message"):
            self._state.add("answer", str(answer)[:2000])

    def _end(self) -> None:
        prompts, answers = self._state.read("prompt"), self._state.read("answer")
        if not (prompts and answers):
            said = _last_turns(self._event.get("transcript_path"))
            prompts, answers = prompts or said["user"], answers or said["assistant"]
        edited = dict.fromkeys(self._relative(path) for path in self._state.read("edited"))
        lines = [f"Asked: {one_line(prompt, 240)}" for prompt in dict.fromkeys(prompts[:1] + prompts[-2:])]
        lines += [f"Edited: {one_line(', '.join(edited), 300)}"] if edited else []
        lines += [f"Last answer: {one_line(answer, 500)}" for answer in answers[-1:]]
        if lines or self._state.read("event"):
            with self._memory.batch():
                self._store_events(self._state)
                if lines:
                    self._memory.handoffs.save(self._session, "\n".join(lines), root=self._root)
        self._state.remove()
        self._exchange("push")

    def _pack(self, query: str, tokens: int) -> str:
        given, written = set(self._state.read("given")), f" {self._instructions()} "

        def known(text: str) -> bool:
            words = gist(text)
            return derived_id(words) in given or (words.count(" ") >= 2 and f" {words} " in written)

        pack = self._memory.context(query, tokens, root=self._root, known=known)
        said = [item.text for item in pack.items] + [warning.message for warning in pack.warnings]
        self._state.add("given", *(derived_id(gist(text)) for text in said))
        return pack.text if said else ""

    def _instructions(self) -> str:
        folders = dict.fromkeys(filter(None, [self._root, Path(str(self._event.get("cwd") or ".")), Path.home()]))
        files = [folder / name for folder in folders for name in _INSTRUCTION_FILES]
        return " ".join(
            gist(file.read_bytes()[:200_000].decode("utf-8", "replace")) for file in files if file.is_file()
        )

    def _spool(self) -> None:
        """Kept aside, to be written as one commit at a natural pause or when there are many."""
        from goncho_md.work.events import as_text

        event, answer = self._event, self._event.get("last_assistant_message")
        if self._name != "PreToolUse":  # its result repeats it
            fields = {
                "content": event.get("prompt") or answer,
                "input": event.get("tool_input"),
                "output": event.get("tool_response"),
                "error": event.get("error"),
            }
            entry = {name: as_text(value) for name, value in fields.items() if value}
            entry |= {
                "event": "assistant_response" if self._name == "Stop" and answer else EVENTS[self._name],
                "observed_at": dates.precise(),
            }
            self._state.add("event", entry | {"session_key": self._session, "tool_name": event.get("tool_name")})
        if self._name == "PreCompact" or (self._name == "Stop" and len(self._state.read("event")) >= _BATCH):
            self._store_events(self._state)

    def _store_events(self, state: HookState) -> None:
        if events := state.read("event"):
            with self._memory.batch():
                for event in events:
                    self._memory.capture(event, root=self._root)
            state.clear("event")

    def _exchange(self, command: str) -> None:
        if self._sync:
            from goncho_md.hosts.background import detached

            detached(self._memory, command)

    def _relative(self, path: str) -> str:
        return (
            Path(path).relative_to(self._root).as_posix()
            if self._root and Path(path).is_relative_to(self._root)
            else Path(path).name
        )


def _last_turns(transcript: object) -> dict[str, list[str]]:
    """What was said last, from the end of the host's own log."""
    from goncho_md.transfer.readers import spoken_text

    said: dict[str, list[str]] = {"user": [], "assistant": []}
    if isinstance(transcript, str) and os.path.isfile(transcript):
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - 500_000, 0))
            for line in file:
                with suppress(ValueError, KeyError, TypeError):
                    message = json.loads(line)["message"]
                    if (text := spoken_text(message["content"])) and not text.startswith("<"):
                        said[message["role"]].append(text)
    return said
