"""Notes that look safe and are not: no search finds them, no push carries them, or a sync service has copied them."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from goncho_md import files
from goncho_md.errors import ConflictError
from goncho_md.git import worktree
from goncho_md.model import Problem
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import uncommitted
from goncho_md.text.patterns import lazy
from goncho_md.vault import layout
from goncho_md.vault.folder import CONFLICTED, Folder
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import PROFILES, PROJECTS, WORKSPACE, kind_at
from goncho_md.vault.store import Store

_OF_A_REPOSITORY = lazy(r"(?:(?i:readme)|LICEN[CS]E|CONTRIBUTING|CHANGELOG|SECURITY|AGENTS|CLAUDE|GEMINI)(?:\.\w+)+")
_NAMED = 10

Repair = Callable[[], object]
Finding = tuple[Problem, Repair | None]


def require_all_sent(reader: Reader, withheld: Sequence[Problem]) -> None:
    """After a push. `withheld` has the edits that it would not commit."""
    store = reader.store
    spaces = layout.spaces(store.vault)
    if store.mode == "manual":
        left = [Problem(path, 1, "It is not committed. Commit it with git.") for path in uncommitted(store)]
    else:
        seen = worktree.survey(store.committer.repo, [store.prefix + space for space in spaces])
        left = [*withheld, *passed_over(store, seen, spaces)]
        left += [problem for problem, _ in outside_profiles(reader)]
    if not left:
        return
    own = (None, *reader.readable("all")) if reader.peer is None and not store.settings.require_peer else ()
    named = [problem for problem in left if reader.rights.is_person or layout.space_of(problem.path) in own][:_NAMED]
    lines = reader.defused([str(problem) for problem in named])
    lines += [f"`goncho-md status` names the other {len(left) - len(named)}."] if len(left) > len(named) else []
    raise ConflictError(" ".join(["The rest is on the remote, but some notes were not sent.", *lines]))


def passed_over(store: Store, seen: worktree.Survey, spaces: Sequence[str]) -> Iterator[Problem]:
    """The notes of these spaces that git does not commit. In a manual vault, most of that is its owner's business."""
    folders = {space: Folder(store.vault, space, store.settings.ignore) for space in spaces}

    def notes(names: Sequence[str]) -> list[str]:
        paths = (name.removeprefix(store.prefix) for name in names if store.mode == "auto")
        return [path for path in paths if any(folder.holds(path) for folder in folders.values())]

    for path in notes(seen.ignored):
        yield Problem(path, 1, "Git ignores this, so it is never committed. Add it to `ignore`, or mend .gitignore.")
    marked = {path: store.read(path) for path in notes(seen.overlooked)}
    for path in store.committer.differing(marked) if marked else ():
        remedy = "Run `git update-index` on it with `--no-assume-unchanged`, and then with `--no-skip-worktree`."
        yield Problem(path, 1, f"Git is told to overlook this file, so its edits are not committed. {remedy}")
    for path in (name.removeprefix(store.prefix) for name in seen.repositories):
        folder = folders.get(layout.space_of(f"{path}/") or path)
        if folder and not os.path.lexists(store.vault / path / ".git"):
            remedy = "Run `git rm --cached` on it, and commit that."
            yield Problem(path, 1, f"Git takes this folder for another repository, and commits none of it. {remedy}")
        elif folder and folder.scan(path):
            remedy = "Move its .git away, or move the folder out and `mount` it."
            yield Problem(path, 1, f"This folder has a .git of its own, so its notes are never committed. {remedy}")


def outside_profiles(reader: Reader) -> Iterator[Finding]:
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
            yield Problem(path, 1, message), partial(_move, reader, path, target) if is_safe else None


def _move(reader: Reader, path: str, target: str) -> None:
    """As its owner would, so it is committed as an edit by hand."""
    (reader.store.vault / target).parent.mkdir(parents=True, exist_ok=True)
    (reader.store.vault / path).rename(reader.store.vault / target)


def copies(reader: Reader, space: str) -> Iterator[Finding]:
    """The caller has brought the index up to date."""
    index = reader.within(space, fresh=False).index
    originals = {copy: paths[0] for paths in index.sharing_turns() for copy in paths[1:]}
    for copy, original in originals.items():
        message = f"This repeats turns of {original}, as a conflicted copy does. Keep each turn in one file."
        repair = partial(_join, reader, original, copy) if _can_join(reader, original, copy) else None
        yield Problem(copy, 1, message), repair
    for path in index.paths_like("%conflict%"):
        if path not in originals and CONFLICTED.search(path) and kind_at(path).name != "note":
            yield Problem(path, 1, "This is a conflicted copy. Move what you need to the original and delete it."), None


def _can_join(reader: Reader, original: str, copy: str) -> bool:
    """Whether the two are of one session and peer, and differ only in which turns they have."""
    from goncho_md.vault.document import parse

    if not (layout.space_of(copy) and layout.space_of(original)):
        return False
    one, other = (parse(path, reader.store.read(path) or b"") for path in (original, copy))
    turns = {part.id: (part.text, part.status) for part in one.parts}
    agree = all(turns.get(part.id, (part.text, part.status)) == (part.text, part.status) for part in other.parts)
    owners = {(record.kind, record.session, record.peer, record.status) for record in (one.record, other.record)}
    return agree and len(owners) == 1 and not (one.problems or other.problems)


def _join(reader: Reader, original: str, copy: str) -> None:
    from goncho_md.vault.document import parse
    from goncho_md.vault.merge import merge
    from goncho_md.vault.reviews import enclosed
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
