"""The settings that each release wrote for each host still start goncho-md, and can still be taken out."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from records import each, label, load
from stored import restore
from support import CHECKOUT, cli, put

WRITTEN = each("connect.json")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def parse(file):
    text = file.read_text(encoding="utf-8")
    return tomllib.loads(text) if file.suffix == ".toml" else json.loads(text)


def install(release, call, folder, vault):
    """Save the files as `connect` did, and return those that hold settings."""
    files = []
    for name, lines in load(release, "connect.json")[call].items():
        text = "\n".join(lines).replace("@PYTHON@", Path(sys.executable).as_posix())
        files.append(put(folder, name, text.replace("@VAULT@", vault.as_posix()) + "\n"))
    return [file for file in files if file.suffix != ".md"]


def problems(run, vault):
    [connection] = run("doctor", "--vault", vault, "--json")["hosts"]
    return [problem for problem in connection["problems"] if "not trusted yet" not in problem]


async def search(server, folder):
    args = [arg.replace("${workspaceFolder}", str(folder)) for arg in server["args"]]
    async with Client(StdioServerParameters(command=server["command"], args=args, env=dict(os.environ))) as client:
        result = await client.call_tool("goncho_search", {"query": "Buildkite"})
    return result.content[0].text


@pytest.mark.parametrize(("release", "call"), WRITTEN, ids=label)
def test_the_server_starts(release, call, home, vault):
    restore(release / "vault.fast-export", vault)
    settings = {}
    for file in install(release, call, home, vault):
        settings |= parse(file)
    servers = settings.get("mcpServers") or settings["mcp_servers"]
    assert "We deploy with Buildkite." in asyncio.run(search(servers["goncho-md"], home))


@pytest.mark.parametrize(("release", "call"), [one for one in WRITTEN if "claude" in one[1]], ids=label)
def test_the_hook_answers(release, call, home, vault):
    restore(release / "vault.fast-export", vault)
    [hooks] = [parse(file)["hooks"] for file in install(release, call, home, vault) if file.name.startswith("settings")]
    [command] = {groups[0]["hooks"][0]["command"] for groups in hooks.values()}
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(home)})
    done = subprocess.run(shlex.split(command), input=event, encoding="utf-8", capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The shop sells tea." in done.stdout


@pytest.mark.parametrize(("release", "call"), WRITTEN, ids=label)
def test_remove_takes_them_out(release, call, home, vault, project):
    host, *options = call.split()
    in_project = "--project" in options
    files = install(release, call, project if in_project else home, vault)
    done = cli("connect", host, "--remove", *["--project"] * in_project, cwd=project)
    assert done.returncode == 0, done.stderr
    assert not any(parse(file) for file in files if file.exists())


@pytest.mark.parametrize(("release", "call"), WRITTEN, ids=label)
def test_doctor_names_the_command_that_upgrades_them_in_place(
    release, call, run, home, mem, vault, project, monkeypatch
):
    monkeypatch.chdir(project)
    host, *options = call.split()
    files = install(release, call, project if "--project" in options else home, vault)
    [finding] = problems(run, vault)
    command = shlex.split(finding.split("`")[1])
    assert {host, *options} <= set(command)
    run(*command[1:])
    assert problems(run, vault) == []
    for settings in map(parse, files):
        assert all(len(groups) == 1 for groups in settings.get("hooks", {}).values())
