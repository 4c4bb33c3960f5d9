"""Where a repository's contents came from: what was made in this clone, and what others have not merged yet.

Anybody can put any name on a commit. What they cannot write is this clone's reflog, so that is what is believed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from goncho_md.files import signature
from goncho_md.git import objects
from goncho_md.git.objects import Blob
from goncho_md.git.repo import Repo, literal

_WRITTEN = re.compile(r"commit(?: \((?:initial|merge)\))?:|revert:|goncho-md")
_COPIED = re.compile(r"(?:rebase|pull)[^:]*\((?:pick|reword|squash|fixup|edit|continue)\):|commit|cherry-pick")
_USUAL = ("main", "master", "trunk")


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
