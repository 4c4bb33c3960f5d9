"""What all commands share: the global options, finding the vault and the root, and printing."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from goncho_md.errors import InputError, NotFoundError
from goncho_md.git.repo import Repo
from goncho_md.hosts import caller
from goncho_md.model import Record, to_json
from goncho_md.text.text import MAX_TEXT, printable
from goncho_md.vault.dates import has_expired, now, parse_date
from goncho_md.vault.layout import SETTINGS_FILE, find_vault
from goncho_md.vault.settings import RETRIEVALS, SCOPES, default_vault
from goncho_md.vault.teams import find_team, own_vault
from goncho_md.vault.textfile import TextFile

if TYPE_CHECKING:
    from goncho_md.memory import Memory

NO_PROJECT = "There is no project here to check against. Run this in one, or pass --root."
_F = TypeVar("_F", bound=Callable[..., Any])
# Without --fix, these wait for nobody, and change files only through the writer, which indexes what it writes.
_BRIEF = (
    "search context get list load status check doctor verify log why hook remember update forget confirm share tidy"
)


def _keep(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"goncho.{option.name}"] = value


def global_options(hidden: bool) -> list[click.Option]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _keep, "hidden": hidden}
    return [
        click.Option(
            ["--vault"], metavar="DIR", help="Default: yours around this folder, else your default one.", **shared
        ),
        click.Option(["--profile"], metavar="NAME", help="Default: default.", **shared),
        click.Option(
            ["--retrieval"], type=click.Choice(RETRIEVALS), metavar="MODE", help=", ".join(RETRIEVALS) + ".", **shared
        ),
        click.Option(["--actor"], metavar="WHO", help="person:NAME or agent:NAME. Default: you.", **shared),
        click.Option(["--peer"], metavar="ID", help="See and write only this peer's memory.", **shared),
        click.Option(["--json"], is_flag=True, help="Print one JSON object.", **shared | {"hidden": False}),
    ]


_HIDDEN_OPTIONS = global_options(hidden=True)

root_option = click.option("--root", metavar="DIR", help="The project. Default: the repository around this folder.")
read_scope = click.option("--scope", type=click.Choice(SCOPES), help="Where to look. Default: the profile.")
if_hash_option = click.option("--if-hash", metavar="HASH", help="Only if its hash is still this.")
pin_option = click.option("--pin/--unpin", "pinned", default=None, help="A pinned memory is a rule: every pack has it.")
write_scope = click.option("--scope", type=click.Choice(SCOPES[:2]), help="workspace is shared by all profiles.")


class Command(click.Command):
    """Takes the global options after its own name too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = {param.name for param in self.params}
        self.params += [option for option in _HIDDEN_OPTIONS if option.name not in own]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A list item, a rule or a negative number is text, not an option. NUL can be in no real argument."""
        rest = super().parse_args(ctx, ["\0" + arg if re.match(r"---|-\d|-[^=\s]*\s", arg) else arg for arg in args])
        for name, value in ctx.params.items():
            if isinstance(value, str):
                ctx.params[name] = value.removeprefix("\0")
        return rest


class Group(click.Group):
    command_class = Command


class Date(click.ParamType):  # type: ignore[type-arg]
    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        return value if isinstance(value, datetime) else parse_date(value)


def command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=Command)


def number_option(flag: str, default: int, about: str) -> Callable[[_F], _F]:
    return click.option(flag, type=click.IntRange(1), default=default, show_default=True, metavar="N", help=about)


def setting(name: str) -> Any:
    """A global option, from the command line or from `GONCHO_<NAME>`."""
    given = click.get_current_context().meta.get(f"goncho.{name}")
    return given or (None if name == "json" else caller.getenv(f"GONCHO_{name.upper()}") or None)


def vault_path(near: Path | None = None) -> Path:
    if named := setting("vault"):
        return caller.path(named).expanduser()
    folder = (near or caller.cwd()).resolve()
    for_host = click.get_current_context().info_name in ("hook", "mcp", "connect")
    vault = own_vault(folder, for_host) or default_vault()
    around = find_vault(folder)
    if around and not for_host and around not in (vault.resolve(), find_team(folder)):
        if caller.client.get():
            raise caller.DeclinedError("only the client can write to its standard error")
        remedy = "If it is yours, run `goncho-md init` on it. If it is a team's, run `goncho-md trust`."
        click.echo(style(f"The vault {around} was not made here, so it is not used. {remedy}"), err=True)
    return vault


def has_vault() -> bool:
    """One that was named counts, so that a slip in its name is an error."""
    return bool(setting("vault")) or (vault_path() / SETTINGS_FILE).is_file()


def open_memory(
    vault: Path | None = None,
    create: bool = False,
    clone_from: str | None = None,
    near: Path | None = None,
    *,
    in_haste: bool = False,
    profile: str | None = None,
    with_team: bool = True,
) -> Memory:
    """`near` stands in for the working folder. `in_haste`, there is no time to load a model."""
    path = vault or vault_path(near)
    team = find_team(near or caller.cwd())
    if not create and not (path / SETTINGS_FILE).is_file():
        remedy = (
            f"Run `goncho-md init {path}`" if setting("vault") else "Run `goncho-md init` to make it, or pass --vault"
        )
        raise NotFoundError(f"There is no vault at {path}. {remedy}.")
    team = team if with_team and team != path.resolve() else None
    profile = profile or setting("profile") or "default"
    actor = setting("actor") or "person"
    retrieval = setting("retrieval")
    if client := caller.client.get():
        memory = client.open_warm(path, profile, team=team, retrieval=retrieval, actor=actor, words_will_do=in_haste)
    else:
        from goncho_md.memory import Memory  # `verify FILE` has no need of it
        from goncho_md.wiring import open_vault

        context = click.get_current_context()
        reader, shared = open_vault(
            path.expanduser().resolve(),
            profile,
            create=create,
            clone_from=clone_from,
            team=team,
            retrieval="lexical" if in_haste else retrieval,
            actor=actor,
            progress=context.with_resource(_ProgressBar()).show if sys.stderr.isatty() else None,
        )
        for one in filter(None, [shared, shared.team]):
            one.indexes.is_brief = context.info_name in _BRIEF.split() and not context.params.get("fix")
        memory = context.with_resource(Memory(reader, shared))
    return memory.for_peer(setting("peer")) if setting("peer") else memory


def project_root(named: str | None, memory: Memory | None = None, near: Path | None = None) -> Path | None:
    """The vault's own repository is not a project."""
    if named:
        return caller.path(named)
    folder = (near or caller.cwd()).resolve()
    if (repo := Repo.around(folder)) is None:
        return memory._reader.mounted_for(folder) if memory else None
    return None if memory and repo.top == memory.path and memory.commits else repo.top


