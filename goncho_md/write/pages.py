"""Files that the product makes whole: those kept under an id, such as anchors and images, and those from a template."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import Written
from goncho_md.text.text import one_line
from goncho_md.text.words import terms
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import derived_id, encode_name, new_id, slug, template
from goncho_md.vault.settings import choice
from goncho_md.vault.textfile import Composed
from goncho_md.write.named import slot_file
from goncho_md.write.retiring import REVIVED
from goncho_md.write.writer import Saved, Writer

TEMPLATES = ("claim", "slot", "note")
_FAILURES_FOR_ANCHOR = 3


def put_page(
    writer: Writer,
    kind: str,
    identity: str,
    *,
    name: str,
    keys: Mapping[str, Any],
    body: str,
    root: Path | None = None,
    scope: str | None = None,
) -> Saved:
    """Create the page, or change the keys and body of the one with this id. If nothing differs, it is a "duplicate"."""
    reader = writer.reader
    keys = {key: writer.text(value, key, 4000) if isinstance(value, str) else value for key, value in keys.items()}
    body = writer.body(body, may_be_empty=True)
    name = writer.text(name, "name")
    with writer.open():
        if root:
            keys["project"] = reader.projects.name(root)
        try:
            target = writer.own(identity, scope or "profile", kind)
            change = target.edit({key: value for key, value in keys.items() if key != "created"}, body)
        except PermissionDeniedError:
            raise ConflictError(f"The {kind} {identity} is shared by all peers. Use another id.") from None
        except NotFoundError:
            created = None if "date" in keys else dates.stamp(dates.now())
            header = {"id": identity, "created": created, "author": writer.author(), "peer": reader.peer, **keys}
            path = writer.new_path(reader.writable(scope), kind, name, identity)
            change = Change(path, None, Composed.of(frontmatter.compose(header, body)))
        project = reader.projects.registration(root) if change.before != change.after else []
        return writer.save(kind, f"Write the {kind} {name}", [change, *project], adds=True)


def add_image(writer: Writer, image: Path, alt: str, *, root: Path, scope: str | None) -> Written:
    file = (root / image).resolve()
    if not (file.is_relative_to(root) and file.is_file()):
        raise InputError(f"{image} is not a file under {root}. Pass the root that holds the image.")
    with files.storage_errors(f"read {image}"), file.open("rb") as opened:
        checksum = hashlib.file_digest(opened, "sha256").hexdigest()
    inside = file.relative_to(root).as_posix()
    identity = derived_id("image", inside, writer.reader.projects.names(root)[0], writer.reader.peer or "")
    keys = {"title": file.name, "cites": [{"image": inside, "value": checksum}], "status": None}
    body = writer.body(alt, "alt text")
    return put_page(writer, "image", identity, name=file.stem, keys=keys, body=body, root=root, scope=scope).written()


def add_anchor(writer: Writer, text: str, instead: str | None, root: Path | None, scope: str | None) -> Written:
    """Its id comes from its words, so a repeat is not stored twice."""
    body = writer.body(text)
    project = writer.reader.projects.name(root)
    identity = derived_id("anchor", " ".join(terms(body)), project or "", writer.rights.peer or "")
    keys = REVIVED | ({"instead": instead} if instead else {})
    return put_page(writer, "anchor", identity, name=body, keys=keys, body=body, root=root, scope=scope).written()


def propose_anchor(writer: Writer, tool: str, call: str, error: str, root: Path | None) -> None:
    """Once the same call has failed often enough."""
    visible = writer.reader.within()
    identity = derived_id("failure", tool, call, writer.rights.peer or "")
    failures = visible.failures(tool, f"$ {call}".split("\n")[0])
    if len(failures) >= _FAILURES_FOR_ANCHOR and not visible.regardless().paths_named(identity):
        body = f"{tool} `{one_line(call, 200)}` failed {len(failures)} times: {one_line(error, 200)}"
        keys = {"status": "proposed", "origin": "tool", "evidence": failures[:10]}
        put_page(writer, "anchor", identity, name=call, keys=keys, body=body, root=root)


def start_file(writer: Writer, kind: str, name: str | None, root: Path | None, scope: str | None) -> Written:
    choice("The kind", kind, TEMPLATES)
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
        changes = [Change(path, None, Composed.of(text)), *reader.projects.registration(root)]
        saved = writer.save("new", f"Start the {kind} {title}", changes)
    return saved.written()
