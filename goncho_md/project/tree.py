"""What a checker may ask of a project's files."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from goncho_md.project.source import NamePatterns

T = TypeVar("T")

_ASIDE = lazy(
    r"(?:^|/)(?:tests?|__tests__|spec|testdata|fixtures?|vendor|third_party)/|^(?:examples?|samples?)/"
    r"|(?:^|/)test_[^/]*$|[._](?:test|spec|min)\.\w+$|Tests?/|(?:^|/)\w*(?:test-\w+|_tests|[aA]ndroidTest)/"
)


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
