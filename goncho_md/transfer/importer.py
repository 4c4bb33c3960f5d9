"""Writing imported items through the gate. An import never widens who can see a memory, and never approves anything."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import Imported, Message, Skipped
from goncho_md.transfer.items import Item
from goncho_md.transfer.readers import read_source
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import FRONT_PAGE, PROJECTS, WORKSPACE, profile_shelf
from goncho_md.work.handoffs import Handoffs
from goncho_md.work.notes import Notes
from goncho_md.work.people import Peers
from goncho_md.write.claims import Claims, NewClaim
from goncho_md.write.gate import Gate
from goncho_md.write.messages import add_messages
from goncho_md.write.observations import observe
from goncho_md.write.slots import Slots

_REFUSALS = (InputError, ConflictError, PermissionDeniedError, NotFoundError)


def import_source(
    gate: Gate, claims: Claims, source: Path, dry_run: bool, workspace: str | None, root: Path | None
) -> Imported:
    items = list(read_source(source))
    workspaces = sorted({item.workspace for item in items if item.workspace})
    if workspace is None and len(workspaces) > 1:
        raise InputError(
            f"{source} holds the workspaces {', '.join(workspaces)}, which must not mix. Choose one with --workspace."
        )
    skipped = [Skipped(item.where, item.text) for item in items if item.kind == "skip"]
    skipped += [
        Skipped(item.where, f"it is of the workspace {item.workspace}")
        for item in items
        if item.workspace not in (None, workspace or item.workspace)
    ]
    items = [item for item in items if item.kind != "skip" and item.workspace in (None, workspace or item.workspace)]
    profiles = tuple(sorted({item.profile or gate.access.profile for item in items}))
    if dry_run:
        return Imported(Counter(item.kind for item in items), 0, tuple(skipped), profiles, dry_run=True)
    counts: Counter[str] = Counter()
    duplicates, progress = 0, gate.access.shelves.progress
    with gate.open(batch=True):
        for done, item in enumerate(items, 1):
            try:
                if _write(_fenced(gate, item), claims, item, root) in ("duplicate", "reinforced"):
                    duplicates += 1
                else:
                    counts[item.kind] += 1
            except _REFUSALS as error:
                skipped.append(Skipped(item.where, str(error)))
            if progress:
                progress("Importing", done, len(items))
    return Imported(counts, duplicates, tuple(skipped), profiles, dry_run=False)


def _fenced(gate: Gate, item: Item) -> Gate:
    """An item keeps its own peer and profile."""
    access = gate.access
    if access.peer is not None and item.peer not in (None, access.peer):
        raise PermissionDeniedError("It is another peer's. Import without --peer.")
    if item.profile not in (None, access.profile):
        if access.actor.kind != "person" or access.peer is not None:
            raise PermissionDeniedError(f"It is of the profile {item.profile}. Import it there.")
        access = replace(access, profile=item.profile, shelf=profile_shelf(access.store.vault, item.profile or ""))
    return Gate(replace(access, peer=item.peer or access.peer))


def _write(gate: Gate, claims: Claims, item: Item, root: Path | None) -> str:
    more, session = item.more, item.session or "imported"
    if item.kind == "claim":
        scope = "session" if more.get("confined") else None
        claim = NewClaim(
            item.text, scope=scope, tags=more.get("tags", ()), session=item.session, origin="import", created=item.at
        )
        return claims.through(gate).remember(claim).status
    if item.kind == "message":
        return add_messages(
            gate, session, [Message(item.name, item.text, item.at, more.get("role"), more.get("ref"))], None
        )[0].status
    if item.kind == "observation":
        return observe(gate, session, more["kind"], item.text, None, more["input"], more["ref"], item.at, None).status
    if item.kind == "handoff":
        return Handoffs(gate).save(session, item.text, at=item.at).status
    if item.kind == "card":
        known = Peers(gate).card(item.peer or "")
        return Peers(gate).set_card(item.peer or "", list(dict.fromkeys([*known, *more["facts"]]))).status
    if item.kind == "slot":
        same = [
            slot
            for slot in Slots(gate).list(scope="profile")
            if (slot.name, slot.peer, slot.value)
            == (item.name, gate.access.peer, gate.body(item.text, may_be_empty=True))
        ]
        return "duplicate" if same else Slots(gate).create(item.name, item.text).status
    if item.kind == "note":
        keys: dict[str, object] = {"origin": "import", "aliases": gate.labels(more["aliases"], "alias")}
        keys["project"] = more["project"] or (gate.access.projects.names(root)[0] if root else None)
        return Notes(gate).put(["imported", *item.name.split("/")], item.text, tags=more["tags"], keys=keys).status
    return _file(gate, item)


def _file(gate: Gate, item: Item) -> str:
    """A whole file from our own export."""
    access, parts = gate.access, str(item.name).split("/")
    shelf = WORKSPACE if item.more["workspace"] else access.shelf
    path = item.name if parts[0] == f"@{PROJECTS}" else f"{shelf}/{item.name}"
    if (
        "\\" in item.name
        or ":" in item.name
        or "" in parts
        or not access.shelves.folder(shelf).holds(f"{shelf}/{item.name}")
    ):
        raise InputError("Its path is not that of a memory.")
    path, text = path.removeprefix("@"), gate.text(item.text, "file", 8_000_000)
    record = parse(path, text.encode()).record
    if parts[0].casefold().rstrip(". ") == "review" or (access.peer is not None and record.peer != access.peer):
        raise PermissionDeniedError("Review decisions and other peers' files are not imported.")
    if record.kind in ("claim", "anchor") and record.readable and not record.origin:
        text = frontmatter.edit(text, {"origin": "import"})
    old = gate.target(path)
    if old and old.record.kind != "front" and old.record.id == record.id:
        return "duplicate"
    if old and old.record.text == record.text:
        return "duplicate"
    if old and (item.name != FRONT_PAGE or old.document.parts):
        raise ConflictError(f"{path} exists, with other content.")
    return gate.save(
        "import", f"Import {item.name}", [record.id], [Change(path, old.data if old else None, text.encode())]
    )
