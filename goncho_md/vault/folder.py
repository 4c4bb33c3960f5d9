"""Listing the memory files of a space, and the notes in someone's own folder, without ever following a link."""

from __future__ import annotations

import os
import stat
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.errors import StorageError
from goncho_md.files import first_link, is_junction, read_bytes, signature
from goncho_md.text.patterns import lazy
from goncho_md.vault.textfile import content_hash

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


class Folder:
    """The memory files of one space, by vault path. Those in a mounted folder go by their absolute path.

    `instead` has the bytes that are read in place of some files, or None for those that count as absent.
    """

    def __init__(
        self,
        vault: Path,
        space: str,
        ignore: Sequence[str] = (),
        mounts: Sequence[str] = (),
        instead: Mapping[str, bytes | None] | None = None,
    ) -> None:
        self.instead = instead or {}
        self.vault = vault
        self.space = space
        self.tops = (space, *mounts)
        self._patterns = None
        if ignore:
            from pathspec import GitIgnoreSpec

            self._patterns = GitIgnoreSpec.from_lines(ignore)

    def _top_of(self, path: str) -> str:
        return next((top for top in self.tops[1:] if f"{path}/".startswith(f"{top}/")), self.space)

    def ignores(self, path: str) -> bool:
        top = self._top_of(path)
        inside = path.removeprefix(f"{top}/") if path != top else ""
        if top == self.space:
            is_litter = any(map(EDITOR_LITTER.search, inside.split("/"))) or LOGSEQ_BACKUPS.search(inside)
            return bool(is_litter) or self._is_named(path)
        return passes_over(top, inside) or self._is_named(path)

    def _is_named(self, path: str) -> bool:
        """Whether the setting `ignore` names it."""
        return bool(self._patterns and self._patterns.match_file(self._split(path)[1]))

    def _endings(self, path: str) -> tuple[str, ...]:
        """A vault's own files are committed, so there a `.txt` is taken for an attachment."""
        return MARKDOWN if self._top_of(path) == self.space else NOTES

    def holds(self, path: str) -> bool:
        """Whether a file at this path would be a memory."""
        return path.lower().endswith(self._endings(path)) and not self.ignores(path)

    def scan(self, under: str | None = None) -> dict[str, str]:
        """The signature of every memory file, link and unreadable folder at or under a path."""
        found: dict[str, str] = {}
        for top in [under] if under else self.tops:
            if os.path.isabs(top) and self._top_of(top) == self.space:
                continue  # it is no longer mounted
            try:
                info = os.lstat(self.locate(top))
                link = first_link(*self._split(top))
            except OSError:
                continue
            if top not in self.tops and (self.ignores(top) or link not in (None, self._split(top)[1])):
                continue
            if stat.S_ISDIR(info.st_mode) and not link:
                for listed, _ in self.walk(top):
                    found |= listed
            elif link or top.lower().endswith(self._endings(top)):
                found[top] = signature(info)
        if self.instead:
            found = self._replaced(found, under or self.space)
        return {path: stamp for path, stamp in found.items() if not self._is_named(path)} if self._patterns else found

    def _replaced(self, found: dict[str, str], under: str) -> dict[str, str]:
        """A file system may spell a name otherwise than git does."""
        replaced = set(map(_folded, self.instead))
        return {path: stamp for path, stamp in found.items() if _folded(path) not in replaced} | {
            path: f"0 0 {content_hash(data)}"
            for path, data in self.instead.items()
            if data is not None and f"{path}/".startswith(f"{under}/") and self.holds(path)
        }

    def _split(self, path: str) -> tuple[Path, str]:
        """A folder that may be trusted, and the path below it, where no link may be."""
        top = self._top_of(path)
        return (self.vault, path) if top == self.space else (Path(top), path[len(top) + 1 :] or ".")

    def walk(self, start: str) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
        """For one folder after another, the signatures of its files, and why the others are passed over."""
        top = self._top_of(start)
        waiting = [start]
        while waiting:
            folder = waiting.pop()
            if "logseq/" in folder and self.ignores(folder):
                continue
            reason_for = _litter if top == self.space else rule_in(top, folder[len(top) + 1 :])
            found, passed_over = {}, {}
            try:
                with _entries(self.locate(folder)) as entries:
                    for entry in entries:
                        try:
                            if reason := reason_for(entry.name, entry.is_dir()):
                                passed_over[f"{folder}/{entry.name}"] = reason
                            elif entry.is_dir(follow_symlinks=False) and not is_junction(entry.path):
                                waiting.append(f"{folder}/{entry.name}")
                            else:
                                found[f"{folder}/{entry.name}"] = signature(entry.stat(follow_symlinks=False))
                        except OSError:
                            continue  # gone since it was listed
            except OSError as error:
                passed_over[folder] = f"it cannot be listed: {error.strerror}"
                found |= {folder: "0 0"} if isinstance(error, PermissionError) else {}
            yield found, passed_over

    def locate(self, path: str) -> str:
        return path if os.path.isabs(path) else f"{self.vault}/{path}"

    def places(self) -> list[Path]:
        """The folders to watch."""
        return [place for top in self.tops if (place := Path(self.locate(top))).is_dir()]

    def paths_of(self, touched: Iterable[Path]) -> list[str]:
        """The vault paths of those places on disk that belong to this space."""
        vault = f"{self.vault.as_posix()}/"
        found = []
        for path in map(Path.as_posix, touched):
            if f"{path}/".startswith(f"{vault}{self.space}/"):
                found.append(path[len(vault) :])
            elif self._top_of(path) != self.space:
                found.append(path.removesuffix(f"/{GITIGNORE}"))  # it bears on its whole folder
        return found

    def read(self, path: str) -> bytes | str:
        """A file's bytes, or the reason why it cannot be read."""
        if path in self.instead:
            return self.instead[path] or b""
        try:
            return read_bytes(*self._split(path)) or b""
        except StorageError as error:
            return str(error)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _litter(name: str, is_folder: bool) -> str | None:
    """The rule inside a vault."""
    if name.endswith(".md") and name[0] not in ".~":
        return None
    return NOT_A_NOTE if EDITOR_LITTER.search(name) or not (is_folder or name.lower().endswith(MARKDOWN)) else None


@contextmanager
def _entries(folder: str) -> Iterator[list[os.DirEntry[str]]]:
    """Through an open folder, the system need not look up the whole path again for each file."""
    if os.scandir not in os.supports_fd:
        yield list(os.scandir(folder))
        return
    handle = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
    try:
        yield list(os.scandir(handle))
    finally:
        os.close(handle)


def rule_in(top: str, folder: str) -> Rule:
    """The rule in a folder that is someone's own, for a mount and an import alike. `folder` is relative to `top`."""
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
    start = top.absolute().as_posix()
    seen: dict[str, str | None] = {}
    for found, passed_over in Folder(top, "", mounts=[start]).walk(start):
        seen |= dict.fromkeys(found) | passed_over
    for path in sorted(map(Path, seen), key=lambda path: (path.parent.parts, path.name)):
        if (reason := seen[path.as_posix()]) != _HIDDEN or _has_notes(path):
            yield path.relative_to(start).as_posix(), reason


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
