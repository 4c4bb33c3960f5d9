"""`lsp`."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from goncho_md.cli.hook import require_extra
from goncho_md.cli.shell import command, setting
from goncho_md.vault.projects import optional_root


@command()
@click.option("--root", metavar="DIR", help="The project. Default: the repository of each file, or the editor's.")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors add it. It is the only way.")
def lsp(root: str | None) -> int:
    """Serve an editor, as a language server over stdio.

    It underlines what is stale in a memory or in any Markdown file of a repository, and writes nothing itself.
    """
    require_extra("pygls", "lsp")
    from goncho_md.server.lsp.homes import Options
    from goncho_md.server.lsp.server import serve

    vault = Path(setting("vault")).expanduser() if setting("vault") else None
    options = Options(optional_root(root), vault, setting("profile"), setting("actor") or "person", setting("peer"))
    # Whatever else prints, in this process or a child, must not get into the protocol.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return 0 if serve(options, sys.stdin.buffer, answers) else 1
