"""Checks as the store holds them. Lines count from the passage's first, so that an edit above it changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

from goncho_md.model import Check, Recheck


def packed(checks: Sequence[Check], recheck: Recheck | None, line: int) -> Any:
    moved = (check if check.line is None else replace(check, line=check.line - line) for check in checks)
    return [list(map(astuple, moved)), recheck and astuple(recheck)]


def unpacked(stored: Any, line: int) -> tuple[tuple[Check, ...], Recheck | None]:
    checks, recheck = stored
    found = (Check(*row[:6], None if row[6] is None else row[6] + line, *row[7:]) for row in checks)  # type: ignore[call-arg]
    return tuple(found), recheck and Recheck(*recheck)
