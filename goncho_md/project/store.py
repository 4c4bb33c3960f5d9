"""Slow answers about a project, each stored with what it read, and used again until one of those things changes.

Whatever can change is learnt by asking a named *question*, such as the content of a file or the holders of a word.
`kept` notes the questions that a piece of work asks, with their answers. Later it asks them again in place of the work.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from goncho_md.errors import GitError
from goncho_md.index.cache import Memo
from goncho_md.model import Record
from goncho_md.project.source import SOURCE

if TYPE_CHECKING:
    from goncho_md.index.visible import Brief

T = TypeVar("T")
Reads = dict[str, str]
"""A short form of the answer to each question that was asked."""

_PASSING = ""  # in place of a question: the work met something that cannot be asked again
_IN_MEMORY = 100_000
_LOADED_ONE_BY_ONE = 200


class UndecidableError(Exception):
    """Raised by a tree or a checker to make the check `unchecked`, with this reason."""


class Store:
    """For one root. Call `start` and `finish` around each look at it, within which each question is asked once."""

    def __init__(self, root: Path, memo: Memo | None = None) -> None:
        self.questions: dict[str, Callable[..., Any]] = {}
        self.deadline: float | None = None
        self._root = root
        self._memo = memo
        self._held: dict[Hashable, Any] = {}
        self._unsaved: dict[str, Any] = {}
        self._salt = ""
        self.start()

    def start(self, budget: float | None = None, setting: object = None) -> None:
        """Nothing is used that was stored under another `setting`."""
        self.deadline = None if budget is None else time.monotonic() + budget
        self._is_unhurried = budget is None
        salt = digest((_code_version(), str(self._root), setting))[:12]
        if salt != self._salt or len(self._held) > _IN_MEMORY:
            self._held = {}
        self._salt = salt
        self._answers: dict[str, tuple[Any, str]] = {}
        self._current: set[Hashable] = set()
        self._reads: Reads = {}
        self._loads = Counter[str]()
        self._loaded: dict[str, dict[str, Any]] = {}

    def finish(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        self._loaded = {}
        if unsaved and self._memo:
            self._memo.update(unsaved)

    def time_left(self) -> float | None:
        """It raises `TimeoutError` when there is none."""
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            self.do_not_keep()
            raise TimeoutError
        return left

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For a step that every look needs and none can resume. If it counted, no look might get any further."""
        deadline, began = self.deadline, time.monotonic()
        self.deadline = None
        try:
            yield
        finally:
            self.deadline = deadline and deadline + time.monotonic() - began

    def ask(self, *words: str) -> Any:
        """The first word names one of `questions`, and the rest are its arguments."""
        question = "\0".join(words)
        answer, self._reads[question] = self._answers.get(question) or self._answer(question, words)
        if isinstance(answer, UndecidableError):
            raise UndecidableError(*answer.args)
        return answer

    def _answer(self, question: str, words: tuple[str, ...] | list[str]) -> tuple[Any, str]:
        with self.reading(noted=False):
            try:
                answer = self.questions[words[0]](*words[1:])
            except UndecidableError as error:
                answer = UndecidableError(*error.args)
        self._answers[question] = answer, digest(sorted(answer) if isinstance(answer, set) else answer)[:12]
        return self._answers[question]

    def do_not_keep(self) -> None:
        self._reads[_PASSING] = ""

    @contextmanager
    def reading(self, *, noted: bool = True) -> Iterator[Reads]:
        """Gives what is asked within. Unless it is `noted`, the work around it does not depend on that."""
        outer, inner = self._reads, Reads()
        self._reads = inner
        try:
            yield inner
        except (GitError, TimeoutError):
            self.do_not_keep()
            raise
        finally:
            self._reads = outer
            if noted:
                outer |= inner
            elif _PASSING in inner:
                self.do_not_keep()

    def kept(self, key: Hashable, work: Callable[[], T], *, saved: bool = True) -> T:
        """What `work` gives. If it is `saved` for other processes it must be JSON, and its tuples may become lists."""
        name = self._name(key) if saved else key
        if not (entry := self._valid(name, saved=saved)):
            with self.reading() as reads:
                self._held[name] = entry = reads, work()
            self._current.add(name)
            if saved and _PASSING not in reads:
                self._unsaved[cast(str, name)] = entry
        self._reads |= entry[0]
        return cast(T, entry[1])

    def known(self, key: Hashable) -> Any:
        """What `kept` would give with no work, or else None. It is for use outside any other work."""
        return (entry := self._valid(self._name(key), saved=True)) and entry[1]

    def _valid(self, name: Hashable, *, saved: bool) -> tuple[Reads, Any] | None:
        entry = self._held.get(name)
        if name not in self._current and not (entry and self._holds(entry)):
            if not (saved and (entry := self._load(cast(str, name))) and self._holds(entry)):
                return None
            self._held[name] = entry
        self._current.add(name)
        return entry

    def _load(self, name: str) -> Any:
        """A look with no deadline that needs many entries of a kind is a survey, and reads them all at once."""
        kind = name[: name.rindex(" ") + 1]
        if kind not in self._loaded:
            self._loads[kind] += 1
            if not (self._memo and self._is_unhurried and self._loads[kind] > _LOADED_ONE_BY_ONE):
                return self._memo and self._memo.get(name)
            self._loaded[kind] = self._memo.under(kind)
        return self._loaded[kind].get(name)

    def _holds(self, entry: tuple[Reads, Any]) -> bool:
        try:
            for question, answer in entry[0].items():
                if (self._answers.get(question) or self._answer(question, question.split("\0")))[1] != answer:
                    return False
        except (GitError, TimeoutError, TypeError, KeyError):  # an argument had a NUL, or it cannot be asked again
            return False
        return True

    def __getitem__(self, key: Hashable) -> Any:
        """A plain value, or None. Its reader must know whether it still holds."""
        name = self._name(key)
        if name not in self._held:
            self._held[name] = self._load(name)
        return self._held[name]

    def __setitem__(self, key: Hashable, value: Any) -> None:
        name = self._name(key)
        if self._held.get(name) != value:
            self._held[name] = self._unsaved[name] = value

    def _name(self, key: Hashable) -> str:
        """A key that starts with a word is of that kind."""
        kind = key[0] if isinstance(key, tuple) and isinstance(key[0], str) else ""
        return f"{self._salt}{kind} {digest(key)}"


def stale_key(root: Path, record: Record | Brief) -> str:
    """Under it the memo says whether the memory was stale there when last checked, so that a search need not check."""
    return f"{stale_keys(root)}{record.hash} {record.line}"


def stale_keys(root: Path) -> str:
    """What each `stale_key` of this root starts with."""
    return f"stale {str(root)!a} "


def digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=12).hexdigest()


@cache
def _code_version() -> str:
    """What other code has stored may not be what this code would answer."""
    package = Path(__file__).parents[1]
    found = []
    for top in ("project", "verify", "text"):
        for folder, below, names in os.walk(package / top):
            below[:] = sorted(set(below) - {"__pycache__"})
            found += [os.stat(f"{folder}/{name}")[6:9:2] for name in sorted(names)]
    return digest((found, SOURCE))
