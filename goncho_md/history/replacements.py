"""A replacement changes two files, or more. They are undone together, so that one of its claims stays in force."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from goncho_md.errors import ConflictError, NotFoundError
from goncho_md.model import Record
from goncho_md.read.reader import Reader
from goncho_md.vault.document import parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import space_of
from goncho_md.vault.textfile import text_of
from goncho_md.write.retiring import REVIVED
from goncho_md.write.target import Target

Versions = Mapping[str, tuple[bytes | None, bytes | None]]
"""The files of one commit, before it and after it."""


class Ties:
    """Which files of a commit cannot be undone without which others."""

    def __init__(self, versions: Versions) -> None:
        self._needs: dict[str, set[str]] = {}
        if not any("supersede" in text_of(data) for pair in versions.values() for data in pair):
            return
        records = {path: [parse(path, data).record for data in pair if data] for path, pair in versions.items()}
        paths = {record.id: path for path, both in records.items() for record in both}
        decisions = {
            record.fields.get("subject"): path
            for path, both in records.items()
            for record in both
            if record.kind == "review" and record.fields.get("resolution")
        }
        links = {(one.id, old) for both in records.values() for one in both for old in one.supersedes}
        links |= {(one.superseded_by, one.id) for both in records.values() for one in both if one.superseded_by}
        for new, old in links:
            if old not in paths:
                continue
            causes = {path for path in (paths.get(new), decisions.get(new)) if path}
            before, after = records[paths[old]][0], records[paths[old]][-1]
            if (before.status, before.valid_until) != (after.status, after.valid_until):
                for cause in causes:
                    self._needs.setdefault(cause, set()).add(paths[old])
            elif before is not after or not after.supersedes:
                continue  # it was replaced some other time, or it came in this batch and can go alone
            self._needs.setdefault(paths[old], set()).update(causes)

    def of(self, paths: Collection[str]) -> set[str]:
        """These, and all that must be undone with them."""
        found = set(paths)
        while more := {other for path in found for other in self._needs.get(path, ())} - found:
            found |= more
        return found


def settled(reader: Reader, changes: list[Change]) -> list[Change]:
    """The changes of an undo, with what follows for the replacements that its commits do not hold whole."""
    planned = {change.path: change for change in changes}
    for change in changes:
        if "supersede" in text_of(change.before):
            now = parse(change.path, change.before or b"").record
            then = parse(change.path, change.after or b"").record
            for old in _replaced(reader, now, set(now.supersedes) - set(then.supersedes)):
                planned.setdefault(old.record.path, _revived(old, now))
    for path, before, after in list(planned.values()):
        if before and after and (heir := _other_heir(reader, parse(path, before).record, after, planned)):
            planned[path] = Target(before, parse(path, before)).edit({"superseded_by": heir})
    return list(planned.values())


def _replaced(reader: Reader, new: Record, ids: Collection[str]) -> Iterator[Target]:
    """Those that are out of force because of `new`, or will be."""
    for key in sorted(ids):
        with suppress(NotFoundError):
            old = reader.get(key, "all")
            is_due = old.status == "active" and new.valid_from and old.valid_until == new.valid_from
            if (old.status, old.superseded_by) == ("superseded", new.id) or is_due:
                if (data := reader.store.read(old.path)) is None:
                    raise ConflictError(
                        f"{new.id} replaced {old.id}, which is in the team's vault. Bring that back first, with git."
                    )
                yield Target(data, parse(old.path, data))


def _revived(old: Target, new: Record) -> Change:
    ends, replaced = old.record.valid_until, new.valid_from or new.created
    had_ended = ends and replaced and ends < replaced
    return old.edit(REVIVED | {"superseded_by": None} | ({} if had_ended else {"valid_until": None}))


def _other_heir(reader: Reader, old: Record, wanted: bytes, planned: Collection[str]) -> str | None:
    """If this would come back into force, a second claim that has replaced it too."""
    if old.status != "superseded" or parse(old.path, wanted).record.status != "active":
        return None
    claims = reader.within(space_of(old.path)).only("claim").records()
    heirs = (one for one in claims if old.id in one.supersedes and one.id != old.superseded_by)
    return next((one.id for one in heirs if one.path not in planned), None)
