"""The projects around and below a session's own, which may know something about its files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GonchoError
from goncho_md.git.repo import Repo
from goncho_md.hosts.switch import is_off
from goncho_md.vault.textfile import text_of

_MOST_PROJECTS = 3


def enclosing(root: Path) -> Path | None:
    """The project of which this one is a submodule. Lying in its folder is not enough."""
    with suppress(GonchoError, OSError):
        if (outer := Repo.around(root.parent)) and outer.top in root.parents:
            place = re.escape(root.relative_to(outer.top).as_posix())
            listed = text_of(files.read_bytes(outer.top, ".gitmodules"))
            return outer.top if re.search(rf'(?m)^\s*path\s*=\s*"?{place}"?\s*$', listed) else None
    return None


def also_about(root: Path | None, paths: Sequence[str]) -> list[Path]:
    """The other projects that these files belong to. A session in a plain folder has none of its own."""
    if root:
        found = [enclosing(root)] if paths else []
    else:
        found = [repo.top for path in paths if (repo := Repo.around(Path(path).resolve().parent))]
    return [top for top in dict.fromkeys(found) if top and not is_off(top)][:_MOST_PROJECTS]
