"""The `goncho-md` command: a thin skin over `Memory`."""

from __future__ import annotations

import io
import json
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from goncho_md.cli.shell import global_options
from goncho_md.errors import GonchoError
from goncho_md.handover import VALUE_OPTIONS
from goncho_md.text.text import one_line

# The everyday commands come first, with a line each. The rest are listed by name, to keep the help on one screen.
_EVERY_DAY = ("init", "connect", "remember", "search", "list", "context", "audit", "verify", "review", "serve")
_GROUPS = {
    "Memories": "get update forget slot message anchor handoff action",
    "By hand": "new edit lsp sync watch status check doctor",
    "History": "log diff why revert rollback snapshot purge",
    "Sharing": "pull push trust share publish mount import export",
    "Upkeep": "confirm tidy consolidate feedback",
    "Hosts": "mcp hook off on",
}
# A command's module is loaded only when it runs.
_MODULES = {
    name: module
    for module, names in {
        "hook": "hook off on",
        "search": "search context get",
        "listing": "list",
        "remember": "remember update forget message new edit confirm",
        "kinds": "slot handoff action anchor",
        "verify": "verify",
        "audit": "audit",
        "review": "review tidy consolidate feedback",
        "history": "log diff why revert rollback snapshot purge",
        "sync": "sync watch status check doctor",
        "exchange": "pull push mount import export",
        "team": "init trust share publish",
        "connect": "connect",
        "serve": "serve mcp lsp",
    }.items()
    for name in names.split()
}


class _CutShortError(Exception):
    """Nobody reads the output any more. click would exit with 1, which here means that something is stale."""


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:
            raise _CutShortError from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_EVERY_DAY, *" ".join(_GROUPS.values()).split()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"goncho_md.cli.{_MODULES[cmd_name]}")
        # A name that Python has taken, such as `import`, ends in an underscore.
        command: click.Command = getattr(module, f"{cmd_name}_", None) or getattr(module, cmd_name)
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = ((name, self.get_command(ctx, name)) for name in _EVERY_DAY)
        with formatter.section("Every day"):
            formatter.write_dl([(name, command.get_short_help_str(68)) for name, command in commands if command])
        with formatter.section("More (each has --help)"):
            formatter.write_dl([(title, names.replace(" ", ", ")) for title, names in _GROUPS.items()])
        formatter.write("Options: --vault --profile --retrieval --actor --peer --json --version\n")


@click.group(cls=_Commands, params=global_options(False), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="goncho-md", message="goncho-md %(version)s")
def cli() -> None:
    """Memory for AI agents, in Markdown and git, checked against live code."""


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if os.environ.get("GONCHO_DEBUG"):
        import logging

        logging.basicConfig()
        logging.getLogger("goncho_md").setLevel(logging.DEBUG)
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
    except (_CutShortError, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141  # what a shell gives for SIGPIPE
    except Exception as error:
        if os.environ.get("GONCHO_DEBUG"):
            raise
        status = _fail(f"{type(error).__name__}: {error}. Run again with GONCHO_DEBUG=1 to see where, and report it.")
    # To a host, a hook that exits with 2 means "block the user's prompt".
    sys.exit(status if isinstance(status, int) and _command_name() != "hook" else 0)


def _command_name() -> str | None:
    words = sys.argv[1:]
    values = {at + 1 for at, word in enumerate(words) if word in VALUE_OPTIONS}
    return next((word for at, word in enumerate(words) if word in _MODULES and at not in values), None)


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
