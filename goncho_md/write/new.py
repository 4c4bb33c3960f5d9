"""Starting a file from a template, for a person to fill in."""

from __future__ import annotations

from pathlib import Path

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import Written
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import template
from goncho_md.vault.names import encode_name, new_id, slug
from goncho_md.vault.settings import choice
from goncho_md.write.gate import Gate
from goncho_md.write.slots import slot_file

KINDS = ("claim", "slot", "note")


def start_file(gate: Gate, kind: str, name: str | None, root: Path | None, scope: str | None) -> Written:
    choice("The kind", kind, KINDS)
    access, identity = gate.access, new_id()
    shelf, title = access.writable(scope), gate.label(name, "name") if name else ""
    if kind == "slot" and not title:
        raise InputError("A slot needs a name. Try `new slot editor`.")
    with gate.open() as transaction:
        keys = {"id": identity, "created": dates.stamp(dates.now()), "author": gate.author(), "peer": access.peer}
        if kind == "claim":
            path = f"{gate.new_folder(shelf, 'claims', identity[-1])}/{slug(title) or 'claim'}-{identity}.md"
            keys["project"] = access.projects.names(root)[0] if root else None
        elif kind == "slot":
            path = slot_file(gate, shelf, title, access.peer)[0]
        else:
            parts = (access.peer, slug(title, 60) or identity)
            path = "/".join([shelf, "notes", *(encode_name(part) for part in parts if part)]) + ".md"
            keys["title"] = title or None
        if gate.store.read(path) is not None:
            raise ConflictError(f"{path} exists already. Pass that path to `edit`, or choose another name.")
        text = frontmatter.edit(template(f"{kind}.md"), keys, title if kind == "claim" and title else None)
        project = access.projects.registration(root) if root and kind == "claim" else []
        gate.save("new", f"Start the {kind} {title}", [identity], [Change(path, None, text.encode()), *project])
    return Written(identity, path, "active", transaction.committed)
