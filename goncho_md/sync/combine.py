"""Making the commit that joins two histories. A true clash keeps our version in place and theirs for review."""

from __future__ import annotations

import time
from collections.abc import Iterable

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import Actor
from goncho_md.vault import objects
from goncho_md.vault.commits import Committer, Draft, message
from goncho_md.vault.document import parse
from goncho_md.vault.git import literal
from goncho_md.vault.layout import WORKSPACE, shelf_of
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.names import derived_id
from goncho_md.vault.objects import Blob
from goncho_md.vault.reviews import enclose, review_file
from goncho_md.vault.textfile import TextFile

_INTRO = (
    "Two clones changed this file in different ways. It holds one version, and the other is below. Edit the file as it "
    "should be and add `resolution: verified` to this header, or run `goncho-md review`."
)


def combine(committer: Committer, ours: str, theirs: str, actor: Actor, source: str) -> tuple[str, list[str]]:
    """The merge commit, and the paths that clashed. No ref or file is changed."""
    repo, prefix = committer.repo, committer.prefix
    base = repo.ask("merge-base", ours, theirs)
    mine, other = ({change.path: change for change in objects.differences(repo, base, tip)} for tip in (ours, theirs))
    taken: dict[str, Blob | None] = {path: change.new for path, change in other.items() if path not in mine}
    # For each file that both changed: where it ends up, and its three versions.
    both = {
        path: (change.old, mine[path].new, change.new)
        for path, change in other.items()
        if path in mine and mine[path].new != change.new
    }
    if base and any(None in sides[1:] for sides in both.values()):
        for old, new in objects.renames(repo, base, ours).items():
            if old in both and new not in other:
                both[new] = both[old][0], mine[new].new, both.pop(old)[2]
        for old, new in objects.renames(repo, base, theirs).items():
            if old in both and new not in mine:
                both[new], taken[old] = (both[old][0], both.pop(old)[1], taken.pop(new)), None
    data = dict(objects.contents(repo, (blob for sides in both.values() for blob in sides)))
    draft, clashes = Draft(actor, message(f"Merge {source}", actor, "merge"), int(time.time()), blobs=taken), []
    for path, sides in both.items():
        if not path.startswith(prefix) or not all(blob.regular for blob in sides if blob):
            raise ConflictError(f"Both sides changed {path}, which is not a memory. Merge with git.")
        old_data, our_data, their_data = (data[blob.id] if blob else None for blob in sides)
        inside = path.removeprefix(prefix)
        try:
            appends = old_data is None and _only_appends(committer, path, (ours, theirs), base)
            draft.files[inside] = merge(old_data, our_data, their_data, appends)
        except ClashError:
            clashes.append(inside)
            draft.files[inside] = their_data if our_data is None else our_data
            draft.files.update([_keep_aside(inside, our_data, their_data)])
    return committer.write_objects([draft], [ours, theirs])[0], clashes


def _only_appends(committer: Committer, path: str, tips: Iterable[str], base: str | None) -> bool:
    layout = "--format=%(trailers:key=Goncho-Operation,valueonly,separator=)"
    listed = committer.repo.text(
        "log", "--no-merges", "--full-history", layout, *tips, *([f"^{base}"] if base else []), "--", literal(path)
    )
    return set(listed.split("\n")) == {"slot-append"}


def _keep_aside(path: str, ours: bytes | None, theirs: bytes | None) -> tuple[str, bytes | None]:
    identity = derived_id(path, *(repr(data) for data in (ours, theirs)))
    if ours is None or theirs is None:
        body = "One clone removed this file while another changed it. The changed file is kept."
    else:
        try:
            body = enclose(_INTRO, TextFile.decode(theirs).text)
        except InputError:
            return f"{path}.theirs-{identity}", theirs
    peer = parse(path, theirs or ours or b"").record.peer
    change = review_file(shelf_of(path) or WORKSPACE, identity, "clash", path, body, peer=peer)
    return change.path, change.after
