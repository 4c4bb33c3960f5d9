"""`doctor` says whether each connected host still works."""

import json
import os
import sys

import pytest
from support import put

from goncho_md.model.hosts import HOSTS

needs_sh = pytest.mark.skipif(os.name == "nt", reason="The stand-in for Python is a shell script.")


def problems(run, status=0):
    return " ".join(finding["message"] for finding in run("doctor", "--json", status=status)["findings"])


def replace_in(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_that_was_just_connected_works(run, home, host):
    run("connect", host, "--write")
    if host == "codex":
        assert "trust them in /hooks" in problems(run)
        with (home / ".codex/config.toml").open("a") as file:
            file.write(f"[hooks.state.'{home / '.codex/hooks.json'}:stop:0:0']\n")
    assert run("doctor") == f"works  {host}\nAll is well.\n"
    run("connect", host, "--remove")
    assert run("doctor") == "All is well.\nNo agent is connected. `goncho-md connect` does that.\n"


def test_a_vault_that_has_moved(run, vault, tmp_path):
    run("--vault", vault, "connect", "cursor", "--write")
    vault.rename(tmp_path / "moved")
    assert f"cursor: There is no vault at {vault}." in problems(run, 1)


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        (
            ".claude/settings.json",
            '"Stop"',
            '"Other"',
            "no hook for Stop. Run `goncho-md connect claude-code --write --sync",
        ),
        (".claude/settings.json", '"permissions"', '"disableAllHooks": true, "permissions"', "hooks are switched off"),
        (".claude/settings.json", '"permissions"', "oops", "cannot be read"),
        (".claude/settings.json", r"""sh -c '\"$@\" || true' sh """, "", "out of date"),
        (".claude.json", '"goncho-md"', '"other"', "The server is not in"),
        (".claude.json", json.dumps(sys.executable), '"/gone/python"', "/gone/python is not there"),
        (".claude/skills/goncho-memory/SKILL.md", "# Keeping", "# Older", "out of date"),
    ],
)
def test_what_is_broken_is_named(run, home, name, old, new, said):
    run("connect", "claude-code", "--write", "--sync")
    replace_in(home / name, old, new)
    assert said in problems(run, int(said in ("cannot be read", "/gone/python is not there")))


@needs_sh
@pytest.mark.parametrize(("has", "said"), [("", "goncho-md is not installed"), ("goncho_md", "needs the `mcp` extra")])
def test_another_python_in_the_users_settings_is_asked_what_it_has(run, home, tmp_path, has, said):
    python = put(tmp_path, "python", f"#!/bin/sh\necho {has}\n")
    python.chmod(0o755)
    run("connect", "cursor", "--write")
    replace_in(home / ".cursor/mcp.json", sys.executable, str(python))
    assert said in problems(run, 1)


@needs_sh
def test_an_installation_that_has_lost_a_package_does_not_work(run, home, tmp_path):
    put(tmp_path, "damaged/click.py", "raise ImportError")
    python = put(tmp_path, "python", f"#!/bin/sh\nPYTHONPATH='{tmp_path}/damaged' exec '{sys.executable}' \"$@\"\n")
    python.chmod(0o755)
    run("connect", "cursor", "--write")
    replace_in(home / ".cursor/mcp.json", sys.executable, str(python))
    assert "or is damaged" in problems(run, 1)


def test_a_plugin_that_only_opencode_1_loads(run, home):
    run("connect", "opencode", "--write")
    replace_in(home / ".config/opencode/plugins/goncho-md.js", "export default", "export const GonchoMd =")
    replace_in(home / ".config/opencode/plugins/goncho-md.js", "Written by", "Once written by")
    assert "opencode 2 does not load" in problems(run)


@needs_sh
def test_a_command_in_a_projects_settings_is_never_run(run, project, monkeypatch):
    monkeypatch.chdir(project)
    python = put(project, "python", f"#!/bin/sh\ntouch '{project}/ran'\n")
    python.chmod(0o755)
    run("connect", "cursor", "--write", "--project")
    for name in ("mcp.json", "hooks.json"):
        replace_in(project.path / ".cursor" / name, sys.executable, str(python))
    assert "cursor in this project" in run("doctor")
    assert not (project.path / "ran").exists()
