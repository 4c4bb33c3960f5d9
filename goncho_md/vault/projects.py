"""Projects: code repositories known by remotes and root commit, and the short names that claims use for them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from goncho_md import files
from goncho_md.errors import GonchoError, InputError
from goncho_md.git import log
from goncho_md.git.repo import Repo
from goncho_md.text.patterns import lazy
from goncho_md.vault.folder import Folder
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import PROJECTS, decode_name, derived_id, encode_name
from goncho_md.vault.textfile import TextFile

_URL = lazy(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:]{2,})(?::\d+(?=/))?[:/]+([^?#]+?)(?:\.git)?/*(?:[?#].*)?")


class Identity(NamedTuple):
    """`folders` are where a project with no repository has been. With none of the three, the name alone counts."""

    name: str
    remotes: frozenset[str] = frozenset()
    roots: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()

    def shares(self, other: Identity) -> bool:
        return bool(self.remotes & other.remotes or self.roots & other.roots)

    def is_at_other_than(self, folder: str) -> bool:
        """A folder that is no longer there has moved, or is on another machine, and `folder` may be the same one."""
        return folder not in self.folders and any(os.path.isdir(os.path.expanduser(one)) for one in self.folders)


def _written(folder: Path) -> str:
    home = Path.home().resolve()
    return f"~/{folder.relative_to(home).as_posix()}" if folder.is_relative_to(home) else folder.as_posix()


def resolve_root(root: str | os.PathLike[str]) -> Path:
    path = Path(root).expanduser().resolve()
    if not path.is_dir():
        raise InputError(f"The root {os.fspath(root)} is not a folder. Pass the folder that holds the project.")
    return path


def optional_root(root: str | os.PathLike[str] | None) -> Path | None:
    return None if root is None else resolve_root(root)


def identify(root: Path) -> Identity:
    repo = Repo.around(root)
    if repo is None:
        return Identity(root.name or "project")
    name = repo.home.name
    remotes: list[str] = []
    shallow = repo.shallow()
    roots = set(() if shallow else log.roots(repo))
    for remote, url in repo.remote_urls().items():
        local = repo.top / url.removeprefix("file://")
        if not os.path.isdir(local):
            if found := _URL.fullmatch(url):  # the address without its user and password
                remotes.insert(0 if remote == "origin" else len(remotes), f"{found[1]}/{found[2]}".lower())
        elif shallow:
            # A shallow clone has no root commit, but its source on this disk does.
            source = Repo.around(local) if (local / ".git").exists() else Repo.bare(local)
            roots.update(log.roots(source) if source and source.exists() else ())
    return Identity(
        remotes[0].rpartition("/")[2] if remotes else name or "project", frozenset(remotes), frozenset(roots)
    )


class Projects:
    """The files in `projects/`, one for each short name."""

    def __init__(self, vault: Path, memo: Callable[[], Any] = dict) -> None:
        """`memo` gives a store that outlives the process, which spares a short-lived one from starting git."""
        self._vault = vault
        self._memo = memo
        self._identities: dict[str, Identity] = {}

    def names(self, root: Path) -> tuple[str, ...]:
        """Every short name of the project at `root`."""
        identity = self._identify(root)
        known = self._known().values()
        names = [entry.name for entry in known if entry.shares(identity)]
        if not names and len(known) == 1 and self._is_inside(root):
            return tuple(entry.name for entry in known)  # a shallow fork has nothing else to be known by
        folder = _written(repo.top if (repo := Repo.around(root)) else root)

        def is_free(entry: Identity) -> bool:
            are_repositories = (entry.remotes or entry.roots) and (identity.remotes or identity.roots)
            return not (are_repositories or entry.is_at_other_than(folder))

        taken = next((entry for entry in known if entry.name.casefold() == identity.name.casefold()), None)
        namesakes = [entry for entry in known if any(Path(one).name == Path(folder).name for one in entry.folders)]
        free = [entry for entry in [*filter(None, [taken]), *namesakes] if is_free(entry)]
        if own := next((entry for entry in free if folder in entry.folders), next(iter(free), None)):
            names.append(own.name)
        elif not taken:
            names.append(identity.name)
        suffix = derived_id(*sorted(identity.roots or identity.remotes or [folder]))[:4]
        return tuple(dict.fromkeys(names)) or (f"{identity.name}-{suffix}",)

    def are_same(self, one: Path, other: Path) -> bool:
        return self._identify(one).shares(self._identify(other))

    def name(self, root: Path | None) -> str | None:
        """What a new memory calls the project."""
        return self.names(root)[0] if root else None

    def registration(self, root: Path | None) -> list[Change]:
        """The change, if any, that records what is new about this project's identity."""
        from goncho_md.vault import frontmatter

        if root is None:
            return []
        identity = self._identify(root)
        name = self.names(root)[0]
        path, old = next(
            ((path, entry) for path, entry in self._known().items() if entry.name == name),
            (f"{PROJECTS}/{encode_name(name, 'project')}.md", Identity(name)),
        )
        # In a team's vault, each person adding their own fork's address would make plain git conflict.
        shared = old.shares(identity) and (repo := Repo.around(root)) and self._vault.is_relative_to(repo.top)
        is_first = not self._known() and self._is_inside(root)
        is_plain = not (Repo.around(root) or old.remotes or old.roots or self._vault.is_relative_to(root))
        keys: dict[str, list[str]]
        if is_plain and _written(root) not in old.folders:
            keys = {"folders": sorted({*old.folders, _written(root)})}
        elif is_first or not (shared or (identity.remotes <= old.remotes and identity.roots <= old.roots)):
            keys = {"remotes": sorted(old.remotes | identity.remotes), "roots": sorted(old.roots | identity.roots)}
        else:
            return []
        before = files.read_bytes(self._vault, path)
        try:
            saved = TextFile.decode(before or b"")
            return [Change(path, before, saved.encode(frontmatter.edit(saved.text, keys)))]
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _is_inside(self, root: Path) -> bool:
        repo = Repo.around(root)
        return bool(repo and repo.top != self._vault and Repo.around(self._vault) == repo)

    def _identify(self, root: Path) -> Identity:
        repo = Repo.around(root)
        key = f"identity {root} {repo and repo.settings_version()}"
        identity = self._recall(key)
        if identity is None:
            identity = identify(root)
            # A repository with no commit yet will get a root without any change to its config.
            if repo and (identity.roots or repo.shallow()):
                self._keep(key, identity)
        return identity

    def _known(self) -> dict[str, Identity]:
        entries = {}
        for path, stamp in sorted(Folder(self._vault, PROJECTS).scan().items()):
            known = self._recall(f"{path} {stamp}")
            entries[path] = known or self._read(path)
            if known is None and files.settled(stamp):
                self._keep(f"{path} {stamp}", entries[path])
        return entries

    def _recall(self, key: str) -> Identity | None:
        if key not in self._identities and (stored := self._memo().get(key)):
            self._identities[key] = Identity(stored[0], *map(frozenset, stored[1:]))
        return self._identities.get(key)

    def _keep(self, key: str, identity: Identity) -> None:
        self._identities[key] = identity
        self._memo()[key] = [identity.name, *map(sorted, identity[1:])]

    def _read(self, path: str) -> Identity:
        from goncho_md.vault import frontmatter
        from goncho_md.vault.header import Header

        name = decode_name(Path(path).stem)
        try:
            text = TextFile.decode(files.read_bytes(self._vault, path) or b"").text
        except GonchoError:
            return Identity(name)
        header = Header(frontmatter.split(text).keys)
        remotes, roots = (frozenset(item.strip("[]\"' ") for item in header.items(key)) for key in ("remotes", "roots"))
        return Identity(name, remotes, roots, frozenset(header.items("folders", "\n")))
