"""Running the user's own agent unattended. It can read one project and call one server of ours, and nothing else.

The agent starts in an empty folder and is only pointed at the project. So it loads none of the project's settings,
hooks, plugins or instructions, whether or not the user trusts that project, and leaves nothing there.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from goncho_md import files
from goncho_md.errors import GonchoError, InputError, NotFoundError
from goncho_md.text.text import printable
from goncho_md.vault.settings import user_folder

# Not our usual server's name, since hosts merge entries of one name.
_SERVER = "goncho-task"
# It replaces a host's own instructions on writing code, which every request would pay for.
_ROLE = "You read a project's files to carry out one task. You cannot change them, and nobody can answer a question."


class _StoppedError(Exception):
    pass


@dataclass
class _Job:
    agent: Agent
    program: str
    root: Path
    server: list[str]
    folder: Path
    stop: threading.Event
    cleanup: ExitStack

    def file(self, name: str, content: Any) -> str:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return str(path)

    def call(self, args: Sequence[str], given: str = "", **variables: str) -> str:
        """What the program prints. Files stand in for pipes, which a child that outlives it would hold open."""
        if self.program.lower().endswith((".cmd", ".bat")) and (marks := set("".join(args)) & set("%&|<>^\r\n")):
            raise InputError(
                f"Windows would read {min(marks)!r} in a path or a model's name as a command to {self.program}. "
                "Use one without it, or another agent."
            )
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
            source.write(given.encode(errors="replace"))
            source.seek(0)
            process = subprocess.Popen(
                [self.program, *args],
                cwd=self.folder,
                env=os.environ | {"PWD": str(self.folder), "NO_COLOR": "1", "GONCHO_NO_HOOKS": "1"} | variables,
                stdin=source,
                stdout=out,
                stderr=log,
                start_new_session=True,
            )
            try:
                while process.poll() is None:
                    if self.stop.wait(0.05):
                        raise _StoppedError
            finally:
                _end(process)
            out.seek(0)
            log.seek(0)
            printed, logged = (file.read().decode(errors="replace").strip() for file in (out, log))
        if process.returncode:
            lines = [line[:300] for text in (logged, printed) for line in text.splitlines()[-8:]]
            raise self.failure("\n".join(lines) or f"It ended with status {process.returncode}.")
        return printed

    def ask(self, *args: str, **variables: str) -> Any:
        try:
            return json.loads(self.call(args, **variables))
        except json.JSONDecodeError as error:
            raise self.failure(f"`{' '.join(args[:2])}` did not print JSON.") from error

    def failure(self, words: str) -> GonchoError:
        return GonchoError(
            f"{self.agent.title} failed:\n{printable(words)}\n"
            f"Run `{self.agent.program}` yourself, to see that it is logged in and up to date."
        )


def _claude(job: _Job, options: list[str], prompt: str) -> str:
    server = {"command": job.server[0], "args": job.server[1:], "alwaysLoad": True}
    args = [
        *("--print", "--no-session-persistence", "--disable-slash-commands", "--system-prompt", _ROLE),
        *("--setting-sources", "user", "--settings", job.file("settings.json", {"disableAllHooks": True})),
        *("--strict-mcp-config", "--mcp-config", job.file("servers.json", {"mcpServers": {_SERVER: server}})),
        *("--tools", "Read,Grep,Glob", "--allowedTools", f"mcp__{_SERVER}", "--permission-mode", "dontAsk"),
        *("--add-dir", str(job.root)),
    ]
    return job.call([*args, *options], prompt, CLAUDE_CODE_DISABLE_AUTO_MEMORY="1", CLAUDE_CODE_DISABLE_CLAUDE_MDS="1")


def _codex(job: _Job, options: list[str], prompt: str) -> str:
    """Codex reads with shell commands, so its sandbox is what keeps them from writing and from the network."""
    features = ("hooks", "plugins", "apps", "multi_agent", "memories", "goals", "image_generation", "browser_use")
    off = [f"--config=features.{name}=false" for name in (*features, "computer_use")]
    servers = tomlkit.inline_table()
    servers.update({theirs["name"]: {"enabled": False} for theirs in job.ask("mcp", "list", "--json", *off)})
    servers[_SERVER] = {
        "command": job.server[0],
        "args": job.server[1:],
        "env_vars": [name for name in os.environ if name.startswith(("GONCHO_", "XDG_", "PYTHON"))],
        "required": True,
        "startup_timeout_sec": 60,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],
    }
    settings = [f"mcp_servers={servers.as_string()}", "approval_policy=never", "web_search=disabled", "notify=[]"]
    settings += ["skills.include_instructions=false", "project_doc_max_bytes=0", "agents.enabled=false"]
    # A command that one of the user's rules allows would run outside the sandbox.
    args = ["exec", "--sandbox", "read-only", "--ignore-rules", "--ephemeral", "--skip-git-repo-check", *off]
    return job.call([*args, *(f"--config={setting}" for setting in settings), *options, "-"], prompt)


def _gemini(job: _Job, options: list[str], prompt: str) -> str:
    """These are the empty folder's settings, which rank above the user's and below an administrator's."""
    settings = {
        "mcpServers": {_SERVER: {"command": job.server[0], "args": job.server[1:], "trust": True}},
        "tools": {
            # This list denies every other tool, even that of a trusted server.
            "core": ["read_file", "list_directory", "glob", "grep_search", f"mcp_{_SERVER}_*"],
            "exclude": ["run_shell_command", "write_file", "replace", "web_fetch", "google_web_search"],
        },
        "context": {"includeDirectories": [str(job.root)], "includeDirectoryTree": False},
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "experimental": {"enableAgents": False, "autoMemory": False},
    }
    job.file(".gemini/settings.json", settings)
    for kept in ("tmp", "history"):  # no flag keeps it from saving the conversation, under the folder's name
        saved = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", kept, job.folder.name)
        job.cleanup.callback(shutil.rmtree, saved, ignore_errors=True)
    args = ["--approval-mode", "default", "--extensions", "none", "--allowed-mcp-server-names", _SERVER, *options]
    return job.call(args, prompt, GEMINI_CLI_TRUST_WORKSPACE="true", GEMINI_SYSTEM_MD=job.file("role.md", _ROLE))


