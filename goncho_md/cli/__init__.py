"""The `goncho-md` command: a thin skin over `Memory`."""

from __future__ import annotations

import io
import json
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from goncho_md.cli.shell import GLOBAL_OPTIONS
from goncho_md.errors import GonchoError
from goncho_md.screen.text import one_line

# Help group, then the module that holds each command. A command's module is loaded only when it runs.
COMMANDS = {
    "Every day": {
        "remember": "writing",
        "search": "reading",
        "context": "reading",
        "verify": "verifying",
        "get": "reading",
        "update": "writing",
        "forget": "writing",
        "slot": "slots",
        "message": "writing",
    },
    "In your editor": {"new": "editing", "edit": "editing", "sync": "upkeep", "watch": "upkeep"},
    "Trust": dict.fromkeys(("review", "anchor", "tidy", "consolidate", "feedback"), "trusting"),
    "History": dict.fromkeys(("log", "diff", "why", "revert", "rollback", "snapshot", "purge"), "past"),
    "The vault": dict.fromkeys(("init", "status", "check", "doctor"), "upkeep")
    | dict.fromkeys(("pull", "push", "mount"), "machines"),
}
_MODULES = {name: module for group in COMMANDS.values() for name, module in group.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"goncho_md.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(9), command.get_short_help_str(66)) for name, command in commands if command]
                )


@click.group(cls=_Commands, params=list(GLOBAL_OPTIONS), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="goncho-md", message="goncho-md %(version)s")
def cli() -> None:
    """Memory for AI agents, in Markdown and git, checked against live code."""


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = cli.main(prog_name="goncho-md", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.UsageError as error:
        status = _fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'goncho-md'} --help`.")
    except (GonchoError, click.ClickException) as error:
        status = _fail(str(error))
    except click.Abort:
        status = _fail("Stopped. What was already written is kept.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except Exception as error:
        if os.environ.get("GONCHO_DEBUG"):
            raise
        status = _fail(f"{type(error).__name__}: {error}. Run again with GONCHO_DEBUG=1 to see where, and report it.")
    sys.exit(status if isinstance(status, int) else 0)


def _fail(message: str) -> int:
    line = one_line(message, 1000)
    if "--json" in sys.argv:
        click.echo(json.dumps({"error": line}))
    click.echo(
        f"{click.style('error:', fg='red', bold=True)} {line}",
        err=True,
        color=False if os.environ.get("NO_COLOR") else None,
    )
    return 2
