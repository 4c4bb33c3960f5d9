"""What the working folder and a commit have in common, as checkers see them."""

from __future__ import annotations

import posixpath
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

from goncho_md.verify.checker import T, UndecidableError

MAX_SOURCE = 4 * 1024 * 1024
_MAX_PARSES = 5000
NEVER_SOURCE = {".git", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".goncho", "site-packages"}


class Clock:
    """The time left for a run of checks."""

    def __init__(self) -> None:
        self.deadline: float | None = None

    def left(self) -> float | None:
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


class BaseTree(ABC):
    def __init__(self, clock: Clock, parses: dict[Any, Any]) -> None:
        self.clock, self._parses = clock, parses
        self._names: tuple[object, dict[str, list[str]]] = (None, {})

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def files(self) -> Sequence[str]: ...

    def named(self, name: str) -> Sequence[str]:
        files = self.files()
        if self._names[0] is not files:
            names: dict[str, list[str]] = {}
            for path in files:
                names.setdefault(path.rpartition("/")[2], []).append(path)
            self._names = files, names
        return self._names[1].get(name, ())

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        data = self.read(path)
        if data is None:
            return None
        # Bytes remember their hash, so a file that is still in memory is not hashed again.
        key = parse, path, data
        if key not in self._parses:
            self.clock.left()
            if len(self._parses) >= _MAX_PARSES:
                self._parses.clear()
            self._parses[key] = parse(path, data)
        return cast(T, self._parses[key])


def relative(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.startswith(("/", "../", "~")) or normal == ".." or normal[1:2] == ":" or "\0" in normal:
        raise UndecidableError("it leads outside the root")
    if ".git" in normal.lower().split("/"):
        raise UndecidableError("it is inside .git")
    return normal
