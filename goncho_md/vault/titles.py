"""A memory's title, which stands for it in a list."""

from __future__ import annotations

from goncho_md.model import Record
from goncho_md.text.text import one_line
from goncho_md.text.words import content_terms
from goncho_md.vault.layout import stem_of

TITLE_WIDTH = 80


def title_of(record: Record, width: int = TITLE_WIDTH) -> str:
    """One that has none goes by its name, its heading or its first words."""
    of_note = record.kind == "note" and (record.heading.partition(" > ")[0] or stem_of(record.path))
    line = one_line(record.title or record.name or of_note or record.text, width + 1)
    if len(line) <= width and not line.endswith("…"):
        return line
    words = line[:width].rpartition(" ")[0]
    return f"{words if len(words) > width // 2 else line[: width - 1]}…"


def is_outdated(record: Record, text: str) -> bool:
    """Whether its title has words that this new text takes out, as "Friday deploys" has once they are on Mondays."""
    removed = set(content_terms(record.text)).difference(content_terms(text))
    return not removed.isdisjoint(content_terms(record.title))
