"""Making the commit that joins two histories. A clash keeps our lines in place and theirs for review."""

from __future__ import annotations

import re
import time
from pathlib import PurePosixPath

from goncho_md.errors import ConflictError
from goncho_md.git import log, objects
from goncho_md.git.objects import Blob
from goncho_md.git.repo import Repo
from goncho_md.model import Actor
from goncho_md.vault.commits import APPENDED, Committer, Draft, message
from goncho_md.vault.layout import decode_name
from goncho_md.vault.merge import renames
from goncho_md.vault.reviews import join

Sides = tuple[Blob | None, Blob | None, Blob | None]
"""A file's versions: the base, ours and theirs."""

_REPLACES_A_SLOT = re.compile(r"^- (?:(?:Set|Create|Replace|Delete) the slot (.*)|and \d+ more)$", re.MULTILINE)


def combine(committer: Committer, ours: str, theirs: str, actor: Actor, source: str) -> tuple[str, list[str]]:
    """The merge commit, and the paths that clashed. No ref or file is changed."""
    repo = committer.repo
    prefix = committer.prefix
    base = repo.merge_base(ours, theirs)
    taken, both = _sort_out(repo, base, ours, theirs)
    data = objects.contents(repo, ((path, blob) for path, sides in both.items() for blob in sides))
    draft = Draft(actor, message(f"Merge {source}", actor, "merge"), int(time.time()), blobs=taken)
    clashes = []
    for path, sides in both.items():
        if not path.startswith(prefix) or not all(blob.regular for blob in sides if blob):
            raise ConflictError(f"Both sides changed {path}, which is not a memory. Merge with git.")
        old_data, our_data, their_data = (data[blob.id] if blob else None for blob in sides)
        inside = path.removeprefix(prefix)
        appends = old_data is None and _only_appends(committer, inside, [ours, theirs], base)
        draft.files[inside], question = join(inside, old_data, our_data, their_data, appends=appends)
        if question:
            clashes.append(inside)
            draft.files[question.path] = question.after
    return committer.write_objects([draft], [ours, theirs])[0], clashes


def _sort_out(repo: Repo, base: str | None, ours: str, theirs: str) -> tuple[dict[str, Blob | None], dict[str, Sides]]:
    """The files that only they changed, and those that both did, each under the path where it ends up."""
    mine, other = ({change.path: change for change in objects.differences(repo, base, tip)} for tip in (ours, theirs))
    for one, two in ((mine, other), (other, mine)):
        folders = {str(folder) for path, _, new in one.values() if new for folder in PurePosixPath(path).parents}
        if path := next((path for path, _, new in two.values() if new and path in folders), None):
            raise ConflictError(f"{path} is a file in one clone and a folder in the other. Rename it here, and retry.")
    taken = {path: change.new for path, change in other.items() if path not in mine}
    both = {
        path: (change.old, mine[path].new, change.new)
        for path, change in other.items()
        if path in mine and mine[path].new != change.new
    }
    if base and any(None in sides[1:] for sides in both.values()):
        for old, new in renames(repo, base, ours).items():
            if old in both and new not in other:
                both[new] = both[old][0], mine[new].new, both.pop(old)[2]
        for old, new in renames(repo, base, theirs).items():
            if old in both and new in taken:
                both[new] = (both[old][0], both.pop(old)[1], taken.pop(new))
                taken[old] = None
    return taken, both


def _only_appends(committer: Committer, path: str, tips: list[str], base: str | None) -> bool:
    """Whether nobody ever set this slot."""
    for entry in log.entries(committer.repo, [committer.prefix + path], tips=tips, without=base, every_change=True):
        operation, appended = entry.trailer("Goncho-Operation"), entry.trailers.get(APPENDED)
        in_batch = path in appended if appended else operation == "batch" and _lists_append(entry.body, path)
        if operation != "slot-append" and not in_batch:
            return False
    return True


def _lists_append(body: str, path: str) -> bool:
    """A batch of release 0.1 has no trailer for this, and only lists its writes in words."""
    name = decode_name(PurePosixPath(path).stem)
    return f"- Append to the slot {name}\n" in body and {name, ""}.isdisjoint(_REPLACES_A_SLOT.findall(body))
