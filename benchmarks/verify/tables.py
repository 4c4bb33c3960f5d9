"""Figures as the reports print them."""

from __future__ import annotations

from collections.abc import Sequence


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def count(hits: Sequence[bool]) -> str:
    return f"{sum(hits) / len(hits):.0%} ({sum(hits)} of {len(hits)})" if hits else "-"
