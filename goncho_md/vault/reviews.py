"""The files in `review/`, each one question for a person, and the clashes between two versions that raise one."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import PurePosixPath
from typing import Any

from goncho_md.errors import InputError
from goncho_md.git import log
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo
from goncho_md.model import RETIRED
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import FRONT_PAGE, SETTINGS_FILE, WORKSPACE, derived_id, space_of, template, within_space
from goncho_md.vault.merge import ClashError, Side, merge
from goncho_md.vault.textfile import Composed, TextFile, text_of

_INTRO = (
    "This file was changed in two ways that disagree. It holds one version of the disputed lines, and the other is "
    "below. Edit the file as it should be and add `resolution: verified` to this header, or run `goncho-md review`."
)
MOST_FILES = 20  # no editor saves more at once
_MOST_WRITES = 100


def review_file(space: str, identity: str, kind: str, subject: str, body: str, **keys: Any) -> Change:
    now = dates.now()
    header = {"id": identity, "kind": kind, "subject": subject, "created": dates.stamp(now)} | keys
    return Change(
        f"{space}/review/{now:%Y-%m}/{kind}-{identity}.md", None, Composed.of(frontmatter.compose(header, body))
    )


def conflict_file(space: str, identity: str, new: str, old: str, **keys: Any) -> Change:
    body = (
        f"The claim {new} seems to contradict the older {old}. Run `goncho-md review`, or decide by hand: add "
        "`status: rejected` to the wrong claim, or `resolution: verified` to this header if both hold."
    )
    return review_file(space, identity, "conflict", new, body, related=old, **keys)


def enclose(intro: str, text: str) -> str:
    """A whole file inside a review item, indented so that it can forge nothing and is easy to copy out."""
    return f"{intro}\n\n" + "\n".join(f"    {line}" for line in text.rstrip("\n").split("\n"))


def enclosed(body: str) -> str | None:
    lines = body.partition("\n\n")[2].split("\n")
    return "".join(line.removeprefix("    ") + "\n" for line in lines) if lines[0].startswith("    ") else None


def join(
    path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None, *, appends: bool
) -> tuple[bytes | None, Change | None]:
    """What merges, and a review item with any disputed lines. Ours stay in place, unless ours is a removal."""
    # Vaults that were made apart have no common commit, but began from the same templates.
    if base is None and ours and theirs and (path == SETTINGS_FILE or within_space(path) == FRONT_PAGE):
        base = template(PurePosixPath(path).name).replace("{commit}", "auto").encode()

    def merged(side: Side) -> bytes | None:
        data = merge(base, ours, theirs, appends, side)
        if _is_wrong(path, data, base, (ours, theirs)):
            raise ClashError
        return data

    with suppress(ClashError):
        return merged(None), None
    with suppress(ClashError):
        ours, theirs = [merged("ours"), merged("theirs")]
    if _is_gone(path, ours) and not _is_gone(path, theirs):
        ours, theirs = theirs, ours
    return theirs if ours is None else ours, question(path, ours, theirs)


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


def clashes(
    repo: Repo, prefix: str, edited: Mapping[str, bytes | None], waiting: Sequence[Change] = ()
) -> dict[str, Change]:
    """A review item for each edit that takes back all of our last writes, as an outdated editor buffer does.

    Only the person knows whether they meant it. So their version stays in place, and the writes wait beside it.
    Those `waiting` are not commits yet.
    """
    found = {}
    for path, data in [(path, data) for path, data in edited.items() if data and space_of(path)][:MOST_FILES]:
        newest_first = chain((one for one in reversed(waiting) if one.path == path), _committed(repo, prefix + path))
        if writes := list(takewhile(partial(_takes_back, data), newest_first)):
            both = writes[0].after
            with suppress(ClashError):
                both = merge(writes[-1].before, data, both, side="theirs")
            found[path] = question(path, data, both)
    return found


def _committed(repo: Repo, path: str) -> Iterator[Change]:
    """Our writes since a person last edited the file."""
    for entry in log.entries(repo, [path], limit=_MOST_WRITES):
        if entry.trailer("Goncho-Operation") in ("", "edit"):
            return
        yield Change(path, file_at(repo, f"{entry.id}^", path), file_at(repo, entry.id, path))


def _takes_back(edit: bytes, write: Change) -> bool:
    kept, before, after = (set(text_of(data).splitlines()) for data in (edit, write.before, write.after))
    return bool(before and after - before and kept.isdisjoint(after - before))
