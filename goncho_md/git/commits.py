"""Making commits with plumbing: no hooks, and nothing that the user has staged."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from goncho_md.git.objects import Blob
from goncho_md.git.repo import Repo

OWN_COMMIT = "goncho-md"
"""What the reflog says of a commit that was made here."""
AS_US = {"GIT_COMMITTER_NAME": "goncho-md", "GIT_COMMITTER_EMAIL": "goncho-md@goncho.invalid"}

_SCRATCH_REF = b"refs/goncho/import"


class NewCommit(NamedTuple):
    """`author` is `Name <address>`. A file is a stored blob, or the bytes of a new one, or None to remove it."""

    author: str
    at: int
    message: str
    files: Mapping[str, Blob | bytes | None]


def store(repo: Repo, commits: Sequence[NewCommit], parents: Sequence[str]) -> list[str]:
    """The ids of a chain of commits, all from one process. No ref moves."""
    stream = []
    for number, commit in enumerate(commits, 1):
        who = f"{commit.author} {commit.at} {time.strftime('%z', time.localtime(commit.at))}"
        header = f"author {who}\ncommitter {who}\n".encode()
        stream.append(spelled(f":{number}", header, commit.message.encode(), parents, commit.files.items()))
        parents = [f":{number}"]
    return fast_import(repo, stream)


def spelled(
    mark: str, header: bytes, message: bytes, parents: Sequence[str], files: Iterable[tuple[str, Blob | bytes | None]]
) -> bytes:
    """A commit as fast-import reads it."""
    lines = [] if parents else [b"reset %s\n" % _SCRATCH_REF]
    lines += [b"commit %s\nmark %s\n" % (_SCRATCH_REF, mark.encode()), header, counted(message)]
    lines += [f"{'merge' if at else 'from'} {parent}\n".encode() for at, parent in enumerate(parents)]
    # Removals go first, since a file may take the place of a folder.
    lines += [_file(*item) for item in sorted(files, key=lambda item: item[1] is not None)]
    return b"".join(lines) + b"\nget-mark %s\n" % mark.encode()


def fast_import(repo: Repo, stream: Sequence[bytes], *settings: str) -> list[str]:
    """The id of each commit. An old one may have a time that today's git would not write."""
    command = [*settings, "fast-import", "--quiet", "--done", "--date-format=raw-permissive"]
    return repo.output(*command, stdin=b"".join([*stream, b"reset %s\n\ndone\n" % _SCRATCH_REF])).decode().split()


def signed(repo: Repo, commits: Sequence[str], parents: Sequence[str]) -> str:
    """fast-import cannot sign, so the chain is made again. Its committer is the user, whose key it is."""
    names = ("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_NAME", "COMMITTER_EMAIL")
    for commit in commits:
        *author, text = repo.text("log", "-1", "--format=%an%x00%ae%x00%aI%x00%B", commit).split("\0")
        env = {f"GIT_{name}": value for name, value in zip(names, [*author, *repo.user()], strict=True)}
        options = [word for parent in parents for word in ("-p", parent)]
        made = repo.run("commit-tree", "-S", *options, f"{commit}^{{tree}}", stdin=f"{text}\n".encode(), env=env)
        parents = [made.decode().strip()]
    return parents[0]


def move_head(repo: Repo, tip: str, old: str | None, why: str = OWN_COMMIT) -> None:
    """Git refuses unless HEAD is still at `old`."""
    repo.output("update-ref", "-m", why, "HEAD", tip, old or "", env=AS_US)


def _file(path: str, content: Blob | bytes | None) -> bytes:
    quoted = b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    if content is None:
        return b"D %s\n" % quoted
    if isinstance(content, Blob):
        return f"M {content.mode} {content.id} ".encode() + quoted + b"\n"
    return b"M 100644 inline %s\n%s" % (quoted, counted(content))


def counted(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)
