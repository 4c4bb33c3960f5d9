"""The one shape that every data set is loaded into."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

HALVES = ("tuning", "reporting")
DEPTH = 10


class BenchmarkError(Exception):
    """The run cannot give an honest figure."""


@dataclass(frozen=True)
class Place:
    """A turn by its ref, or lines of a file with both ends included."""

    key: str
    start: int = 0
    end: int = 0

    def overlaps(self, other: "Place") -> bool:
        return self.key == other.key and self.start <= other.end and other.start <= self.end

    def __str__(self) -> str:
        return f"{self.key}:{self.start}-{self.end}" if self.start else self.key


# One piece of evidence. A hit on any of its places finds it.
Evidence = tuple[Place, ...]


@dataclass(frozen=True)
class Unit:
    """A turn or a section of a note. `group` is its session or file."""

    place: Place
    group: str
    text: str
    speaker: str = ""
    at: datetime | None = None
    role: str | None = None


@dataclass(frozen=True)
class Question:
    """With no `gold`, the right response is to abstain."""

    id: str
    text: str
    half: str
    category: str
    gold: tuple[Evidence, ...]

    def found_by(self, place: Place) -> set[int]:
        return {number for number, places in enumerate(self.gold) if any(map(place.overlaps, places))}


@dataclass(frozen=True)
class Corpus:
    """One vault's worth: `files` if it has any, else `units` as messages. `hidden` must never reach the product."""

    name: str
    units: tuple[Unit, ...]
    questions: tuple[Question, ...]
    now: datetime
    hidden: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(ascii((self.units, self.files)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Dataset:
    name: str
    corpora: tuple[Corpus, ...]
    hashes: Mapping[str, str]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def file_hashes(root: Path, *paths: Path) -> dict[str, str]:
    return {path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
