"""Handing a personal memory over to the team."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import BROKEN, Report, Written
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.header import cite_entry, proof_entries
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import WORKSPACE, derived_id, within_space
from goncho_md.vault.parts import shown_text
from goncho_md.write.kinds.retiring import supersede
from goncho_md.write.writer import Writer

SHARED_KINDS = ("claim", "note", "slot", "anchor")


def share(own: Writer, key: str, root: Path, verify: Callable[[str], list[Report]]) -> Written:
    """The team's copy is written first, and its id follows from the old one. So after a crash it can be run again."""
    team = Writer(own.reader.on("workspace"))
    if own.reader.team is None:
        raise NotFoundError("No team vault is trusted here. Run `goncho-md trust`, or `goncho-md init memory`.")
    own.require_open_policy()
    team.require_open_policy()
    with own.open():
        target = own.own(key, "profile")
        document = target.document
        record = document.record
        if record.kind not in SHARED_KINDS:
            raise InputError(f"{record.path} is a {record.kind}, which stays personal. Remember the fact as a claim.")
        if record.peer or any(part.peer for part in document.parts):
            raise PermissionDeniedError(f"{record.path} belongs to a peer, so it is not shared.")
        if record.status != "active" or own.held(document) or not record.readable:
            state = record.status if record.status != "active" else "quarantined" if record.readable else "unreadable"
            raise ConflictError(f"{record.path} is {state}. Only what is in force can be shared.")
        if record.project not in (None, *own.reader.project_names(root)):
            raise InputError(f"{record.path} is about the project {record.project!r}. Share it from there.")
        for check in (check for report in verify(record.path) for check in report.checks if check.verdict in BROKEN):
            raise ConflictError(f"{record.path} is stale: {check.detail}. Correct it first.")
        identity = derived_id("shared", record.id, record.hash)
        text = shown_text(record).strip("\n")
        # Only these go along. Its evidence, its session and any key of the user's own stay behind, as comments do.
        keys = {one: getattr(record, one) or None for one in ("author", "title", "when", "pinned", "commit", "folder")}
        keys |= {
            name: time and dates.stamp(time)
            for name in ("created", "valid_from", "valid_until")
            for time in [getattr(record, name)]
        }
        keys |= {
            "project": record.project and team.reader.projects.name(root),
            "uncommitted": list(record.uncommitted),
            "tags": [tag for tag in record.tags if tag not in document.inline_tags],
            "globs": list(document.globs),
            "instead": record.fields.get("instead"),
            "cites": [cite_entry(cite) for cite in record.cites],
            # A proof that was given for other words stays so, until someone confirms it.
            "proof": proof_entries(record.proof, "" if record.reworded else text),
        }
        with team.open():
            path = f"{WORKSPACE}/{within_space(record.path).replace(record.id, identity)}"
            there = team.target(path)
            if there and there.record.id != identity:
                raise ConflictError(f"The team has {path} already. Change that one with --scope workspace.")
            data = there.data if there else frontmatter.compose({"id": identity} | keys, text).encode()
            saved = team.save("share", f"Share: {text}", [Change(path, there.data if there else None, data)])
        own.save("share", f"Share with the team: {text}", supersede(own, [target], identity, since=None)[1])
    return saved.written()
