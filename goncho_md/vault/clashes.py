"""Two versions of a file that do not merge. What does merge is kept, and the disputed lines wait for review."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.model import RETIRED
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import FRONT_PAGE, SETTINGS_FILE, WORKSPACE, derived_id, space_of, template, within_space
from goncho_md.vault.merge import ClashError, Side, merge
from goncho_md.vault.reviews import enclose, review_file
from goncho_md.vault.textfile import TextFile, text_of

_INTRO = (
    "This file was changed in two ways that disagree. It holds one version of the disputed lines, and the other is "
    "below. Edit the file as it should be and add `resolution: verified` to this header, or run `goncho-md review`."
)


class Joined(NamedTuple):
    """`question` is the review item with the other version, if there was a clash."""

    data: bytes | None
    question: Change | None = None


def join(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None, *, appends: bool) -> Joined:
    """In a clash ours stays in place, unless it is a removal."""
    # Vaults that were made apart have no common commit, but began from the same templates.
    if base is None and ours and theirs and (path == SETTINGS_FILE or within_space(path) == FRONT_PAGE):
        base = template(PurePosixPath(path).name).replace("{commit}", "auto").encode()

    def merged(side: Side) -> bytes | None:
        data = merge(base, ours, theirs, appends, side)
        if _is_wrong(path, data, base, (ours, theirs)):
            raise ClashError
        return data

    with suppress(ClashError):
        return Joined(merged(None))
    with suppress(ClashError):
        ours, theirs = [merged("ours"), merged("theirs")]
    if _is_gone(path, ours) and not _is_gone(path, theirs):
        ours, theirs = theirs, ours
    return Joined(theirs if ours is None else ours, question(path, ours, theirs))


def _is_wrong(path: str, data: bytes | None, base: bytes | None, sides: tuple[bytes | None, ...]) -> bool:
    """Some merges are clean line by line, and still wrong."""
    if path == SETTINGS_FILE:
        try:
            tomllib.loads(text_of(data))
        except ValueError:
            return True
    if data is None or not _is_gone(path, data):
        return False
    # A new value would vanish into a deleted slot.
    was = parse(path, base or b"").record.text
    return any(side and not _is_gone(path, side) and parse(path, side).record.text != was for side in sides)


def _is_gone(path: str, data: bytes | None) -> bool:
    record = None if data is None else parse(path, data).record
    return record is None or (record.kind == "slot" and record.status in RETIRED)


def question(path: str, ours: bytes | None, theirs: bytes | None) -> Change:
    identity = derived_id(path, *(repr(data) for data in (ours, theirs)))
    if ours is None or theirs is None:
        body = "This file was removed in one place and changed in another. The changed file is kept."
    else:
        try:
            body = enclose(_INTRO, TextFile.decode(theirs).text)
        except InputError:
            return Change(f"{path}.theirs-{identity}", None, theirs)
    peer = parse(path, theirs or ours or b"").record.peer
    return review_file(space_of(path) or WORKSPACE, identity, "clash", path, body, peer=peer)
