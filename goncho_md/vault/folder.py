"""Listing the memory files of a space, without ever following a link."""

from __future__ import annotations

import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from goncho_md.errors import StorageError
from goncho_md.files import first_link, is_junction, read_bytes, signature
from goncho_md.vault import sources
from goncho_md.vault.sources import EDITOR_LITTER, LOGSEQ_BACKUPS, MARKDOWN, NOTES
from goncho_md.vault.textfile import content_hash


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
        return sources.passes_over(top, inside) or self._is_named(path)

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
                self._walk(top, found)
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

    def _walk(self, top: str, found: dict[str, str]) -> None:
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            try:
                self._list(folder, found, waiting)
            except PermissionError:
                found[folder] = "0 0"
            except OSError:
                continue

    def _list(self, folder: str, found: dict[str, str], below: list[str]) -> None:
        if "logseq/" in folder and self.ignores(folder):
            return
        top = self._top_of(folder)
        passed_over = _is_litter if top == self.space else sources.rule_in(top, folder[len(top) + 1 :])
        with _entries(self.locate(folder)) as entries:
            for entry in entries:
                name = entry.name
                try:
                    if passed_over(name, entry.is_dir()):
                        continue
                    if entry.is_dir(follow_symlinks=False) and not is_junction(entry.path):
                        below.append(f"{folder}/{name}")
                    else:
                        found[f"{folder}/{name}"] = signature(entry.stat(follow_symlinks=False))
                except OSError:
                    continue  # gone since it was listed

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
                found.append(path.removesuffix(f"/{sources.GITIGNORE}"))  # it bears on its whole folder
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


def _is_litter(name: str, is_folder: bool) -> bool:
    if name.endswith(".md") and name[0] not in ".~":
        return False
    return bool(EDITOR_LITTER.search(name)) or not (is_folder or name.lower().endswith(MARKDOWN))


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
