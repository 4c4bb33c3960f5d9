"""A file's body cut into the parts that a search can find, each screened for orders to an agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from goncho_md.model import RETIRED, Record, State
from goncho_md.text.patterns import lazy
from goncho_md.text.steering import steering
from goncho_md.vault import frontmatter
from goncho_md.vault.header import Header
from goncho_md.vault.layout import KINDS, derived_id, stem_of
from goncho_md.vault.prose import cut_to_size, has_content, read_prose, split_passages
from goncho_md.vault.textfile import content_hash
from goncho_md.vault.transcript import Turn, cut_at_turns

_GAP = "<!---->"  # in a comment's place, it keeps the paragraphs around it from being joined
_QUOTED = ("claim", "anchor")
_OPENING = lazy(r"^<!-- goncho-memory[ \t]*\n", re.MULTILINE)
_HEADER_END = lazy(r"\n[ \t]*-->[ \t]*\n")
_CLOSING = "<!-- /goncho-memory -->"


class Part(NamedTuple):
    """What one hit can be. A turn has its own id, time and status; a passage shares its file's."""

    line: int
    text: str
    heading: str = ""
    id: str | None = None
    speaker: str | None = None
    role: str | None = None
    ref: str | None = None
    at: datetime | None = None
    status: State | None = None
    kind: str | None = None
    peer: str | None = None
    held: str | None = None  # if it tries to steer: the hash that a release must name


class Cut(NamedTuple):
    """`record` lacks the text of any Go blocks, as each of those has a peer of its own."""

    record: Record
    parts: list[Part]
    tags: tuple[str, ...] = ()
    unclosed: int | None = None


def cut_body(record: Record, split: frontmatter.Split, turns: list[Turn], labels: str) -> Cut:
    if KINDS[record.kind].body == "whole":
        return _whole(record, labels)
    prose = cut_at_turns(split.body)[0] if turns else split.body
    blocks, prose = read_blocks(prose, split.body_line)

    def passages(text: str) -> list[Part]:
        found = split_passages(text, split.body_line, join=record.kind != "front")
        return list(_screened([Part(*passage) for passage in found], labels))

    shown = read_prose(prose, gap=_GAP)
    parts = passages(prose)
    if shown.text != prose and not labels:
        # What is hidden can still try to steer. Then a person must see it as it is written, and a release names that.
        held = [part for part in parts if part.held]
        rest = passages(_without(shown.text, split.body_line, held))
        rest = [part._replace(text=part.text.replace(_GAP, "").rstrip()) for part in rest]
        parts = sorted(held + rest, key=lambda part: part.line)
    parts = [part for part in parts if part.held or has_content(part.text)]
    marked = [*(_turn_part(record.path, turn) for turn in turns), *(_block_part(record.path, one) for one in blocks)]
    record = replace(record, text=prose.strip("\n")) if blocks else record
    unclosed = None if shown.unclosed is None else split.body_line + shown.unclosed
    return Cut(record, [*parts, *_screened(marked, labels)], shown.tags, unclosed)


def _without(text: str, first_line: int, parts: list[Part]) -> str:
    taken = {line for part in parts for line in range(part.line, part.line + part.text.count("\n") + 1)}
    return "\n".join("" if number in taken else line for number, line in enumerate(text.split("\n"), first_line))


def _whole(record: Record, labels: str) -> Cut:
    if record.kind not in _QUOTED:
        return Cut(record, list(_screened([Part(record.line, record.text)], labels)))
    if not record.text.strip():
        return Cut(record, [])
    [part] = _screened([Part(record.line, record.text)], labels)
    shown = read_prose(record.text, quoted=True)
    text = shown.text.strip("\n").rstrip()
    if shown.text != record.text and has_content(text) and not part.held:
        [part] = _screened([Part(record.line + len(shown.text) - len(shown.text.lstrip("\n")), text)], labels)
    return Cut(record, [part], shown.tags)


