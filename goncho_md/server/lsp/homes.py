"""Where a file belongs: to a vault, to a code repository that it is checked against, or to neither."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from goncho_md.files import read_bytes
from goncho_md.git.repo import Repo
from goncho_md.index.cache import Memo, reports_cache
from goncho_md.project.tree import LOCK_FILE, UndecidableError
from goncho_md.read.reader import Reader
from goncho_md.vault.layout import PROFILES, SETTINGS_FILE, decode_name, find_vault, space_of
from goncho_md.vault.settings import default_vault, load_local, load_settings
from goncho_md.vault.teams import find_team
from goncho_md.verify.audit.lock import Lock
from goncho_md.verify.verifier import Verifiers
from goncho_md.wiring import Shared, open_vault


class Options(NamedTuple):
    """What the command line says. `vault` is the one whose mounted folders count."""

    root: Path | None = None
    vault: Path | None = None
    profile: str | None = None
    actor: str = "person"
    peer: str | None = None


class Home(NamedTuple):
    """A memory's place. `path` is what the vault calls the file."""

    reader: Reader
    path: str

    @property
    def space(self) -> str:
        return space_of(self.path) or self.reader.rights.space

    @property
    def scope(self) -> str:
        """Where its links may lead. What is shared must not point into one profile."""
        return "all" if self.space == self.reader.rights.space else "workspace"


class Homes:
    """Opens each vault and profile once. It is safe to share between threads."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._open: dict[tuple[Path, str], tuple[Reader, Shared]] = {}
        self._lock = threading.Lock()

    def of(self, file: Path | None) -> Home | None:
        """None for a file that is no memory, or is one of a profile that this server may not read."""
        if file is None:
            return None
        around = find_vault(file.parent)
        vault = around or self._options.vault or default_vault()
        if not (vault / SETTINGS_FILE).is_file():
            return None
        space = space_of(file.relative_to(around).as_posix()) if around else None
        top, _, name = (space or "").partition("/")
        reader = self._reader(vault, self._options.profile or (decode_name(name) if top == PROFILES else "default"))
        for folder in map(reader.indexes.folder, reader.readable("all")):
            for path in filter(folder.holds, folder.paths_of([file])):
                return Home(reader, path)
        return None

    def _reader(self, vault: Path, profile: str) -> Reader:
        vault = vault.resolve()
        with self._lock:
            if (vault, profile) not in self._open:
                team = find_team(self._options.root or Path.cwd())
                self._open[vault, profile] = open_vault(
                    vault, profile, team=None if team == vault else team, retrieval="lexical", actor=self._options.actor
                )
            return self._open[vault, profile][0].acting(peer=self._options.peer)

    def root_of_document(self, file: Path | None) -> Path | None:
        """A file is checked against its own repository, unless `--root` is inside that, or it has none."""
        named = self._options.root
        own = file and _project_around(file.parent)
        return named if named and (own is None or named.is_relative_to(own)) else own

    def root_of_memory(self, home: Home, project: str | None, folders: Sequence[Path]) -> Path | None:
        """The memory's project, if it is around the vault or one of these folders. With no name, any will do."""
        for root in self._roots([home.reader.store.vault, *folders]):
            if project is None or project.casefold() in map(str.casefold, home.reader.projects.names(root)):
                return root
        return None

    def _roots(self, folders: Sequence[Path]) -> Iterator[Path]:
        if self._options.root:
            yield self._options.root
        else:
            yield from filter(None, map(_project_around, folders))

    def close(self) -> None:
        for _, shared in self._open.values():
            shared.close()


def _project_around(folder: Path) -> Path | None:
    """A vault's own repository is not a project."""
    repo = Repo.around(folder)
    if repo is None or ((repo.top / SETTINGS_FILE).is_file() and load_settings(repo.top).commit != "manual"):
        return None
    return repo.top


class Project:
    """`generation` rises with each change that `look` sees. It shares its stored answers with `verify`."""

    def __init__(self, root: Path, vault: Path | None) -> None:
        self.root = root
        self._memo = Memo(reports_cache())
        self.verifiers = Verifiers(load_local(vault), self._memo)
        self.generation = 0
        self._state: object = None
        self._lock: Lock | None = None
        self.look()

    @property
    def lock(self) -> Lock:
        self._lock = self._lock or Lock(self.root)
        return self._lock

    def look(self) -> None:
        """Many editors watch no files, and a watcher can miss events, so this asks the files themselves."""
        with closing(self._memo), self.verifiers.at(self.root).run() as verifier:  # a purge deletes its file
            try:
                files = verifier.tree.state()
            except UndecidableError:  # there are too many to list, as each check will say
                return
            state = files, verifier.head, read_bytes(self.root, LOCK_FILE)
        if state != self._state or not files:
            self.generation += 1
            self._lock = None
        self._state = state
