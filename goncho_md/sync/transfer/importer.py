"""Writing imported items through the gate. An import never widens who can see a memory, and never approves anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import Imported, Masked, Message, Skipped
from goncho_md.sync.transfer.go_goncho import keep_views_apart
from goncho_md.sync.transfer.items import Item, mended
from goncho_md.sync.transfer.readers import read_source
from goncho_md.sync.transfer.whole_files import import_file, import_note
from goncho_md.text.secrets import find_secrets, redact
from goncho_md.vault import erased
from goncho_md.vault.document import parse, secrets_in
from goncho_md.vault.layout import WORKSPACE, derived_id, profile_space
from goncho_md.write.claims import remember, store_plain
from goncho_md.write.headers import Details, Source
from goncho_md.write.named import Slots
from goncho_md.write.people import Peers
from goncho_md.write.transcripts import add_messages, observe
from goncho_md.write.work import Handoffs
from goncho_md.write.writer import Writer

_REFUSALS = (InputError, ConflictError, PermissionDeniedError, NotFoundError)


def import_source(writer: Writer, source: Path, *, dry_run: bool, workspace: str | None, root: Path | None) -> Imported:
    items, skipped, left_out = _choose(source, workspace)
    if purged := erased.sources(writer.reader.store):
        gone = {id(item) for item in items if _source(writer, item) in purged}
        skipped += [Skipped(item.where, "it was purged from this vault") for item in items if id(item) in gone]
        items = [item for item in items if id(item) not in gone]
    profiles = tuple(sorted({item.profile or writer.rights.profile for item in items}))
    if dry_run:
        found = Counter(item.kind for item in items)
        return Imported(found, 0, tuple(skipped), profiles, dry_run=True, masked=masks(items), left_out=left_out)
    counts: Counter[str] = Counter()
    stored = []
    duplicates = 0
    done = 0
    progress = writer.reader.indexes.progress
    with writer.open(batch=True):
        _index_hand_edits(writer, items)
        for run in _runs(items):
            for item, outcome in zip(run, _attempt(writer, run, root), strict=True):
                if isinstance(outcome, Skipped):
                    skipped.append(outcome)
                elif outcome not in ("duplicate", "reinforced"):
                    counts[item.kind if outcome == "active" else outcome] += 1
                    stored.append(item)
                else:
                    duplicates += 1
            done += len(run)
            if progress:
                progress("Importing", done, len(items))
    return Imported(
        dict(counts), duplicates, tuple(skipped), profiles, dry_run=False, masked=masks(stored), left_out=left_out
    )


def _choose(source: Path, workspace: str | None) -> tuple[list[Item], list[Skipped], dict[str, int]]:
    found = list(keep_views_apart(list(read_source(source))))
    workspaces = sorted({item.workspace for item in found if item.workspace})
    if workspace is None and len(workspaces) > 1:
        raise InputError(
            f"{source} holds the workspaces {', '.join(workspaces)}, which must not mix. Choose one with --workspace."
        )
    items = []
    skipped = []
    left_out: Counter[str] = Counter()
    if not found:
        reason = "it is empty, or has only hidden or ignored files" if source.is_dir() else "it has no entries"
        skipped.append(Skipped(source.resolve().name, reason))
    for item in found:
        if item.kind == "left_out":
            left_out[item.text] += 1
        elif item.kind == "skip":
            skipped.append(Skipped(item.where, item.text))
        elif workspace and item.workspace not in (None, workspace):
            skipped.append(Skipped(item.where, f"it is of the workspace {item.workspace}"))
        else:
            items.append(mended(item))
    return items, skipped, dict(left_out)


def _source(writer: Writer, item: Item) -> str | None:
    """What a purge noted of this item, if it erased it."""
    with suppress(*_REFUSALS):  # it is refused again, and reported, in its turn
        reader = _fenced(writer, item).reader
        if item.kind == "note":
            return erased.source(reader.rights.space, reader.peer, item.more["source"])
        if item.kind == "file":
            space = WORKSPACE if item.more["workspace"] else reader.rights.space
            return erased.exported(space, parse(f"{space}/{item.name}", item.text.encode()).record)
        if item.kind in ("claim", "handoff", "slot", "card"):
            name = writer.label(item.name, "name") if item.name else ""
            text = writer.body(item.text, may_be_empty=True)
            return erased.known_by(reader.rights.space, reader.peer, item.kind, name, item.at, text)
        if ref := item.more.get("ref"):
            where = (writer.label(part, "name") for part in (item.session or "imported", ref))
            return erased.source(reader.rights.space, reader.peer, *where)
    return None


def _index_hand_edits(writer: Writer, items: Sequence[Item]) -> None:
    """Once, at the start. Looking again before each run of claims would mostly find the import's own files."""
    for item in {(item.profile, item.peer): item for item in items if item.kind == "claim"}.values():
        with suppress(*_REFUSALS):  # each item is refused again, and reported, in its turn
            _fenced(writer, item).reader.within()


