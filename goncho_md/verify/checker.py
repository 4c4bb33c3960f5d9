"""What a checker is. A host can write its own and pass it to `Memory.open(checkers=...)`."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from goncho_md.model import CheckVerdict, Citation, Reason
from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from goncho_md.verify.source import NamePatterns

T = TypeVar("T")

EVERYWHERE = ("**/*",)
"""The `paths` of a failure that any file may bear on."""

_ASIDE = lazy(
    r"(?:^|/)(?:tests?|__tests__|spec|testdata|fixtures?|vendor|third_party)/|^(?:examples?|samples?)/"
    r"|(?:^|/)test_[^/]*$|[._](?:test|spec|min)\.\w+$|Tests?/|(?:^|/)\w*(?:test-\w+|_tests|[aA]ndroidTest)/"
)


class Confidence(IntEnum):
    """How far a failure can be believed when nothing shows that the citation ever held."""

    GUESS = 0  # not at all
    PLAUSIBLE = 1  # enough to tell the writer
    LIKELY = 2  # enough for an alarm where there is no history to ask
    SURE = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """What a checker found. Only `verdict` is needed.

    On a failure, `paths` (git patterns) says which files' history may show a time when it held, and `needle` is a word
    that they held then. `timeless` is the detail to give if it never did, where `detail` speaks of a change.
    On a success, `also_in` is the files beside `file` that it rests on. If what was found may be something else of the
    same name, `stricter` is the value of `Citation.seen` under which the check would have failed.
    """

    verdict: CheckVerdict
    detail: str = ""
    confidence: Confidence = Confidence.GUESS
    file: str | None = None
    fingerprint: str = ""
    moved_to: str | None = None
    needle: str | None = None
    paths: Sequence[str] = ()
    stricter: str | None = None
    reason: Reason | None = None
    timeless: str = ""
    also_in: Sequence[str] = ()
    now: str | None = None


class UndecidableError(Exception):
    """Raised by a tree or a checker to make the check `unchecked`, with this reason."""


class Tree(Protocol):
    """A project's files, now or at a commit. Paths are relative to the root and cannot leave it."""

    @property
    def live(self) -> bool:
        """False for a commit, of which it matters only whether a citation holds, and not why."""

    def kind(self, path: str) -> str | None:
        """Either "file" or "folder", or None."""

    def read(self, path: str) -> bytes | None: ...

    def files(self) -> Sequence[str]:
        """Every file that git does not ignore."""

    def named(self, name: str) -> Sequence[str]:
        """The files with this base name."""

    def mentioning(self, text: str, suffixes: tuple[str, ...]) -> Sequence[str]:
        """The files with one of these endings that hold this text."""

    def holding(self, word: str) -> Sequence[str]:
        """The files of code and settings that may hold this word. None that does is left out."""

    def chosen(self, names: NamePatterns[Any]) -> Sequence[str]:
        """The files that a table of names has a record for, those nearest to the root first."""

    def folders(self) -> AbstractSet[str]:
        """Every folder that holds one of `files`."""

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        """`parse(path, content)`, cached by content, or None if there is no such file."""

    def ignored(self, path: str) -> bool: ...


class Checker(Protocol):
    """Decides citations of its own kinds. Pass one to `Memory.open(checkers=...)`."""

    @property
    def kinds(self) -> Sequence[str]:
        """The kinds of citation that it decides."""

    def check(self, citation: Citation, tree: Tree) -> Finding:
        """Whether the thing is there as stated. The caller deals with `citation.absent`."""


class Memo(Protocol):
    """A store for slow answers, which may forget any of them."""

    def get(self, key: str, /) -> Any: ...

    def __setitem__(self, key: str, value: Any, /) -> None: ...


@lru_cache(maxsize=1 << 17)
def is_aside(path: str) -> bool:
    """Tests, samples and others' code: a namesake there does not vouch for the project's own."""
    return _ASIDE.search(path) is not None


def fingerprint(code: bytes) -> str:
    """Changes with the code, but not with its spacing."""
    return hashlib.blake2b(b"".join(code.split()), digest_size=3).hexdigest()
