"""Whole files that the product keeps under an id: anchors, summaries, handoffs, cards, actions and images."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import Written
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import derived_id
from goncho_md.write.saved import Saved
from goncho_md.write.writer import Writer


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
            change = Change(path, None, frontmatter.compose(header, body).encode())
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
