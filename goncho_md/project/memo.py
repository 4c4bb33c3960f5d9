"""Keeping slow answers between runs. A vault has a memo in its cache; without one, each root gets a file."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from goncho_md import files
from goncho_md.model import Record
from goncho_md.project.tree import Memo, T

# Raise this whenever a checker may answer differently, so that kept answers are not used.
VERSION = 2
_ANSWERS_KEPT = 20_000
_DAYS_KEPT = 30


def recall(memo: Memo, key: object, valid_for: str, work_out: Callable[[], T]) -> T:
    """The kept answer, if it was kept for the same `valid_for`. Tuples in a kept answer have become lists."""
    name = _digest(repr((VERSION, key)))
    known = memo.get(name)
    if known and known[0] == valid_for:
        return cast(T, known[1])
    answer = work_out()
    memo[name] = valid_for, answer
    return answer


def stale_key(root: Path, record: Record) -> str:
    """Under it stands whether the memory was stale there when it was last checked."""
    return f"stale {root} {record.hash} {record.line}"


@contextmanager
def memo_of(root: Path) -> Iterator[Memo]:
    """It lives in the user's cache folder. One that cannot be read or written only costs time."""
    file = cache_folder() / "verify" / f"{_digest(str(root))}.json"
    try:
        before: dict[str, Any] = dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        before = {}
    answers = dict(before)
    yield answers
    if answers != before:
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.replace(file, json.dumps(dict(list(answers.items())[-_ANSWERS_KEPT:])).encode())
            for other in file.parent.glob("*.json"):
                if other.stat().st_mtime < time.time() - _DAYS_KEPT * 86400:
                    other.unlink()


def cache_folder() -> Path:
    if chosen := os.environ.get("GONCHO_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("goncho-md", appauthor=False)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()
