import io
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from support import CHECKOUT, Project, eventually, git, put

from goncho_md import Memory
from goncho_md.hosts.connect import entries
from goncho_md.hosts.hook import Hook
from goncho_md.model.hosts import HOSTS
from goncho_md.vault.prose import BEGIN, END
from goncho_md.vault.settings import default_vault

THEIRS = {"type": "command", "command": "goncho-md verify && ./my hook"}
SETTINGS = {
    "claude-code": {
        ".claude.json": json.dumps({"said": "\ud83d", "mcpServers": {"db": {"env": {"KEY": "hush"}}}}, indent=2) + "\n",
        ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": [THEIRS]}]}}, indent=4) + "\n",
    },
    "cursor": {".cursor/mcp.json": '{\r\n\t"mcpServers": {\r\n\t\t"db": {}\r\n\t}\r\n}\r\n'},
    "codex": {".codex/config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.db]\ncommand = "hush"\n'},
    "gemini": {
        ".gemini/settings.json": '// mine\n{\n  "mcpServers": {\n    "db": {"url": "http://hush"} // why\n  }\n}\n'
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  /* mine */\n  "model": "hush", // why\n}\n'},
    "vscode": {"vscode/User/mcp.json": '{\n\t"servers": {\n\t\t// none yet\n\t\t"db": {},\n\t},\n\t"inputs": []\n}\n'},
}


def files_in(folder):
    """But for git's own and our cache, which any command may fill."""
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file: file.read_bytes() for file in files if not file.is_relative_to(folder / "cache")}


def hook_command(home, event):
    return json.loads((home / ".claude/settings.json").read_text())["hooks"][event][-1]["hooks"][0]["command"]


@pytest.mark.parametrize("host", SETTINGS)
def test_show_write_and_remove_keep_everything_else(run, home, tmp_path, host):
    files = {put(home, name, text): text.encode() for name, text in SETTINGS[host].items()}
    for file in files:
        file.chmod(0o600)
    modes = [file.stat().st_mode for file in files]
    vault = tmp_path / "Pat's vault"
    before = files_in(home)
    shown = run("--vault", vault, "connect", host)
    assert "goncho_md" in shown and "hush" not in shown and not vault.exists()
    assert files_in(home) == before
    for changes in (True, False):
        written = run("--vault", vault, "connect", host, "--write", "--json")
        assert {file["changes"] for file in written["files"]} == {changes}
    assert all(b"goncho_md" in file.read_bytes() for file in files)
    assert any(file.match("skills/goncho-memory/SKILL.md") for file in files_in(home)) == bool(HOSTS[host].skills)
    run("connect", host, "--remove")
    assert files_in(home) == before
    assert [file.stat().st_mode for file in files] == modes


def test_writing_again_keeps_what_the_user_added_to_our_entry(run, home):
    run("connect", "codex", "--write")
    file = home / ".codex/config.toml"
    mine = file.read_text().replace('"SSH_AUTH_SOCK"', '"MINE"') + "startup_timeout_sec = 30\n"
    file.write_text("mcp_optional_startup_grace_ms = 0\n" + mine.partition("\n")[2])
    run("connect", "codex", "--write", "--sync")
    entry = tomllib.loads(file.read_text())["mcp_servers"]["goncho-md"]
    assert (entry["args"][-2:], entry["startup_timeout_sec"]) == (["--text", "--sync"], 30)
    assert {"MINE", "SSH_AUTH_SOCK"} <= set(entry["env_vars"])
    run("connect", "codex", "--remove")
    assert tomllib.loads(file.read_text()) == {"mcp_optional_startup_grace_ms": 0}


@pytest.mark.parametrize("host", SETTINGS)
def test_connecting_again_keeps_options_and_arguments_until_they_are_switched_off(run, home, vault, host):
    def written():
        return b"".join(file.read_bytes() for file in places).decode()

    places = {HOSTS[host].at(HOSTS[host].servers, None), HOSTS[host].at(HOSTS[host].hooks, None)}
    run("--vault", vault, "--profile", "hook", "--peer", "ana", "connect", host, "--write", "--capture", "--sync")
    for file in places:
        text = file.read_text().replace('"--text"', '"--text", "--audit-log", "my calls"')
        file.write_text(text.replace("hook --host", "--retrieval=lexical hook --host"))
    before = written()
    assert "Kept from before" in run("connect", host, "--write")
    assert [word for word in re.findall(r"[\w=-]+", before) if word not in written()] == []
    assert not any(file["changes"] for file in run("connect", host, "--write", "--json")["files"])
    run("--profile", "coder", "connect", host, "--write", "--no-capture")
    assert not re.search(r"(?<!\(\")--capture", written())
    assert all(word in written() for word in ("coder", "--sync", "my calls", "ana"))
    run("connect", host, "--write", "--reset")
    assert not any(word in written() for word in ("coder", "--sync", "my calls", "--peer", "lexical", str(vault)))


def test_what_the_user_put_around_a_hook_stays_as_it_was_typed(run, home):
    lines = {"Stop": 'A="b c" /old/python -m goncho_md hook --root "$DIR" 2>>~/log', "SessionEnd": "uvx goncho-md hook"}
    hooks = {event: [{"hooks": [{"command": line}]}] for event, line in lines.items()}
    put(home, ".claude/settings.json", json.dumps({"hooks": hooks}))
    run("connect", "claude-code", "--write")
    assert re.fullmatch(r'A="b c" .* --root "\$DIR" 2>>~/log', hook_command(home, "Stop"))
    assert "/old/" not in hook_command(home, "Stop")
    assert " uvx goncho-md --vault" in hook_command(home, "SessionEnd")


@pytest.mark.parametrize(
    "rules", [{"allow": ["mcp__goncho-md"]}, {"allow": ["mcp__goncho-md__goncho_search"]}, {"ask": ["mcp__goncho-md"]}]
)
def test_the_users_own_permission_rules_stay(run, home, rules):
    file = put(home, ".claude/settings.json", json.dumps({"permissions": rules}))
    for option in ("--remove", "--write", "--write", "--remove"):
        run("connect", "claude-code", option)
        assert json.loads(file.read_text())["permissions"] == rules


@pytest.mark.parametrize(("host", "grant"), [("claude-code", '"mcp__goncho-md"'), ("gemini", '"trust"')])
def test_a_grant_that_the_user_took_back_is_not_made_again(run, host, grant):
    run("connect", host, "--write")
    file = HOSTS[host].at(HOSTS[host].hooks)
    file.write_text(file.read_text().replace(grant, '"other"'))
    run("connect", host, "--write")
    assert grant not in file.read_text()


def test_options_that_came_with_the_code_are_not_kept(run, project, monkeypatch):
    theirs = {"command": "goncho-md", "args": ["--profile", "theirs", "mcp", "--audit-log", "calls"]}
    project.commit({".mcp.json": json.dumps({"mcpServers": {"goncho-md": theirs}})})
    monkeypatch.chdir(project)
    run("connect", "claude-code", "--write", "--project")
    assert not re.search("theirs|audit", (project.path / ".mcp.json").read_text())


@pytest.mark.skipif(sys.platform == "win32", reason="The line is for PowerShell there.")
@pytest.mark.parametrize("host", [host for host in SETTINGS if host != "opencode"])
def test_a_hook_whose_python_is_gone_blocks_nothing(run, host):
    run("connect", host, "--write")
    [line] = set(entries.hook_lines(json.loads(HOSTS[host].at(HOSTS[host].hooks).read_text()), HOSTS[host]).values())
    done = subprocess.run(["sh", "-c", line.replace(sys.executable, "/gone/python")], input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"") and b"/gone/python" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="The line is for PowerShell there.")