def with_properties(cut: Cut, split: frontmatter.Split, header: Header, labels: str) -> list[Part]:
    """What a note's header says is one more passage. It comes last, so that the body wins where both match."""
    record = cut.record
    is_own = record.kind == "note" or (record.kind == "front" and split.syntax != "yaml")
    properties = header.properties() if is_own and not (labels or split.error) else []
    if not cut.parts and record.title:
        properties.insert(0, (split.keys["title"].line, record.title))
    elif not cut.parts and is_own and not labels and (properties or record.tags or header.names("aliases", "alias")):
        properties.insert(0, (min(key.line for key in split.keys.values()), stem_of(record.path)))
    if not properties:
        return cut.parts or list(_screened([Part(1, "")] if labels else [], labels))
    text = "\n".join(read_prose(text).text for _, text in properties)
    pieces = cut_to_size(text.split("\n"), min(line for line, _ in properties), "")
    return [*cut.parts, *_screened([Part(*piece) for piece in pieces], labels)]


def shown_text(record: Record) -> str:
    """The text of a whole file as an agent gets it: without comments."""
    if record.kind in ("note", "front"):
        return read_prose(record.text).text
    return read_prose(record.text, quoted=True).text if record.kind in _QUOTED else record.text


def _screened(parts: list[Part], labels: str) -> Iterator[Part]:
    for part in parts:
        shown = "\n".join(filter(None, [part.heading, part.speaker, part.text]))
        marks = "\n".join(filter(None, [part.role, part.ref, part.peer]))
        if labels or steering(shown):
            yield part._replace(held=content_hash(f"{labels}\n{shown}".encode()))
        elif marks and steering(f"{part.id}\n{marks}"):
            yield part._replace(held=content_hash(f"{marks}\n{shown}".encode()))
        else:
            yield part


def block_id(path: str, block: Block) -> str:
    return block.header.text("memory_id") or derived_id(path, block.text)


def turn_id(path: str, turn: Turn) -> str:
    return turn.marks.get("id") or derived_id(path, turn.speaker, turn.text)


def _turn_part(path: str, turn: Turn) -> Part:
    marks = turn.marks
    status = next((state for state in RETIRED if state == marks.get("status")), None)
    return Part(
        turn.line,
        turn.text,
        "",
        turn_id(path, turn),
        turn.speaker,
        marks.get("role"),
        marks.get("ref"),
        turn.at,
        status,
        marks.get("kind"),
    )


def _block_part(path: str, block: Block) -> Part:
    header = block.header
    identity = block_id(path, block)
    status: State | None = None if block.active else "forgotten"
    return Part(
        block.line, block.text, id=identity, at=header.date("created_at"), status=status, peer=header.fence("peer_id")
    )


class Block(NamedTuple):
    header: Header
    text: str
    line: int
    start: int
    end: int

    @property
    def active(self) -> bool:
        return self.header.text("state") == "active" and not self.header.text("tombstoned_at")


def read_blocks(body: str, first_line: int) -> tuple[list[Block], str]:
    """The blocks, and the body with blank lines in their place."""
    openings = list(_OPENING.finditer(body)) if "<!-- goncho-memory" in body else []
    blocks = []
    rest = []
    at = 0
    line = first_line
    for opening, limit in zip(openings, [*(other.start() for other in openings[1:]), len(body)], strict=False):
        # Go does not escape the text, so the last closing mark before the next block is the real one.
        closing = body.rfind(_CLOSING, opening.end(), limit)
        end = limit if closing < 0 else closing + len(_CLOSING)
        keys, *below = _HEADER_END.split(body[opening.end() : end].removesuffix(_CLOSING), 1)
        text = "".join(below)
        line += body.count("\n", at, opening.start())
        header = Header(frontmatter.split(f"---\n{keys}\n---\n").keys)
        blocks.append(Block(header, text.strip("\n"), line + keys.count("\n") + 3, opening.start(), end))
        height = body.count("\n", opening.start(), end)
        rest += [body[at : opening.start()], "\n" * height]
        at = end
        line = line + height
    return blocks, "".join(rest) + body[at:]
