"""Which files are notes, in a folder that is someone's own. A mount and an import go by the same rules."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.text.patterns import lazy

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MARKDOWN = (".md", ".markdown", ".mdc")
NOTES = (*MARKDOWN, ".mdx", ".txt", ".cursorrules")
GITIGNORE = ".gitignore"
NOT_A_NOTE = "it is not Markdown or text"

EDITOR_LITTER = lazy(r"(?i)^[.]|^~\$|^#.*#$|~$|\.(sw[a-p]|tmp|bak|orig|lock)$|^4913$|___jb_\w+___$")
# How Dropbox, Nextcloud, Obsidian Sync, ownCloud and Syncthing name the version that lost.
CONFLICTED = lazy(
    r"""(?ix) \( [^()/]* (?:conflicted[ ]copy | conflict[^()/]*\d{4}-\d\d-\d\d) [^()/]* \) (?:[ ]?\(\d+\))? \.\w+$
    | (?:\.sync-|_) conflict-\d{8}- [^/]*$"""
)
LOGSEQ_BACKUPS = lazy(r"(?:^|/)logseq/(?:bak|version-files)(?:/|$)")
_BACKUP = lazy(r"(?i)\.(?:bak|backup|orig)\.\w+$")

_OF_TOOLS = (".git", ".obsidian")
_HIDDEN = "it is hidden. To read it, name it by itself"

Rule = Callable[[str, bool], str | None]
"""Given a name in one folder and whether it is a folder, says why it is passed over."""


def rule_in(top: str, folder: str) -> Rule:
    """`folder` is relative to `top`, and empty for `top` itself."""
    parts = folder.split("/") if folder else []
    ignores = []
    for depth in range(len(parts), -1, -1):  # as in git, the nearest file decides
        if spec := _gitignore("/".join([top, *parts[:depth], GITIGNORE])):
            ignores.append(("".join(f"{part}/" for part in parts[depth:]), spec))

    def reason(name: str, is_folder: bool) -> str | None:
        if name.startswith(".") and name != ".cursorrules":
            return _HIDDEN
        if EDITOR_LITTER.search(name.lstrip(".")) or _BACKUP.search(name) or LOGSEQ_BACKUPS.search(f"{folder}/{name}"):
            return "it is a backup"
        if CONFLICTED.search(name):
            return "it is a sync service's conflicted copy"
        if is_folder and name == "node_modules":
            return "it holds installed packages"
        verdicts = (spec.check_file(below + name + "/" * is_folder).include for below, spec in ignores)
        if next((verdict for verdict in verdicts if verdict is not None), False):
            return "a .gitignore names it"
        return None if is_folder or name.lower().endswith(NOTES) else NOT_A_NOTE

    return reason


def passes_over(top: str, inside: str) -> bool:
    """Whether this file or folder, or any folder above it, is."""
    parts = inside.split("/") if inside else []
    return any(
        rule_in(top, "/".join(parts[:depth]))(name, depth + 1 < len(parts) or os.path.isdir(f"{top}/{inside}"))
        for depth, name in enumerate(parts)
    )


def survey(top: Path) -> Iterator[tuple[str, str | None]]:
    """Each note, and each file or folder that is passed over with the reason. Tools' hidden settings go unmentioned."""
    unreadable: list[OSError] = []
    for place, folders, names in os.walk(top, onerror=unreadable.append):
        folder = "/".join(Path(place).relative_to(top).parts)
        reason_for = rule_in(top.as_posix(), folder)
        for name in sorted([*names, *folders]):
            is_folder = name in folders
            reason = reason_for(name, is_folder)
            if is_folder and reason:
                folders.remove(name)
            if reason == _HIDDEN and not _has_notes(Path(place, name)):
                continue
            if reason or not is_folder or os.path.islink(Path(place, name)):
                yield f"{folder}/{name}".lstrip("/"), reason
        folders.sort()
    for error in unreadable:
        yield Path(error.filename).relative_to(top).as_posix(), f"it cannot be listed: {error.strerror}"


def _has_notes(place: Path) -> bool:
    inside = (name for _, _, names in os.walk(place) for name in names) if place.name not in _OF_TOOLS else ()
    return any(name.lower().endswith(MARKDOWN) for name in inside) or place.name.lower().endswith(MARKDOWN)


def _gitignore(file: str) -> GitIgnoreSpec | None:
    try:
        return None if os.path.islink(file) or not os.path.isfile(file) else _patterns(Path(file).read_bytes())
    except OSError:
        return None


@lru_cache(maxsize=256)
def _patterns(data: bytes) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_pattern(line: str) -> bool:
        try:
            return GitIgnoreSpec.from_lines([line]) is not None
        except ValueError:
            return False  # git matches nothing with it

    return GitIgnoreSpec.from_lines(filter(is_pattern, data.decode("utf-8-sig", "replace").splitlines()))
