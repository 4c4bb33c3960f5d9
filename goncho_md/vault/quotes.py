"""The lines of our summaries and handoffs that repeat a turn. They go when the turn does."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from goncho_md.text.text import one_line

ASKED = "Asked"
ANSWERED = "Last answer"


class Said(NamedTuple):
    speaker: str
    text: str


def without_quotes(text: str, said: Collection[Said]) -> str:
    """`text` is a summary or a handoff of the session in which these things were said."""
    from goncho_md.vault import frontmatter  # every command loads this file

    start = frontmatter.split(text).body_start
    lines = text[start:].splitlines(keepends=True)
    return text[:start] + "".join(line for line in lines if not any(_quotes(line, one) for one in said))


def is_quoted(text: str, handoff: str) -> bool:
    """Whether it is one of the prompts or the answer that a handoff has, whole or shortened."""
    quoted = (line.partition(": ")[2] for line in handoff.splitlines() if line.startswith((ASKED, ANSWERED)))
    return any(words == _flat(text) or (words[-1:] == "…" and _flat(text).startswith(words[:-1])) for words in quoted)


def _quotes(line: str, said: Said) -> bool:
    for lead in (f"- {said.speaker}: ", f"{ASKED}: ", f"{ANSWERED}: "):
        if line.startswith(lead) and (words := _flat(line.removeprefix(lead)).removesuffix("…")):
            # A summary picks its sentences with code blocks taken out.
            return words in _flat(said.text) or words in _flat("".join(said.text.split("```")[::2]))
    return False


def _flat(text: str) -> str:
    return one_line(text, len(text) + 1)
