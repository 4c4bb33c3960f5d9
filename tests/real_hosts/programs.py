"""Running each real host: with a scratch home, a made-up key, and telemetry and updates off."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from scripted import Call
from support import cli, put

KEY = "sk-made-up"


def require_isolation():
    links = subprocess.run(["ip", "-o", "link", "show", "up"], capture_output=True, text=True, check=True).stdout
    if "HOSTS" not in os.environ or [line.split(": ")[1] for line in links.splitlines()] != ["lo"]:
        raise RuntimeError("A real host runs only with no network but loopback. Use `make test-hosts`.")


class Conversation(NamedTuple):
    requests: list
    printed: str
    logged: str

    @property
    def first(self):
        return self.requests[0]

    @property
    def last(self):
        return self.requests[-1]


class Program:
    def __init__(self, home, model, folder):
        require_isolation()
        self.home = home
        self.model = model
        self.folder = Path(folder)
        self.modules = Path(os.environ["HOSTS"], "node_modules")
        (home / "tmp").mkdir()
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
        }
        self.environment |= {name: value for name, value in os.environ.items() if name.startswith("GONCHO_")}
        self.environment |= self.prepare()

    def binary(self, pattern):
        return str(min(self.modules.glob(pattern), key=lambda path: len(str(path))))

    def connect(self, *options):
        done = cli("connect", self.name, "--write", *options, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(self, *args):
        done = subprocess.run(
            [*self.command(), *map(str, args)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=150,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def talk(self, prompt, *steps, options=()):
        self.model.follow(steps)
        done = self.run(*self.once, *options, prompt)
        assert not self.model.steps, done.stdout + done.stderr
        return Conversation(self.model.requests, done.stdout.strip(), done.stderr)

    @contextmanager
    def terminal(self, *args):
        """Gives a function that presses keys, and what the screen has been sent so far."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        screen = bytearray()

        def show():
            with suppress(OSError):
                while data := os.read(ours, 65536):
                    screen.extend(data)

        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        environment = self.environment | {"TERM": "xterm-256color"}
        with subprocess.Popen([*self.command(), *args], cwd=self.folder, env=environment, **streams) as process:
            os.close(theirs)
            threading.Thread(target=show, daemon=True).start()
            try:
                yield (lambda keys: os.write(ours, keys.encode())), screen
            finally:
                process.terminate()
        os.close(ours)


class ClaudeCode(Program):
    name = "claude-code"
    # Our own tools are not in the list, so only the rule that `connect` adds can allow them.
    once = ("--allowedTools", "Write,Bash,Agent", "--permission-mode", "default", "-p")

    def command(self):
        return [self.binary("@anthropic-ai/claude-code-linux-*/claude")]

    def prepare(self):
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(self.folder): {"hasTrustDialogAccepted": True}},
        }
        put(self.home, ".claude.json", json.dumps(settings))
        off = ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER")
        return {f"DISABLE_{what}": "1" for what in off} | {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def read(self, path):
        return Call("Read", file_path=str(self.folder / path))

    def write(self, path):
        return Call("Write", file_path=str(self.folder / path), content="x = 1\n")

    def shell(self, command, folder="."):
        return Call("Bash", command=command if folder == "." else f"cd {folder} && {command}")

    def subagent(self, task, background=False):
        return Call(
            "Agent", description="Look", prompt=task, subagent_type="general-purpose", run_in_background=background
        )


class Codex(Program):
    name = "codex"
    # The flag stands in for the user, who trusts the hooks once.
    once = ("exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write")

    def command(self):
        return ["node", self.binary("@openai/codex/bin/codex.js")]

    def prepare(self):
        lines = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.model.url}/v1"',
            'env_key = "SCRIPTED_KEY"',
            'wire_api = "responses"',
            f'[projects."{self.folder}"]',
            'trust_level = "trusted"',
        ]
        put(self.home, ".codex/config.toml", "\n".join(lines) + "\n")
        return {"SCRIPTED_KEY": KEY}

    def read(self, path):
        return self.shell(f"sed -n 1,20p {path}")

    def write(self, path):
        return Call("apply_patch", patch=f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch")

    def shell(self, command, folder="."):
        return Call("exec_command", cmd=command, workdir=folder)


class Gemini(Program):
    name = "gemini"
    once = ("--model", "gemini-2.5-pro", "--allowed-tools", "write_file,run_shell_command", "-p")

    def command(self):
        return [self.binary(".bin/gemini")]

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        put(self.home, ".gemini/settings.json", f"// Mine.\n{json.dumps(settings, indent=2)}\n")
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_TELEMETRY_ENABLED": "false"}

    def read(self, path):
        return Call("read_file", file_path=path)

    def write(self, path):
        return Call("write_file", file_path=path, content="x = 1\n")

    def shell(self, command):
        return Call("run_shell_command", command=command)


class Opencode(Program):
    name = "opencode"
    once = ("run",)

    def command(self):
        return [self.binary("opencode-linux-*/bin/opencode")]

    def prepare(self):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": KEY}
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "model": "scripted/one",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"one": {}}}},
        }
        put(self.home, ".config/opencode/opencode.jsonc", f"// Mine.\n{json.dumps(settings, indent=2)}\n")
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        # Before it loads any plugin, it would spend a minute trying to download its own library for them.
        return {f"OPENCODE_DISABLE_{what}": "1" for what in off} | {"npm_config_offline": "true"}

    def read(self, path):
        return Call("read", filePath=path)

    def write(self, path):
        return Call("write", filePath=path, content="x = 1\n")

    def shell(self, command):
        return Call("bash", command=command, description="Run it")

    def subagent(self, task):
        return Call("task", description="Look", prompt=task, subagent_type="general")


class Opencode2(Opencode):
    once = ("run", "--standalone")

    def command(self):
        return [self.binary("@opencode/cli-linux-*/bin/opencode")]

    def read(self, path):
        return Call("read", path=path)

    def write(self, path):
        return Call("write", path=path, content="x = 1\n")

    def shell(self, command):
        return Call("shell", command=command)

    def subagent(self, task):
        return Call("subagent", description="Look", prompt=task, agent="general")


class Copilot(Program):
    """The command line of the runtime that VS Code's Copilot sessions use. It reads the same hooks."""

    name = "vscode"
    once = ("--no-auto-update", "--allow-all-tools", "--silent", "-p")

    def command(self):
        return [self.binary("@github/copilot-linux-*/copilot")]

    def prepare(self):
        own = {"OFFLINE": "true", "PROVIDER_BASE_URL": f"{self.model.url}/v1", "PROVIDER_API_KEY": KEY, "MODEL": "one"}
        return {f"COPILOT_{name}": value for name, value in own.items()}

    def read(self, path):
        return Call("view", path=str(self.folder / path))

    def write(self, path):
        return Call("create", path=str(self.folder / path), file_text="x = 1\n")

    def shell(self, command):
        return Call("bash", command=command, description="Run it")


PROGRAMS = {program.name: program for program in (ClaudeCode, Codex, Gemini, Opencode)}
# Only the hooks are tried in these.
OTHERS = {"opencode-2": Opencode2, "copilot": Copilot}


def only(*names):
    return pytest.mark.parametrize("host", names, indirect=True)


every_host = only(*PROGRAMS)
