"""Trees and blobs: reading them in bulk, comparing them, and merging their lines."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.files import storage_errors
from goncho_md.git.repo import Repo, literal

_AT_ONCE = 2000
_MOST_CONFLICTS = 127  # a higher status is an error


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def regular(self) -> bool:
        return self.mode.startswith("100")


class Difference(NamedTuple):
    """`path` is relative to the repository. A side that lacks the file is None."""

    path: str
    old: Blob | None
    new: Blob | None


def tree(repo: Repo, commit: str, under: str = "") -> dict[str, Blob]:
    entries = (
        entry.partition("\t") for entry in repo.fields("ls-tree", "-r", "--end-of-options", commit, under=[under])
    )
    return {path: Blob(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in entries}


def staged(repo: Repo) -> list[Difference]:
    return list(raw_entries(repo.output("diff-index", "--cached", "-z", "--no-renames", "HEAD", "--")))


def differences(repo: Repo, old: str | None, new: str, under: Sequence[str] = (), only: str = "") -> list[Difference]:
    """`only` is "A" for the files that were added, or "D" for those that were removed."""
    old = old or repo.output("hash-object", "-t", "tree", "--stdin", stdin=b"").decode().strip()
    options = ["-r", "-z", "--no-renames", *([f"--diff-filter={only}"] if only else [])]
    return list(raw_entries(repo.output("diff-tree", *options, old, new, "--", *map(literal, under))))


def every_version(repo: Repo, under: str) -> list[tuple[str, bytes]]:
    """Each file that a folder has ever had on any branch, with each of its contents."""
    options = ["--all", "--root", "--full-history", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--format="]
    found = {(path, new) for path, _, new in raw_entries(repo.output("log", *options, "--", literal(under))) if new}
    data = contents(repo, found)
    return [(path, data.get(blob.id, b"")) for path, blob in found]


def raw_entries(listed: bytes) -> Iterator[Difference]:
    fields = os.fsdecode(listed).split("\0")
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = facts.strip().lstrip(":").split()
        yield Difference(
            path, Blob(old_mode, old) if int(old_mode) else None, Blob(new_mode, new) if int(new_mode) else None
        )


def renames(repo: Repo, old: str, new: str, under: Sequence[str] = (), timeout: float | None = None) -> dict[str, str]:
    """Old path to new. Where the contents cannot be compared, only a file that moved unchanged is followed."""
    asked = "-r", "-z", "--diff-filter=R", "--name-status", old, new, "--", *map(literal, under)
    try:
        found = repo.output("diff-tree", "-M", *asked, timeout=timeout)
    except GitError:
        found = repo.output("diff-tree", "-M100%", *asked, timeout=timeout)
    fields = os.fsdecode(found).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))


def ids_at(repo: Repo, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """The object id of each of the paths that the commit has."""
    if not paths:
        return {}
    plain = [path for path in paths if "\n" not in path]  # the batch takes one name to a line
    asked = os.fsencode("".join(f"{commit}:{path}\n" for path in plain))
    answers = repo.output("cat-file", "--batch-check=%(objectname)", stdin=asked).split(b"\n")
    found = {path: line.decode() for path, line in zip(plain, answers, strict=False) if b" " not in line}
    return found | {path: blob for path in paths if "\n" in path and (blob := _id_at(repo, commit, path))}


def _id_at(repo: Repo, commit: str, path: str) -> str | None:
    """The tree alone answers, so a blob that is damaged or not fetched does not pass for a file that was not there."""
    return repo.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}:{path}")


def is_stored(repo: Repo, blob: str) -> bool:
    return repo.offline().ask("cat-file", "-e", blob) is not None


def contents(repo: Repo, versions: Iterable[tuple[str, Blob | None]]) -> dict[str, bytes]:
    """By id, the bytes that each blob has in a file at its path, with git's filters and line ends."""
    files = [(path, blob) for path, blob in versions if blob and blob.mode != "160000"]
    paths = {blob.id: path for path, blob in files}
    found = {blob: _converted(repo, blob, path) for blob, path in paths.items() if "\n" in path}
    links = list({blob.id for _, blob in files if not blob.regular})  # git converts no link's target
    found |= {blob: data or b"" for blob, data in zip(links, repo.read(links), strict=True)}
    wanted = [blob for blob in paths if blob not in found]
    # The size that git prints is that from before the filter, so a mark that no file holds parts them.
    mark = os.urandom(16).hex()
    for start in range(0, len(wanted), _AT_ONCE):
        chunk = wanted[start : start + _AT_ONCE]
        asked = os.fsencode("".join(f"{blob} {paths[blob]}\n" for blob in chunk))
        parts = repo.output("cat-file", f"--batch={mark}", "--filters", stdin=asked).split(f"{mark}\n".encode())[1:]
        if len(parts) != len(chunk):
            raise GitError(f"Git cannot read some objects in {repo.top}. Run `git fsck` there.")
        found |= {blob: part[:-1] for blob, part in zip(chunk, parts, strict=True)}
    return found


def _converted(repo: Repo, blob: str, path: str) -> bytes:
    return repo.output("cat-file", "--filters", f"--path={path}", blob)


def file_at(repo: Repo, commit: str, path: str) -> bytes | None:
    blob = _id_at(repo, commit, path)
    return None if blob is None else _converted(repo, blob, path)


def versions(repo: Repo, changes: Sequence[Difference]) -> dict[str, tuple[bytes | None, bytes | None]]:
    """The bytes before and after, by path."""
    data = contents(repo, ((path, blob) for path, old, new in changes for blob in (old, new)))
    return {path: (data.get(old.id) if old else None, data.get(new.id) if new else None) for path, old, new in changes}


def merge_lines(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str] | None:
    """None if git finds a conflict.

    Git gets a number in place of each line, so that nobody's text is left in a temporary file if we are killed.
    """
    from tempfile import TemporaryDirectory

    lines = list(dict.fromkeys([*base, *ours, *theirs]))
    numbers = {line: number for number, line in enumerate(lines)}
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with storage_errors("write a temporary file for git"), TemporaryDirectory() as folder:
        for name, version in versions.items():
            Path(folder, name).write_bytes(b"".join(b"%d\n" % numbers[line] for line in version))
        status, output, errors = Repo.bare(Path(folder)).call("merge-file", "--stdout", *versions)
    if not 0 <= status <= _MOST_CONFLICTS:
        raise GitError(f"git merge-file failed: {errors.strip()}. Mend that and try again.")
    return None if status else [lines[int(number)] for number in output.split()]
