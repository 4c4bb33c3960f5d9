"""What a mount gives: how many notes are found, and why each other file is not."""

from __future__ import annotations

from pathlib import Path

from goncho_md.index.space import key_of
from goncho_md.model import Mounted, Skipped
from goncho_md.read.reader import Reader
from goncho_md.vault import dates
from goncho_md.vault import folder as sources
from goncho_md.vault.document import parse
from goncho_md.vault.folder import Folder


def mounted(reader: Reader, top: Path, project: Path | None) -> Mounted:
    visible = reader.within().surveyed().in_states("current")
    found = visible.paths_with_text(top.as_posix())
    skipped = []
    for inside, reason in sources.survey(top):
        path = (top / inside).as_posix()
        if path not in found:
            reason = reason or _why_not_found(visible.index.folder, path)
            skipped.append(Skipped(key_of(inside), reason))
    return reader.defused(Mounted(top.as_posix(), len(found), tuple(skipped), str(project) if project else None))


def _why_not_found(folder: Folder, path: str) -> str:
    if key_of(path) != path:
        return "its name is not valid Unicode"
    if folder.ignores(path):
        return "the setting `ignore` names it"
    document = parse(path, folder.read(path))
    record = document.record
    if record.kind == "skipped" or (document.problems and not document.parts):
        return document.problems[0].message
    if record.status != "active":
        return f"its header has `status: {record.status}`"
    if dates.has_expired(record):
        return "its header says that it has expired"
    if record.valid_from and record.valid_from > dates.now():
        return "its header says that it is not valid yet"
    if any(part.held for part in document.parts):
        return "it seems to try to steer an agent, so it waits in `review`"
    if document.parts:
        return "its header keeps it for a peer or a session"
    return "it has only comments or bookkeeping" if record.text.strip("-*+ \t\n") else "it has no text"
