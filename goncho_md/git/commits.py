"""Writing to a repository: making it, committing under git's own index lock, and packing.

Commits are made with plumbing: no hooks, and nothing that the user has staged. The lock has a mark in it, so that the
next process can tell ours from anyone else's.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git.objects import Blob
from goncho_md.git.repo import GitKilledError, Repo

OWN_COMMIT = "goncho-md"
"""What the reflog says of a commit that was made here."""
AS_US = {"GIT_COMMITTER_NAME": "goncho-md", "GIT_COMMITTER_EMAIL": "goncho-md@goncho.invalid"}

_SCRATCH_REF = b"refs/goncho/import"
_PATIENCE = 0.3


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


@contextmanager
def index_lock(repo: Repo, state: Path) -> Iterator[Path]:
    """Lock git's index, and yield a scratch copy for git to work on. The caller holds the vault's lock."""
    lock = repo.git_dir / "index.lock"
    mark = state / "index.mark"
    clear_own_locks(repo, state)
    mark.unlink(missing_ok=True)
    mark.write_bytes(_mark(state))
    deadline = time.monotonic() + _PATIENCE
    while not _take(mark, lock):
        if time.monotonic() > deadline:
            raise GitError(f"Another git process holds {lock}. If none is running, delete that file.")
        time.sleep(0.02)
    scratch = state / f"scratch-{os.urandom(6).hex()}"
    try:
        with suppress(FileNotFoundError):
            try:
                os.link(repo.git_dir / "index", scratch)
            except OSError:
                shutil.copy2(repo.git_dir / "index", scratch)
        yield scratch
    except GitKilledError:
        clear_ref_locks(repo)
        raise
    finally:
        scratch.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def publish(repo: Repo, scratch: Path) -> None:
    """Make the scratch copy the real index."""
    was_ours = not index_changed(repo, scratch.parent)
    files.swap(scratch, repo.git_dir / "index")
    if was_ours:
        note_index(repo, scratch.parent)


def set_entries(repo: Repo, scratch: Path, entries: Mapping[str, Blob | None], length: int) -> None:
    """`length` is that of this repository's object ids."""
    lines = (f"{' '.join(blob or ('0', '0' * length))}\t{path}\0" for path, blob in entries.items())
    command = "update-index", "--add", "--replace", "-z", "--index-info"
    repo.output(*command, stdin=os.fsencode("".join(lines)), env={"GIT_INDEX_FILE": str(scratch)})


def refresh_index(repo: Repo, state: Path) -> None:
    """Record each file's times, so that git need not read it to see that it is unchanged."""
    with index_lock(repo, state) as scratch:
        repo.call("update-index", "-q", "--refresh", env={"GIT_INDEX_FILE": str(scratch)})
        publish(repo, scratch)


def index_size(repo: Repo) -> int:
    return (repo.git_dir / "index").stat().st_size


def index_changed(repo: Repo, state: Path) -> bool:
    """Whether another program has written the index since `note_index`."""
    try:
        return (state / "index.seen").read_text() != _index_stamp(repo)
    except OSError:
        return True


def note_index(repo: Repo, state: Path) -> None:
    with suppress(OSError):  # it only spares a question
        (state / "index.seen").write_text(_index_stamp(repo))


def _index_stamp(repo: Repo) -> str:
    info = (repo.git_dir / "index").stat()
    return f"{info.st_mtime_ns} {info.st_size}"


def is_locked(repo: Repo) -> bool:
    return (repo.git_dir / "index.lock").exists()


def clear_own_locks(repo: Repo, state: Path) -> None:
    """Remove what a killed goncho-md left. The vault's lock is held, so a lock with our mark has no live owner."""
    if not is_ours(repo, state):
        return
    clear_ref_locks(repo)
    for litter in state.glob("scratch-*"):
        litter.unlink(missing_ok=True)
    (repo.git_dir / "index.lock").unlink()


def clear_ref_locks(repo: Repo) -> None:
    """The index lock is ours. Nobody else could start a commit behind it, so ref locks made since are our git's."""
    since = (repo.git_dir / "index.lock").stat().st_mtime_ns
    refs = [repo.git_dir / "HEAD.lock", repo.common_dir / f"refs/heads/{repo.branch()}.lock"]
    refs += (repo.common_dir / "refs" / "remotes").rglob("*.lock")
    refs += [folder / "reftable" / "tables.list.lock" for folder in {repo.git_dir, repo.common_dir}]
    deadline = time.monotonic() + _PATIENCE
    while any(ref.exists() for ref in refs) and time.monotonic() < deadline:
        time.sleep(0.02)  # that git may have outlived its parent
    for ref in refs:
        with suppress(FileNotFoundError, NotADirectoryError):
            if ref.stat().st_mtime_ns >= since:
                ref.unlink()


def is_ours(repo: Repo, state: Path) -> bool:
    lock = repo.git_dir / "index.lock"
    try:
        return lock.stat().st_size < 4096 and lock.read_bytes() == _mark(state)
    except OSError:
        return False


def _mark(state: Path) -> bytes:
    return b"held by goncho-md: " + os.fsencode(state.name)


def _take(mark: Path, lock: Path) -> bool:
    try:
        try:
            os.link(mark, lock)  # appears with its content, so there is no moment when it is not recognisably ours
        except FileExistsError:
            raise
        except OSError:
            with open(lock, "xb") as file:
                file.write(mark.read_bytes())
    except FileExistsError:
        return False
    return True


def init_repository(folder: Path, object_format: str = "sha1") -> Repo:
    """Build the repository aside and move it in, so that nobody ever sees half of one.

    The format is pinned, since vaults that were made apart can only merge if they have the same one.
    """
    import tempfile

    aside = Path(tempfile.mkdtemp(prefix=".goncho-", suffix=".tmp", dir=folder))
    try:
        repo = Repo(aside, aside / ".git", aside / ".git")
        repo.require_version()
        repo.run("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")
        try:
            (aside / ".git").rename(folder / ".git")
        except OSError:
            if not (folder / ".git" / "HEAD").exists():
                raise
    finally:
        files.remove_all(aside)
    return Repo(folder, folder / ".git", folder / ".git")


def needs_packing(repo: Repo) -> bool:
    """Git spreads loose objects over 256 folders, so one of them is a fair sample.

    A fresh clone is packed, but lacks the graph of changed paths that makes `log ID` quick.
    """
    objects = repo.common_dir / "objects"
    cloned = any(objects.glob("pack/*.pack")) and not (objects / "info/commit-graphs").exists() and not repo.shallow()
    return cloned or len(list(objects.glob("17/*"))) > 8


def pack(repo: Repo, mark: Path) -> None:
    """Unlike `git gc`, this locks no ref and deletes nothing unreachable. The file `mark` exists meanwhile."""
    repo = repo.offline()
    if mark.exists():  # we were killed at it, so this lock is our git's
        (repo.common_dir / "objects/info/commit-graphs/commit-graph-chain.lock").unlink(missing_ok=True)
    mark.touch()
    is_partial = any(name.endswith(".promisor") for name in repo.settings())
    repo.run("repack", "-d", "-q", *([] if is_partial else ["--geometric=2"]))  # git cannot do both
    # `git gc` writes a graph without the changed paths, and git would see no need for another.
    files.remove(repo.common_dir / "objects/info/commit-graph")
    repo.run("commit-graph", "write", "--reachable", "--changed-paths", "--split", "--no-progress")
    mark.unlink()