def _opencode(job: _Job, options: list[str], prompt: str) -> str:
    """The user's own plugins stay, since some of them are how it logs in."""
    variables = {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DB": ":memory:"}
    theirs = job.ask("debug", "config", **variables)
    allowed = dict.fromkeys(("read", "list", "glob", "grep", f"{_SERVER}_*"), "allow")
    permission = {"*": "deny", **allowed, "external_directory": {str(job.root / "*"): "allow"}}
    settings = {
        "mcp": {name: {"enabled": False} for name in theirs.get("mcp", ())}
        | {_SERVER: {"type": "local", "command": job.server, "timeout": 60_000}},
        "agent": {_SERVER: {"mode": "primary", "prompt": _ROLE, "permission": permission}},
        "share": "disabled",
        "snapshot": False,
        "lsp": False,  # a language server may run the project's code
    }
    variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
    return job.call(["run", "--agent", _SERVER, "--title", _SERVER, *options], prompt, **variables)


class Agent(NamedTuple):
    title: str
    program: str
    start: Callable[[_Job, list[str], str], str]


AGENTS = {
    "claude-code": Agent("Claude Code", "claude", _claude),
    "codex": Agent("Codex", "codex", _codex),
    "gemini": Agent("Gemini CLI", "gemini", _gemini),
    "opencode": Agent("opencode", "opencode", _opencode),
}


def installed() -> list[str]:
    return [name for name, agent in AGENTS.items() if _find(agent)]


def run(
    agent: str, prompt: str, root: Path, server: Sequence[str], stop: threading.Event, model: str | None = None
) -> str:
    """The agent's last words, or "" if `stop` ended it. `server` is a command, which does not start in `root`."""
    if agent not in AGENTS:
        raise InputError(f"There is no agent {agent!r}. Use one of: {', '.join(AGENTS)}.")
    chosen = AGENTS[agent]
    if not (program := _find(chosen)):
        raise NotFoundError(f"`{chosen.program}` is not on PATH. Install {chosen.title}, or choose another agent.")
    root = root.resolve()
    where = f"The project is in {root}, which is not your working folder. Read and search it by absolute path."
    with files.storage_errors(f"run {program}"), _empty_folder() as folder, ExitStack() as cleanup:
        job = _Job(chosen, program, root, list(server), folder, stop, cleanup)
        try:
            return chosen.start(job, [f"--model={model}"] if model else [], f"{where}\n\n{prompt}")
        except _StoppedError:
            return ""


def _find(agent: Agent) -> str | None:
    """Never in the working folder, where Windows looks first: that may be a stranger's project."""
    found = shutil.which(agent.program)
    return found if found and os.path.isabs(found) else None


@contextmanager
def _empty_folder() -> Iterator[Path]:
    """Hosts read settings from a folder's parents, so it is not a shared one. They list folders, so names recur."""
    parent = user_folder("cache").resolve()
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / f"goncho-md-agent-{number}"
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            break
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its children. It first gets a moment to end those that it put in groups of their own."""
    if sys.platform == "win32":
        if process.poll() is None:
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(3)
    process.wait()
