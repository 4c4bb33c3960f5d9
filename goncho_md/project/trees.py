"""Paths within a project, and those that are never part of one."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from goncho_md.project.store import UndecidableError

MAX_SOURCE = 4 * 1024 * 1024
LOCK_FILE = "goncho.lock"  # it repeats what documents say, so it must not count as evidence for them
NEVER_SOURCE = {LOCK_FILE, ".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}


def is_listed(path: str) -> bool:
    return NEVER_SOURCE.isdisjoint(path.split("/"))


def upward(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


def relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal
