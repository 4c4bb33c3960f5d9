"""The README's examples run, and the generated reference is current."""

import re
import runpy
import subprocess
import sys
import tomllib

import click
from support import CHECKOUT

from goncho_md.cli import cli
from goncho_md.vault.settings import LocalSettings, Settings

README = (CHECKOUT / "README.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.DOTALL)[1]


def run(*args):
    return subprocess.run(
        [sys.executable, "-X", "utf8", *args], check=True, capture_output=True, encoding="utf-8"
    ).stdout


def test_the_readme_shows_what_the_demo_prints():
    assert run(CHECKOUT / "examples" / "demo.py") == block("text")


def test_the_readme_example_runs(project, monkeypatch):
    project.commit({"Makefile": "test:\n\ttrue\n"})
    monkeypatch.chdir(project)
    printed = run("-c", block("python"))
    assert "found\n  > Tests run with `make test`." in printed


def test_the_cli_reference_is_current_and_every_command_has_help():
    generator = runpy.run_path(str(CHECKOUT / "docs" / "generate_cli.py"))
    assert generator["page"]() == generator["PAGE"].read_text(encoding="utf-8"), "Run `make docs`."
    context = click.Context(cli)
    assert all(cli.get_command(context, name).help for name in cli.list_commands(context))


def test_the_api_reference_is_current_and_every_call_is_described():
    generator = runpy.run_path(str(CHECKOUT / "docs" / "generate_api.py"))
    assert generator["undocumented"]() == []
    assert generator["page"]() == generator["PAGE"].read_text(encoding="utf-8"), "Run `make docs`."


def test_the_changelog_opens_with_this_version():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert re.findall(r"(?m)^## (\S+)", (CHECKOUT / "CHANGELOG.md").read_text(encoding="utf-8"))[0] == version


def test_every_setting_is_documented():
    settings = (CHECKOUT / "docs" / "settings.md").read_text(encoding="utf-8").replace(".", "_")
    names = [name for kind in (Settings, LocalSettings) for name in kind._fields if name != "unknown"]
    assert [name for name in names if f"`{name}`" not in settings] == []
