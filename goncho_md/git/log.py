"""Questions about commits: their history, which were made in this clone, and which others have not merged yet.

A repository with no commit yet has an empty history. Anybody can put any name on a commit. What they cannot write is
this clone's reflog, so that is what is believed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.files import signature
from goncho_md.git import objects
from goncho_md.git.objects import Blob
from goncho_md.git.repo import Repo, literal

_LAYOUT = "--format=%x00%H%x00%an%x00%aI%x00%cI%x00%s%x00%b%x00%(trailers:only,unfold)%x00"
_FIELDS = 8
_WRITTEN = re.compile(r"commit(?: \((?:initial|merge)\))?:|revert:|goncho-md")
_COPIED = re.compile(r"(?:rebase|pull)[^:]*\((?:pick|reword|squash|fixup|edit|continue)\):|commit|cherry-pick")
_USUAL = ("main", "master", "trunk")


class Entry(NamedTuple):
    """A commit. `paths` are all that it changed, if they were asked for."""

    id: str
    author: str
    written: datetime
    committed: datetime
    subject: str
    body: str
    trailers: Mapping[str, list[str]]
    paths: tuple[str, ...]

    def trailer(self, key: str) -> str:
        return " ".join(self.trailers.get(key, ()))


def entries(
    repo: Repo,
    paths: Sequence[str] = (),
    *,
    tips: Sequence[str] = ("HEAD",),
    without: str | None = None,
    limit: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    author: str | None = None,
    saying: Collection[str] = (),
    touching: str | None = None,
    every_change: bool = False,
) -> list[Entry]:
    """The commits that changed these paths, newest first.

    `author` is part of a name, and the message has one of `saying`. The number of matches of the pattern `touching`
    changed in a file. `every_change` gives the commits of both sides of each merge in place of the merge, with paths.
    """
    options = ["--fixed-strings", *(f"--grep={words}" for words in saying)]
    options += [f"--max-count={limit}"] if limit is not None else []
    options += [f"--max-age={_seconds(since)}"] if since else []
    options += [f"--min-age={_seconds(until)}"] if until else []
    options += [f"--author={author}"] if author else []
    options += ["--pickaxe-regex", f"-S{touching}"] if touching else []
    options += ["--name-only", "--no-renames", "--no-merges", "--full-history", "--full-diff"] if every_change else []
    fields = _walk(repo, "log", [_LAYOUT, "--encoding=UTF-8", "--root", *options], tips, without, paths).split("\0")[1:]
    return [_entry(*fields[start : start + _FIELDS]) for start in range(0, len(fields), _FIELDS)]


def _entry(*fields: str) -> Entry:
    commit, author, written, committed, subject, body, lines, names = fields
    trailers: dict[str, list[str]] = {}
    for key, _, value in (line.partition(":") for line in lines.split("\n") if line):
        trailers.setdefault(key, []).append(value.strip())
    dates = datetime.fromisoformat(written), datetime.fromisoformat(committed)
    return Entry(commit, author, *dates, subject, body, trailers, tuple(filter(None, names.split("\n"))))


def last_change(repo: Repo, path: str | None = None, tip: str = "HEAD") -> Entry | None:
    """With no path, that is the tip itself."""
    return next(iter(entries(repo, [] if path is None else [path], tips=[tip], limit=1)), None)


def ids(repo: Repo, tip: str = "HEAD", without: str | None = None, paths: Sequence[str] = ()) -> list[str]:
    """The commits that `tip` has and `without` lacks, newest first."""
    return _walk(repo, "rev-list", [], [tip], without, paths).split()


def last_added(repo: Repo, path: str) -> str | None:
    return _walk(repo, "log", ["-1", "--format=%H", "--diff-filter=A"], ["HEAD"], None, [path]) or None


def head_at(repo: Repo, when: datetime) -> str | None:
    """Where the branch was then."""
    return _walk(repo, "rev-list", ["-1", "--first-parent", f"--min-age={_seconds(when)}"], ["HEAD"]) or None


def roots(repo: Repo) -> list[str]:
    """The commit with which the branch began. In a shallow clone it is only the oldest that was fetched."""
    return _walk(repo, "rev-list", ["--max-parents=0", "--first-parent"], ["HEAD"]).split()


def branches_with_more(repo: Repo, paths: Sequence[str], trailer: str) -> list[str]:
    """Those with a commit that has this trailer and changes these paths, and whose change HEAD lacks."""
    options = ["-1", "--right-only", "--cherry-pick", f"--grep=^{trailer}:"]
    refs = repo.text("for-each-ref", "--no-merged=HEAD", "--format=%(refname)", "refs/heads").split()
    ahead = (ref for ref in refs if _walk(repo, "rev-list", options, [f"HEAD...{ref}"], None, paths))
    return [ref.removeprefix("refs/heads/") for ref in ahead]


def _seconds(when: datetime) -> int:
    return max(int(when.timestamp()), 0)


def _walk(
    repo: Repo,
    command: str,
    options: Sequence[str],
    tips: Sequence[str],
    without: str | None = None,
    paths: Sequence[str] = (),
) -> str:
    commits = [*tips, f"^{without}"] if without else tips
    try:
        return repo.text(command, *options, "--end-of-options", *commits, "--", *map(literal, paths))
    except GitError:
        if "HEAD" in tips and repo.head() is None:
            return ""
        raise


def is_tracked(file: Path) -> bool:
    repo = Repo.around(file.parent)
    return bool(repo and repo.text("ls-files", "--", literal(file.relative_to(repo.top).as_posix())))


def _reflog(repo: Repo) -> list[list[str]]:
    """Each entry's commit, that commit's author and time, the ref, and what was done."""
    listed = repo.text("log", "--walk-reflogs", "--all", "--format=%H%x00%ae%x00%at%x00%gD%x00%gs")
    return [line.split("\0", 4) for line in listed.split("\n") if line]


def was_cloned(repo: Repo) -> bool:
    return any(entry[4].startswith("clone:") for entry in _reflog(repo))


def added_by(repo: Repo, path: str) -> tuple[str, str]:
    """The committer's address and our operation, of the commit that last added a file. Both can be forged."""
    shown = "--format=%ce %x00%(trailers:key=Goncho-Operation,valueonly,separator=%x20)"
    found = repo.text("log", "-1", "--diff-filter=A", shown, "--", literal(path)) if repo.head() else ""
    address, _, operation = found.partition("\0")
    return address.strip(), operation