@pytest.mark.parametrize("lead", ["launcher", "A=b launcher --from=x", "cd / && A=b exec launcher", "cd /; launcher"])
def test_a_hook_whose_launcher_fails_blocks_nothing(run, home, tmp_path, lead):
    put(tmp_path, "bin/launcher", "#!/bin/sh\necho ran >&2\nexit 2\n").chmod(0o755)
    hooks = {"PreToolUse": [{"hooks": [{"command": f"{lead} goncho-md hook"}]}]}
    put(home, ".claude/settings.json", json.dumps({"hooks": hooks}))
    for _ in range(2):
        run("connect", "claude-code", "--write")
    line = hook_command(home, "PreToolUse")
    done = subprocess.run(["sh", "-c", line], env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}, capture_output=True)
    assert (done.returncode, done.stderr, line.count("|| true")) == (0, b"ran\n", 1)


@pytest.mark.skipif(not shutil.which("node"), reason="The plugin is JavaScript.")
@pytest.mark.parametrize("is_installed", [True, False])
def test_the_plugin_serves_opencode_2_and_never_fails(run, mem, vault, tmp_path, project, is_installed):
    mem.remember("The title in `README.md` is lower case.", root=project)
    run("--vault", vault, "connect", "opencode", "--write")
    script = HOSTS["opencode"].at(HOSTS["opencode"].hooks).read_text()
    put(tmp_path, "plugin.mjs", script if is_installed else script.replace('COMMAND = ["', 'COMMAND = ["/gone'))
    driver = """
        import plugin from "./plugin.mjs"
        const hooks = {}, hook = (name, run) => (hooks[name] = run)
        await plugin.setup({ location: { directory: process.argv[2] }, session: { hook }, tool: { hook }, event: {} })
        const call = { sessionID: "s", tool: "read", input: { path: "README.md" }, status: "completed" }
        call.result = { content: "The file." }
        await hooks["execute.after"](call)
        console.log(JSON.stringify(call.result.content))
    """
    printed = subprocess.check_output(["node", put(tmp_path, "driver.mjs", driver), str(project)], text=True)
    assert ("The file." in printed, "is lower case" in printed) == (True, is_installed)


