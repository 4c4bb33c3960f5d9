"""Fitting blocks of a pack into a number of tokens."""

from __future__ import annotations

from goncho_md.read.packs import render
from goncho_md.text.tokens import TokenCounter


class Budget:
    def __init__(self, max_tokens: int, count: TokenCounter) -> None:
        self._count = count
        self.blocks: dict[str, list[str]] = {}
        self.left = max_tokens - count(render.HEADER) - count(render.left_out(999))

    def reserve(self, text: str) -> None:
        self.left -= self._count(text)

    def add(self, section: str, block: str, keep: int = 0) -> bool:
        """Add the block if at least `keep` tokens stay free."""
        cost = self._cost(section, block)
        if cost > self.left - keep:
            return False
        self.blocks.setdefault(section, []).append(block)
        self.left -= cost
        return True

    def fits(self, section: str, block: str, keep: int) -> bool:
        return self._cost(section, block) <= self.left - keep

    def _cost(self, section: str, block: str) -> int:
        return self._count(block) + (0 if section in self.blocks else self._count(render.heading(section)))
