"""What history and remotes report."""

from __future__ import annotations

from datetime import datetime

from goncho_md.model import Record, frozen


@frozen()
class Exchange:
    """A pull or a push: commits received and sent, files that changed here, and those where both sides clashed."""

    remote: str
    received: int = 0
    sent: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    clashes: tuple[str, ...] = ()


@frozen()
class Commit:
    sha: str
    author: str
    at: datetime
    summary: str
    actor: str
    operation: str
    ids: tuple[str, ...]
    paths: tuple[str, ...]


@frozen()
class Delta:
    """A memory in a diff. `before` is the earlier text of a changed one, and `line` is where its text begins.

    `header` has each key of its header that changed, with the old value and the new.
    """

    id: str
    kind: str
    path: str
    text: str
    status: str
    before: str | None = None
    line: int = 1
    header: tuple[tuple[str, str, str], ...] = ()


@frozen()
class Diff:
    """A retired memory has a tombstone. A removed one has no file."""

    added: tuple[Delta, ...]
    changed: tuple[Delta, ...]
    retired: tuple[Delta, ...]
    removed: tuple[Delta, ...]

    @property
    def count(self) -> int:
        return len(self.added + self.changed + self.retired + self.removed)


@frozen()
class Undo:
    """A revert or a rollback. `kept` lists the files left alone because someone else has changed them since."""

    diff: Diff
    kept: tuple[str, ...]
    dry_run: bool
    committed: bool
    sha: str | None


@frozen()
class Step:
    """One commit in a memory's story.

    `before` and `after` are its text, or None where it was not there or the commit left its file alone. `status` is set
    if that changed. `decided` is the kind of review item that the commit answered, or whose answer it took back.
    `others` counts the other memories in the commit.
    """

    commit: Commit
    before: str | None = None
    after: str | None = None
    status: str = ""
    decided: str = ""
    resolution: str = ""
    reason: str = ""
    others: int = 0


@frozen()
class Why:
    record: Record
    author: str | None
    at: datetime | None
    evidence: tuple[Record, ...]
    replaced: tuple[Record, ...]
    replaced_by: Record | None
    commits: tuple[Commit, ...]


@frozen()
class Snapshot:
    """`digest` is a SHA-256 over the profile's file names and contents."""

    name: str
    sha: str
    files: int
    digest: str


@frozen()
class Purge:
    """Files erased, files that lost a part, and the remotes that still hold the old history.

    `mentions` are lines of other memories with the same words, which stay. `pushes` has a command for each remote that
    replaces its history, and that git refuses if the remote has commits which this clone never pulled. `digest`
    changes with the text that is erased.
    """

    erased: tuple[str, ...]
    scrubbed: tuple[str, ...]
    commits: int
    remotes: tuple[str, ...]
    done: bool
    mentions: tuple[str, ...] = ()
    pushes: tuple[str, ...] = ()
    digest: str = ""
