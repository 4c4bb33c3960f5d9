"""Writes docs/cli.md from the commands themselves. A test fails when the two differ."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from goncho_md.cli import cli

PAGE = Path(__file__).with_name("cli.md")
OPENING = """# Command reference

<!-- Written by `make docs`. Change the command's help, not this file. -->

These options go before or after any command. `GONCHO_VAULT`, `GONCHO_PROFILE`, `GONCHO_RETRIEVAL`, `GONCHO_ACTOR` and
`GONCHO_PEER` stand in for them. Exit status: 0 on success, 1 when `verify` finds something stale, `check` finds a
problem, `import` finds nothing that it can import or `doctor` finds a host that cannot run goncho-md, 2 on an error.
Output that is cut short, as by `head`, gives 141. `hook` always exits 0.
`GONCHO_DEBUG=1` shows the log, and the traceback of an error.
"""


def options(command: click.Command, context: click.Context, skip: tuple[str, ...]) -> Iterator[str]:
    records = [
        param.get_help_record(context)
        for param in command.params
        if param.name not in skip and isinstance(param, click.Option)
    ]
    rows = [[cell.replace("|", "\\|") for cell in record] for record in records if record]
    if rows:
        yield "| Option | Meaning |\n|---|---|\n" + "".join(f"| `{flag}` | {meaning} |\n" for flag, meaning in rows)


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, name)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        yield f"{'##' if group is cli else '###'} {context.command_path.partition(' ')[2]}\n\n```text\n{usage}\n```\n"
        yield inspect.cleandoc(command.help or "") + "\n"
        yield from options(command, context, ("json",))
        if isinstance(command, click.Group):
            yield from sections(command, context)


def page() -> str:
    context = click.Context(cli, info_name="goncho-md")
    return "\n".join([OPENING, *options(cli, context, ()), *sections(cli, context)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
