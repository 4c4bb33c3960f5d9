import io
import json
import re
import shlex
import subprocess
import tomllib

import pytest
from support import Project, eventually, git, put

from goncho_md import Memory
from goncho_md.vault.settings import default_vault

THEIRS = {"type": "command", "command": "goncho-md verify && ./my hook"}
SETTINGS = {
    "claude-code": {
        ".claude.json": json.dumps({"said": "\ud83d", "mcpServers": {"db": {"env": {"KEY": "hush"}}}}, indent=2) + "\n",
        ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": [THEIRS]}]}}, indent=4) + "\n",
    },
    "cursor": {".cursor/mcp.json": '{\r\n\t"mcpServers": {\r\n\t\t"db": {}\r\n\t}\r\n}\r\n'},
    "codex": {".codex/config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.db]\ncommand = "hush"\n'},
}


@pytest.fixture(autouse=True)
def no_host_variables(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def hook_command(home, event):
    return json.loads((home / ".claude/settings.json").read_text())["hooks"][event][-1]["hooks"][0]["command"]


@pytest.mark.parametrize("host", SETTINGS)
def test_show_write_and_remove_keep_everything_else(run, home, tmp_path, host):
    files = {put(home, name, text): text.encode() for name, text in SETTINGS[host].items()}
    for file in files:
        file.chmod(0o600)
    modes, vault = [file.stat().st_mode for file in files], tmp_path / "Pat's vault"
    shown = run("--vault", vault, "connect", host)
    assert "goncho_md" in shown and "hush" not in shown and not vault.exists()
    assert {file: file.read_bytes() for file in files} == files
    for changes in (True, False):
        written = run("--vault", vault, "connect", host, "--write", "--json")
        assert [file["changes"] for file in written["files"]] == [changes] * len(files)
    assert all(b"goncho_md" in file.read_bytes() for file in files)
    run("connect", host, "--remove")
    assert {file: file.read_bytes() for file in files} == files
    assert [file.stat().st_mode for file in files] == modes


def test_writing_again_keeps_what_the_user_added_to_our_entry(run, home):
    run("connect", "codex", "--write")
    file = home / ".codex/config.toml"
    file.write_text(file.read_text() + "startup_timeout_sec = 30\n")
    run("connect", "codex", "--write", "--sync")
    entry = tomllib.loads(file.read_text())["mcp_servers"]["goncho-md"]
    assert (entry["args"][-2:], entry["startup_timeout_sec"]) == (["mcp", "--sync"], 30)


def test_settings_that_cannot_be_read_stop_every_change(run, home):
    put(home, ".claude/settings.json", "{oops")
    assert "settings.json cannot be read" in run("connect", "claude-code", "--write", status=2)
    assert not (home / ".claude.json").exists()


def test_project_settings_leave_the_users_alone(run, home, project, monkeypatch):
    monkeypatch.chdir(project)
    run("connect", "claude-code", "--write", "--project", "--capture")
    assert "PostToolUse" in json.loads((project.path / ".claude/settings.local.json").read_text())["hooks"]
    assert (project.path / ".mcp.json").exists() and not (home / ".claude").exists()


def test_each_projects_memory_files_are_imported_for_that_project(run, home, tmp_path, monkeypatch):
    put(home, ".claude/CLAUDE.md", "Prefer short database migrations.\n")
    projects = {engine: Project(tmp_path / engine) for engine in ("Postgres", "SQLite")}
    for engine, project in projects.items():
        folder = re.sub(r"[^A-Za-z0-9]", "-", str(project))
        put(home, f".claude/projects/{folder}/memory/MEMORY.md", f"The database is {engine}.\n")
        monkeypatch.chdir(project)
        assert "Add --import" in run("connect", "claude-code", "--write")
        run("connect", "claude-code", "--write", "--import")
    with Memory.open(default_vault()) as mem:
        for engine, project in projects.items():
            found = {hit.text for hit in mem.search("database", root=project)}
            assert found == {"Prefer short database migrations.", f"The database is {engine}."}


def test_the_written_hook_runs_and_pushes_in_the_background(run, home, mem, vault, tmp_path, project):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    git(vault, "remote", "add", "origin", str(tmp_path / "remote.git"))
    mem.remember("Deploys go through Helm.")
    run("--vault", vault, "connect", "claude-code", "--write", "--sync")
    event = json.dumps({"hook_event_name": "SessionEnd", "session_id": "s", "cwd": str(project)})
    command = shlex.split(hook_command(home, "SessionEnd"))
    done = subprocess.run(command, input=event, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert eventually(lambda: "Helm" in git(tmp_path / "remote.git", "log", "--all"))


def test_a_terminal_is_offered_the_sync_and_the_import(run, home, mem, vault, tmp_path, monkeypatch):
    git(vault, "remote", "add", "origin", str(tmp_path / "remote.git"))
    put(home, ".claude/CLAUDE.md", "Prefer short migrations.\n")
    typed = io.StringIO("y\ny\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    assert "Imported: note 1." in run("--vault", vault, "connect", "claude-code", "--write")
    assert hook_command(home, "SessionStart").endswith("hook --sync")
