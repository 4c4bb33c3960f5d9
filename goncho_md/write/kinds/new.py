"""Starting a file from a template, for a person to fill in."""

from __future__ import annotations

from pathlib import Path

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import Written
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import encode_name, new_id, slug, template
from goncho_md.vault.settings import choice
from goncho_md.write.kinds.slots import slot_file
from goncho_md.write.writer import Writer

KINDS = ("claim", "slot", "note")


def start_file(writer: Writer, kind: str, name: str | None, root: Path | None, scope: str | None) -> Written:
    choice("The kind", kind, KINDS)
    reader = writer.reader
    identity = new_id()
    space = reader.writable(scope)
    title = writer.label(name, "name") if name else ""
    if kind == "slot" and not title:
        raise InputError("A slot needs a name. Try `new slot editor`.")
    root = root if kind == "claim" else None
    with writer.open():
        keys = {"id": identity, "created": dates.stamp(dates.now()), "author": writer.author(), "peer": reader.peer}
        if kind == "claim":
            path = writer.new_path(space, kind, title, identity)
            keys["project"] = reader.projects.name(root)
        elif kind == "slot":
            path = slot_file(writer, space, title, reader.peer)[0]
        else:
            parts = (reader.peer, slug(title, 60) or identity)
            path = "/".join([space, "notes", *(encode_name(part) for part in parts if part)]) + ".md"
            keys["title"] = title or None
        if writer.store.read(path) is not None:
            raise ConflictError(f"{path} exists already. Pass that path to `edit`, or choose another name.")
        text = frontmatter.edit(template(f"{kind}.md"), keys, title if kind == "claim" and title else None)
        changes = [Change(path, None, text.encode()), *reader.projects.registration(root)]
        saved = writer.save("new", f"Start the {kind} {title}", changes)
    return saved.written()
