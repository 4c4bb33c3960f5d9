"""Every version of the vault's files, in any commit, in git's index and on disk, and which are the same memory.

A *life* is one memory's versions through edits and renames. A purge cannot be undone, so two versions are joined only
on proof: the same id, the same text, an edit in place, or a new file that is for the most part every line of a
removed one. Git's own guess at a rename is no proof, nor is a name that is used again, nor a template's headings.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import InputError, PermissionDeniedError, StorageError
from goncho_md.git import objects, rewriting
from goncho_md.git.objects import Blob, Difference
from goncho_md.git.rewriting import STASH
from goncho_md.git.worktree import Filters, raw_id
from goncho_md.text.patterns import lazy
from goncho_md.vault import frontmatter
from goncho_md.vault.folder import EDITOR_LITTER
from goncho_md.vault.header import Header
from goncho_md.vault.layout import PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import TextFile

STAGED = "staged"
ON_DISK = "on disk"
"""These stand for commits, for git's index and for the files as they are now."""

_OF_THE_VAULT = (".", f"{PROFILES}/", f"{WORKSPACE}/", f"{PROJECTS}/", SETTINGS_FILE, "README", "LICENSE")
_NO_MEMORY = (".git", ".goncho/", f"{PROJECTS}/", SETTINGS_FILE)
# What an editor keeps beside notes, and the files of git's own notes.
_OF_NOTES = lazy(
    r"(?i)\.(?:md|canvas|base|excalidraw|png|jpe?g|gif|webp|avif|svg|pdf|mp[34]|m4a|wav|webm)$|^[0-9a-f/]{40,}$"
)
_UNDO = lazy(r"(?m)^(?:Goncho-Operation: (?:revert|rollback)$|This reverts commit )")


class Place(IntEnum):
    ASIDE = 0  # in a stash, or reached by a reflog alone
    OTHER_REF = 1
    HERE = 2


@dataclass(eq=False)
class Content:
    """Only the header is parsed. A long transcript has thousands of versions, and screening each would take minutes."""

    data: bytes

    @cached_property
    def file(self) -> TextFile:
        """Empty if it is not text."""
        try:
            return TextFile.decode(self.data)
        except InputError:
            return TextFile("")

    @cached_property
    def _split(self) -> frontmatter.Split:
        return frontmatter.split(self.file.text)

    @cached_property
    def header(self) -> Header:
        return Header(self._split.keys)

    @cached_property
    def id(self) -> str:
        return (self.header.text("id") or "").strip()

    @property
    def body(self) -> str:
        return self._split.body.strip()


class Version(NamedTuple):
    commit: str
    path: str
    content: Content
    life: int
    place: Place
    ended_by: list[str]
    """The commits that changed or removed it."""


class _Step(NamedTuple):
    """What one commit changed, against its first parent."""

    commit: str
    parents: Sequence[str]
    changes: Sequence[Difference]
    place: Place = Place.HERE
    is_undo: bool = False


class Survey(NamedTuple):
    head: str
    history: Sequence[rewriting.Commit]
    staged: Sequence[Difference]
    versions: Sequence[Version]


