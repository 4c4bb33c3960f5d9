"""Export to JSON Lines: a manifest, then one line for each file, so that nothing is lost on the way back in."""

from __future__ import annotations

from typing import Any

from goncho_md.read.reader import Reader
from goncho_md.sync.transfer.json_files import EXPORT_FORMAT
from goncho_md.vault.document import masked, parse
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import PROJECTS, WORKSPACE, within_space
from goncho_md.vault.textfile import text_of


def export(reader: Reader, scope: str | None) -> list[dict[str, Any]]:
    """A peer's handle exports that peer's own files. An agent gets a file only if it may see all of it."""
    entries = []
    left_out = []
    for space in reader.readable(scope):
        folder = reader.within(space).index.folder
        for path in sorted(folder.scan(space)):  # not its mounts
            data = folder.read(path)
            document = parse(path, data)
            record = document.record
            if reader.peer not in (None, record.peer):
                continue
            if isinstance(data, str) or record.kind in ("skipped", "review"):
                left_out.append(path)
            elif reader.rights.is_person or reader.shows_whole(document):
                entries.append(_entry(space, within_space(path), data))
            else:
                left_out.append(path if reader.shown(document) else record.id)  # a path repeats a claim's words
    projects = Folder(reader.store.vault, PROJECTS)
    for path in sorted(projects.scan()) if reader.peer is None else ():
        entries.append(_entry(PROJECTS, f"@{path}", reader.store.read(path)))
    manifest = {"type": "manifest", "format": EXPORT_FORMAT, "profile": reader.rights.profile, "peer": reader.peer}
    return [manifest | {"left_out": reader.defused(left_out)}, *entries]


def _entry(space: str, name: str, data: bytes | None) -> dict[str, Any]:
    scope = "workspace" if space == WORKSPACE else "profile"
    return {"type": "file", "scope": scope, "path": name, "text": masked(text_of(data))}
