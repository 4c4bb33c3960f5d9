"""The one command that a model on trial has. It stands in for the host, and logs all that passes."""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.packs.hooks import fire
from benchmarks.recall.batches import read_lines
from goncho_md import GonchoError, Memory, Toolbox
from goncho_md.hosts.advice import HOW_TO_REPAIR, INSTRUCTIONS
from goncho_md.hosts.mcp_server import result_text

PLAIN_FILE = "CLAUDE.local.md"
_MOST_PRINTED = 20_000


class Desk:
    """`folder` has `setup.json`, `log.jsonl`, and for each repository a folder with its checkout and its vault."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._setup = json.loads((folder / "setup.json").read_bytes())
        self._log = read_lines(folder / "log.jsonl")
        self._at = sum(row["kind"] == "answer" for row in self._log)

    def do(self, verb: str, text: str) -> str:
        if self._at == len(self._setup["tasks"]):
            return "There are no more tasks."
        if verb == "start":
            return self._start()
        if verb == "sh":
            return self._shell(text)
        if verb == "answer" and text.strip():
            self._note("answer", text)
            return Desk(self._folder).do("start", "")
        if verb.startswith("goncho_") and self._setup["arm"] == "ours":
            return self._tool(verb, text)
        return "Use start, sh, answer or the name of a tool, with the text on standard input."

    @property
    def _task(self) -> Any:
        return self._setup["tasks"][self._at]

    @property
    def _project(self) -> Path:
        return self._folder / str(self._task["name"]) / str(self._task["name"])

    def _said(self, *kinds: str) -> list[str]:
        return [row["text"] for row in self._log if row["task"] == self._task["id"] and row["kind"] in kinds]

    def _note(self, kind: str, text: str, **more: str) -> str:
        with (self._folder / "log.jsonl").open("a", encoding="utf-8") as log:
            log.write(json.dumps({"task": self._task["id"], "kind": kind, "text": text, **more}) + "\n")
        return text

    def _memory(self) -> Memory:
        return Memory.open(self._project.with_name("vault"), retrieval="hybrid")

    def _hook(self, memory: Memory, name: str, **event: object) -> str:
        session = {"session_id": self._task["id"], "cwd": str(self._project), **event}
        text = self._note("hook", fire(memory, session, name, self._project))
        return text and f"<system-reminder>\n{name} hook additional context: {text}\n</system-reminder>\n"

    def _start(self) -> str:
        if shown := self._said("start"):
            return shown[0]
        before = after = ""
        if self._setup["arm"] == "file":
            before = self._plain_file()
        elif self._setup["arm"] == "ours":
            with self._memory() as memory:
                shutil.rmtree(memory.spool, ignore_errors=True)  # or this session would get the last one's handoff
                tools = "\n".join([INSTRUCTIONS, *map(json.dumps, Toolbox(memory).schemas(lean=True))])
                before = f"MCP server goncho-md:\n{self._note('tools', tools)}\n\n{self._hook(memory, 'SessionStart')}"
                after = self._hook(memory, "UserPromptSubmit", prompt=self._task["prompt"])
        head = f"===== Session {self._at + 1} of {len(self._setup['tasks'])}, in the project {self._task['name']} ====="
        return self._note("start", f"{head}\n{before}\nUser: {self._task['prompt']}\n{after}")

    def _plain_file(self) -> str:
        file = self._project / PLAIN_FILE
        text = self._note("file", file.read_text("utf-8"))
        if len(text) > _MOST_PRINTED:
            text = f"(Too long to print. Unless you have done so for this project, read all of {file} now.)"
        return f"<system-reminder>\nContents of {PLAIN_FILE} (the user's project instructions):\n{text}\n</system-reminder>\n"  # noqa: E501

    def _shell(self, command: str) -> str:
        added = ""
        if self._setup["arm"] == "ours":
            with self._memory() as memory:
                added = self._hook(memory, "PreToolUse", tool_name="Bash", tool_input={"command": command})
        ran = subprocess.run(["bash", "-c", command], cwd=self._project, capture_output=True, check=False)
        output = (ran.stdout + ran.stderr).decode(errors="replace")[:_MOST_PRINTED]
        return added + self._note("shell", output, asked=command)

    def _tool(self, name: str, arguments: str) -> str:
        with self._memory() as memory:
            try:
                text = result_text(name, Toolbox(memory, root=self._project).call(name, arguments))
            except GonchoError as error:
                return self._note("refused", str(error), tool=name, asked=arguments)
        # A server lives as long as its session, and says this once.
        if any(HOW_TO_REPAIR in earlier for earlier in self._said("tool")):
            text = text.replace(f"\n{HOW_TO_REPAIR}\n", "")
        return self._note("tool", text, tool=name, asked=arguments)