def default_tips(repo: Repo) -> list[str]:
    """The commits that the default branch is at, here and on the project's own remotes. A fork's does not count."""
    listed = repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
    refs = {ref: facts for ref, *facts in map(str.split, listed.splitlines())}
    remotes = [name for name in ("upstream", "origin") if f"remote.{name}.url" in repo.settings()]
    if not remotes:  # it was given another name
        remotes = [key[7:-4] for key in repo.settings() if re.fullmatch(r"remote\..*\.url", key)][:1]
    places = [*(f"refs/remotes/{remote}/" for remote in remotes), "refs/heads/"]
    names = [link.removeprefix(place) for place in places for link in refs.get(f"{place}HEAD", [])[1:]]
    names = names or [name for name in _USUAL if any(place + name in refs for place in places)][:1]
    if not names:  # then it is the branch that this clone began with
        began = (ref for *_, ref, done in _reflog(repo) if done.startswith(("clone:", "commit (initial):")))
        names = [ref.rpartition("@")[0].removeprefix("refs/heads/") for ref in began]
    return list(dict.fromkeys(refs[place + name][0] for place in places for name in names if place + name in refs))


def unmerged(repo: Repo, head: str, accepted: Sequence[str], folder: str) -> dict[str, Blob | None]:
    """The files in a folder that others have changed since the `accepted` commits, each with what it was before."""
    unaccepted = "--ignore-missing", head, "--not", *accepted
    commits = set(repo.text("rev-list", *unaccepted).split()) if accepted else set()
    own = _made_here(repo, accepted) if commits else set()
    if commits <= own:
        return {}
    # Where case does not count, `MEMORY/` is checked out into `memory/`.
    under = f":(literal,icase){folder}" if folder else "."
    base = repo.ask("merge-base", head, *filter(repo.commit, accepted)) or accepted[0]

    def differences(old: str) -> dict[str, Blob | None]:
        listed = repo.output("diff-tree", "-r", "-z", "--no-renames", old, head, "--", under)
        return {path: before for path, before, _ in objects.raw_entries(listed)}

    def touched(by: set[str]) -> set[str]:
        options = "--stdin", "--root", "-r", "-c", "-z", "--no-renames", "--name-only", "--no-commit-id"
        listed = repo.output("diff-tree", *options, "--", under, stdin="".join(f"{commit}\n" for commit in by).encode())
        return set(os.fsdecode(listed).split("\0"))

    mine = touched(commits & own) - touched(commits - own)
    # A branch that was squashed or rebased as it was merged has other commits, but the same files.
    unlike = [differences(tip) for tip in accepted if repo.commit(tip)]
    return {
        path: before
        for path, before in differences(base).items()
        if path not in mine and all(path in different for different in unlike)
    }


def _made_here(repo: Repo, accepted: Sequence[str]) -> set[str]:
    """To rebase, pick or amend a commit keeps its author and time. The copy is the user's own if the original is."""
    entries = _reflog(repo)
    written = {commit: (author, at) for commit, author, at, _, done in entries if _WRITTEN.match(done)}
    copied = {commit: (author, at) for commit, author, at, _, done in entries if _COPIED.match(done)}
    known = repo.text("log", "--format=%H%x00%ae%x00%at", "--ignore-missing", "--all", "--reflog", "--not", *accepted)
    rows = (line.split("\0") for line in known.split("\n") if line)
    # Where somebody else's commit bears the same author and time, a copy could be of either.
    theirs = {(author, at) for commit, author, at in rows if commit not in written and commit not in copied}
    originals = set(written.values()) - theirs
    return {*written, *(commit for commit, stamp in copied.items() if stamp in originals)}


def last_checkout(repo: Repo) -> str:
    """It changes whenever git changes a file in the working folder. No process is started."""
    index = repo.git_dir / "index"
    return signature(index.stat()) if index.exists() else ""


def checked_out(repo: Repo) -> tuple[list[str], str]:
    """The commits whose files are in the working folder, and a text that changes when any ref does."""
    refs = repo.ask("show-ref", "--head") or ""
    head, _, name = refs.partition("\n")[0].partition(" ")
    merging = repo.commit("MERGE_HEAD") if (repo.git_dir / "MERGE_HEAD").exists() else None
    return list(filter(None, [head if name == "HEAD" else None, merging])), refs