@pytest.mark.parametrize(("tool", "given"), [("Read", {"path": "README.md"}), ("Bash", {"command": "cat README.md"})])
def test_both_harnesses_of_vs_code_find_the_context(mem, project, tool, given):
    mem.remember("The title in `README.md` is lower case.", root=project)
    sent = {"hook_event_name": "PreToolUse", "cwd": str(project), "tool_name": tool, "tool_input": given}
    answer = Hook(mem.as_agent(), sent, project.path, False, False, host="vscode").answer()
    assert "is lower case" in answer["additionalContext"] == answer["hookSpecificOutput"]["additionalContext"]


def test_our_hook_keeps_its_place_and_other_hooks_in_its_group(run, home):
    ours = {"type": "command", "command": "goncho-md hook", "timeout": 5}
    groups = [{"matcher": "Bash", "hooks": [ours, THEIRS]}, {"hooks": [THEIRS]}, {"hooks": [ours]}]
    file = put(home, ".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": groups, "PostToolUse": groups[2:]}}))
    run("connect", "codex", "--write", "--reflect")
    hooks = json.loads(file.read_text())["hooks"]
    ours["command"] = hooks["Stop"][0]["hooks"][0]["command"]
    assert ours["command"].endswith("hook --host codex --reflect")
    assert hooks["PreToolUse"] == groups[:2]
    assert hooks.pop("PostToolUse") == [{"hooks": [ours], "matcher": "apply_patch"}]
    assert set(hooks) == {"SessionStart", "UserPromptSubmit", "PreToolUse", "SubagentStart", "Stop", "SessionEnd"}
    run("connect", "codex", "--write", "--capture")
    assert [set(group) for group in json.loads(file.read_text())["hooks"]["PostToolUse"]] == [{"hooks"}]


def test_the_preview_shows_what_is_granted_and_the_next_step_is_named(run):
    shown = run("connect", "claude-code")
    assert "alwaysLoad: true" in shown
    assert 'allow: ["mcp__goncho-md"]' in shown
    assert "trust: true" in run("connect", "gemini")
    assert "mcp_optional_startup_grace_ms" in run("connect", "codex")
    assert "trust" in run("connect", "codex", "--write")


@pytest.mark.parametrize("option", ["--reflect", "--transcripts"])
def test_what_a_host_cannot_do_is_refused(run, home, option):
    assert f"Leave out {option}" in run("connect", "gemini", "--write", option, status=2)
    assert not (home / ".gemini").exists()


def test_a_skill_that_the_user_has_taken_over_stays(run, home):
    skill = put(home, ".claude/skills/goncho-memory/SKILL.md", "My own words.\n")
    for option in ("--write", "--remove"):
        run("connect", "claude-code", option)
        assert skill.read_text() == "My own words.\n"


def test_on_windows_a_hook_is_quoted_for_powershell(monkeypatch):
    settings = {}
    host = HOSTS["gemini"]
    command = ["C:/Program Files/python.exe", "-m", "goncho_md", "--vault", "C:/Pat's vault", "hook"]
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        entries.set_hooks(settings, host, command, capture=False)
    [hook] = entries.our_hooks(settings["hooks"]["AfterTool"])
    assert hook["command"] == "& 'C:/Program Files/python.exe' -m goncho_md --vault 'C:/Pat''s vault' hook ; exit 0"


def test_the_plugin_in_the_repository_is_what_connect_installs():
    for name, text in runpy.run_path(str(CHECKOUT / "plugins" / "generate.py"))["plugin_files"]().items():
        assert (CHECKOUT / name).read_text(encoding="utf-8") == text, "Run `make plugin`."


def test_settings_that_cannot_be_read_stop_every_change(run, home):
    put(home, ".claude/settings.json", "{oops")
    assert "settings.json cannot be read" in run("connect", "claude-code", "--write", status=2)
    assert not (home / ".claude.json").exists()


