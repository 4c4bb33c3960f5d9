"""Helpers that tests share. Everything is real: git, files and processes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "goncho_md"]


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def put(folder, path, content):
    """Save a file as an editor would, and return its path."""
    file = Path(folder, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def use_home(monkeypatch, folder):
    """Make an empty folder the home, with a git identity and none of the real user's settings."""
    ours = [name for name in os.environ if name.startswith(("GONCHO_", "GIT_", "XDG_", "CLAUDE_"))]
    for name in (*ours, "VISUAL", "EDITOR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GONCHO_CONFIG_DIR", str(folder / "config"))
    monkeypatch.setenv("GONCHO_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("GONCHO_RETRIEVAL", "lexical")
    (folder / "config").mkdir()
    (folder / ".gitconfig").write_text("[user]\nname = Pat\nemail = pat@example.com\n[init]\ndefaultBranch = main\n")


def cli(*args, **options):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, encoding="utf-8", timeout=120, **options)


def cli_json(*args, status=0, **options):
    done = cli(*args, "--json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return result


def texts(found):
    return [item.text for item in found]


class Project:
    """A code repository."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        git(path, "init", "--quiet")
        self.commit({"README.md": f"# {path.name}\n"})

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def commit(self, files):
        """Write the files, remove those given as None, and commit everything."""
        for name, content in files.items():
            if content is None:
                (self.path / name).unlink()
            else:
                put(self.path, name, content)
        git(self.path, "add", "--all")
        git(self.path, "commit", "--quiet", "--allow-empty", "--message", "Change")
        return git(self.path, "rev-parse", "HEAD")
