"""Every everyday command, hook event and tool, each in turn with its floor, on questions drawn anew for each run."""

import json
import random
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import GONCHO, Job, Ran, Result, require, run
from benchmarks.speed.processes import daemon
from goncho_md import Memory, Toolbox

_LOOK = """
import os, sys
folders = sys.argv[1:]
for folder in folders:
    for entry in os.scandir(folder):
        if entry.name not in (".git", ".goncho"):
            folders.append(entry.path) if entry.is_dir() else entry.stat()
"""
# What stands in braces is drawn for each call. Those that write come last.
COMMANDS = (
    "search {question}",
    "context {question}",
    "context {prompt}",
    "list",
    "get {id}",
    "status",
    "check",
    "doctor",
    "log",
    "log {id}",
    "why {id}",
    "slot list",
    "handoff load",
    "verify",
    "verify CLAUDE.md",
    "review list",
    "sync",
    "remember {fact}",
    "update {id} {fact}",
    "forget {id}",
)
EVENTS = {
    "SessionStart": {"source": "startup"},
    "SubagentStart": {"agent_id": "helper"},
    "UserPromptSubmit": {"prompt": "{prompt}"},
    "PreToolUse Bash": {"tool_input": {"command": "pytest -q {file}"}},
    "PreToolUse Read": {"tool_input": {"file_path": "{file}"}},
    "PreToolUse Edit": {"tool_input": {"file_path": "{file}"}},
    "PostToolUse Edit": {"tool_input": {"file_path": "{file}"}},
    "Stop": {},
    "SessionEnd": {},
}
TOOLS = {
    "goncho_search": {"query": "{prompt}"},
    "goncho_recall": {"query": "{prompt}"},
    "goncho_context": {"query": "{prompt}"},
    "goncho_context ids": {"ids": ["{id}"]},
    "goncho_review": {"action": "list"},
    "goncho_handoff": {"action": "load"},
    "goncho_remember": {"content": "{fact}"},
}


class Doors:
    """A vault that has been used in its project before, so that its index and its reports are there."""

    def __init__(self, job: Job) -> None:
        self.vault, self.root = corpus.citing(job.work, job.size), corpus.library(job.work)
        self._material, self._rng = material.load(job.work), random.Random()
        corpus.restore(self.vault)
        corpus.git(self.root, "reset", "-q", "--hard")
        self._ids = [file.stem[-10:] for file in self.vault.glob(f"{corpus.SHELF}/claims/**/*.md")]
        self._rng.shuffle(self._ids)
        self._files = corpus.git(self.root, "ls-files", "*.py").splitlines()
        time.sleep(0.1)  # what was saved within the clock's last tick is read again
        self.command("verify")

    def drawn(self, shape: object) -> object:
        if isinstance(shape, dict):
            return {key: self.drawn(value) for key, value in shape.items()}
        if isinstance(shape, list):
            return [*map(self.drawn, shape)]
        question, file = self._rng.choice(self._material.questions), self._rng.choice(self._files)
        return str(shape).format(
            question=question,
            prompt=f"{question} Look in {file}.",
            file=file,
            fact=f"{self._material.text(self._rng)} See `{file}`.",
            id=self._ids.pop() if "{id}" in str(shape) else "",
        )

    def command(self, line: str, given: str = "") -> Ran:
        words = self.drawn(line.split())
        return run(*GONCHO, "--vault", self.vault, *words, cwd=self.root, given=given, may_find=True)

    def event(self, name: str) -> Ran:
        event, _, tool = name.partition(" ")
        sent = {"hook_event_name": event, "tool_name": tool, "session_id": uuid.uuid4().hex, "cwd": str(self.root)}
        return self.command("hook", json.dumps(sent | self.drawn(EVENTS[name])))

    def verify_an_edit(self) -> Ran:
        with (self.root / self._rng.choice(self._files)).open("a") as file:
            file.write("# edited\n")
        return self.command("verify")


def commands(job: Job) -> Iterator[Result]:
    doors = Doors(job)
    work = {f"hook {name}": partial(doors.event, name) for name in EVENTS}
    work |= {line: partial(doors.command, line) for line in COMMANDS}
    work["verify after one edit"] = doors.verify_an_edit
    look = partial(run, sys.executable, "-P", "-c", _LOOK, doors.vault, doors.root)
    for name, call in work.items():
        yield from _in_turns(f"`{name}`", job, lambda call=call: call().cpu_ms, lambda: look().cpu_ms)


def tools(job: Job) -> Iterator[Result]:
    doors = Doors(job)
    with Memory.open(doors.vault) as memory:
        toolbox = Toolbox(memory, root=doors.root)

        def call(name: str) -> float:
            arguments, start = doors.drawn(TOOLS[name]), time.process_time()
            toolbox.call(name.split()[0], arguments)
            return 1000 * (time.process_time() - start)

        for name in TOOLS:
            call(name)
            yield from _in_turns(f"the tool `{name}`", job, partial(call, name), partial(call, "goncho_search"), 30)


def beside_a_resident(job: Job) -> Iterator[Result]:
    """By the clock, as the work is done in another process."""
    doors = Doors(job)
    with daemon(job, doors.vault):
        for name in ("UserPromptSubmit", "PreToolUse Bash", "PreToolUse Read", "PreToolUse Edit", "Stop"):
            answers = [doors.event(name).output for _ in range(3)]
            require(any(answers) or name != "UserPromptSubmit" or job.size < 1000, "No prompt got any context.")
            yield from _in_turns(
                f"`hook {name}` beside a resident process",
                job,
                lambda name=name: doors.event(name).ms,
                lambda: run(sys.executable, "-P", "-c", "").ms,
                20,
            )


def _in_turns(
    name: str, job: Job, work: Callable[[], float], floor: Callable[[], float], most: int = 7
) -> Iterator[Result]:
    pairs = [(work(), floor()) for _ in job.rounds(most, 3)]
    yield Result(name, job.size, [ms for ms, _ in pairs])
    yield Result(f"{name}.floor", job.size, [ms for _, ms in pairs])
