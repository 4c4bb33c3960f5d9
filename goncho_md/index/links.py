"""What a file is known as, and what it points to. Two files are joined where their keys meet."""

from __future__ import annotations

import posixpath
import unicodedata
from typing import TYPE_CHECKING
from urllib.parse import unquote

from goncho_md.text.patterns import lazy
from goncho_md.vault.layout import within_space

if TYPE_CHECKING:
    from goncho_md.vault.document import Document

IS = "is"
CITES = "cites"
GLOB = "glob"

_WIKILINK = lazy(r"\[\[([^\[\]|#\n]{1,200})")
_MARKDOWN_LINK = lazy(r"\]\(<?([^():#>\n]{1,300}\.md)[#>)]")
_ENDS_IN_ID = lazy(r"-[0-9a-z]{10}$")
_MAX_LINKS = 200
_LONGEST_GLOB = 300


def link_rows(document: Document) -> list[tuple[str, str]]:
    record = document.record
    if record.kind == "transcript":
        return []
    inside = within_space(record.path)
    # A claim's file name ends in its id, so a link to it by name is read as one to its id.
    names = [record.id] if record.kind == "claim" else [record.id, inside, posixpath.basename(inside)]
    typed = {
        IS: [
            *names,
            record.title,
            *document.aliases,
            *([inside] if record.kind == "claim" and not document.has_id else []),
        ],
        "related": document.related,
        "supersedes": record.supersedes,
        "conflicts_with": document.conflicts_with,
        "evidence": record.evidence,
    }
    rows = [(kind, _key(name)) for kind, listed in typed.items() for name in listed if name]
    rows += [("link", key) for key in keys_in(record.text, record.path)]
    rows += [(CITES, cites_key(record.project, cite.file or cite.seen_in or cite.target)) for cite in record.cites]
    rows += [(CITES, cites_key(record.project, proof["file"])) for proof in record.proof if "file" in proof]
    rows += [(GLOB, glob_key(glob)) for glob in document.globs[:_MAX_LINKS] if len(glob) <= _LONGEST_GLOB]
    return list(dict.fromkeys(rows))


def glob_key(glob: str) -> str:
    """No name starts with a tab, so all globs lie together in the table and none joins two files."""
    return f"\t{glob}"


def cites_key(project: str | None, path: str) -> str:
    return f"\n{project}\n{path}"


def keys_in(text: str, path: str) -> list[str]:
    if "[" not in text:
        return []
    folder = posixpath.dirname(within_space(path))
    relative = (posixpath.normpath(posixpath.join(folder, unquote(link))) for link in _MARKDOWN_LINK.findall(text))
    keys = list(map(_key, [*_WIKILINK.findall(text), *relative]))[:_MAX_LINKS]
    return list(dict.fromkeys([*keys, *(key[-10:] for key in keys if _ENDS_IN_ID.search(key))]))


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip("[] ")).casefold().removesuffix(".md")
