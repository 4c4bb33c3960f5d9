"""Memory that comes and goes as whole files: an export, its way back in, and imported notes. None overwrites an edit.

An export is JSON Lines: a manifest, then one line for each file, so that nothing is lost on the way back.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from goncho_md.errors import ConflictError, InputError, PermissionDeniedError
from goncho_md.files import MAX_FILE
from goncho_md.read.reader import Reader
from goncho_md.sync.transfer.items import EXPORT_FORMAT, Item
from goncho_md.text.text import storable
from goncho_md.vault import frontmatter
from goncho_md.vault.document import masked, parse
from goncho_md.vault.folder import Folder
from goncho_md.vault.header import Header
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import FRONT_PAGE, PROJECTS, WORKSPACE, derived_id, encode_name, new_id, within_space
from goncho_md.vault.textfile import text_of
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

_UNSAFE = re.compile(r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.I)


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
                entries.append(_exported(space, within_space(path), data))
            else:
                left_out.append(path if reader.shown(document) else record.id)  # a path repeats a claim's words
    projects = Folder(reader.store.vault, PROJECTS)
    for path in sorted(projects.scan()) if reader.peer is None else ():
        entries.append(_exported(PROJECTS, f"@{path}", reader.store.read(path)))
    manifest = {"type": "manifest", "format": EXPORT_FORMAT, "profile": reader.rights.profile, "peer": reader.peer}
    return [manifest | {"left_out": reader.defused(left_out)}, *entries]


def _exported(space: str, name: str, data: bytes | None) -> dict[str, Any]:
    scope = "workspace" if space == WORKSPACE else "profile"
    return {"type": "file", "scope": scope, "path": name, "text": masked(text_of(data))}


def import_file(writer: Writer, item: Item) -> str:
    reader = writer.reader
    parts = item.name.split("/")
    space = WORKSPACE if item.more["workspace"] else reader.rights.space
    inside = writer.text(f"{space}/{item.name}", "path", 1000)
    if re.search(r"[\\:]", item.name) or "" in parts or not reader.indexes.folder(space).holds(inside):
        raise InputError("Its path is not that of a memory.")
    path = item.name[1:] if parts[0] == f"@{PROJECTS}" else inside
    text = masked(storable(item.text, "file", MAX_FILE))
    record = parse(path, text.encode()).record
    if parts[0].casefold().rstrip(". ") == "review" or (reader.peer is not None and record.peer != reader.peer):
        raise PermissionDeniedError("Review decisions and other peers' files are not imported.")
    if record.kind in ("claim", "anchor") and record.readable and not record.origin:
        text = frontmatter.edit(text, {"origin": "import"})
    old = writer.target(path)
    if old and (_body_hash(text_of(old.data)), old.record.status) == (_body_hash(text), record.status):
        return "duplicate"
    if old and (item.name != FRONT_PAGE or old.document.parts):
        raise ConflictError(f"{path} exists, with other content.")
    change = Change(path, old.data if old else None, text.encode())
    return writer.save("import", f"Import {item.name}", [change]).status()


def import_note(writer: Writer, item: Item, root: Path | None) -> str:
    """It keeps its name and header, so links and dates hold. `imported` has hashes of its source, text and body."""
    reader = writer.reader
    source = item.more["source"]
    text = masked(storable(item.text, "file", MAX_FILE))
    project = reader.projects.name(root)
    stem = _note_stem(writer, item.name, project)
    version = derived_id(text)
    for path in (f"{stem}.md", f"{stem}-{source}.md"):  # the second is for another source's file of the same name
        old = writer.target(path)
        came_from, was, body = _imported(old)
        if was == version:
            return "duplicate"
        if old is None or came_from == source:
            break
    if old and (old.record.status != "active" or body != _body_hash(text_of(old.data))):
        raise ConflictError(f"It has changed, but {path} was edited or retired here. Delete that to import it again.")
    identity = old.record.id if old else new_id()
    keys = {"id": identity, "author": writer.author(), "origin": "import", "pinned": None, "peer": reader.peer}
    keys |= {"project": item.more["project"] or project, "imported": f"{source} {version} {_body_hash(text)}"}
    change = Change(path, old.data if old else None, frontmatter.edit(text, keys | _own_values(text)).encode())
    return writer.save("import", f"Import {item.name}", [change, *reader.projects.registration(root)]).status()


def _own_values(text: str) -> dict[str, object]:
    """What a note's writer put under the keys that an import sets, such as a book's author, is kept beside them."""
    keys = frontmatter.split(text).keys
    return {f"source_{name}": keys[name].value for name in ("id", "author", "origin") if name in keys}


def _note_stem(writer: Writer, name: str, project: str | None) -> str:
    """Under its project's name, since every project has a CLAUDE.md."""
    reader = writer.reader
    parts = re.sub(r"(?i)\.md$", "", writer.text(name.encode(errors="replace").decode())).split("/")
    parts = [project, *parts] if project and project != parts[0] else parts
    safe = [_UNSAFE.sub("_", part.lstrip(".").encode()[:200].decode(errors="ignore")) for part in parts if part]
    top = f"{reader.rights.space}/notes" + (f"/@{encode_name(reader.peer, 'peer')}" if reader.peer else "")
    stem = "/".join([top, "imported", *safe])
    if not reader.indexes.folder(reader.rights.space).holds(f"{stem}.md"):
        raise InputError("A file of that name would be ignored in a vault. Rename it.")
    return stem


def _imported(old: Target | None) -> list[str]:
    marks = Header(frontmatter.split(text_of(old.data)).keys).text("imported") if old else None
    return [*(marks or "").split(), "", "", ""][:3]


def _body_hash(text: str) -> str:
    return derived_id(frontmatter.split(text).body.strip())