def text_argument(text: str) -> str:
    """`-` reads standard input."""
    if text != "-":
        return text
    try:
        return TextFile.decode(caller.stdin().read(4 * MAX_TEXT + 4)).text
    except InputError as error:
        raise InputError("Standard input is not text. Pipe in UTF-8.") from error


def style(text: object, colour: str | None = None, bold: bool = False) -> str:
    """All of a user's text goes through here on its way to a terminal."""
    plain = printable(str(text))
    if caller.getenv("NO_COLOR") or not (colour or bold):
        return plain
    return click.style(plain, fg=None if colour == "dim" else colour, dim=colour == "dim" or None, bold=bold or None)


def place(path: str, line: int) -> str:
    """A file's name can hold a line break too."""
    return style(f"{path}:{line}".replace("\n", "\ufffd"), "cyan")


def state(record: Record) -> str:
    """Its status, unless its dates say that it is not in force."""
    if record.status == "active" and has_expired(record):
        return "expired"
    if record.status == "active" and record.valid_from and record.valid_from > now():
        return "future"
    return record.status


def emit(result: object, lines: Iterable[str]) -> None:
    """Print the result as JSON if that was asked for, else the lines."""
    for line in [json.dumps(to_json(result))] if setting("json") else lines:
        echo(line)


def echo(line: str) -> None:
    if client := caller.client.get():
        click.echo(line, client.stdout, color=client.colour)
    else:
        click.echo(line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _ProgressBar(ExitStack):
    """Appears only once work has taken a noticeable time."""

    def __init__(self) -> None:
        super().__init__()
        self._bar: Any = None
        self._started = time.monotonic()

    def show(self, label: str, done: int, total: int) -> None:
        if self._bar is None and done < total and time.monotonic() - self._started > 0.3:
            self._bar = self.enter_context(click.progressbar(length=total, label=label, file=sys.stderr, show_pos=True))
        if self._bar is not None:
            self._bar.update(done - self._bar.pos)
            if done >= total:
                self.close()
                self._bar = None