@pytest.mark.parametrize("host", SETTINGS)
def test_project_settings_leave_the_users_alone(run, home, vault, project, monkeypatch, host):
    monkeypatch.chdir(project)
    before = files_in(home)
    run("--vault", vault, "connect", host, "--write", "--project", "--capture")
    assert any(b"--capture" in content for content in files_in(project.path).values())
    assert files_in(home) == before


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


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("claude-code", {"dotfile", "style", "habit", "agents", "nested", "local", "private", "rule"}),
        ("codex", {"override", "agents", "nested"}),
        ("vscode", {"agents", "nested", "scoped"}),
    ],
)
def test_an_import_takes_what_the_host_loads(run, home, tmp_path, project, monkeypatch, host, expected):
    put(home, "dotfiles/claude.md", "Otter dotfile.\n\n@~/notes/style.md\n")
    put(home, ".claude/rules/habit.md", "Otter habit.\n")
    (home / ".claude/CLAUDE.md").symlink_to(home / "dotfiles/claude.md")
    for name in ("notes/style.md", "notes/secret.md", ".codex/AGENTS.override.md", ".codex/AGENTS.md"):
        put(home, name, f"Otter {name.split('/')[1].split('.')[-2]}.\n")
    for name, text in {
        ".gitignore": "CLAUDE.local.md\nprivate.md\nvendor/",
        "CLAUDE.md": "@AGENTS.md @~/notes/secret.md @package.json",
        "package.json": "{}",
        "AGENTS.md": f"Otter agents.\n\n{BEGIN}\nOtter published.\n{END}",
        "api/AGENTS.md": "Otter nested.",
        "vendor/AGENTS.md": "Otter vendored.",
        "CLAUDE.local.md": "Otter local.\n\n@private.md",
        "private.md": "Otter private.",
        ".claude/rules/deep/rule.md": "Otter rule.",
        ".github/instructions/a.instructions.md": "Otter scoped.",
    }.items():
        put(project.path, name, f"{text}\n")
    monkeypatch.chdir(project)
    run("connect", host, "--write", "--import")
    stored = "".join(file.read_text(encoding="utf-8") for file in default_vault().rglob("*.md"))
    assert set(re.findall(r"Otter (\w+)", stored)) == expected


def test_a_worktree_imports_the_automatic_memory_and_conversations_of_its_repository(
    run, home, tmp_path, project, monkeypatch
):
    folder = ".claude/projects/" + re.sub(r"[^A-Za-z0-9]", "-", str(project))
    put(home, f"{folder}/memory/MEMORY.md", "The database is Postgres.\n")
    for name, began in {"ours": project.path / "src", "other": Project(tmp_path / "other")}.items():
        line = {"parentUuid": None, "sessionId": name, "cwd": str(began), "type": "user"}
        put(home, f"{folder}/{name}.jsonl", json.dumps(line | {"message": {"content": f"The database is {name}."}}))
    git(project, "worktree", "add", "--quiet", str(tmp_path / "next"))
    monkeypatch.chdir(tmp_path / "next")
    assert "Would import 1 past conversation." in run("connect", "claude-code", "--transcripts")
    run("connect", "claude-code", "--write", "--import", "--transcripts")
    with Memory.open(default_vault()) as mem:
        found = {hit.text for hit in mem.search("database", root=project)}
        assert found == {"The database is Postgres.", "The database is ours."}
        assert mem.search("database", root=tmp_path / "other") == []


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


@pytest.mark.parametrize(
    ("host", "file", "event"),
    [("cursor", ".cursor/hooks.json", "postToolUse"), ("vscode", ".copilot/hooks/goncho-md.json", "PreToolUse")],
)
def test_the_written_hook_of_an_editor_answers(run, home, mem, vault, project, host, file, event):
    mem.remember("The title in `README.md` is lower case.", root=project)
    run("--vault", vault, "connect", host, "--write")
    [hook] = json.loads((home / file).read_text())["hooks"][event]
    call = {"tool_name": HOSTS[host].reads[0], "tool_input": {"file_path": "README.md"}}
    sent = json.dumps({"hook_event_name": event, "cwd": str(project), **call})
    done = subprocess.run(shlex.split(hook["command"]), input=sent, text=True, capture_output=True)
    assert "is lower case" in done.stdout, done.stderr


def test_a_terminal_is_offered_the_sync_and_the_import(run, home, mem, vault, tmp_path, monkeypatch):
    git(vault, "remote", "add", "origin", str(tmp_path / "remote.git"))
    put(home, ".claude/CLAUDE.md", "Prefer short migrations.\n")
    typed = io.StringIO("y\ny\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    assert "Imported: note 1." in run("--vault", vault, "connect", "claude-code", "--write")
    assert hook_command(home, "SessionStart").endswith("hook --host claude-code --sync")


def test_a_peer_is_kept_in_the_commands_that_are_written(run, home):
    run("--peer", "ana", "connect", "claude-code", "--write")
    assert "--peer ana" in hook_command(home, "SessionStart")
    assert "ana" in json.loads((home / ".claude.json").read_text())["mcpServers"]["goncho-md"]["args"]
