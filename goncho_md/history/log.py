"""`log` and `diff`, confined to the shelves that the caller may read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from goncho_md.index.access import Access
from goncho_md.model import RETIRED, Commit, Delta, Diff
from goncho_md.screen.secrets import redact
from goncho_md.screen.steering import steering
from goncho_md.vault import objects
from goncho_md.vault.document import WITHHELD, Document, parse
from goncho_md.vault.git import literal
from goncho_md.vault.layout import shelf_of

_TRAILER = "%(trailers:key=Goncho-{},valueonly,separator=%x20)"
_LAYOUT = "%x00".join(["--format=%x01%H", "%an", "%aI", "%s", *map(_TRAILER.format, ("Actor", "Operation", "Ids")), ""])


def commits(access: Access, places: Sequence[str], *options: str) -> list[Commit]:
    committer = access.store.committer
    paths = [literal(committer.prefix + place) for place in places]
    listed = committer.repo.ask(
        "log", _LAYOUT, "--name-only", "--no-renames", "--no-merges", "--full-history", *options, "--", *paths
    )
    found = []
    for entry in ("\n" + (listed or "")).split("\n\x01")[1:]:
        sha, author, at, subject, actor, operation, ids, names = entry.split("\0")
        summary = WITHHELD if steering(subject.partition(": ")[2] or subject) else redact(subject)
        touched = tuple(name.removeprefix(committer.prefix) for name in names.split("\n") if name)
        who = actor or f"person:{author}"
        found.append(
            Commit(
                sha, author, datetime.fromisoformat(at), summary, who, operation or "edit", tuple(ids.split()), touched
            )
        )
    return found


def by(actor: str | None) -> list[str]:
    """Options that spare reading everyone else's commits. `is_by` has the last word."""
    return ["--fixed-strings", f"--author={actor.partition(':')[2] or actor}"] if actor else []


def is_by(commit: Commit, actor: str | None) -> bool:
    return actor is None or actor in (commit.actor, commit.actor.partition(":")[2])


def life_of(access: Access, path: str, shelves: Sequence[str]) -> Iterator[Commit]:
    """One file's commits, newest first, across renames. Git's `--follow` would also follow look-alikes anywhere."""
    committer, tip = access.store.committer, "HEAD"
    places = [committer.prefix + shelf for shelf in shelves]
    while found := commits(access, [path], tip):
        yield from found
        tip = f"{found[-1].sha}^"
        if not committer.repo.commit(tip):
            return
        changes = objects.differences(committer.repo, tip, found[-1].sha, places)
        gone = [change for change in changes if change.new is None]
        moved = (
            {new: old for old, new in objects.renames(committer.repo, tip, found[-1].sha, places).items()}
            if gone
            else {}
        )
        inside = committer.prefix + path
        if gone and inside not in moved:  # renamed and rewritten at once, but with its id
            data = objects.versions(
                committer.repo, [*gone[:200], *(change for change in changes if change.path == inside)]
            )
            identity = parse(path, data.pop(inside, (None, None))[1] or b"").record.id
            same = (old for old, (before, _) in data.items() if parse(path + "~", before or b"").record.id == identity)
            moved = dict(zip([inside], same, strict=False))
        if inside not in moved:
            return
        path = moved[inside].removeprefix(committer.prefix)


def last_seen(access: Access, key: str, shelves: Sequence[str]) -> str | None:
    """Where a memory that no longer exists was."""
    if shelf_of(key) in shelves:
        return key
    found = commits(access, shelves, "-1", "--pickaxe-regex", f"-Sid(: |=){key}") if key.isalnum() else []
    return found[0].paths[0] if found and found[0].paths else None


def diff(access: Access, old: str | None, new: str, shelves: Sequence[str]) -> Diff:
    committer = access.store.committer
    changes = objects.differences(committer.repo, old, new, [committer.prefix + shelf for shelf in shelves])
    data = objects.versions(committer.repo, changes)
    return told(access, {path.removeprefix(committer.prefix): pair for path, pair in data.items()})


def told(access: Access, data: dict[str, tuple[bytes | None, bytes | None]]) -> Diff:
    """Files before and after, told in memories. A renamed one keeps its id, and so is no change."""
    before: dict[str, tuple[Delta, object]] = {}
    after: dict[str, tuple[Delta, object]] = {}
    for path, pair in sorted(data.items()):
        for side, content in zip((before, after), pair, strict=True):
            if content is not None and access.shelves.folder(shelf_of(path) or "").holds(path):
                document = parse(path, content)
                if access.peer is None or document.record.peer in (None, access.peer):
                    side.update(_memories(document))
    by_path = {delta.path: key for key, (delta, _) in before.items() if key not in after and delta.kind != "message"}
    added, changed, retired = [], [], []
    for key, (delta, state) in after.items():
        was, old_state = before.pop(key if key in before else by_path.get(delta.path, ""), (None, None))
        if delta.status in RETIRED:
            retired += [delta] if was and was.status not in RETIRED else []
        elif was is None or was.status in RETIRED:
            added.append(delta)
        elif state != old_state:
            changed.append(replace(delta, before=was.text))
    removed = [delta for delta, _ in before.values() if delta.status not in RETIRED]
    return Diff(tuple(added), tuple(changed), tuple(retired), tuple(removed))


def _memories(document: Document) -> Iterator[tuple[str, tuple[Delta, object]]]:
    record = document.record
    if record.kind != "transcript":
        text = WITHHELD if any(part.held for part in document.parts) else record.text
        yield record.id, (Delta(record.id, record.kind, record.path, text, record.status), record.hash)
    for part in document.parts:
        if part.id:
            text = WITHHELD if part.held else f"{part.speaker}: {part.text}"
            yield part.id, (Delta(part.id, "message", record.path, text, part.status or record.status), part.text)
