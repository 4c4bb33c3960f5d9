"""Image references: alt text to search, and a checksum that is verified like any citation."""

from __future__ import annotations

import hashlib
from pathlib import Path

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.model import Written
from goncho_md.vault.names import derived_id
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.writer import Writer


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
