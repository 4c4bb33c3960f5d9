"""A change touches only what its author was shown.

Each thing that is shown has a mark, which changes when it does. A handle from `Memory.as_shown` holds some marks, and
the writer refuses it anything else.
"""

from __future__ import annotations

from goncho_md import model  # its rarer values load on first use
from goncho_md.vault.layout import derived_id


def mark(thing: model.Record | model.ReviewItem | model.Diff) -> str:
    if isinstance(thing, model.Record):
        return turn_mark(thing.id, thing.text) if thing.kind == "message" else thing.hash
    if isinstance(thing, model.ReviewItem):
        return derived_id(thing.id, thing.text, thing.related_text or "", thing.reason)
    return derived_id(repr(thing))


def turn_mark(key: str, text: str) -> str:
    """A message is the same while its conversation goes on."""
    return derived_id(key, text)


def fix_mark(path: str, fixed: str) -> str:
    return derived_id(path, fixed)
