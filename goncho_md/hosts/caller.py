"""Whom a command runs for: this process, or a client that has handed the command to it."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from goncho_md.memory import Memory


class Client(NamedTuple):
    folder: Path
    environ: Mapping[str, str]
    stdin: BinaryIO
    stdout: io.StringIO
    colour: bool
    open_warm: Callable[..., Memory]


class DeclinedError(Exception):
    """The client must do this work itself."""


client = ContextVar[Client | None]("client", default=None)


def getenv(name: str) -> str | None:
    served = client.get()
    return (served.environ if served else os.environ).get(name)


def cwd() -> Path:
    served = client.get()
    return served.folder if served else Path.cwd()


def path(named: str | Path) -> Path:
    """A path that the caller gave, which may be relative to its folder."""
    served = client.get()
    return served.folder / os.path.expanduser(named) if served else Path(named)


def stdin() -> BinaryIO:
    served = client.get()
    return served.stdin if served else sys.stdin.buffer
