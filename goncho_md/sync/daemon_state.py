"""Whether a daemon is running. It holds a lock, which the system releases however the daemon ends."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import ConflictError


@contextmanager
def sole_daemon(state: Path) -> Iterator[None]:
    from filelock import FileLock

    state.mkdir(parents=True, exist_ok=True)
    lock = FileLock(state / "daemon.lock")
    try:
        lock.acquire(timeout=0.5)  # `read` holds it for a moment
    except TimeoutError:
        pid = (read(state) or {}).get("pid", "unknown")
        raise ConflictError(f"A daemon already watches this vault (process {pid}). Use that one, or stop it.") from None
    try:
        yield
    finally:
        (state / "daemon.json").unlink(missing_ok=True)
        lock.release()


def write(state: Path, mode: str, reason: str | None) -> None:
    files.replace(state / "daemon.json", json.dumps({"pid": os.getpid(), "mode": mode, "reason": reason}).encode())


def read(state: Path) -> dict[str, Any] | None:
    try:
        found: dict[str, Any] = json.loads((state / "daemon.json").read_bytes())
    except (OSError, ValueError):
        return None
    from filelock import FileLock

    try:
        with FileLock(state / "daemon.lock", timeout=0):
            return None
    except TimeoutError:
        return found
