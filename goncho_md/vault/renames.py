"""Which file became which. Claims share much of their header, so likeness counts only where no id says otherwise."""

from __future__ import annotations

from collections.abc import Sequence

from goncho_md.git import objects
from goncho_md.git.repo import Repo
from goncho_md.vault.document import parse


def renames(repo: Repo, old: str, new: str, under: Sequence[str] = ()) -> dict[str, str]:
    """Old path to new, between two commits."""
    changes = [change for change in objects.differences(repo, old, new, under) if not (change.old and change.new)]
    if all(change.new for change in changes):
        return {}
    data = objects.versions(repo, changes)
    gone = {path: _id(path, before) for path, (before, _) in data.items() if before is not None}
    came = {path: _id(path, after) for path, (_, after) in data.items() if after is not None}
    alike = {path: to for path, to in objects.alike(repo, old, new, under).items() if not gone.get(path)}
    by_id = {identity: path for path, identity in came.items() if identity}
    return alike | {path: by_id[identity] for path, identity in gone.items() if identity in by_id}


def _id(path: str, data: bytes) -> str | None:
    """A transcript has no id, but its first turn has."""
    document = parse(path, data)
    return document.record.id if document.has_id else next((part.id for part in document.parts if part.id), None)
