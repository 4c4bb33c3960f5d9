"""Commands and hook events, as whole processes."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.speed import corpus
from benchmarks.speed.doors.scene import Scene, filled
from benchmarks.speed.measure import Ran, Result, require, run
from benchmarks.speed.processes import daemon

# Only the last command of a line is timed. `{made}` is the id of what the one before it made.
EVERYDAY = (
    "search {question}",
    "context {question}",
    "context {prompt}",
    "list",
    "get {id}",
    "status",
    "log",
    "log {id}",
    "why {id}",
    "verify",
    "verify CLAUDE.md",
    "review list",
    "sync",
    "remember {fact}",
    "remember {fact}; update {made} {text}",
    "remember {fact}; forget {made}",
)
RARER = (
    "check",
    "doctor",
    "tidy",
    "audit --json",
    "export {scratch}.jsonl",
    "connect claude-code --no-import",
    "init {scratch}",
    "slot create {name} {text}",
    "slot set {name} {text}",
    "slot set {name} {text}; slot replace {name} {question}",
    "slot set {name} {text}; slot append {name} {question}",
    "slot set {name} {text}; slot get {name}",
    "slot set {name} {text}; slot delete {name}",
    "slot list",
    "message {name} Ana {text}",
    "message {name} Ana {text}; consolidate {name}",
    "anchor add {text}",
    "anchor check {question}",
    "handoff save {name} {text}",
    "handoff load",
    "action add {text}",
    "action add {text} --id {name}; action signal {name} blocked",
    "action add {text} --id {name}; action complete {name}",
    "action list",
    "action next",
    "new note {name} --no-edit",
    "edit {id}",
    "feedback {id} helped",
    "remember {fact}; confirm {made}",
    "remember {fact}; diff HEAD~1",
    "remember {fact}; revert HEAD",
    "snapshot {name}",
    "snapshot {name}; remember {fact}; rollback {name}",
    "import CLAUDE.md",
    "mount yaml; mount yaml --remove",
    "off; on",
    "on; off",
    "on",
)
WITH_A_REMOTE = ("pull", "remember {fact}; push")
WITH_A_TEAM = ("trust", "remember {fact}; share {made}", "publish", "publish --check")
ERASING = ("remember {fact}; purge {made} --yes",)  # last, as it empties the caches
EVENTS = {
    "SessionStart": {"source": "startup"},
    "SubagentStart": {"agent_id": "helper"},
    "UserPromptSubmit": {"prompt": "{prompt}"},
    "PreToolUse Bash": {"tool_input": {"command": "pytest -q {file}"}},
    "PreToolUse Read": {"tool_input": {"file_path": "{file}"}},
    "PreToolUse Edit": {"tool_input": {"file_path": "{file}"}},
    "PostToolUse Edit": {"tool_input": {"file_path": "{file}"}},
    "PostToolUseFailure Bash": {"tool_input": {"command": "pytest -q {file}"}, "error": "{text}"},
    "PreCompact": {},
    "SubagentStop": {"agent_id": "helper"},
    "Stop": {},
    "SessionEnd": {},
}


def commands(scene: Scene) -> Iterator[Result]:
    def timed(*lines: str) -> Iterator[Result]:
        for line in lines:
            yield from scene.in_turns(title(line), partial(_command, scene, line), scene.look, 5)

    def after_an_edit() -> float:
        with (scene.root / scene.draw()["file"]).open("a") as file:
            file.write("# edited\n")
        return scene.goncho("verify").cpu_ms

    def decision() -> float:
        return scene.goncho("review", "resolve", scene.proposal(), "accept").cpu_ms

    scratch = scene.job.work / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    yield from timed(*EVERYDAY)
    yield from scene.in_turns("`verify` after one edit", after_an_edit, scene.look, 5)
    yield from scene.in_turns("`review resolve ID accept`", decision, scene.look, 5)
    yield from timed(*RARER)
    corpus.git(scratch, "clone", "-q", "--bare", str(scene.vault), "remote.git")
    corpus.git(scene.vault, "remote", "add", "origin", str(scratch / "remote.git"))
    yield from timed(*WITH_A_REMOTE)
    scene.goncho("init", "memory")
    yield from timed(*WITH_A_TEAM)
    scene.goncho("trust", "--remove")
    yield from timed(*ERASING)


def title(line: str) -> str:
    drawn = {name: name.upper() for name in ("question", "prompt", "text", "fact", "id", "name", "scratch")}
    return f"`{line.split('; ')[-1].format(made='ID', **drawn)}`"


def _command(scene: Scene, line: str) -> float:
    drawn = scene.draw()
    *before, last = (command.split() for command in line.split(";"))
    for words in before:
        drawn["made"] = json.loads(scene.goncho(*filled(words, drawn), "--json").output).get("id")
    return scene.goncho(*filled(last, drawn)).cpu_ms


def hooks(scene: Scene) -> Iterator[Result]:
    _event(scene, "SessionStart")  # it leaves a handoff for each session that an earlier run did not end
    for name in EVENTS:
        yield from scene.in_turns(f"`hook {name}`", lambda name=name: _event(scene, name).cpu_ms, scene.look, 5)


def beside_a_resident(scene: Scene) -> Iterator[Result]:
    """By the clock, as the work is done in another process. The floor is an empty Python."""
    with daemon(scene.job, scene.vault):
        for name in ("UserPromptSubmit", "PreToolUse Bash", "PreToolUse Read", "PreToolUse Edit", "Stop"):
            answers = [_event(scene, name).output for _ in range(3)]
            require(any(answers) or name != "UserPromptSubmit" or scene.job.size < 1000, "No prompt got any context.")
            yield from scene.in_turns(
                f"`hook {name}` beside a resident process",
                lambda name=name: _event(scene, name).ms,
                lambda: run(sys.executable, "-P", "-c", "").ms,
                20,
            )


def _event(scene: Scene, name: str) -> Ran:
    """A session is not told the same thing twice, so each event is the first of a new one."""
    (event, _, tool), drawn = name.partition(" "), scene.draw()
    sent = {"hook_event_name": event, "tool_name": tool, "session_id": drawn["name"], "cwd": str(scene.root)}
    return scene.goncho("hook", given=json.dumps(sent | filled(EVENTS[name], drawn)))