def survey(store: Store, spaces: Sequence[str]) -> Survey:
    """Files outside any space count too: a note may have begun at the top, or have ended in an editor's trash."""
    repo = store.committer.repo

    def is_searched(path: str) -> bool:
        return space_of(path) in (*spaces, None) and not path.startswith(_NO_MEMORY)

    if repo.top != store.vault:
        raise _not_ours(repo.top, "")
    history = rewriting.commits(repo)
    paths = {change.path for commit in history for change in commit.changes}
    if foreign := [path for path in paths if not (path.startswith(_OF_THE_VAULT) or _OF_NOTES.search(path))]:
        raise _not_ours(repo.top, f", such as {min(foreign)}")
    if not (head := repo.head()):
        raise PermissionDeniedError("This branch has no commit yet. Run `goncho-md sync` first.")

    places = dict.fromkeys(
        rewriting.ancestors(repo, (tip for ref, tip in rewriting.refs(repo).items() if ref != STASH)), Place.OTHER_REF
    ) | dict.fromkeys(rewriting.ancestors(repo, [head]), Place.HERE)
    staged = objects.staged(repo)
    undos = {one.id for one in history if _UNDO.search(os.fsdecode(one.message))}
    steps = [
        _Step(one.id, one.parents, one.changes, places.get(one.id, Place.ASIDE), one.id in undos) for one in history
    ]
    steps.append(_Step(STAGED, [head], staged))
    steps = [step._replace(changes=[one for one in step.changes if is_searched(one.path)]) for step in steps]
    blobs = ((path, new) for step in steps for path, _, new in step.changes if new and new.regular)
    contents = {blob: Content(data) for blob, data in objects.contents(repo, blobs).items()}

    in_git = objects.tree(repo, head) | {path: new for path, _, new in staged if new}
    in_git = {path: blob for path, blob in in_git.items() if is_searched(path)}
    filters = Filters(repo, in_git)
    # With a filter that is not set up, as in a locked git-crypt vault, nothing could be read. This raises then.
    for path in {driver: path for path, driver in filters.drivers.items()}.values():
        filters.blob_id(path, b"\n", len(head))
    on_disk = {}
    for path, data in files_in(store, is_searched):
        if path in in_git or path.lower().endswith(".md") or b"\0" not in data:
            on_disk[path] = Blob("100644", raw_id(data, len(head)))
            contents.setdefault(on_disk[path].id, Content(data))
    now = [Difference(path, in_git.get(path), on_disk.get(path)) for path in sorted({*in_git, *on_disk})]
    return Survey(head, history, staged, _versions([*steps, _Step(ON_DISK, [STAGED], now)], contents))


