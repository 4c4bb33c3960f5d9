"""Edits that take back all of our last write, as an outdated editor buffer does, or a git command that it raced with.

The write stays in history. The edit's commit names it in a trailer, so that `status` can say where it went.
"""

from __future__ import annotations

from collections.abc import Mapping

from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo, literal, trailer
from goncho_md.text.text import one_line
from goncho_md.vault.textfile import text_of

_TRAILER = "Goncho-Overwrote"
MOST_CHECKED = 20
_BY_A_PERSON = ("", "edit", "revert", "rollback", "repair")


def overwritten(repo: Repo, prefix: str, edited: Mapping[str, bytes | None]) -> dict[str, str]:
    """Maps each such file to the commit of the write."""
    found = {}
    for path in [path for path, data in edited.items() if data][:MOST_CHECKED]:
        layout = "--format=%h " + trailer("Goncho-Operation")
        commit, _, operation = (repo.ask("log", "-1", layout, "--", literal(prefix + path)) or "").partition(" ")
        if operation in ("", "edit"):
            continue
        before, after = (file_at(repo, version, prefix + path) for version in (f"{commit}^", commit))
        added = set(text_of(after).splitlines()) - set(text_of(before).splitlines())
        if before and added and added.isdisjoint(text_of(edited[path]).splitlines()):
            found[path] = commit
    return found


def trailers(found: Mapping[str, str]) -> str:
    return "".join(f"{_TRAILER}: {commit} {one_line(path, 500)}\n" for path, commit in found.items())


def recent(repo: Repo, prefix: str) -> dict[str, str]:
    """Those of the past day, until a person changes the file again. An agent's next write mends nothing."""
    layout = f"--format=%H %(trailers:key={_TRAILER},valueonly)%x00"
    found: dict[str, str] = {}
    for entry in (repo.ask("log", "--since=1.day", f"--grep=^{_TRAILER}:", f"-{MOST_CHECKED}", layout) or "").split(
        "\0"
    ):
        edit, _, notes = entry.strip().partition(" ")
        for commit, _, path in (note.partition(" ") for note in notes.split("\n") if note):
            since = repo.text(
                "log", f"--format=={trailer('Goncho-Operation')}", f"{edit}..HEAD", "--", literal(prefix + path)
            )
            if not any(operation[1:] in _BY_A_PERSON for operation in since.split()):
                found.setdefault(path, commit)
    return found