def _runs(items: Sequence[Item]) -> Iterator[list[Item]]:
    """A peer's claims go together. So do a session's messages, as each write rewrites a segment of its transcript."""
    runs: dict[object, list[Item]] = {}
    for item in items:
        if item.kind in ("claim", "message"):
            session = item.session if item.kind == "message" else None
            runs.setdefault((item.kind, item.profile, item.peer, session), []).append(item)
        else:
            yield [item]
    for run in runs.values():
        yield from (run[at : at + 200] for at in range(0, len(run), 200))


def _attempt(writer: Writer, run: list[Item], root: Path | None) -> Sequence[str | Skipped]:
    """The status of each item, or why it was refused."""
    first = run[0]
    try:
        if first.kind == "claim" and len(run) > 1:
            stored = store_plain(_fenced(writer, first), [_claim(item) for item in run])
            return ["active" if at in stored else _attempt(writer, [item], root)[0] for at, item in enumerate(run)]
        if first.kind != "message":
            return [_write(_fenced(writer, first), first, root)]
        messages = [Message(item.name, item.text, item.at, item.more["role"], item.more["ref"]) for item in run]
        added = add_messages(_fenced(writer, first), first.session or "imported", messages, None, root)
        return [one.status for one in added]
    except _REFUSALS as error:
        if len(run) == 1:
            return [Skipped(first.where, str(error))]
        return [_attempt(writer, [item], root)[0] for item in run]


def _fenced(writer: Writer, item: Item) -> Writer:
    """An item keeps its own peer and profile."""
    reader = writer.reader
    if reader.peer is not None and item.peer not in (None, reader.peer):
        raise PermissionDeniedError("It is another peer's. Import without --peer.")
    if item.profile not in (None, reader.rights.profile):
        if not reader.rights.is_person or reader.peer is not None:
            raise PermissionDeniedError(f"It is of the profile {item.profile}. Import it there.")
        reader = reader.acting(profile=item.profile, space=profile_space(reader.store.vault, item.profile or ""))
    return Writer(reader.acting(peer=item.peer or reader.peer))


def _write(writer: Writer, item: Item, root: Path | None) -> str:
    more = item.more
    session = item.session or "imported"
    if item.kind == "claim":
        return remember(writer, *_claim(item)).status
    if item.kind == "observation":
        ref = more["ref"] or derived_id(item.text, more["input"] or "", str(item.at))
        return observe(writer, session, more["kind"], item.text, input=more["input"], key=ref, at=item.at).status
    if item.kind == "handoff":
        known = [] if item.at else [old.text for old in Handoffs(writer).load(session, limit=10_000)]
        return (
            "duplicate"
            if writer.body(item.text) in known
            else Handoffs(writer).save(session, item.text, at=item.at).status
        )
    if item.kind == "card":
        peers = Peers(writer)
        observer = writer.reader.peer
        facts = [*peers.card(item.name, observer=observer), *(" ".join(writer.text(f).split()) for f in more["facts"])]
        return peers.set_card(item.name, list(dict.fromkeys(facts)), observer=observer).status
    if item.kind == "slot":
        return _slot(writer, item)
    return import_note(writer, item, root) if item.kind == "note" else import_file(writer, item)


def _claim(item: Item) -> tuple[str, Details, Source]:
    scope = "session" if item.more.get("confined") else None
    claim = Details(scope=scope, tags=item.more.get("tags", ()), session=item.session, origin="import")
    return item.text, claim, Source(created=item.at, in_bulk=True)


def _slot(writer: Writer, item: Item) -> str:
    """A slot that has the value already is left alone, even if it was deleted since."""
    reader = writer.reader
    name = writer.label(item.name, "slot name")
    known = reader.within().only("slot").regardless().records(name=name, peer=reader.peer)
    if writer.value(name, writer.body(item.text, may_be_empty=True)) in [slot.text for slot in known]:
        return "duplicate"
    return Slots(writer).create(name, item.text).status


def masks(items: Iterable[Item]) -> tuple[Masked, ...]:
    """Found in the source, as what was stored may also have masks that it came with."""
    masked = []
    for item in items:
        if spans := _secrets_of(item):
            kinds = tuple(dict.fromkeys(kind for _, _, kind in spans))
            masked.append(Masked(redact(item.where), kinds, sum(end - start for start, end, _ in spans)))
    return tuple(masked)


def _secrets_of(item: Item) -> list[tuple[int, int, str]]:
    if not isinstance(item.text, str):  # the writer refuses it
        return []
    if item.kind in ("note", "file"):
        return [*find_secrets(item.name), *((one.start, one.end, one.kind) for one in secrets_in(item.text))]
    if item.kind == "slot":  # its value may be a secret only because of its name
        return find_secrets(f"{item.name}: {item.text}")
    more = item.more
    texts = [item.text, item.name, item.session, more.get("input"), *more.get("facts", ()), *more.get("tags", ())]
    return [span for text in texts if text for span in find_secrets(text)]
