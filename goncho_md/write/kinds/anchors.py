"""Anchors: dead ends to warn about."""

from __future__ import annotations

from pathlib import Path

from goncho_md.model import Written
from goncho_md.text.text import one_line
from goncho_md.text.words import terms
from goncho_md.vault.layout import derived_id
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.kinds.retiring import REVIVED
from goncho_md.write.writer import Writer

_FAILURES_FOR_ANCHOR = 3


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