def files_in(store: Store, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Those that a scan passes over too, such as an editor's backup. No link is followed."""
    for folder, below, names in os.walk(store.vault):
        below[:] = [name for name in below if name not in (".git", ".goncho")]
        for name in names:
            path = Path(folder, name).relative_to(store.vault).as_posix()
            with suppress(StorageError):
                if is_wanted(path) and not name.startswith(".goncho-") and (data := store.read(path)) is not None:
                    yield path, data


def _not_ours(top: Path, example: str) -> PermissionDeniedError:
    return PermissionDeniedError(
        f"{top} holds more than the vault{example}, so its history is not ours to rewrite. Use `forget`, or rewrite "
        "it with a tool such as git-filter-repo."
    )


def _versions(history: Sequence[_Step], contents: Mapping[str, Content]) -> list[Version]:
    """Parents come first. `contents` has the blobs of interest, and a file with any other is passed over."""
    found = []
    numbers = count()
    first_parents = {step.commit: step.parents[0] for step in history if step.parents}
    made: dict[str, dict[str, Version | None]] = {}  # by path and commit
    removed: dict[tuple[str, Content], Version | None] = {}

    def known(blob: Blob | None) -> Content | None:
        return contents.get(blob.id) if blob else None

    def version_in(commit: str | None, path: str) -> Version | None:
        while commit and path in made and commit not in made[path]:
            commit = first_parents.get(commit)
        return made.get(path, {}).get(commit or "")

    for commit, parents, changes, place, is_undo in history:
        olds = {path: content for path, old, _ in changes if (content := known(old))}
        news = {path: content for path, _, new in changes if (content := known(new))}
        earlier = _earlier(olds, news)
        before = {path: version_in(parents[0], path) for path in olds}
        for version in filter(None, before.values()):
            version.ended_by.append(commit)
        for path, content in news.items():
            # A merge brings in what the other branch made, and an undo brings back what was removed.
            merged = [other for parent in parents[1:] if (other := version_in(parent, path))]
            same = [other for other in merged if other.content is content]
            undone = removed.get((path, content)) if is_undo else None
            origin = next(filter(None, [*same, undone, before.get(earlier.get(path, "")), *merged]), None)
            found.append(Version(commit, path, content, origin.life if origin else next(numbers), place, []))
            made.setdefault(path, {})[commit] = found[-1]
        for path in olds.keys() - news.keys():
            made.setdefault(path, {})[commit] = None
        removed |= {(path, olds[path]): before[path] for path in olds.keys() - earlier.values()}
    return found


def twins(life: Sequence[Version], others: Iterable[Sequence[Version]]) -> Iterator[int]:
    """The other lives that are this memory too, though no commit leads from one to the other."""
    paths = {version.path for version in life}
    stems = {posixpath.basename(path).rpartition(".")[0] for path in paths}
    for other in others:
        last = other[-1]
        is_litter = any(map(EDITOR_LITTER.search, last.path.split("/")))
        if (last.commit == ON_DISK and not is_litter) or len({life[-1].content.id, last.content.id} - {""}) > 1:
            continue
        at_same_path = any(version.path in paths for version in other)
        if all(version.place == Place.ASIDE for version in other):  # as before an amend, or in a stash
            began_as = _own_text(other[0].content)
            texts = {_own_text(version.content) for version in life}
            is_twin = bool(began_as) and (began_as in texts or (at_same_path and is_mostly_in(began_as, texts)))
        elif is_litter or not space_of(last.path):  # a backup, the trash, or where it was before it joined a profile
            is_twin = any(stem in posixpath.basename(last.path) for stem in stems) and bool(_shared(life, [last]))
        else:  # removed and put back, or picked from another branch
            is_twin = at_same_path and any(not _is_template(text, life, other) for text in _shared(life, other))
        if is_twin:
            yield last.life


def _shared(life: Sequence[Version], other: Sequence[Version]) -> set[str]:
    return ({_own_text(one.content) for one in life} & {_own_text(one.content) for one in other}) - {""}


def _is_template(text: str, *both: Sequence[Version]) -> bool:
    """Whether two notes only began as this text or were emptied to it, and each said something of its own."""
    words = set(words_of(text))
    mine, theirs = (set[str]().union(*(_lines(version.content) for version in life)) for life in both)
    return bool(mine - theirs and theirs - mine) and all(
        life[0].content.body == text or all(words.issubset(words_of(version.content.body)) for version in life)
        for life in both
    )


def _earlier(olds: Mapping[str, Content], news: Mapping[str, Content]) -> dict[str, str]:
    """For the new versions in one commit, the path of the old version that each comes from. Better proof goes first."""
    earlier: dict[str, str] = {}
    left = dict(olds)

    def join(path: str, old: str | None) -> None:
        if old is not None and old in left and path not in earlier and len({left[old].id, news[path].id} - {""}) < 2:
            earlier[path] = old
            del left[old]

    # Where one file was changed and no other came or went, nothing can have been renamed.
    may_be_renamed = len({*olds, *news}) > 1
    for path in olds.keys() & news.keys():
        if not may_be_renamed or olds[path] is news[path] or olds[path].id or _grew(olds[path], news[path]):
            join(path, path)
    for sign in (attrgetter("id"), _own_text):
        holders = {sign(content): path for path, content in left.items() if sign(content)}
        for path in [path for path in news if path not in earlier] if holders else ():
            join(path, holders.get(sign(news[path])))
    # A file that was moved over another takes its name, and not its past.
    moved = [path for path in left if path not in news and _own_text(left[path])]
    for path in [path for path in news if path in olds and path not in earlier]:
        best = max([path, *moved], key=lambda old: _likeness(olds[old], news[path]))
        if _kept(olds[best], news[path]) > 0.5:
            join(path, best)
    added = [path for path in news if path not in earlier]
    gone = {path: _lines(content) for path, content in left.items() if _own_text(content)} if added else {}
    for path in added if gone else ():
        lines = _lines(news[path])
        grown = (old for old in gone if old in left and gone[old] <= lines and _size(lines) <= 2 * _size(gone[old]))
        join(path, next(grown, None))
    for path in news:
        join(path, path)
    return earlier


def _grew(old: Content, new: Content) -> bool:
    return bool(_own_text(old)) and _lines(old) <= _lines(new)


def _kept(old: Content, new: Content) -> float:
    """The share of the old one's words that the new one has."""
    words = set(words_of(old.body))
    return len(words.intersection(words_of(new.body))) / len(words) if words else 0


def _likeness(old: Content, new: Content) -> float:
    return _kept(old, new) * _kept(new, old)


def _own_text(content: Content) -> str:
    """Nothing for a file of headings alone, which any number of notes may have begun as."""
    return content.body if any(not line.startswith("#") for line in _lines(content)) else ""


def _size(lines: set[str]) -> int:
    return sum(map(len, lines))


def _lines(content: Content) -> set[str]:
    return set(map(str.strip, content.body.split("\n"))) - {""}


def is_mostly_in(text: str, others: Iterable[str]) -> bool:
    words = set(words_of(text))
    return any(2 * len(words.intersection(words_of(other))) > len(words) for other in others)


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    """In a script without spaces, each character is a word."""
    return tuple(re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+", text.casefold()))
