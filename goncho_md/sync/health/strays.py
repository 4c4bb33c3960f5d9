"""Notes that look safe and are not: outside every profile, inside another repository, or copied by a sync service."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from goncho_md import files
from goncho_md.model import Problem
from goncho_md.read.reader import Reader
from goncho_md.text.patterns import lazy
from goncho_md.vault import layout, mounts
from goncho_md.vault.document import parse
from goncho_md.vault.folder import CONFLICTED, Folder
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import PROFILES, PROJECTS, WORKSPACE, kind_at
from goncho_md.vault.reviews import enclosed

_OF_A_REPOSITORY = lazy(r"(?:(?i:readme)|LICEN[CS]E|CONTRIBUTING|CHANGELOG|SECURITY|AGENTS|CLAUDE|GEMINI)(?:\.\w+)+")


class Stray(NamedTuple):
    problem: Problem
    repair: Callable[[], object] | None = None


def strays(reader: Reader) -> Iterator[Stray]:
    yield from outside_profiles(reader)
    yield from _lost_mounts(reader)
    for space in reader.readable("all"):
        yield from _in_other_repositories(reader, space)
        yield from _copies(reader, space)


def outside_profiles(reader: Reader) -> Iterator[Stray]:
    """Obsidian puts a new note at the top of the folder that it has open."""
    store = reader.store
    if store.mode == "manual" and store.repo and store.repo.top == store.vault:
        return  # the vault shares its folder with code, and that has Markdown of its own
    tops = [name for name in os.listdir(store.vault) if name not in (PROFILES, WORKSPACE, PROJECTS) and name[0] != "."]
    tops += [f"{PROFILES}/{file.name}" for file in (store.vault / PROFILES).glob("*.md")]
    ignored = Folder(store.vault, "", store.settings.ignore)
    is_only_profile = layout.spaces(store.vault) == [reader.rights.space, WORKSPACE]
    for path in sorted(path for top in tops for path in Folder(store.vault, top).scan()):
        if ignored.holds(path) and not _OF_A_REPOSITORY.fullmatch(path):
            target = f"{reader.rights.space}/notes/{path.removeprefix(f'{PROFILES}/')}"
            message = f"This is in no profile, so it is not searched or committed. Move it to {target}, or `ignore` it."
            is_safe = (
                is_only_profile
                and "/" not in path  # a folder may hold attachments, or an editor's templates
                and not files.first_link(store.vault, path)
                and not os.path.lexists(store.vault / target)
            )
            yield Stray(Problem(path, 1, message), partial(_move, reader, path, target) if is_safe else None)


def _move(reader: Reader, path: str, target: str) -> None:
    """As its owner would, so it is committed as an edit by hand."""
    (reader.store.vault / target).parent.mkdir(parents=True, exist_ok=True)
    (reader.store.vault / path).rename(reader.store.vault / target)


def _lost_mounts(reader: Reader) -> Iterator[Stray]:
    store = reader.store
    if former := mounts.former_place(store.vault, store.state):
        message = f"The vault was at {former}, and its mounted folders were left behind. Run `doctor --fix`."
        yield Stray(Problem(".", 1, message), partial(mounts.carry_over, former, store.vault, store.state))


def _in_other_repositories(reader: Reader, space: str) -> Iterator[Stray]:
    listed = (folder for folder in reader.within(space).index.folders() if folder.startswith(space))
    folders = {
        "/".join(parts[:end]) for folder in listed for parts in [folder.split("/")] for end in range(1, len(parts) + 1)
    }
    for folder in sorted(folders):
        if os.path.lexists(reader.store.vault / folder / ".git"):
            message = (
                "This folder has a .git of its own, so its notes are never committed or pushed with the vault. Move "
                "its .git away, or move the folder out and `mount` it."
            )
            yield Stray(Problem(folder, 1, message))


def _copies(reader: Reader, space: str) -> Iterator[Stray]:
    index = reader.within(space).index
    originals = {copy: paths[0] for paths in index.sharing_turns() for copy in paths[1:]}
    for copy, original in originals.items():
        message = f"This repeats turns of {original}, as a conflicted copy does. Keep each turn in one file."
        yield Stray(
            Problem(copy, 1, message),
            partial(_join, reader, original, copy) if _can_join(reader, original, copy) else None,
        )
    for path in index.paths_like("%conflict%"):
        if path not in originals and CONFLICTED.search(path) and kind_at(path).name != "note":
            yield Stray(
                Problem(path, 1, "This is a conflicted copy. Move what you need to the original, and delete it.")
            )


def _can_join(reader: Reader, original: str, copy: str) -> bool:
    """Whether the two are of one session and peer, and differ only in which turns they have."""
    if not (layout.space_of(copy) and layout.space_of(original)):
        return False
    one, other = (parse(path, reader.store.read(path) or b"") for path in (original, copy))
    turns = {part.id: (part.text, part.status) for part in one.parts}
    agree = all(turns.get(part.id, (part.text, part.status)) == (part.text, part.status) for part in other.parts)
    owners = {(record.kind, record.session, record.peer, record.status) for record in (one.record, other.record)}
    return agree and len(owners) == 1 and not (one.problems or other.problems)


def _join(reader: Reader, original: str, copy: str) -> None:
    from goncho_md.vault.merge import merge
    from goncho_md.write.writer import Writer

    kept, other = (reader.store.read(path) for path in (original, copy))
    joined = merge(None, kept, other, side="ours")
    changes = [Change(original, kept, joined), Change(copy, other, None)]
    # The service overwrote the original, which left a clash. With every turn back, there is nothing to decide.
    turns = {(part.id, part.text) for part in parse(original, joined or b"").parts}
    for item in reader.within(layout.space_of(original) or WORKSPACE).questions():
        if (item.fields.get("kind"), item.fields.get("subject")) == ("clash", original):
            theirs = parse(original, (enclosed(item.text) or "").encode()).parts
            if theirs and turns >= {(part.id, part.text) for part in theirs}:
                changes.append(Change(item.path, reader.store.read(item.path), None))
    Writer(reader).save("repair", f"Join a conflicted copy of {posixpath.basename(original)}", changes, ids=())
