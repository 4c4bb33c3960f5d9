"""Transcripts: a heading for each turn, then its text as a block quote, which no text can break out of.

Our summaries and handoffs have lines that repeat a turn. Those go when the turn does.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from goncho_md.errors import InputError
from goncho_md.text.patterns import lazy
from goncho_md.text.text import one_line
from goncho_md.vault.dates import parse_date, stamp

_HEADING = lazy(r"\n## ")
_QUOTE = lazy(r"^>[ \xa0]?", re.MULTILINE)
_UNSAFE_SPEAKER = lazy(r"[%<>·\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s$")
_UNSAFE_VALUE = lazy(r"[%<>\s\x00-\x1f\x7f-\x9f]")
ASKED = "Asked"
ANSWERED = "Last answer"


class Turn(NamedTuple):
    """`marks` holds id, role, ref and the like. `start` and `end` are offsets in the body."""

    speaker: str
    text: str
    at: datetime | None
    marks: Mapping[str, str]
    line: int = 0
    start: int = 0
    end: int = 0


def render_turn(turn: Turn) -> str:
    quoted = "".join(f"> {line}\n" if line else ">\n" for line in turn.text.split("\n"))
    return f"\n{render_heading(turn)}\n{quoted}"


def render_heading(turn: Turn) -> str:
    marks = " ".join(f"{key}={_escape(value, _UNSAFE_VALUE)}" for key, value in turn.marks.items())
    when = f" · {stamp(turn.at)}" if turn.at else ""
    return f"## {_escape(turn.speaker, _UNSAFE_SPEAKER)}{when} <!-- {marks} -->"


def read_turns(body: str, first_line: int, skipped: int = 0) -> list[Turn]:
    pieces = cut_at_turns(body)
    turns = []
    start = sum(map(len, pieces[: skipped + 1]))
    line = first_line + body.count("\n", 0, start)
    for piece in pieces[skipped + 1 :]:
        turns.append(read_turn(piece)._replace(line=line + 1, start=start, end=start + len(piece)))
        line += piece.count("\n")
        start += len(piece)
    return turns


def cut_at_turns(body: str) -> list[str]:
    """What comes before the first turn, then each turn's lines. A turn typed by hand needs only `## Name`."""
    starts = [found.start() for found in _HEADING.finditer(f"\n{body}")] if "<!-- id=" in body else []
    return [body[start:end] for start, end in pairwise([0, *starts, len(body)])]


def read_turn(piece: str) -> Turn:
    heading, end, quoted = piece.removeprefix("## ").partition("\n")
    label, _, comment = heading.partition("<!--")
    speaker, _, when = label.partition("·")
    marks = {key: unquote(value) for key, _, value in (m.partition("=") for m in comment.split() if "=" in m)}
    # Blank lines around the quote are layout, whatever spaces an editor left in them.
    quoted = end + quoted
    quoted = quoted[: (quoted + "\n").find("\n", len(quoted.rstrip()))]
    text = _QUOTE.sub("", quoted[quoted.rfind("\n", 0, len(quoted) - len(quoted.lstrip())) + 1 :])
    return Turn(unquote(speaker.strip()), text, _time(when), marks)


def _time(text: str) -> datetime | None:
    try:
        return parse_date(text) if text.strip() else None
    except InputError:
        return None


def _escape(text: str, unsafe: re.Pattern[str]) -> str:
    return unsafe.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)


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
